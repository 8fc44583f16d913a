package core

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/cueline-go/cueline/controller/runstate"
)

// maxReply is how many bytes of a reply are kept: its end, where the command is.
const maxReply = 1 << 20

// getReply asks for the open turn's reply. The turn is sent only once for each
// event which shows that the conversation does not hold it.
func (r *run) getReply(p *planner) {
	id := TaskID(fmt.Sprint("reply ", r.Conversation.Asked, " ", r.Conversation.Unsent))
	p.want(id, func(t task) Effect {
		e := r.openTurn(t)
		e.Send = r.Conversation.Unsent > 0 && !p.in.Started[id]
		return e
	})
}

func (r *run) openTurn(t task) GetReply {
	e := GetReply{
		task: t, Identity: r.identity(), TurnID: r.Turn.ID, Prompt: r.Turn.Prompt, Adapter: r.Adapter, Address: r.Address,
		Began: r.Conversation.Began, justRolledOver: !r.Conversation.Briefed && r.Conversation.Retries.Rollovers > 0, format: r.Format,
	}
	sent := 0
	if r.Conversation.Inherited {
		e.Parent, sent = r.Parent.RunID, r.Facts.InheritedUploads
	}
	if r.Conversation.Answered {
		sent = len(r.Uploads)
	}
	e.EarlierUploads, e.Uploads = r.Uploads[:sent], r.Uploads[sent:]
	return e
}

// cancelTurn stops the controller's work for a cancelled run, and reports whether
// that is still under way. It waits for a Send first, which may bring the address.
func (r *run) cancelTurn(p *planner) bool {
	const id = "cancel turn"
	if r.Turn == nil || !p.in.CanCancelTurn || p.done(id) {
		return false
	}
	if len(p.in.Active) == 0 || p.in.Active[id] {
		p.want(id, func(t task) Effect { return CancelTurn{r.openTurn(t)} })
	}
	return true
}

// Opened records where the conversation is, or returns nil if that is known.
func (g GetReply) Opened(address string) Payload {
	if address == "" || address == g.Address {
		return nil
	}
	return &conversationOpened{TurnID: g.TurnID, Adapter: g.Adapter, Address: ValidText(address)}
}

// Replied records the reply.
func (g GetReply) Replied(reply Reply, mask Mask) Payload {
	reply.Text = ValidText(reply.Text[max(0, len(reply.Text)-maxReply):])
	reply.ModelRequested, reply.ModelConfirmed = mask.brief(reply.ModelRequested), mask.brief(reply.ModelConfirmed)
	return &responseReceived{TurnID: g.TurnID, Round: g.Round, RequestID: g.RequestID, Reply: reply}
}

// Failed records that there was no reply. An error of no known kind pauses the run.
func (g GetReply) Failed(kind FailureKind, err error, mask Mask) Payload {
	switch {
	case kind == PromptTooLong && g.format == 1:
		kind = ConversationFull
	case kind == ConversationFull && g.justRolledOver && g.format > 1: // another conversation would be no emptier
		kind = PromptTooLong
	}
	e := &turnFailed{TurnID: g.TurnID, Kind: cmp.Or(kind, NeedsPerson), Error: runstate.Error{Message: err.Error()}}
	if detail, ok := errors.AsType[*runstate.Error](err); ok {
		e.Code, e.Message, e.Next, e.RetryAfterMS = detail.Code, detail.Message, detail.Next, max(0, detail.RetryAfter.Milliseconds())
	}
	e.Message, e.Next = mask.brief(e.Message), mask.brief(e.Next)
	return e
}
