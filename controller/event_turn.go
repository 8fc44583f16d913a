package controller

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/cueline-go/cueline/envelope"
)

// The bounds on one round's retries.
const (
	maxRepairs = 2
	maxReasks  = 2
	maxSends   = 3
)

type turnRequested struct {
	TurnID        string `json:"turn_id"`
	Round         int    `json:"round"`
	RequestID     string `json:"request_id"`
	RepairAttempt int    `json:"repair_attempt"`
	Prompt        string `json:"prompt"`
}

func (e *turnRequested) eventType() string {
	if e.RepairAttempt > 0 {
		return EventRepairRequested
	}
	return EventTurnRequested
}

func (e *turnRequested) check(r *run) error {
	return cmp.Or(
		unless(r.Turn == nil && r.Talk.Reply == nil, "the last turn is not settled"),
		unless(e.Round == r.roundToAsk(), "the turn is not for the next round"))
}

func (e *turnRequested) apply(r *run) {
	if !r.Talk.RoundOpen {
		r.Talk.Effort = effort{}
	}
	r.Round, r.Order = e.Round, nil
	r.Talk.RoundOpen, r.Talk.RequestID, r.Talk.Asked, r.Talk.Effort.Sends = true, e.RequestID, r.Head.Sequence, 0
	r.Turn = &OpenTurn{ID: e.TurnID, Prompt: e.Prompt, AskedAt: r.UpdatedAt}
}

func (e *turnRequested) describe(_ *run, view *Event) {
	view.Summary, view.Text = fmt.Sprintf("round %d: asking the controller", e.Round), e.Prompt
	if e.RepairAttempt > 0 {
		view.Summary += " for a repair"
	}
}

func (r *run) roundToAsk() int {
	if r.Talk.RoundOpen {
		return r.Round
	}
	return r.Round + 1
}

func (r *run) identity() envelope.Identity {
	return envelope.Identity{Protocol: envelope.Protocol, RunID: r.RunID, Round: r.Round, RequestID: r.Talk.RequestID}
}

func (r *run) checkOpen(turnID string) error {
	if r.Turn == nil || r.Turn.ID != turnID {
		return fmt.Errorf("turn %q does not await a reply", turnID)
	}
	return nil
}

// leaveConversation drops the open turn. The next one is a briefing under a new
// request id, so a late reply from the old conversation is stale.
func (r *run) leaveConversation() {
	r.Turn, r.Address = nil, ""
	r.Talk.Began, r.Talk.Briefed, r.Talk.Faults = r.Head.Sequence, false, nil
}

type conversationOpened struct {
	TurnID  string `json:"turn_id"`
	Adapter string `json:"adapter"`
	Address string `json:"conversation_url"`
}

func (*conversationOpened) eventType() string    { return EventConversationOpened }
func (e *conversationOpened) check(r *run) error { return r.checkOpen(e.TurnID) }
func (e *conversationOpened) apply(r *run)       { r.Address = e.Address }

func (e *conversationOpened) describe(_ *run, view *Event) {
	view.Summary = "conversation: " + e.Address
}

// A setback is which of the adapter's five errors a turn met.
type setback string

const (
	notThere         setback = "not_there"
	tryLater         setback = "try_later"
	replyFailed      setback = "reply_failed"
	conversationFull setback = "conversation_full"
	needsPerson      setback = "needs_person"
)

type turnFailed struct {
	TurnID string  `json:"turn_id"`
	Kind   setback `json:"kind"`
	Error
	RetryAfterMS int64 `json:"retry_after_ms,omitempty"`
}

func (*turnFailed) eventType() string    { return EventTurnFailed }
func (e *turnFailed) check(r *run) error { return r.checkOpen(e.TurnID) }

