package controller

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cueline-go/cueline/controller/internal/core"
	"github.com/cueline-go/cueline/eventlog"
)

// getReply sends a turn that has certainly not been sent, and awaits any other.
// If the conversation does not hold the turn, that is recorded, and only then
// does the core allow another Send.
func (d deps) getReply(ctx context.Context, e core.GetReply) taskResult {
	turn := d.turnOf(e)
	var opened core.Payload
	failed := func(err error) taskResult {
		if ctx.Err() != nil {
			return reported(opened) // the driver stopped the call, which says nothing about the turn
		}
		return taskResult{events: []core.Payload{opened, e.Failed(classify(err), err, d.mask)}, adapterErr: err}
	}

	var sendErr error
	if e.Send {
		var delivery Delivery
		delivery, sendErr = d.Browser.Send(ctx, turn)
		switch opened = e.Opened(delivery.Address); {
		case sendErr == nil && delivery.Reply != nil:
			return reported(opened, e.Replied(core.Reply(*delivery.Reply), d.mask))
		case classify(sendErr) != "" && classify(sendErr) != core.NotThere:
			return failed(sendErr)
		case opened != nil:
			return reported(opened) // the address must be on disk before the long wait
		}
	}

	reply, err := Reply{}, ErrNotThere
	if ctx.Err() == nil && (turn.Address != "" || e.Send && sendErr == nil) {
		reply, err = d.Browser.Await(ctx, turn)
	}
	if err == nil {
		return reported(e.Replied(core.Reply(reply), d.mask))
	}
	if errors.Is(err, ErrNotThere) {
		err = cmp.Or(sendErr, err)
	}
	return failed(err)
}

func (d deps) turnOf(e core.GetReply) Turn {
	return Turn{
		ID: e.TurnID, RunID: e.RunID, Round: e.Round, RequestID: e.RequestID, Prompt: e.Prompt, Address: e.Address,
		History: func(ctx context.Context) ([]Exchange, error) { return d.history(ctx, e.RunID, e.Began, e.Parent) },
		Uploads: d.withPaths(d.setup, e.Uploads), EarlierUploads: d.withPaths(d.setup, e.EarlierUploads),
	}
}

// cancelTurn does what it can: a cancelled run ends whether or not this works.
func (d deps) cancelTurn(ctx context.Context, e core.CancelTurn) taskResult {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if canceler, ok := d.Browser.(Canceler); ok && e.Address != "" {
		d.warn("cannot stop the controller's reply", canceler.CancelTurn(ctx, d.turnOf(e.GetReply)))
	}
	return taskResult{}
}

// classify returns which of an adapter's errors err is, if any.
func classify(err error) core.FailureKind {
	switch {
	case errors.Is(err, ErrNeedsPerson):
		return core.NeedsPerson
	case errors.Is(err, ErrTryLater):
		return core.TryLater
	case errors.Is(err, ErrReplyFailed):
		return core.ReplyFailed
	case errors.Is(err, ErrPromptTooLong):
		return core.PromptTooLong
	case errors.Is(err, ErrConversationFull):
		return core.ConversationFull
	case errors.Is(err, ErrNotThere):
		return core.NotThere
	}
	return ""
}

// history pairs each reply after the given sequence with its prompt. If the
// conversation began in a parent run, that run's turns come first.
func (c Config) history(ctx context.Context, runID string, began int64, parent string) (exchanges []Exchange, _ error) {
	if parent != "" {
		r, err := c.load(ctx, parent, noViews, nil)
		if errors.Is(err, eventlog.ErrNotFound) {
			return nil, fmt.Errorf("%w: its start was deleted with run %s", ErrConversationFull, parent)
		} else if err != nil {
			return nil, err
		}
		began, grandparent := r.Conversation()
		if exchanges, err = c.history(ctx, parent, began, grandparent); err != nil {
			return nil, err
		}
	}
	events, err := c.Store.Read(ctx, runID, began)
	if err != nil {
		return nil, err
	}
	var prompt string
	for _, e := range events {
		if !slices.Contains([]string{EventTurnRequested, EventRepairRequested, EventTurnRevised, EventResponseReceived}, e.Type) {
			continue
		}
		var said struct{ Prompt, Text string }
		if err := json.Unmarshal(e.Payload, &said); err != nil {
			return nil, core.Damaged(e, err)
		}
		if e.Type == EventResponseReceived {
			exchanges = append(exchanges, Exchange{Prompt: prompt, Reply: said.Text})
		}
		prompt = said.Prompt
	}
	return exchanges, nil
}
