package cueline_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/runner"
)

func TestCancellingTheContextPausesAndEndsRunningJobs(t *testing.T) {
	g := onDisk(t, fake.Dispatch(work("slow", "exec sleep 600"), advise("later", "echo later")), fake.Complete("Done."))
	state, err := g.startUntil("job slow running")
	g.pauses(controller.CodeInterrupted)(state, err)
	g.True(errors.Is(err, context.Canceled))
	g.Equal(g.job(state, "slow").Status, runner.Cancelled)
	g.True(g.job(state, "slow").UnknownEffects)
	g.Equal(g.job(state, "later").Status, runner.Pending)
	g.Equal(g.job(g.completes(g.resume()), "later").Output, "later\n")
}

func TestAnyOtherPauseWaitsForJobsThatCannotBeLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := faked(t, fake.Dispatch(background(advise("a", "5m"))))
		timed(g)
		g.opts.Policy.MaxRounds = 1
		g.Equal(g.job(g.pauses(controller.CodeMaxRounds)(g.start()), "a").Status, runner.Succeeded)
	})
}

func TestSignalsReachALiveRunAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := faked(t, fake.Dispatch(advise("a", "9m")), fake.Dispatch(advise("b", "9m"), work("c", "9m")))
		timed(g)
		go func() {
			for _, m := range []cueline.Message{cueline.Note{Text: "Hurry."}, cueline.Cancel{Job: "a", Reason: "too slow"}, cueline.Cancel{Reason: "enough"}} {
				time.Sleep(time.Second)
				_, _ = g.signal(m)
			}
		}()
		state := g.ends(cueline.Cancelled)(g.start())
		g.Equal(state.Elapsed, 3*time.Second)
		g.Equal(state.Reason, "enough")
		g.Equal(starts(state), "a@0 b@2 c@cancelled")
		g.Equal(g.saw(2).Jobs[0].Error, "too slow")
		g.Equal(g.saw(2).Notices, []string{"Note from the user: Hurry."})
	})
}

func TestCancelSettlesARunWithNoDriver(t *testing.T) {
	g := onDisk(t, fake.Dispatch(work("a", "exec sleep 600"), work("b", "touch b")))
	g.pauses(controller.CodeInterrupted)(g.startUntil("job a running"))
	g.Equal(refusal(g.signal(cueline.Cancel{Job: "ghost"})), controller.CodeJobNotFound)
	g.Equal(refusal(g.signal(cueline.Cancel{Job: "a"})), controller.CodeSignalRefused)
	g.Equal(g.job(g.ends(cueline.Cancelled)(g.signal(cueline.Cancel{})), "b").Status, runner.Cancelled)
	g.Equal(g.read("b"), "absent")
}

func TestARunCannotCompleteOverAnUnseenNote(t *testing.T) {
	var g *rig
	g = faked(t, then(func() { _, _ = g.signal(cueline.Note{Text: "Also the docs."}) }, fake.Complete("Code only.")), fake.Complete("Both."))
	g.Equal(g.completes(g.start()).FinalDeliveryText, "Both.")
	g.holds(g.prompt(2), "Also the docs.")
}

func TestANoteJoinsAPromptThatNobodyHasSeen(t *testing.T) {
	g := faked(t, fake.Complete("Done."))
	g.pauses(controller.CodeInterrupted)(g.startUntil("run started"))
	g.Equal(refusal(g.signal(cueline.Note{Text: " "})), controller.CodeSignalRefused)
	g.Equal(refusal(g.signal(cueline.Note{Text: strings.Repeat("x", 17_000)})), controller.CodeSignalRefused)
	_, err := g.signal(cueline.Note{Text: "Use tabs."})
	g.NoErr(err)
	g.completes(g.resume())
	g.holds(g.prompt(1), "Use tabs.")
}

func TestApprovalHoldsADispatchAcrossRestarts(t *testing.T) {
	g := onDisk(t, fake.Dispatch(advise("free", "true")), fake.Dispatch(advise("with", "true"), work("a", "touch a")), fake.Dispatch(work("b", "touch b")), fake.Complete("Done."))
	g.opts.Policy.Work = cueline.WorkAsk
	first := g.pauses(controller.CodeApprovalRequired)(g.start())
	g.Equal(len(first.Jobs), 1)
	g.Equal(g.pauses(controller.CodeApprovalRequired)(g.resume()).Approval, first.Approval)

	_, err := g.signal(cueline.Decision{CommandHash: first.Approval.CommandHash, Reason: "Not that file."})
	g.NoErr(err)
	g.opts.AwaitApproval = true
	answers := make(chan cueline.Code, 2)
	g.on("round 3: the dispatch awaits", func(e cueline.Event) {
		go func() {
			answers <- refusal(g.signal(cueline.Decision{CommandHash: first.Approval.CommandHash, Approve: true}))
			answers <- refusal(g.signal(cueline.Decision{CommandHash: e.Approval.CommandHash, Approve: true}))
		}()
	})
	g.completes(g.resume())
	g.Equal(<-answers, controller.CodeSignalRefused) // a yes to one command is no yes to another
	g.Equal(<-answers, cueline.Code(""))
	g.holds(g.prompt(3), "Not that file.")
	g.Equal(g.read("a")+"|"+g.read("b"), "absent|")
}

func TestFollowSeesEveryEventOnce(t *testing.T) {
	g := onDisk(t, fake.Dispatch(advise("a", "true")), fake.Complete("Done."))
	followed := make(chan []string)
	var live []string
	g.on("", func(e cueline.Event) { live = append(live, e.Summary) })
	g.on("run started", func(cueline.Event) {
		go func() {
			var summaries []string
			for e, err := range cueline.Follow(t.Context(), "test", 0, cueline.Options{Home: g.opts.Home}) {
				if err != nil {
					t.Error(err)
				}
				summaries = append(summaries, e.Summary)
			}
			followed <- summaries
		}()
	})
	state := g.completes(g.start())
	g.Equal(<-followed, live)
	g.Equal(int64(len(live)), state.Head.Sequence)
}