func (e *turnFailed) apply(r *run) {
	spent := &r.Talk.Effort
	giveUp := func(code Code, next string) {
		r.Stuck = &Error{Code: cmp.Or(e.Code, code), Message: e.Message, Next: cmp.Or(e.Next, next)}
	}
	const mend = "mend that, then continue the run"
	switch e.Kind {
	case notThere:
		if spent.Sends++; spent.Sends >= maxSends+spent.Waits {
			giveUp(CodeControllerFailed, mend)
		} else if r.noteSince(r.Talk.Asked) {
			r.Turn = nil // nobody has seen the prompt, so a new one can hold the note
		}
	case tryLater:
		wait := cmp.Or(time.Duration(e.RetryAfterMS)*time.Millisecond, time.Second<<min(spent.Waits, 8))
		spent.Waits++
		if spent.Waited += wait; spent.Waited > r.Policy.MaxRetryWait {
			giveUp(CodeRateLimited, "continue the run later, or with another controller")
		} else {
			r.Turn.RetryAt = r.UpdatedAt.Add(wait)
		}
	case replyFailed:
		r.Turn = nil
		r.notify("Your last reply did not arrive, and nothing in it ran: %s", e.Message)
		if spent.Failures++; spent.Failures > maxReasks {
			giveUp(CodeControllerFailed, "continue the run to ask again")
		}
	case conversationFull:
		r.leaveConversation()
		if spent.Rollovers++; spent.Rollovers > 1 {
			giveUp(CodeControllerFailed, "even a new conversation is too small: continue with a controller that takes more")
		}
	default:
		giveUp(CodeControllerFailed, mend)
	}
}

func (e *turnFailed) describe(r *run, view *Event) {
	view.Summary = "no reply: " + e.Message
	switch {
	case r.Stuck != nil:
	case e.Kind == tryLater:
		view.Summary += fmt.Sprintf("; trying again in %s", r.Turn.RetryAt.Sub(r.UpdatedAt))
	case e.Kind == conversationFull:
		view.Summary += "; moving to a new conversation"
	default:
		view.Summary += "; asking again"
	}
}

type responseReceived struct {
	TurnID    string `json:"turn_id"`
	Round     int    `json:"round"`
	RequestID string `json:"request_id"`
	Reply
	// Signalled says that the reply came as a signal, not through the adapter.
	Signalled bool `json:"signalled,omitempty"`
}

func (*responseReceived) eventType() string    { return EventResponseReceived }
func (e *responseReceived) check(r *run) error { return r.checkOpen(e.TurnID) }

func (e *responseReceived) apply(r *run) {
	if r.Stuck != nil {
		r.answered(r.Stuck.Code)
	}
	r.Turn, r.Stuck, r.Offsets = nil, nil, nil
	r.Talk.Reply, r.Talk.Faults, r.Talk.Rebrief = &e.Text, nil, false
	r.Talk.Briefed = r.Talk.Briefed || !e.Signalled || r.Address != ""

	r.SeenThrough = r.Talk.Asked
	r.watched = slices.DeleteFunc(r.watched, func(j *job) bool { return !r.isWatched(j) })
	r.Notices = slices.DeleteFunc(r.Notices, func(n notice) bool { return !n.FromUser && n.Sequence < r.SeenThrough })

	who := Usage{Adapter: r.Adapter, ModelRequested: e.ModelRequested, ModelConfirmed: e.ModelConfirmed, Signalled: e.Signalled}
	i := slices.IndexFunc(r.Usage, func(u Usage) bool {
		u.Replies, u.InputTokens, u.OutputTokens = 0, 0, 0
		return u == who
	})
	if i < 0 {
		i, r.Usage = len(r.Usage), append(r.Usage, who)
	}
	r.Usage[i].Replies++
	r.Usage[i].InputTokens += e.InputTokens
	r.Usage[i].OutputTokens += e.OutputTokens
}

func (e *responseReceived) describe(_ *run, view *Event) {
	view.Summary, view.Text = fmt.Sprintf("round %d: the controller replied", e.Round), e.Text
	if e.ModelConfirmed != "" {
		view.Summary += " (" + e.ModelConfirmed + ")"
	}
}

type responseRejected struct {
	Faults        []envelope.Fault `json:"faults"`
	RepairAttempt int              `json:"repair_attempt"`
}

func (*responseRejected) eventType() string { return EventResponseRejected }

func (e *responseRejected) check(r *run) error {
	return unless(r.Talk.Reply != nil && len(e.Faults) > 0, "there is no reply to reject, or no reason to")
}

func (e *responseRejected) apply(r *run) {
	r.Talk.Reply, r.Talk.Faults = nil, e.Faults
	if r.Talk.Effort.Repairs++; r.Talk.Effort.Repairs > maxRepairs {
		r.Stuck = failure(CodeRepairExhausted, "continue the run to ask again, with a note if that would help",
			"%d replies in a row were rejected, the last because %s", maxRepairs+1, e.Faults[0].Message)
	}
}

func (e *responseRejected) describe(r *run, view *Event) {
	view.Summary = fmt.Sprintf("round %d: reply rejected: %s", r.Round, e.Faults[0].Message)
	for _, fault := range e.Faults {
		view.Text += fault.Code + ": " + fault.Message + "\n"
	}
}
