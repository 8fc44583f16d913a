// Package fake has a scripted controller, a runner and a store that work in
// memory. A run on them needs no browser, program or disk.
package fake

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/cueline-go/cueline/controller"
)

// CodeScriptEnded pauses a run that asks a [Browser] for more replies than it has
// steps.
const CodeScriptEnded controller.Code = "FAKE_SCRIPT_ENDED"

// A Browser is a [controller.BrowserAdapter] that answers from a script. Like a
// real page it keeps its conversations, so a run can be continued on it without
// a second prompt. All runs on one Browser share its script.
type Browser struct {
	steps []Step

	mu    sync.Mutex
	taken int
	turns []controller.Turn
	// replies has an entry for each turn that was sent, nil until it is answered.
	replies map[turnKey]*controller.Reply
}

type turnKey struct{ address, id string }

// NewBrowser returns a Browser that takes one step for each reply.
func NewBrowser(steps ...Step) *Browser {
	return &Browser{steps: slices.Clone(steps)}
}

// Describe names the adapter "fake".
func (*Browser) Describe() controller.AdapterInfo { return controller.AdapterInfo{Name: "fake"} }

// Turns returns the turns that were sent, in order.
func (b *Browser) Turns() []controller.Turn {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.turns)
}

// Send records the turn.
func (b *Browser) Send(ctx context.Context, turn controller.Turn) (controller.Delivery, error) {
	if err := ctx.Err(); err != nil {
		return controller.Delivery{}, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.replies == nil {
		b.replies = map[turnKey]*controller.Reply{}
	}
	address := cmp.Or(turn.Address, "fake:"+turn.RunID+"/"+turn.ID)
	b.turns = append(b.turns, turn)
	b.replies[turnKey{address, turn.ID}] = nil
	return controller.Delivery{Address: address}, nil
}

// Await returns the turn's reply, taking the next step if it has none yet. A step
// that fails is spent, and leaves the turn open.
func (b *Browser) Await(ctx context.Context, turn controller.Turn) (controller.Reply, error) {
	if err := ctx.Err(); err != nil {
		return controller.Reply{}, err
	}
	key := turnKey{turn.Address, turn.ID}
	text, err := b.stepFor(key)(ctx, turn)
	if err != nil {
		return controller.Reply{}, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.replies[key] = &controller.Reply{Text: text}
	return *b.replies[key], nil
}

func (b *Browser) stepFor(key turnKey) Step {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch reply, sent := b.replies[key]; {
	case !sent:
		return Fail(controller.ErrNotThere)
	case reply != nil:
		return Text(reply.Text)
	case b.taken == len(b.steps):
		return Fail(&controller.Error{
			Code:    CodeScriptEnded,
			Message: fmt.Sprintf("the fake browser's script has run out: the run wants reply %d of %d", b.taken+1, len(b.steps)),
			Next:    "add a step, or read the last prompt in Browser.Turns to see why the run went on",
			Err:     controller.ErrNeedsPerson,
		})
	}
	b.taken++
	return b.steps[b.taken-1]
}
