package core

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"path"

	"github.com/cueline-go/cueline/controller/runstate"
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
		return runstate.EventRepairRequested
	}
	return runstate.EventTurnRequested
}

func (e *turnRequested) check(r *run) error {
	return cmp.Or(
		unless(r.Turn == nil && r.Conversation.Reply == nil, "the last turn is not settled"),
		unless(e.Round == r.roundToAsk(), "the turn is not for the next round"))
}

func (e *turnRequested) apply(r *run) {
	if !r.Conversation.RoundOpen {
		r.Conversation.Retries = retryCounts{}
	}
	r.Round, r.Active = e.Round, nil
	r.Conversation.RoundOpen, r.Conversation.RequestID, r.Conversation.Asked, r.Conversation.Retries.Sends = true, e.RequestID, r.Head.Sequence, 0
	r.Conversation.Unsent, r.Conversation.Replaced = r.Head.Sequence, nil
	r.Turn = &runstate.OpenTurn{ID: e.TurnID, Prompt: e.Prompt, AskedAt: r.UpdatedAt}
}

func (e *turnRequested) describe(_ *run, view *runstate.Event) {
	view.Summary, view.Text = fmt.Sprintf("round %d: asking the controller", e.Round), e.Prompt
	if e.RepairAttempt > 0 {
		view.Summary += " for a repair"
	}
}

// turnRevised puts a new note into a prompt that waits to be carried by hand. The
// new prompt has its own request id, so the reply shows which of the two was read.
type turnRevised struct {
	RequestID string `json:"request_id"`
	Prompt    string `json:"prompt"`
}

// Revision builds that event, or returns nil if no prompt needs it.
func (r *Run) Revision(help func(string) string) Payload {
	run := r.run
	if run.Format < 2 || !run.Driver.ByHand || run.Turn == nil || !run.noteSince(run.Conversation.Asked) {
		return nil
	}
	prompt := run.prompt(help)
	prompt.TurnID, prompt.Observation.RequestID = run.Turn.ID, run.deriveID("msg", 12, "revised", run.Head.Sequence)
	return &turnRevised{RequestID: prompt.Observation.RequestID, Prompt: prompt.String()}
}

func (*turnRevised) eventType() string { return runstate.EventTurnRevised }

func (*turnRevised) check(r *run) error {
	return unless(r.Format > 1 && r.Turn != nil && r.noteSince(r.Conversation.Asked), "no prompt lacks a note")
}

func (e *turnRevised) apply(r *run) {
	c := &r.Conversation
	if c.Replaced == nil {
		c.Replaced = map[string]int64{}
	}
	c.Replaced[c.RequestID] = c.Asked
	c.RequestID, c.Asked = e.RequestID, r.Head.Sequence
	r.Turn = &runstate.OpenTurn{ID: r.Turn.ID, Prompt: e.Prompt, AskedAt: r.Turn.AskedAt}
}

func (e *turnRevised) describe(r *run, view *runstate.Event) {
	view.Summary, view.Text = fmt.Sprintf("round %d: the waiting prompt now holds the note", r.Round), e.Prompt
}

func (r *run) roundToAsk() int {
	if r.Conversation.RoundOpen {
		return r.Round
	}
	return r.Round + 1
}

func (r *run) identity() envelope.Identity {
	return envelope.Identity{Protocol: envelope.Protocol, RunID: r.RunID, Round: r.Round, RequestID: r.Conversation.RequestID}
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
	r.Conversation.Began, r.Conversation.Briefed, r.Conversation.Faults = r.Head.Sequence, false, nil
	r.Conversation.Answered, r.Conversation.Inherited, r.Conversation.Context = false, false, nil
}

type conversationOpened struct {
	TurnID  string `json:"turn_id"`
	Adapter string `json:"adapter"`
	Address string `json:"conversation_url"`
}

func (*conversationOpened) eventType() string    { return runstate.EventConversationOpened }
func (e *conversationOpened) check(r *run) error { return r.checkOpen(e.TurnID) }
func (e *conversationOpened) apply(r *run)       { r.Address, r.Conversation.Unsent = e.Address, 0 }

func (e *conversationOpened) describe(_ *run, view *runstate.Event) {
	view.Summary = "conversation: " + e.Address
}

