package cueline_test

import (
	"bytes"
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
	var story []string
	for _, j := range state.Jobs {
		story = append(story, j.Spec.Key+" "+string(j.Status))
	}
	for _, gate := range state.Gates {
		story = append(story, string(gate.Kind)+" "+string(gate.Status))
	}
	g.Equal(strings.Join(story, ", "), "check:1 failed, slow cancelled, fix succeeded, check:4 succeeded, review:5 succeeded, check passed, protect passed, review passed")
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
