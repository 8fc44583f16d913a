// Package relay lets a person or another program carry the text between a run and
// any chat product. It automates none.
package relay

import (
	"context"

	"github.com/cueline-go/cueline/controller"
)

// CodeWaiting pauses a run whose prompt is in the log, waiting for its reply.
const CodeWaiting controller.Code = "RELAY_WAITING"

// Options configure a [Browser].
type Options struct {
	// Ask shows the turn's prompt and returns the reply. It is called again for a
	// turn that was interrupted, and must return once ctx is done. If it is nil the
	// run pauses with [CodeWaiting]: signal the reply, then continue the run.
	Ask func(ctx context.Context, turn controller.Turn) (string, error)
}

// A Browser is a [controller.BrowserAdapter] whose conversation is the run's log.
type Browser struct{ opts Options }

// New returns a relay.
func New(opts Options) *Browser { return &Browser{opts} }

// Describe names the adapter "relay".
func (*Browser) Describe() controller.AdapterInfo {
	return controller.AdapterInfo{Name: "relay", PromptBudget: controller.ChatPromptBudget, ByHand: true}
}

// Send has nothing to deliver: the prompt is in the log already.
func (*Browser) Send(ctx context.Context, _ controller.Turn) (controller.Delivery, error) {
	return controller.Delivery{Address: "relay"}, ctx.Err()
}

// Await calls [Options.Ask], or pauses the run.
func (b *Browser) Await(ctx context.Context, turn controller.Turn) (controller.Reply, error) {
	if turn.Address == "" {
		return controller.Reply{}, controller.ErrNotThere
	}
	if b.opts.Ask == nil {
		return controller.Reply{}, &controller.Error{
			Code:    CodeWaiting,
			Message: "the prompt waits for someone to carry it",
			Next:    "print it with `cueline prompt " + turn.RunID + "`, then give the reply to `cueline answer " + turn.RunID + "`",
			Err:     controller.ErrNeedsPerson,
		}
	}
	text, err := b.opts.Ask(ctx, turn)
	return controller.Reply{Text: text}, err
}
