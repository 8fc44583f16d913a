//go:build linux

package temporal_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/adapters/temporal"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/testing/testenv"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

// runOrders describe a run, also to another process.
type runOrders struct {
	Home, Workdir string
	Policy        cueline.Policy
	Jobs          []envelope.JobSpec
}

func (o runOrders) options(r runner.Runner, config *routing.Config, steps ...fake.Step) cueline.Options {
	return cueline.Options{Browser: fake.NewBrowser(steps...), Runner: r, Home: o.Home, Workdir: o.Workdir, RunID: "test", Routing: config, Policy: o.Policy}
}

// A project is a user's repository, with workers that reach it through a remote.
// The fleet's dir is only where jobs meet the test.
type project struct {
	fleet
	run runOrders
	// bare is the remote's folder.
	bare string
}

func (f fleet) project() *project {
	testenv.Program(f.t, "git")
	p := &project{f, runOrders{Home: f.t.TempDir(), Workdir: f.t.TempDir()}, f.t.TempDir()}
	p.opts.Workspaces, p.opts.Remote = nil, p.bare
	p.opts.Routing.Lanes = map[string]routing.Lane{"sh": p.opts.Routing.Lanes["sh"]}
	p.sh(p.bare, "git init -q --bare")
	p.sh(p.run.Workdir, `git init -q; echo 41 >answer; printf 'node_modules/\n.env\nbuilt/\n' >.gitignore; git add .; git commit -qm first; git tag -am v1 v1`)
	return p
}

func (f fleet) sh(dir, script string) string {
	f.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func (f fleet) holds(text string, parts ...string) {
	f.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			f.t.Fatalf("%q lacks %q", text, part)
		}
	}
}

// A machine is a worker with a home and a temporary folder of its own.
type machine struct {
	*exec.Cmd
	home, temp string
}

func (p *project) machine(env ...string) machine {
	return p.restart(machine{home: p.t.TempDir(), temp: p.t.TempDir()}, env...)
}

func (p *project) restart(m machine, env ...string) machine {
	f := p.fleet
	f.opts.Home = m.home
	m.Cmd = f.start("worker", orders{}, append(env, "TMPDIR="+m.temp, "MEET="+p.dir)...)
	return m
}

func (m machine) isClean() bool {
	kept, _ := filepath.Glob(filepath.Join(m.home, "*", "*"))
	copies, _ := filepath.Glob(filepath.Join(m.temp, "*"))
	return len(kept)+len(copies) == 0
}

// check adds a check to the run, and allows it on the workers.
func (p *project) check(argv ...string) {
	p.run.Policy.Checks = append(p.run.Policy.Checks, cueline.Check{Name: fmt.Sprint("check", len(p.opts.Checks)), Argv: argv})
	p.opts.Checks = append(p.opts.Checks, argv)
}

func (p *project) driver(opts temporal.Options) *temporal.Runner {
	opts.Local = runner.NewProcess(p.run.Home)
	return p.runner(opts)
}

// options are those of a run that completes if the jobs succeed, and else is blocked.
func (p *project) options(opts temporal.Options, jobs ...envelope.JobSpec) cueline.Options {
	return p.run.options(p.driver(opts), p.opts.Routing, fake.Finish("Done.", jobs...), fake.Blocked("No."))
}

// begin starts a run, and returns a wait for its end.
func (p *project) begin(opts cueline.Options) func(cueline.Status) *cueline.State {
	var state *cueline.State
	done := make(chan error, 1)
	go func() {
		var err error
		state, err = cueline.Start(p.t.Context(), "Fix it.", opts)
		done <- err
	}()
	return func(want cueline.Status) *cueline.State {
		p.t.Helper()
		p.NoErr(<-done)
		return p.ended(state, want)
	}
}

func (p *project) finish(want cueline.Status, jobs ...envelope.JobSpec) *cueline.State {
	p.t.Helper()
	return p.begin(p.options(temporal.Options{}, jobs...))(want)
}

// ended asserts how a run ended, and that it left no ref.
func (p *project) ended(state *cueline.State, want cueline.Status) *cueline.State {
	p.t.Helper()
	if state.Status != want {
		for _, job := range state.Jobs {
			p.t.Logf("%+v", job.Report())
		}
		p.t.Fatalf("the run is %s, want %s", state.Status, want)
	}
	p.Equal(p.refs(), "")
	return state
}

func (p *project) refs() string { return p.sh(p.bare, "git for-each-ref") }

func (p *project) addRef(name string) {
	p.sh(p.bare, "git update-ref "+name+" $(git commit-tree -m sent $(git mktree </dev/null))")
}

func (p *project) answer() string {
	data, _ := os.ReadFile(filepath.Join(p.run.Workdir, "answer"))
	return string(data)
}

func (p *project) jobOf(state *cueline.State, key string) controller.Job {
	p.t.Helper()
	for _, job := range state.Jobs {
		if job.Spec.Key == key {
			return job
		}
	}
	p.t.Fatalf("no job %s", key)
	return controller.Job{}
}

// trials returns the checks that ran on a rival's tree.
func trials(state *cueline.State, rival string) (jobs []controller.Job) {
	for _, job := range state.Jobs {
		if job.For == rival && job.Kind == controller.CheckJob {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

func isolated(key, task string) envelope.JobSpec {
	return envelope.JobSpec{Key: key, Lane: "sh", Mode: envelope.Work, Task: task, Isolated: true}
}

func rival(key, task string) envelope.JobSpec {
	return envelope.JobSpec{Key: key, Lane: "sh", Mode: envelope.Work, Task: task, OneOf: "fix"}
}

// waits is [held] for a job in a copy, whose reports go to the fleet's dir.
const waits = "(cd $MEET; " + held + ")"
