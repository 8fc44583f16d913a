//go:build linux

package temporal_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/adapters/adaptertest"
	"github.com/cueline-go/cueline/adapters/temporal"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

func TestOnAServer(t *testing.T) {
	server := startServer(t)
	for name, test := range map[string]func(fleet){
		"Conforms":                conforms,
		"DriverIsKilled":          driverIsKilled,
		"WorkerIsKilled":          workerIsKilled,
		"WorkerShutsDown":         workerShutsDown,
		"NoWorkerIsWaitedForOnce": noWorkerIsWaitedForOnce,
		"KeyExpiresBriefly":       keyExpiresBriefly,
		"HistoryIsRefused":        historyIsRefused,
		"NoWorker":                noWorker,
		"CancelledInTheQueue":     cancelledInTheQueue,
		"WorkerHasItsOwnSay":      workerHasItsOwnSay,
		"AgentGetsTheSameTask":    agentGetsTheSameTask,
		"WritersStayLocal":        writersStayLocal,
		"ForgottenIsNotUnstarted": forgottenIsNotUnstarted,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(server.fleet(t))
		})
	}
}

func conforms(f fleet) {
	f.worker()
	f.worker()
	adaptertest.TestRunner(f.t, func(*testing.T) adaptertest.RunnerHarness {
		return adaptertest.RunnerHarness{
			Open:        func() runner.Runner { return f.runner(temporal.Options{}) },
			Job:         func(task string) runner.Job { return f.job("play", task) },
			Unavailable: f.job("missing", "task"),
		}
	})
}

func driverIsKilled(f fleet) {
	f.worker()
	f.worker()
	job := f.job("sh", held)
	driver := f.start("driver", job)
	f.pid("worker")
	kill(driver)
	f.release()
	out, err := f.runner(temporal.Options{}).Reattach(f.t.Context(), job)
	f.NoErr(err)
	f.Equal(out.Output, "result\n")
	f.Equal(f.read("starts"), ".\n")
}

func workerIsKilled(f fleet) {
	workers := map[int]*exec.Cmd{}
	for range 2 {
		w := f.worker()
		workers[w.Process.Pid] = w
	}
	job := f.job("sh", held)
	wait := begin(f.t.Context(), f.runner(temporal.Options{LostAfter: 5 * time.Second}), job)
	kill(workers[f.pid("worker")])
	_, err := wait()
	f.True(errors.Is(err, runner.ErrLost))

	r := f.runner(temporal.Options{})
	_, err = r.Run(f.t.Context(), job)
	f.True(errors.Is(err, runner.ErrLost))
	out, err := r.Run(f.t.Context(), f.job("sh", "echo next"))
	f.NoErr(err)
	f.Equal(out.Output, "next\n")    // the other worker carries on
	f.Equal(f.read("starts"), ".\n") // but never with the lost job

	f.worker()
	await(f.t, "the leftover's end", func() bool { return !alive(f.pid("program")) })
	await(f.t, "an empty home", func() bool {
		files, _ := filepath.Glob(filepath.Join(f.opts.Home, "*", "*"))
		return len(files) == 0
	})
}

func workerShutsDown(f fleet) {
	first := f.worker()
	wait := begin(f.t.Context(), f.runner(temporal.Options{}), f.job("sh", held))
	program := f.pid("program")
	f.worker() // which leaves a live worker's job alone
	f.NoErr(first.Process.Signal(syscall.SIGTERM))
	f.NoErr(first.Wait())
	f.True(!alive(program))
	out, err := wait()
	f.NoErr(err)
	f.Equal(out.Status, runner.Failed)
	f.Equal(out.Error, "the worker was shut down")
}

func (f fleet) awaitQueued(job runner.Job) {
	await(f.t, "the workflow", func() bool {
		_, err := f.server.client.DescribeWorkflow(f.t.Context(), job.ID, "")
		return err == nil
	})
}

func noWorker(f fleet) {
	r, job := f.runner(temporal.Options{LostAfter: time.Nanosecond}), f.job("sh", held)
	err := r.Available(f.t.Context(), job)
	f.True(err != nil && strings.Contains(err.Error(), "no worker answered"))

	ctx, cancel := context.WithCancel(f.t.Context())
	defer cancel()
	wait := begin(ctx, r, job)
	f.awaitQueued(job)
	cancel()
	_, err = wait()
	f.True(errors.Is(err, runner.ErrLost))

	f.worker()
	_, err = f.runner(temporal.Options{}).Run(f.t.Context(), f.job("sh", "true"))
	f.NoErr(err)
	f.Equal(f.read("starts"), "") // a late worker does not start it
}

func cancelledInTheQueue(f fleet) {
	f.opts.MaxJobs = 1
	f.worker()
	r := f.runner(temporal.Options{})
	first := begin(f.t.Context(), r, f.job("sh", held))
	f.pid("worker")
	job := f.job("sh", held)
	f.NoErr(r.Available(f.t.Context(), job)) // a full worker still answers

	ctx, cancel := context.WithCancel(f.t.Context())
	defer cancel()
	second := begin(ctx, r, job)
	f.awaitQueued(job)
	cancel()
	out, err := second()
	f.NoErr(err)
	f.Equal(out.Status, runner.Cancelled)
	f.release()
	_, err = first()
	f.NoErr(err)
	f.Equal(f.read("starts"), ".\n")
}

