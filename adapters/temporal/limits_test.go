//go:build linux

package temporal_test

import (
	"os"
	"path/filepath"

	"github.com/cueline-go/cueline/adapters/temporal"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/testing/testenv"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

func (f fleet) needSandbox() {
	if runner.CanSandbox(f.t.Context(), runner.NewProcess(f.t.TempDir())) != nil {
		testenv.Missing(f.t, "bubblewrap")
	}
}

func bothSidesLimitTheSandbox(f fleet) {
	f.needSandbox()
	both, driverOnly, workerOnly := f.t.TempDir(), f.t.TempDir(), f.t.TempDir()
	f.opts.Routing = f.opts.Routing.WithRunLane()
	f.opts.Allow = runner.Sandbox{Writable: []string{both, workerOnly}, Env: []string{"PLAIN", "WORKERS"}}
	f.start("worker", orders{}, "WORKERS=1", "DRIVERS=1")
	f.NoErr(os.Symlink(driverOnly, filepath.Join(both, "link")))
	req := routing.Request{
		JobID: f.job("", "").ID, Workspace: f.dir, Toolchain: []string{"PATH=/nowhere"},
		AllowWrite: []string{both, driverOnly, filepath.Join(both, "link")}, AllowEnv: []string{"PLAIN", "DRIVERS"},
		Spec: envelope.JobSpec{Lane: "run", Runner: "run", Mode: envelope.Advise},
	}
	req.Spec.Task = "for dir in . " + both + " " + driverOnly + " " + workerOnly + `; do touch $dir/new 2>/dev/null; done; echo "$PLAIN|$WORKERS|$DRIVERS"`
	job, err := f.opts.Routing.Resolve(req)
	f.NoErr(err)
	r := f.runner(temporal.Options{})
	f.NoErr(r.CanSandbox(f.t.Context()))
	out, err := r.Run(f.t.Context(), job)
	f.NoErr(err)
	f.True(out.Sandboxed)
	f.Equal(out.Output, "3||\n")
	f.Equal(f.sh(f.dir, "find . "+both+" "+driverOnly+" "+workerOnly+" -name new"), both+"/new\n")
}

// plainRunner hides every optional interface.
type plainRunner struct{ runner.Runner }

func noSandboxNoJob(f fleet) {
	ctx := f.t.Context()
	bin := f.t.TempDir() // a PATH without bubblewrap
	f.NoErr(os.Symlink(testenv.Program(f.t, "sh"), filepath.Join(bin, "sh")))
	f.start("worker", orders{}, "PATH="+bin)
	r := f.runner(temporal.Options{Local: plainRunner{runner.NewProcess(f.t.TempDir())}})
	f.True(r.CanSandbox(ctx) != nil)
	for _, writes := range []bool{false, true} {
		job := f.job("sh", ": >ran")
		job.Writes, job.Argv, job.Sandbox = writes, []string{"touch", "ran"}, &runner.Sandbox{Writable: []string{f.dir}}
		f.True(r.Available(ctx, job) != nil)
		out, err := r.Run(ctx, job)
		f.NoErr(err)
		f.holds(out.Error, "the job needs the sandbox")
	}
	f.Equal(f.sh(f.dir, "ls"), "")
}

func conversationStaysOnItsMachine(f fleet) {
	f.worker()
	r := f.runner(temporal.Options{Local: runner.NewProcess(f.t.TempDir())})
	for _, test := range []struct {
		session, want string
		writes        bool
	}{
		{"abc", "kept on the driver's machine", false},
		{"temporal-session far/1 folder abc", "kept on another worker, far/1", false},
		{"temporal-session far/1 folder abc", "kept on another worker, far/1", true},
	} {
		job := f.job("sh", "true")
		job.Session, job.Writes, job.Argv = test.session, test.writes, []string{"true"}
		out, err := r.Run(f.t.Context(), job)
		f.NoErr(err)
		f.holds(out.Error, test.want, "dispatch the job without resume")
	}
}
