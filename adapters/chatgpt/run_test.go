package chatgpt_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/chatgpt"
	site "github.com/cueline-go/cueline/adapters/chatgpt/chatgpttest"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/envelope"
)

// directing plays a controller that dispatches a job and then completes.
func directing(ctx context.Context, prompts []string) (string, error) {
	seen, err := envelope.ReadObservation(prompts[len(prompts)-1])
	if err != nil {
		return "", err
	}
	step := fake.Complete("done")
	if len(seen.Jobs) == 0 {
		step = fake.Dispatch(envelope.JobSpec{Key: "look", Lane: "default", Mode: envelope.Advise, Task: "Look."})
	}
	return step(ctx, controller.Turn{RunID: seen.RunID, Round: seen.Round, RequestID: seen.RequestID})
}

// TestWhatARunMakesOfAFault has the driver act on each kind of error.
func TestWhatARunMakesOfAFault(t *testing.T) {
	for _, c := range []struct {
		name  string
		fault site.Fault
		// passes says that the fault is gone once the run has recorded it.
		passes bool
		// pause is empty for a run that completes unattended.
		pause   controller.Code
		prompts int
	}{
		{name: "a failed reply is asked again", fault: site.WentWrong, passes: true, prompts: 3},
		{name: "twice at most", fault: site.ThinkingFailed, pause: chatgpt.CodeReplyFailed, prompts: 3},
		{name: "a rate limit is waited out", fault: site.RateLimit, passes: true, prompts: 2},
		{name: "within a bound", fault: site.RateLimit, pause: chatgpt.CodeRateLimited},
		{name: "a full conversation rolls over", fault: site.Full, prompts: 3},
		{name: "a person's draft pauses", fault: site.RestoredDraft, pause: chatgpt.CodeForeignDraft},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			eachLayout(t, "BC", func(t *testing.T, layout site.Layout) {
				r := newRig(t, site.Options{Layout: layout, Respond: directing, Faults: with(c.fault)})
				options := cueline.Options{
					Browser: r.adapter, Runner: &fake.Runner{}, Store: &fake.Store{}, Home: t.TempDir(), Workdir: t.TempDir(),
					Policy: cueline.Policy{MaxRetryWait: 2 * time.Second},
					OnEvent: func(e cueline.Event) {
						if c.passes && e.Type == controller.EventTurnFailed {
							r.site.SetFaults()
						}
					},
				}
				state, err := cueline.Start(r.ctx, "Look around.", options)
				prompts := r.site.Prompts()
				r.Equal(len(prompts), c.prompts)
				if c.fault == site.Full {
					r.True(!strings.Contains(prompts[1], `"lane"`) && strings.Contains(prompts[2], `"lane"`)) // the new one is briefed
				}
				if c.pause != "" {
					pause, ok := errors.AsType[*controller.Error](err)
					r.True(ok)
					r.Equal(pause.Code, c.pause)
					r.site.SetFaults()
					state, err = cueline.Continue(r.ctx, state.RunID, options)
				}
				r.NoErr(err)
				r.Equal(state.FinalDeliveryText, "done")
				r.Equal(len(state.Jobs), 1)
			})
		})
	}
}