func workerHasItsOwnSay(f fleet) {
	f.worker()
	r := f.runner(temporal.Options{})
	job := f.job("sh", `printf '%s|%s|%s|%s\377' "$WORKER_SECRET" "$DRIVER_SECRET" "$PLAIN" "$ADDED"`)
	job.Argv, job.Stdin = []string{"touch", "ran"}, "touch ran"
	job.Env, job.Withhold = []string{"ADDED=4"}, []string{"DRIVER_SECRET"}
	out, err := r.Run(f.t.Context(), job)
	f.NoErr(err)
	f.Equal(out.Output, "||3|\xff")

	outside, link := f.t.TempDir(), filepath.Join(f.dir, "link")
	f.NoErr(os.Symlink(outside, link))
	for _, test := range []struct {
		want   string
		change func(*runner.Job)
	}{
		{"ROUTE_", func(j *runner.Job) { j.Lane = "other" }},
		{"ROUTE_", func(j *runner.Job) { j.Candidate = "other" }},
		{"ROUTE_", func(j *runner.Job) { j.Confine = &runner.WriteRules{Required: true} }},
		{"not allowed", func(j *runner.Job) { j.Workspace, j.Dir = outside, outside }},
		{"not allowed", func(j *runner.Job) { j.Workspace, j.Dir = link, link }},
		{"outside the workspace", func(j *runner.Job) { j.Dir = link }},
		{"outside the workspace", func(j *runner.Job) { j.Dir = f.dir + "/.." }},
	} {
		job := f.job("sh", "touch "+filepath.Join(f.dir, "ran"))
		test.change(&job)
		err := r.Available(f.t.Context(), job)
		f.True(err != nil && strings.Contains(err.Error(), test.want))
		out, err := r.Run(f.t.Context(), job)
		f.NoErr(err)
		f.True(out.Status == runner.Failed && strings.Contains(out.Error, test.want))
	}
	for _, id := range []string{"../x", "--flag"} {
		job := f.job("sh", "touch ran")
		job.ID = id
		out, err := r.Run(f.t.Context(), job)
		f.NoErr(err)
		f.True(strings.Contains(out.Error, "not a job id"))
	}
	_, err = os.Stat(filepath.Join(f.dir, "ran"))
	f.True(errors.Is(err, os.ErrNotExist))
}

func agentGetsTheSameTask(f fleet) {
	f.worker()
	for _, verbatim := range []bool{false, true} {
		req := routing.Request{JobID: f.job("", "").ID, Workspace: f.dir, Verbatim: verbatim}
		req.Spec.Lane, req.Spec.Runner, req.Spec.Mode, req.Spec.Task = "agent", "it", "advise", "Review this."
		job, err := f.opts.Routing.Resolve(req)
		f.NoErr(err)
		out, err := f.runner(temporal.Options{}).Run(f.t.Context(), job)
		f.NoErr(err)
		f.Equal(out.Output, job.Stdin)
	}
}

func writersStayLocal(f fleet) {
	ctx := f.t.Context()
	r := f.runner(temporal.Options{Local: runner.NewProcess(f.t.TempDir())})
	job := f.job("sh", "echo remote")
	job.Writes, job.Argv, job.Origin = true, []string{"echo", "local"}, r.Origin()
	f.NoErr(r.Available(ctx, job))
	f.True(r.Detachable(job))
	_, err := r.Reattach(ctx, job)
	f.True(errors.Is(err, runner.ErrNotStarted))
	for _, call := range []func(context.Context, runner.Job) (runner.Outcome, error){r.Run, r.Reattach} {
		out, err := call(ctx, job)
		f.NoErr(err)
		f.Equal(out.Output, "local\n")
	}

	remoteOnly := f.runner(temporal.Options{})
	f.True(remoteOnly.Available(ctx, job) != nil && !remoteOnly.Detachable(job))
	_, err = remoteOnly.Reattach(ctx, job)
	f.True(errors.Is(err, runner.ErrLost))
}

func forgottenIsNotUnstarted(f fleet) {
	r, job := f.runner(temporal.Options{}), f.job("sh", "true")
	parts := strings.Split(r.Origin(), " ")
	parts[2] = "2001-01-01T00:00:00Z" // longer ago than the server keeps a workflow
	job.Origin = strings.Join(parts, " ")
	_, err := r.Reattach(f.t.Context(), job)
	f.True(errors.Is(err, runner.ErrLost))
}

func TestJobSurvivesARestartOfTheServer(t *testing.T) {
	f := startServer(t).fleet(t)
	f.worker()
	wait := begin(t.Context(), f.runner(temporal.Options{LostAfter: 3 * time.Minute}), f.job("sh", held))
	f.pid("worker")
	kill(f.server.cmd)
	f.server.start(t)
	f.release()
	out, err := wait()
	f.NoErr(err)
	f.Equal(out.Output, "result\n")
	f.Equal(f.read("starts"), ".\n")
}

func TestServeRefusesBadOptions(t *testing.T) {
	is := is.New(t)
	is.True(temporal.Serve(t.Context(), nil, temporal.WorkerOptions{Home: t.TempDir(), Routing: routing.Default()}) != nil)
	err := temporal.Serve(t.Context(), nil, temporal.WorkerOptions{
		Home: t.TempDir(), Routing: routing.Default(), Workspaces: []string{filepath.Join(t.TempDir(), "gone")},
	})
	is.True(errors.Is(err, os.ErrNotExist))
}
