package cueline_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/runner"
)

func TestARunOnTheFakesTouchesNoDisk(t *testing.T) {
	g := faked(t, fake.Dispatch(advise("a", "look"), work("b", "edit")), fake.Complete("Done."))
	state := g.completes(g.start())
	g.Equal(state.FinalDeliveryText, "Done.")
	g.Equal(g.saw(2).Jobs[1].Output, "edit")
	_, err := os.Stat(g.opts.Home)
	g.True(errors.Is(err, fs.ErrNotExist))
}

func TestStartRefusesBeforeItCreatesAnything(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(*rig, *testing.T)
		want  cueline.Code
	}{
		"no browser":       {func(g *rig, _ *testing.T) { g.opts.Browser = nil }, controller.CodeAdapterMissing},
		"nested":           {func(_ *rig, t *testing.T) { t.Setenv(runner.DepthEnv, "1") }, controller.CodeNested},
		"id is a path":     {func(g *rig, _ *testing.T) { g.opts.RunID = "../escape" }, controller.CodeRunIDInvalid},
		"no such workdir":  {func(g *rig, _ *testing.T) { g.opts.Workdir += "/missing" }, controller.CodeWorkdirInvalid},
		"holds our home":   {func(g *rig, _ *testing.T) { g.opts.Home = filepath.Join(g.opts.Workdir, "new", "home") }, controller.CodeWorkdirInvalid},
		"holds the user's": {func(g *rig, t *testing.T) { t.Setenv("HOME", g.opts.Workdir) }, controller.CodeWorkdirInvalid},
		"negative budget":  {func(g *rig, _ *testing.T) { g.opts.Policy.MaxRounds = -1 }, controller.CodePolicyInvalid},
		"unknown work":     {func(g *rig, _ *testing.T) { g.opts.Policy.Work = "maybe" }, controller.CodePolicyInvalid},
		"protects outside": {func(g *rig, _ *testing.T) { g.opts.Policy.Protect = []string{"../x"} }, controller.CodePolicyInvalid},
		"empty check":      {func(g *rig, _ *testing.T) { g.opts.Policy.Checks = []cueline.Check{{}} }, controller.CodePolicyInvalid},
		"check not there": {func(g *rig, _ *testing.T) {
			g.opts.Policy.Checks = []cueline.Check{{Argv: []string{"no-such-program"}}}
		}, controller.CodePolicyInvalid},
		"no review lane":  {func(g *rig, _ *testing.T) { g.opts.Policy.Review = "nobody" }, controller.CodeNoReviewer},
		"built-in review": {func(g *rig, _ *testing.T) { g.opts.Policy.Review = "read" }, controller.CodeNoReviewer},
		"reviewer alone": {func(g *rig, _ *testing.T) {
			g.opts.Policy.Review = "sh"
			delete(g.opts.Routing.Lanes, "edit")
		}, controller.CodeNoReviewer},
		"gate without git": {func(g *rig, t *testing.T) {
			g.opts.Policy.Protect = []string{"tests"}
			t.Setenv("PATH", "")
		}, controller.CodeCheckpointFailed},
		"routing missing": {func(g *rig, t *testing.T) {
			g.opts.Routing = nil
			t.Setenv("CUELINE_CONFIG", filepath.Join(g.opts.Workdir, "missing.json"))
		}, "ROUTING_CONFIG_READ_FAILED"},
	} {
		t.Run(name, func(t *testing.T) {
			g := onDisk(t)
			c.spoil(g, t)
			state, err := g.start()
			g.Equal(codeOf(err), c.want)
			g.Equal(state, nil)
			runs, err := cueline.List(t.Context(), g.opts)
			g.NoErr(err)
			g.Equal(len(runs), 0)
		})
	}
}

func TestRequestLimits(t *testing.T) {
	g := faked(t)
	g.Equal(refusal(cueline.Start(t.Context(), " \n", g.opts)), controller.CodeRequestEmpty)
	g.Equal(refusal(cueline.Start(t.Context(), strings.Repeat("é", 100_001), g.opts)), controller.CodeRequestTooLong)
}

