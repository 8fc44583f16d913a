package cueline_test

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/runner"
)

// withHome gives the rig a copy of a home from testdata.
func (g *rig) withHome(name string) *rig {
	g.NoErr(os.CopyFS(g.opts.Home, os.DirFS(filepath.Join("testdata", name))))
	return g
}

func (g *rig) logOf(runID string) []byte {
	return g.edit(filepath.Join(g.opts.Home, "runs", runID, "events.jsonl"), bytes.Clone)
}

// testdata/format1 is a home in the first format. Never regenerate it: every
// later version must open it as it is.
func TestFormat1Opens(t *testing.T) {
	g := onDisk(t, fake.Complete("Carried on.")).withHome("format1")
	opts := cueline.Options{Home: g.opts.Home}

	state, err := cueline.Verify(t.Context(), "proven", "", opts)
	g.NoErr(err)
	g.Equal(state.Status, cueline.Complete)
	g.Equal(state.FinalDeliveryText, "The answer is 42.")
	g.Equal(state.Changes.String(), "modified answer (+1 -1)")
	g.Equal(story(state), "check:1 failed, slow cancelled, fix succeeded, check:4 succeeded, review:5 succeeded, check passed, protect passed, review passed")
	loaded, err := cueline.LoadState(t.Context(), "proven", opts)
	g.NoErr(err)
	g.Equal(loaded.Jobs, state.Jobs)
	var patch strings.Builder
	g.NoErr(cueline.Diff(t.Context(), &patch, "proven", "fix", opts))
	g.holds(patch.String(), "-41\n+42")

	for id, want := range map[string]cueline.Status{"blocked": cueline.Blocked, "cancelled": cueline.Cancelled} {
		state, err = cueline.Verify(t.Context(), id, "", opts)
		g.NoErr(err)
		g.Equal(state.Status, want)
	}

	// This log ends with a job running, whose outcome is in its own file.
	opts.Browser = g.browser
	state, err = cueline.Continue(t.Context(), "crashed", opts)
	g.NoErr(err)
	g.Equal(state.Status, cueline.Complete)
	g.Equal(g.saw(1).Jobs[0].Output, "kept\n")
}

// story tells how each of a run's jobs and gates ended.
func story(state *cueline.State) string {
	var parts []string
	for _, j := range state.Jobs {
		parts = append(parts, j.Spec.Key+" "+string(j.Status))
	}
	for _, gate := range state.Gates {
		parts = append(parts, string(gate.Kind)+" "+string(gate.Status))
	}
	return strings.Join(parts, ", ")
}

// testdata/format2 is a home that the command line of release 1.1 wrote. Never
// regenerate it either.
func TestFormat2Opens(t *testing.T) {
	g := onDisk(t).withHome("format2")
	opts, runs := cueline.Options{Home: g.opts.Home}, map[string]*cueline.State{}
	for id, want := range map[string]string{
		"proven":     "check:1 failed, low succeeded, high succeeded, check:4 failed, check:5 succeeded, merge:6 succeeded, check:7 succeeded, check passed, protect passed",
		"followed":   "check:1 succeeded, note succeeded, check:3 succeeded, check passed, protect passed",
		"undone":     "add succeeded, merge:2 succeeded, check:3 succeeded, check passed, protect passed",
		"redirected": "first cancelled, worker:2 succeeded",
	} {
		state := g.completes(cueline.Verify(t.Context(), id, "", opts))
		g.Equal(story(state), want)
		loaded, err := cueline.LoadState(t.Context(), id, opts)
		g.NoErr(err)
		g.Equal(loaded.Jobs, state.Jobs)
		runs[id] = state
	}
	g.True(g.job(runs["proven"], "high").Merged && !g.job(runs["proven"], "low").Merged)
	g.True(len(runs["proven"].Context) > 0 && runs["proven"].Policy.SandboxChecks)
	g.holds(runs["redirected"].Jobs[1].Output, "v1;")

	var patch strings.Builder
	g.NoErr(cueline.Diff(t.Context(), &patch, "proven", "low", opts))
	g.holds(patch.String(), "-41\n+40")
	changes, err := cueline.DiffChain(t.Context(), io.Discard, "followed", opts)
	g.NoErr(err)
	g.Equal(changes.String(), "modified answer (+1 -1), added notes (+1 -0)")
	changes, canRedo, err := cueline.Undone(t.Context(), "undone", opts)
	g.True(err == nil && canRedo)
	g.Equal(changes.String(), "deleted extra (+0 -1)")

	opts.Browser = fake.NewBrowser(fake.Complete("Blue it is."), fake.Complete("Blue it is."))
	asking := g.ends(cueline.Paused)(cueline.LoadState(t.Context(), "asking", opts))
	g.Equal(asking.Question, "Which colour?")
	_, err = cueline.Signal(t.Context(), "asking", cueline.Note{Text: "Blue."}, opts)
	g.NoErr(err)
	g.Equal(g.completes(cueline.Continue(t.Context(), "asking", opts)).FinalDeliveryText, "Blue it is.")

	// This log ends with a job running, whose outcome is in its own file.
	g.Equal(g.job(g.completes(cueline.Continue(t.Context(), "crashed", opts)), "a").Output, "kept\n")
}

func TestARunOfCueLineForNodeIsContinued(t *testing.T) {
	g := onDisk(t, fake.Dispatch(advise("new", "echo new")), fake.Complete("Done.")).withHome("node")
	old := g.logOf("crashed")
	state, err := cueline.LoadState(t.Context(), "crashed", g.opts)
	g.NoErr(err)
	g.Equal(state.Pause.Code, cueline.Code("CHATGPT_RESPONSE_TIMEOUT"))

	state = g.completes(cueline.Continue(t.Context(), "crashed", g.opts))
	g.True(bytes.HasPrefix(g.logOf("crashed"), old))
	g.True(state.Workdir != "" && state.Policy.MaxRounds == 12)
	g.Equal(g.job(state, "logged").Output, "crème is right")
	g.Equal(g.job(state, "unlogged").Output, "found in the job file")
	g.Equal(g.job(state, "lost").Status, runner.Ambiguous)
	g.Equal(g.job(state, "waiting").Status, runner.Cancelled)
	g.Equal(g.browser.Turns()[0].Address, "")
	g.Equal(g.saw(1).Round, 2)
	for _, part := range []string{"## Lanes", "Proofread the menu.", "crème is right", "an old notice"} {
		g.holds(g.prompt(1), part)
	}
}

func TestOtherRunsOfCueLineForNode(t *testing.T) {
	g := onDisk(t).withHome("node")
	g.Equal(g.completes(cueline.Continue(t.Context(), "finished", g.opts)).FinalDeliveryText, "No mistakes.")
	g.ends(cueline.Cancelled)(cueline.Signal(t.Context(), "crashed", cueline.Cancel{}, g.opts))

	_, err := cueline.Continue(t.Context(), "segmented", g.opts)
	g.Equal(codeOf(err), controller.CodeFormatUnknown)
	g.holds(err.Error(), "segmented log")
	entries, err := os.ReadDir(filepath.Join(g.opts.Home, "runs", "segmented"))
	g.NoErr(err)
	g.Equal(len(entries), 2)
}
