package cueline_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/runner"
)

// halfway is a run on disk that has paused after its first round.
func halfway(t *testing.T) *rig {
	g := onDisk(t, fake.Dispatch(advise("a", "echo evidence")), fake.Complete("Done."))
	g.opts.Policy.MaxRounds = 1
	g.pauses(controller.CodeMaxRounds)(g.start())
	return g
}

func (g *rig) edit(path string, change func([]byte) []byte) []byte {
	g.Helper()
	data, err := os.ReadFile(path)
	g.NoErr(err)
	data = change(data)
	g.NoErr(os.WriteFile(path, data, 0o600))
	return data
}

func replacing(old, with string) func([]byte) []byte {
	return func(data []byte) []byte { return bytes.Replace(data, []byte(old), []byte(with), 1) }
}

func TestATornLastLineIsSetAside(t *testing.T) {
	g := halfway(t)
	g.edit(g.logPath(), func(log []byte) []byte { return append(log, `{"sequence":99,"times`...) })
	g.completes(g.resume())
}

func TestDamageIsRefusedByLineAndHidesNoOtherRun(t *testing.T) {
	g := halfway(t)
	damaged := g.edit(g.logPath(), replacing(`"repair_attempt":0`, `"repair_attempt"?0`))
	_, err := g.resume()
	g.Equal(codeOf(err), controller.CodeLogInvalid)
	g.holds(err.Error(), "line 2")
	g.Equal(g.edit(g.logPath(), bytes.Clone), damaged)

	g.opts.RunID = "whole"
	g.completes(g.start())
	runs, err := cueline.List(t.Context(), g.opts)
	g.NoErr(err)
	g.Equal(codeOf(runs[0].Err), controller.CodeLogInvalid)
	g.Equal(runs[1].State.Status, cueline.Complete)
}

func TestASnapshotThatDoesNotMatchIsIgnored(t *testing.T) {
	snapshotOf := func(g *rig) string { return filepath.Join(filepath.Dir(g.logPath()), "snapshot.json") }
	other := halfway(t)
	for name, spoil := range map[string]func([]byte) []byte{
		"altered": replacing("evidence\\n", "forgery!\\n"),
		"cut":     func(data []byte) []byte { return data[:len(data)/2] },
		"foreign": func([]byte) []byte { return other.edit(snapshotOf(other), bytes.Clone) },
	} {
		t.Run(name, func(t *testing.T) {
			g := halfway(t)
			want, err := cueline.Verify(t.Context(), "test", "", g.opts)
			g.NoErr(err)
			g.edit(snapshotOf(g), spoil)
			got, err := cueline.LoadState(t.Context(), "test", g.opts)
			g.NoErr(err)
			g.Equal(got.Jobs, want.Jobs)
			g.Equal(got.Workdir, want.Workdir)
		})
	}
}

// fullDisk refuses the batch that holds the text, and all after it.
type fullDisk struct {
	cueline.EventStore
	text string
	full bool
}

func (d *fullDisk) Append(ctx context.Context, runID string, events []eventlog.Event) error {
	for _, e := range events {
		d.full = d.full || bytes.Contains(e.Bytes(), []byte(d.text))
	}
	if d.full {
		return syscall.ENOSPC
	}
	return d.EventStore.Append(ctx, runID, events)
}

func TestAFullDiskStopsTheRunBeforeTheSideEffect(t *testing.T) {
	for fullAt, ran := range map[string]string{`"status":"running"`: "absent", `"status":"succeeded"`: "ran\n", `"type":"run_completed"`: "ran\n"} {
		t.Run(fullAt, func(t *testing.T) {
			g := onDisk(t, fake.Dispatch(work("w", "echo ran | tee -a count")), fake.Complete("Done."))
			g.opts.Store = &fullDisk{EventStore: eventlog.NewDir(g.opts.Home), text: fullAt}
			g.pauses(controller.CodeStoreFailed)(g.start())
			g.Equal(g.read("count"), ran)

			g.opts.Store = nil
			g.Equal(g.job(g.completes(g.resume()), "w").Output, "ran\n")
			g.Equal(g.read("count"), "ran\n")
			g.Equal(len(g.browser.Turns()), 2)
		})
	}
}

func TestASecondDriverIsToldAtOnce(t *testing.T) {
	g := halfway(t)
	var second *cueline.State
	var err error
	g.on("run continued", func(cueline.Event) { second, err = g.resume() })
	g.completes(g.resume())
	g.Equal(codeOf(err), controller.CodeRunLocked)
	g.True(second.Driven)
}

// lockless is a store whose lock has been lost, as with a cut connection.
type lockless struct{ cueline.EventStore }

func (lockless) Lock(context.Context, string) (func(), error) { return func() {}, nil }

func TestASupersededDriverStopsAndLeavesTheJobsAlone(t *testing.T) {
	g := faked(t, fake.Dispatch(advise("a", "x")), fake.Complete("Done."))
	g.opts.Store = lockless{g.opts.Store}
	var successor *cueline.State
	var jobCtxErr error
	g.opts.Runner = &fake.Runner{Func: func(ctx context.Context, _ runner.Job) (runner.Outcome, error) {
		successor, _ = g.resume()
		jobCtxErr = ctx.Err()
		return runner.Outcome{}, nil
	}}
	state, err := g.start()
	g.Equal(codeOf(err), controller.CodeSuperseded)
	g.NoErr(jobCtxErr)
	g.Equal(successor.Status, cueline.Complete)
	g.Equal(state.Head, successor.Head)
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	g := halfway(t)
	g.forge(func(events []eventlog.Event) []eventlog.Event {
		events[0].Payload = replacing(`"format":2`, `"format":7`)(events[0].Payload)
		return events
	})
	_, err := g.resume()
	g.Equal(codeOf(err), controller.CodeFormatUnknown)
	g.holds(err.Error(), "format 7")
}

// Goroutines are checked for the whole package, in TestMain.
func TestARunLeavesNoDescriptorOpen(t *testing.T) {
	open := func() string {
		entries, err := os.ReadDir("/proc/self/fd")
		if err != nil {
			t.Skip("needs /proc")
		}
		var names []string
		for _, e := range entries {
			names = append(names, e.Name())
		}
		return strings.Join(names, " ")
	}
	run := func() {
		g := gated(t, fake.Dispatch(advise("a", "true"), work("slow", "exec sleep 600")), fix(), fake.Complete("Done."))
		g.pauses(controller.CodeInterrupted)(g.startUntil("job slow running"))
		g.completes(g.resume())
	}
	run()                                            // the runtime opens its poller once
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // a finalizer would hide a leak
	before := open()
	run()
	faked(t).Equal(open(), before)
}

// lingering holds a run's lock past its unlock, until somebody has been refused it.
type lingering struct {
	*fake.Store
	unlock func()
}

func (s *lingering) Lock(ctx context.Context, runID string) (func(), error) {
	unlock, err := s.Store.Lock(ctx, runID)
	if err != nil {
		s.unlock()
		return nil, err
	}
	s.unlock = unlock
	return func() {}, nil
}

func TestContinueWaitsForAPausedDriverToLetGo(t *testing.T) {
	g := faked(t, fake.Dispatch(advise("a", "true")), fake.Complete("Done."))
	g.opts.Store, g.opts.Policy.MaxRounds = &lingering{Store: &fake.Store{}}, 1
	g.pauses(controller.CodeMaxRounds)(g.start())
	g.completes(g.resume())
}