func TestAFinalRunIsHandedBackUntouched(t *testing.T) {
	g := onDisk(t, fake.Blocked("No input."))
	first := g.ends(cueline.Blocked)(g.start())
	g.Equal(refusal(g.start()), controller.CodeRunExists)

	again, err := cueline.Continue(t.Context(), "test", cueline.Options{Home: g.opts.Home})
	g.NoErr(err)
	g.Equal(again.Head, first.Head)
	g.Equal(again.Reason, "No input.")
	g.Equal(refusal(g.signal(cueline.Note{Text: "late"})), controller.CodeSignalRefused)
	g.Equal(refusal(cueline.Continue(t.Context(), "other", g.opts)), controller.CodeRunNotFound)
}

func TestBrowserFuncSeesTheConversation(t *testing.T) {
	g := faked(t)
	broken := errors.New("the line is down")
	calls := 0
	g.opts.Browser = cueline.BrowserFunc(func(ctx context.Context, turn cueline.Turn) (string, error) {
		history, err := turn.History(ctx)
		if calls++; calls == 2 || err != nil {
			return "", errors.Join(broken, err)
		}
		if len(history) == 0 {
			return fake.Wait()(ctx, turn)
		}
		return fake.Complete(history[0].Reply)(ctx, turn)
	})
	state, err := g.start()
	g.pauses(controller.CodeControllerFailed)(state, err)
	g.True(errors.Is(err, broken))
	g.holds(g.completes(g.resume()).FinalDeliveryText, `"action":"wait"`)
}

func TestContinueWidensNothingUnasked(t *testing.T) {
	g := faked(t, fake.Wait(), fake.Inspect(), fake.Wait(), fake.Inspect(), fake.Dispatch(envelope.JobSpec{Key: "a", Lane: "new", Mode: envelope.Advise, Task: "x"}), fake.Complete("Done."))
	g.opts.Policy = cueline.Policy{MaxRounds: 2, Work: cueline.WorkAsk}
	g.opts.Labels = map[string]string{"ticket": "7"}
	g.Equal(g.pauses(controller.CodeMaxRounds)(g.start()).Round, 2)
	g.holds(g.prompt(2), "last round")

	g.opts.Policy = cueline.Policy{Work: cueline.WorkAllow}
	g.Equal(refusal(g.resume()), controller.CodePolicyFixed)
	workdir := g.opts.Workdir
	g.opts.Policy, g.opts.Workdir = cueline.Policy{}, t.TempDir()
	g.Equal(refusal(g.resume()), controller.CodePolicyFixed)

	config := g.opts.Routing
	g.opts.Workdir, g.opts.Routing, g.opts.Labels = workdir, nil, map[string]string{"by": "cron"}
	state := g.pauses(controller.CodeMaxRounds)(g.resume())
	g.Equal(state.Round, 4) // as many again
	g.Equal(state.Policy.Work, cueline.WorkAsk)
	g.Equal(state.Labels, map[string]string{"ticket": "7", "by": "cron"})

	config.Lanes["new"] = lane("newcomer", "cat")
	g.opts.Routing, g.opts.Policy.MaxRounds = config, 30
	state = g.completes(g.resume())
	g.Equal(state.RoundLimit, 30)
	g.holds(g.prompt(5), "### new") // the controller is told of the new lane
	g.Equal(g.job(state, "a").Candidate, "newcomer")
}

func TestAReusedRunIDMeetsNoOldOutcome(t *testing.T) {
	g := onDisk(t, fake.Dispatch(advise("a", "echo one")), fake.Complete("1"), fake.Dispatch(advise("a", "echo two")), fake.Complete("2"))
	g.completes(g.start())
	g.NoErr(os.RemoveAll(filepath.Dir(g.logPath())))
	g.Equal(g.job(g.completes(g.start()), "a").Output, "two\n")
}
