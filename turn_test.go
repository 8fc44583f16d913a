package cueline_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/envelope"
)

func TestTheBriefingGoesOutOnce(t *testing.T) {
	g := faked(t, fake.Dispatch(advise("a", "first")), fake.Dispatch(advise("b", "second")), fake.Inspect("a"), fake.Complete("Done."))
	g.write("main.go", "package main")
	g.completes(g.start())
	for _, part := range []string{"### read", "### edit", "main.go", "Fix the project."} {
		g.holds(g.prompt(1), part)
	}
	g.True(len(g.prompt(3)) < 800)
	g.Equal(len(g.saw(3).Jobs), 1) // only what changed
	g.Equal(g.saw(3).Jobs[0].Output, "second")
	g.Equal(g.saw(4).Jobs[0].Output, "first")
}

func TestRepairsAreBounded(t *testing.T) {
	g := faked(t, fake.Text("Hm."), fake.Text("Hm."), fake.Text("Hm."), fake.Complete("Done."))
	g.pauses(controller.CodeRepairExhausted)(g.start())
	turns := g.browser.Turns()
	g.Equal(len(turns), 3)
	g.Equal(turns[2].RequestID, turns[0].RequestID)
	g.True(turns[2].ID != turns[1].ID && strings.HasPrefix(turns[2].Prompt, turns[2].ID))
	g.holds(turns[1].Prompt, envelope.EnvelopeMissing)
	g.Equal(g.completes(g.resume()).Round, 1)
}

func TestAFailedReplyIsAskedAgainWithItsEvidence(t *testing.T) {
	failed := fake.Fail(controller.ErrReplyFailed)
	g := faked(t, fake.Dispatch(advise("a", "the evidence")), failed, failed, failed, fake.Complete("Done."))
	g.pauses(controller.CodeControllerFailed)(g.start())
	g.Equal(len(g.browser.Turns()), 4)
	g.Equal(g.completes(g.resume()).Round, 2)
	g.Equal(g.saw(5).Jobs[0].Output, "the evidence")
}

func TestARateLimitIsWaitedOutWithinABound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limited := fake.Fail(&cueline.Error{Message: "Too many requests", RetryAfter: 25 * time.Minute, Err: controller.ErrTryLater})
		g := faked(t, limited, limited, limited, fake.Complete("Done."))
		waits := 0
		g.on("no reply: Too many requests; trying again in 25m", func(cueline.Event) { waits++ })
		state := g.pauses(controller.CodeRateLimited)(g.start())
		g.Equal(waits, 2)
		g.Equal(state.Elapsed, 50*time.Minute)
		g.completes(g.resume())
		g.Equal(len(g.browser.Turns()), 1)
	})
}

func TestAFullConversationRollsOver(t *testing.T) {
	g := faked(t, fake.Dispatch(advise("a", "early evidence")), fake.Wait(), fake.Fail(controller.ErrConversationFull), fake.Complete("Done."))
	g.on("job a succeeded", func(cueline.Event) { _, _ = g.signal(cueline.Note{Text: "Use tabs."}) })
	g.Equal(g.completes(g.start()).Round, 3)
	old, fresh := g.browser.Turns()[2], g.browser.Turns()[3]
	g.True(old.Address != "" && fresh.Address == "" && fresh.RequestID != old.RequestID)
	for _, part := range []string{"## Lanes", "taking over", "early evidence", "Use tabs."} {
		g.holds(fresh.Prompt, part)
	}
}

func TestAConversationThatIsAlwaysFullPauses(t *testing.T) {
	full := fake.Fail(controller.ErrConversationFull)
	g := faked(t, full, full)
	g.holds(g.pauses(controller.CodeControllerFailed)(g.start()).Pause.Next, "takes more")
}

func TestALateReplyFromTheOldControllerIsStale(t *testing.T) {
	g := faked(t, fake.Wait(), fake.Fail(&cueline.Error{Code: "QUOTA", Message: "spent", Next: "switch", Err: controller.ErrNeedsPerson}))
	open := g.pauses("QUOTA")(g.start()).Turn
	late, err := fake.Complete("From the old one.")(t.Context(), g.browser.Turns()[1])
	g.NoErr(err)

	var prompts []string
	g.opts.Browser = cueline.BrowserFunc(func(ctx context.Context, turn cueline.Turn) (string, error) {
		if prompts = append(prompts, turn.Prompt); len(prompts) > 1 {
			return fake.Complete("From the new one.")(ctx, turn)
		}
		if _, err := g.signal(cueline.Answer{TurnID: open.ID, Text: late}); codeOf(err) != controller.CodeSignalRefused || turn.Address != "" {
			return "", context.Canceled
		}
		return late, nil
	})
	g.Equal(g.completes(g.resume()).FinalDeliveryText, "From the new one.")
	g.holds(prompts[0], "## Lanes")
	g.holds(prompts[1], envelope.IDMismatch)
}

// dropper loses every prompt.
type dropper struct{ calls []string }

func (d *dropper) Send(context.Context, cueline.Turn) (cueline.Delivery, error) {
	d.calls = append(d.calls, "send")
	return cueline.Delivery{Address: "here"}, controller.ErrNotThere
}

func (d *dropper) Await(context.Context, cueline.Turn) (cueline.Reply, error) {
	d.calls = append(d.calls, "await")
	return cueline.Reply{}, controller.ErrNotThere
}

func TestOnlyNotTherePermitsAnotherSend(t *testing.T) {
	g, d := faked(t), &dropper{}
	g.opts.Browser = d
	g.pauses(controller.CodeControllerFailed)(g.start())
	g.Equal(strings.Join(d.calls, " "), "send await send await send await")
}

func TestStagnationPauses(t *testing.T) {
	same := fake.Inspect()
	g := faked(t, same, same, same, same, fake.Complete("Done."))
	g.Equal(g.pauses(controller.CodeStagnant)(g.start()).Round, 4)
	g.completes(g.resume())
}

func TestTheTimeBudgetCountsOnlyDriving(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		thinking := time.Now().Add(25*time.Hour + 30*time.Minute)
		g := faked(t)
		g.opts.Browser = cueline.BrowserFunc(func(ctx context.Context, turn cueline.Turn) (string, error) {
			select {
			case <-ctx.Done():
				return "", ctx.Err()
			case <-time.After(time.Until(thinking)):
				return fake.Complete("Done.")(ctx, turn)
			}
		})
		g.opts.Policy.MaxDuration = time.Hour
		g.Equal(g.pauses(controller.CodeMaxDuration)(g.start()).Elapsed, time.Hour)
		time.Sleep(24 * time.Hour)
		g.Equal(g.completes(g.resume()).Elapsed, 90*time.Minute)
	})
}