// A FailureKind is which of the adapter's errors a turn met.
type FailureKind string

// The kinds of failure, named after the errors of package controller.
const (
	NotThere         FailureKind = "not_there"
	TryLater         FailureKind = "try_later"
	ReplyFailed      FailureKind = "reply_failed"
	ConversationFull FailureKind = "conversation_full"
	PromptTooLong    FailureKind = "prompt_too_long"
	NeedsPerson      FailureKind = "needs_person"
)

type turnFailed struct {
	TurnID string      `json:"turn_id"`
	Kind   FailureKind `json:"kind"`
	runstate.Error
	RetryAfterMS int64 `json:"retry_after_ms,omitempty"`
}

func (*turnFailed) eventType() string    { return runstate.EventTurnFailed }
func (e *turnFailed) check(r *run) error { return r.checkOpen(e.TurnID) }

func (e *turnFailed) apply(r *run) {
	spent := &r.Conversation.Retries
	giveUp := func(code runstate.Code, next string) {
		r.MustPause = &runstate.Error{Code: cmp.Or(e.Code, code), Message: e.Message, Next: cmp.Or(e.Next, next)}
	}
	const fix = "fix that, then continue the run"
	r.Conversation.Unsent = 0
	switch e.Kind {
	case NotThere:
		r.Conversation.Unsent = r.Head.Sequence
		if spent.Sends++; spent.Sends >= maxSends+spent.Waits {
			giveUp(runstate.CodeControllerFailed, fix)
		} else if r.noteSince(r.Conversation.Asked) {
			r.Turn = nil // nobody has seen the prompt, so a new one can hold the note
		}
	case TryLater:
		wait := cmp.Or(time.Duration(e.RetryAfterMS)*time.Millisecond, time.Second<<min(spent.Waits, 8))
		spent.Waits++
		if spent.Waited += wait; spent.Waited > r.Policy.MaxRetryWait {
			giveUp(runstate.CodeRateLimited, "continue the run later, or with another controller")
		} else {
			r.Turn.RetryAt = r.UpdatedAt.Add(wait)
		}
	case ReplyFailed:
		r.Turn = nil
		r.notify("Your last reply did not arrive, and nothing in it ran: %s", e.Message)
		if spent.Failures++; spent.Failures > maxReasks {
			giveUp(runstate.CodeControllerFailed, "continue the run to ask again")
		}
	case PromptTooLong:
		if !r.lowerBudget() {
			giveUp(runstate.CodeControllerFailed, "even the smallest prompt is too long: shorten the request, or continue with a controller that takes more")
		}
		if r.Turn = nil; !r.Conversation.Briefed {
			r.leaveConversation()
		} else if !r.Conversation.Answered {
			r.Conversation.Context = nil
		}
	case ConversationFull:
		r.leaveConversation()
		if spent.Rollovers++; spent.Rollovers > 1 {
			giveUp(runstate.CodeControllerFailed, "even a new conversation is too small: continue with a controller that takes more")
		}
	default:
		giveUp(runstate.CodeControllerFailed, fix)
	}
}

func (e *turnFailed) describe(r *run, view *runstate.Event) {
	view.Summary = "no reply: " + e.Message
	switch {
	case r.MustPause != nil:
	case e.Kind == NotThere && (r.Conversation.Retries.Sends <= r.Conversation.Retries.Waits || r.Conversation.Retries.Sends == 1 && r.Epoch > 0):
		view.Summary = "the prompt has not reached the controller yet; sending it" // as is usual after a wait or a restart
	case e.Kind == TryLater:
		view.Summary += fmt.Sprintf("; trying again in %s", r.Turn.RetryAt.Sub(r.UpdatedAt))
	case e.Kind == PromptTooLong:
		view.Summary += fmt.Sprintf("; asking again in at most %d characters", r.LoweredBudget)
	case e.Kind == ConversationFull:
		view.Summary += "; moving to a new conversation"
	default:
		view.Summary += "; asking again"
	}
}

// Reply is controller.Reply, as the log keeps it.
type Reply struct {
	Text           string `json:"text"`
	ModelRequested string `json:"model_requested,omitempty"`
	ModelConfirmed string `json:"model_confirmed,omitempty"`
	InputTokens    int64  `json:"input_tokens,omitempty"`
	OutputTokens   int64  `json:"output_tokens,omitempty"`
}

