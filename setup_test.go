package cueline_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/matryer/is"
	"go.uber.org/goleak"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/testing/testenv"
	"github.com/cueline-go/cueline/routing"
)

func TestMain(m *testing.M) {
	// The tests may themselves be a check of some run, or meet a user's settings.
	for _, name := range []string{"CUELINE_DEPTH", "CUELINE_CONFIG"} {
		_ = os.Unsetenv(name)
	}
	goleak.VerifyTestMain(m)
}

// A rig is one run of a scripted controller.
type rig struct {
	*is.I
	t       testing.TB
	browser *fake.Browser
	opts    cueline.Options
}

// faked runs on the fakes alone.
func faked(t testing.TB, steps ...fake.Step) *rig {
	g := &rig{I: is.New(t), t: t, browser: fake.NewBrowser(steps...)}
	g.opts = cueline.Options{
		Browser: g.browser, Runner: &fake.Runner{}, Store: &fake.Store{},
		Home: filepath.Join(t.TempDir(), "home"), Workdir: t.TempDir(), RunID: "test", Routing: routing.Default(),
	}
	g.opts.Routing.Lanes["sh"] = lane("shell", "sh")
	return g
}

// onDisk runs real processes, in a workspace with checkpoints, and logs to disk.
func onDisk(t testing.TB, steps ...fake.Step) *rig {
	testenv.Program(t, "git")
	g := faked(t, steps...)
	g.opts.Runner, g.opts.Store = nil, nil
	for _, agent := range []string{"default", "codex", "claude", "gemini", "live"} {
		delete(g.opts.Routing.Lanes, agent)
	}
	return g
}

func lane(id string, argv ...string) routing.Lane {
	return routing.Lane{Candidates: []routing.Candidate{{ID: id, Argv: argv, TaskInput: routing.TaskOnStdin}}}
}

func advise(key, task string) envelope.JobSpec {
	return envelope.JobSpec{Key: key, Lane: "sh", Mode: envelope.Advise, Task: task}
}

func work(key, task string) envelope.JobSpec {
	return envelope.JobSpec{Key: key, Lane: "sh", Mode: envelope.Work, Task: task}
}

func background(job envelope.JobSpec) envelope.JobSpec {
	job.Background = true
	return job
}

func after(job envelope.JobSpec, keys ...string) envelope.JobSpec {
	job.After = keys
	return job
}

func (g *rig) start() (*cueline.State, error) {
	return cueline.Start(g.t.Context(), "Fix the project.", g.opts)
}

func (g *rig) resume() (*cueline.State, error) {
	return cueline.Continue(g.t.Context(), "test", g.opts)
}

func (g *rig) signal(m cueline.Message) (*cueline.State, error) {
	return cueline.Signal(g.t.Context(), "test", m, cueline.Options{Home: g.opts.Home, Store: g.opts.Store, Runner: g.opts.Runner})
}

// ends asserts that a run ended so, in a log that verifies.
func (g *rig) ends(want cueline.Status) func(*cueline.State, error) *cueline.State {
	return func(state *cueline.State, err error) *cueline.State {
		g.Helper()
		g.NoErr(err)
		g.Equal(state.Status, want)
		_, err = cueline.Verify(g.t.Context(), state.RunID, state.Head.Hash, g.opts)
		g.NoErr(err)
		return state
	}
}

func (g *rig) completes(state *cueline.State, err error) *cueline.State {
	g.Helper()
	return g.ends(cueline.Complete)(state, err)
}

// pauses asserts that a run paused with this code and a next step.
func (g *rig) pauses(want cueline.Code) func(*cueline.State, error) *cueline.State {
	return func(state *cueline.State, err error) *cueline.State {
		g.Helper()
		g.Equal(codeOf(err), want)
		g.Equal(state.Status, cueline.Paused)
		g.Equal(state.Pause.Code, want)
		g.True(state.Pause.Next != "")
		return state
	}
}

func codeOf(err error) cueline.Code {
	if e, ok := errors.AsType[*cueline.Error](err); ok {
		return e.Code
	}
	return ""
}

func refusal[T any](_ T, err error) cueline.Code { return codeOf(err) }

// prompt returns the nth prompt, from 1.
func (g *rig) prompt(n int) string {
	g.Helper()
	turns := g.browser.Turns()
	g.True(len(turns) >= n) // the controller was asked that often
	return turns[n-1].Prompt
}

func (g *rig) saw(n int) envelope.Observation {
	g.Helper()
	o, err := envelope.ReadObservation(g.prompt(n))
	g.NoErr(err)
	return o
}

func (g *rig) holds(text, part string) {
	g.t.Helper()
	if !strings.Contains(text, part) {
		g.t.Fatalf("%q is missing from:\n%s", part, text)
	}
}

func (g *rig) job(state *cueline.State, key string) cueline.Job {
	g.Helper()
	job, ok := state.Job(key)
	g.True(ok) // the run has the job
	return job
}

func (g *rig) write(name, content string) {
	g.Helper()
	path := filepath.Join(g.opts.Workdir, name)
	g.NoErr(os.MkdirAll(filepath.Dir(path), 0o755))
	g.NoErr(os.WriteFile(path, []byte(content), 0o644))
}

// read returns "absent" for a file that does not exist.
func (g *rig) read(name string) string {
	data, err := os.ReadFile(filepath.Join(g.opts.Workdir, name))
	if err != nil {
		return "absent"
	}
	return string(data)
}

func (g *rig) logPath() string { return filepath.Join(g.opts.Home, "runs", "test", "events.jsonl") }

// on calls do at each event whose summary begins so.
func (g *rig) on(summary string, do func(cueline.Event)) {
	earlier := g.opts.OnEvent
	g.opts.OnEvent = func(e cueline.Event) {
		if earlier != nil {
			earlier(e)
		}
		if strings.HasPrefix(e.Summary, summary) {
			do(e)
		}
	}
}

// startUntil starts the run and interrupts it at the first such event.
func (g *rig) startUntil(summary string) (*cueline.State, error) {
	ctx, cancel := context.WithCancel(g.t.Context())
	defer cancel()
	g.on(summary, func(cueline.Event) { cancel() })
	return cueline.Start(ctx, "Fix the project.", g.opts)
}

// then makes a step that does something before it replies.
func then(do func(), step fake.Step) fake.Step {
	return func(ctx context.Context, turn cueline.Turn) (string, error) {
		do()
		return step(ctx, turn)
	}
}
