package controller

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/cueline-go/cueline/eventlog"
)

// maxReply is how many bytes of a reply are kept: its end, where the command is.
const maxReply = 1 << 20

// A conversation gets one turn its reply.
type conversation struct {
	tools
	turn    Turn
	adapter string
	// unsent permits Send.
	unsent bool
}

func (d *driver) conversation(unsent bool) conversation {
	r, store := d.run, d.Store
	runID, began := r.RunID, r.Talk.Began
	return conversation{tools: d.tools, adapter: r.Adapter, unsent: unsent, turn: Turn{
		ID: r.Turn.ID, RunID: runID, Round: r.Round, RequestID: r.Talk.RequestID, Prompt: r.Turn.Prompt, Address: r.Address,
		History: func(ctx context.Context) ([]Exchange, error) { return history(ctx, store, runID, began) },
	}}
}

// carry sends a turn that is certainly unsent, and awaits any other. "Not
// there" goes on the record, and only that record permits the next Send.
func (c conversation) carry(ctx context.Context) landing {
	var sendErr error
	if c.unsent {
		var delivery Delivery
		delivery, sendErr = c.Browser.Send(ctx, c.turn)
		var l landing
		if delivery.Address != "" && delivery.Address != c.turn.Address {
			l.news = []payload{&conversationOpened{TurnID: c.turn.ID, Adapter: c.adapter, Address: validText(delivery.Address)}}
		}
		switch {
		case sendErr == nil && delivery.Reply != nil:
			return c.replied(l, *delivery.Reply)
		case sendErr != nil && classify(sendErr) != "" && classify(sendErr) != notThere:
			return c.failed(ctx, l, sendErr)
		case len(l.news) > 0:
			return l // the address must be durable before the long wait
		}
	}

	reply, err := Reply{}, ErrNotThere
	if ctx.Err() == nil && (c.turn.Address != "" || c.unsent && sendErr == nil) {
		reply, err = c.Browser.Await(ctx, c.turn)
	}
	if err == nil {
		return c.replied(landing{}, reply)
	}
	if errors.Is(err, ErrNotThere) {
		err = cmp.Or(sendErr, err)
	}
	return c.failed(ctx, landing{}, err)
}

func (c conversation) replied(l landing, reply Reply) landing {
	reply.Text = validText(reply.Text[max(0, len(reply.Text)-maxReply):])
	reply.ModelRequested, reply.ModelConfirmed = c.brief(reply.ModelRequested), c.brief(reply.ModelConfirmed)
	l.news = append(l.news, &responseReceived{TurnID: c.turn.ID, Round: c.turn.Round, RequestID: c.turn.RequestID, Reply: reply})
	return l
}

func (c conversation) failed(ctx context.Context, l landing, err error) landing {
	if ctx.Err() != nil {
		return l // the driver's own doing says nothing about the turn
	}
	e := &turnFailed{TurnID: c.turn.ID, Kind: cmp.Or(classify(err), needsPerson), Error: Error{Message: err.Error()}}
	if detail, ok := errors.AsType[*Error](err); ok {
		e.Code, e.Message, e.Next, e.RetryAfterMS = detail.Code, detail.Message, detail.Next, max(0, detail.RetryAfter.Milliseconds())
	}
	e.Message, e.Next = c.brief(e.Message), c.brief(e.Next)
	l.news, l.cause = append(l.news, e), err
	return l
}

// classify returns which of the five errors err is, if any.
func classify(err error) setback {
	switch {
	case errors.Is(err, ErrNeedsPerson):
		return needsPerson
	case errors.Is(err, ErrTryLater):
		return tryLater
	case errors.Is(err, ErrReplyFailed):
		return replyFailed
	case errors.Is(err, ErrConversationFull):
		return conversationFull
	case errors.Is(err, ErrNotThere):
		return notThere
	}
	return ""
}

// history pairs each reply after the given sequence with its prompt.
func history(ctx context.Context, store eventlog.Store, runID string, began int64) ([]Exchange, error) {
	events, err := store.Read(ctx, runID, began)
	if err != nil {
		return nil, err
	}
	var exchanges []Exchange
	var prompt string
	for _, e := range events {
		if !slices.Contains([]string{EventTurnRequested, EventRepairRequested, EventResponseReceived}, e.Type) {
			continue
		}
		var said struct{ Prompt, Text string }
		if err := json.Unmarshal(e.Payload, &said); err != nil {
			return nil, damaged(e, err)
		}
		if e.Type == EventResponseReceived {
			exchanges = append(exchanges, Exchange{Prompt: prompt, Reply: said.Text})
		}
		prompt = said.Prompt
	}
	return exchanges, nil
}