type responseReceived struct {
	TurnID    string `json:"turn_id"`
	Round     int    `json:"round"`
	RequestID string `json:"request_id"`
	Reply
	// Signalled says that the reply came as a signal, not through the adapter.
	Signalled bool `json:"signalled,omitempty"`
}

func (*responseReceived) eventType() string    { return runstate.EventResponseReceived }
func (e *responseReceived) check(r *run) error { return r.checkOpen(e.TurnID) }

func (e *responseReceived) apply(r *run) {
	if r.MustPause != nil {
		r.answered(r.MustPause.Code)
	}
	prompt := r.Turn.Prompt
	r.Turn, r.MustPause, r.Offsets = nil, nil, nil
	r.Conversation.Reply, r.Conversation.Faults, r.Conversation.Rebrief = &e.Text, nil, false
	r.Conversation.Briefed = r.Conversation.Briefed || !e.Signalled || r.Address != ""

	r.Conversation.Answered = r.Conversation.Briefed
	for id, asked := range r.Conversation.Replaced {
		if strings.Contains(e.Text, id) && !strings.Contains(e.Text, r.Conversation.RequestID) || asked > r.Conversation.Asked && strings.Contains(e.Text, id) {
			r.Conversation.RequestID, r.Conversation.Asked = id, asked
		}
	}

	r.markJobsSeen(prompt)
	e.countUsage(r)
}

// markJobsSeen stops watching the jobs whose end the answered prompt has shown.
func (r *run) markJobsSeen(prompt string) {
	r.SeenThrough = r.Conversation.Asked
	for _, j := range slices.SortedFunc(slices.Values(r.watched), func(a, b *job) int { return cmp.Compare(a.Started, b.Started) }) {
		switch {
		case r.isWatched(j):
		case j.Copy == "":
			if j.Builtin == "read" { // the prompt may have had no room for a file
				maps.DeleteFunc(j.Shown, func(name, _ string) bool { return !strings.Contains(prompt, path.Base(name)+" (") })
			}
			r.markSeen(j)
		case r.settled(j).Active(): // it is still to be checked or merged
			r.showInNextPrompt(j)
		}
	}
	r.watched = slices.DeleteFunc(r.watched, func(j *job) bool { return !r.isWatched(j) })
}

func (e *responseReceived) countUsage(r *run) {
	who := runstate.Usage{Adapter: r.Adapter, ModelRequested: e.ModelRequested, ModelConfirmed: e.ModelConfirmed, Signalled: e.Signalled}
	i := slices.IndexFunc(r.Usage, func(u runstate.Usage) bool {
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

func (e *responseReceived) describe(_ *run, view *runstate.Event) {
	view.Summary, view.Text = fmt.Sprintf("round %d: the controller replied", e.Round), e.Text
	if e.ModelConfirmed != "" {
		view.Summary += " (" + e.ModelConfirmed + ")"
	}
}

type responseRejected struct {
	Faults        []envelope.Fault `json:"faults"`
	RepairAttempt int              `json:"repair_attempt"`
}

func (*responseRejected) eventType() string { return runstate.EventResponseRejected }

func (e *responseRejected) check(r *run) error {
	return unless(r.Conversation.Reply != nil && len(e.Faults) > 0, "there is no reply to reject, or no reason to")
}

func (e *responseRejected) apply(r *run) {
	r.Conversation.Reply, r.Conversation.Faults = nil, e.Faults
	if r.Conversation.Retries.Repairs++; r.Conversation.Retries.Repairs > maxRepairs {
		r.MustPause = Failure(runstate.CodeRepairExhausted, "continue the run to ask again, with a note if that would help",
			"%d replies in a row were rejected, the last because %s", maxRepairs+1, e.Faults[0].Message)
	}
}

func (e *responseRejected) describe(r *run, view *runstate.Event) {
	view.Summary = fmt.Sprintf("round %d: reply rejected: %s", r.Round, e.Faults[0].Message)
	for _, fault := range e.Faults {
		view.Text += fault.Code + ": " + fault.Message + "\n"
	}
}
