package controller

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cueline-go/cueline/controller/internal/core"
	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/internal/workspace/builtin"
)

// A Message is what a signal says: a [Cancel], a [Note], a [Decision], an
// [Answer], an [Interrupt] or an [AcceptGit].
type Message interface {
	event(r *core.Run) (core.Payload, error)
}

// Cancel ends a run for good, or one job of it.
type Cancel struct {
	// Job is an id or a key. Empty means the whole run.
	Job    string
	Reason string
}

func (m Cancel) event(r *core.Run) (core.Payload, error) { return r.Cancel(m.Job, m.Reason) }

// Note gives the controller a message from the user in its next prompt. The run cannot
// complete before the controller has seen it. It is also the answer to a
// [State.Question].
type Note struct{ Text string }

func (m Note) event(*core.Run) (core.Payload, error) { return core.Note(m.Text) }

// Decision answers the [Approval] with that hash.
type Decision struct {
	CommandHash string
	Approve     bool
	// Reason goes to the controller with a denial.
	Reason string
}

func (m Decision) event(*core.Run) (core.Payload, error) {
	return core.Decision(m.CommandHash, m.Approve, m.Reason)
}

// Answer is the controller's reply to the [OpenTurn] with that id, carried by a
// person or another program. It is validated like any other reply. What a
// clipboard may still hold is refused: a prompt, or the reply of an earlier round or
// of another run.
type Answer struct {
	TurnID string
	Text   string
}

func (m Answer) event(r *core.Run) (core.Payload, error) { return r.Answer(m.TurnID, m.Text) }

// Interrupt stops a job whose agent speaks the Agent Client Protocol. With a
// Direction, a new job goes on in the same conversation, and stands in for the
// first. Without one the job is held, and the run with it, until another Interrupt
// brings a direction or a [Cancel] ends the job.
type Interrupt struct {
	// Job is an id or a key.
	Job       string
	Direction string
}

func (m Interrupt) event(r *core.Run) (core.Payload, error) { return r.Interrupt(m.Job, m.Direction) }

// AcceptGit accepts the git settings and hooks that a job has changed, as the run's
// [GateGit] names them. Git will run those programs, so read them first.
type AcceptGit struct{}

func (AcceptGit) event(r *core.Run) (core.Payload, error) { return r.AcceptGit(), nil } //nolint:unparam // the interface has the error

// revision puts a new note into the prompt that waits to be carried by hand.
type revision struct{}

func (revision) event(r *core.Run) (core.Payload, error) {
	if p := r.Revision(builtin.Help); p != nil {
		return p, nil
	}
	return nil, errors.New("no prompt waits any more")
}

// Signal appends a message to the run's log, where its driver finds it.
func (c Config) Signal(ctx context.Context, runID string, m Message) (*State, error) {
	r, err := c.load(ctx, runID, noViews, nil)
	if err != nil {
		return nil, storeFailure(runID, err)
	}
	if answer, ok := m.(Answer); ok {
		if refused := c.checkNotStale(ctx, r, answer); refused != nil {
			return r.State(), refused
		}
	}
	if err := c.appendMessage(ctx, r, m); err != nil {
		return r.State(), err
	}
	if r.Revision(builtin.Help) != nil {
		// If this fails, the note goes out with the next prompt instead.
		_ = c.appendMessage(ctx, r, revision{})
	}
	if r.ResumeToCancel() != nil {
		if state, err := c.finishCancel(ctx, r); state != nil {
			return state, err
		}
	}
	state := r.State()
	if state.Driven, err = c.Store.Locked(ctx, runID); err != nil {
		return state, storeFailure(runID, err)
	}
	return state, nil
}

// appendMessage appends a message's event, trying again if another comes first.
func (c Config) appendMessage(ctx context.Context, r *core.Run, m Message) *Error {
	for {
		p, err := m.event(r)
		if err == nil {
			_, err = r.NewEntry(time.Now(), p)
		}
		if known, ok := errors.AsType[*Error](err); ok {
			return known
		} else if err != nil {
			return core.Failure(CodeSignalRefused, "see the run's status", "%w", err)
		}
		if err = c.appendOne(ctx, r, p); err == nil {
			return nil
		} else if errors.Is(err, eventlog.ErrConflict) {
			err = c.catchUp(ctx, r, nil)
		}
		if err != nil {
			return storeFailure(r.ID(), err)
		}
	}
}

// finishCancel ends a cancelled run or job, which takes no controller. It returns
// nil if nothing waits to be ended, or if somebody else holds the run's lock: a
// driver acts on the log, and anybody else calls this after unlocking.
func (c Config) finishCancel(ctx context.Context, r *core.Run) (*State, error) {
	ctx = context.WithoutCancel(ctx)
	if r.Status().Final() {
		return nil, nil
	}
	// The run is loaded afresh, since a caller may hold r's state.
	if more, err := c.Store.Read(ctx, r.ID(), r.Head().Sequence); err != nil || len(more) == 0 && r.ResumeToCancel() == nil {
		return nil, nil //nolint:nilerr // the next driver finds what was cancelled
	}
	r, err := c.load(ctx, r.ID(), noViews, nil)
	if err != nil || r.ResumeToCancel() == nil {
		return nil, nil //nolint:nilerr // the same
	}
	unlock, err := c.Store.Lock(ctx, r.ID())
	if errors.Is(err, eventlog.ErrLocked) {
		return nil, nil
	} else if err != nil {
		return r.State(), storeFailure(r.ID(), err)
	}
	state, err := c.takeOver(ctx, r, unlock, func(_ context.Context, r *core.Run) (core.Payload, *Error) { return r.ResumeToCancel(), nil })
	if stopped, ok := errors.AsType[*Error](err); ok && state.Status == Paused && stopped.Code != CodeStoreFailed {
		err = nil // the run is paused as it was before
	}
	return state, err
}

// checkNotStale keeps a slip in copying from costing the controller a repair.
func (c Config) checkNotStale(ctx context.Context, r *core.Run, answer Answer) *Error {
	const next = "copy the chat's new reply, and try again"
	events, err := c.Events(ctx, r.ID(), 0)
	if err != nil {
		return storeFailure(r.ID(), err)
	}
	state, words := r.State(), strings.Fields(answer.Text)
	if state.Turn == nil || state.Turn.ID != answer.TurnID || len(words) == 0 {
		return nil // it is refused for that
	}
	for _, e := range events {
		earlier := e.Type == EventResponseReceived && e.Round < state.Round
		prompt := e.Type == EventTurnRequested || e.Type == EventRepairRequested || e.Type == EventTurnRevised
		switch same := (earlier || prompt) && slices.Equal(words, strings.Fields(e.Text)); {
		case same && earlier:
			return core.Failure(CodeInputInvalid, next, "that is the reply of round %d, not one to %s", e.Round, answer.TurnID)
		case same:
			return core.Failure(CodeInputInvalid, next, "that is a prompt, not the chat's reply")
		}
	}
	// In a follow-up the chat itself may slip, and has to be told.
	named := runIDField.FindStringSubmatch(answer.Text)
	if named != nil && !strings.Contains(answer.Text, strconv.Quote(r.ID())) && (state.Parent == nil || state.Parent.RunID != named[1]) {
		if _, err := c.load(ctx, named[1], noViews, nil); err == nil {
			return core.Failure(CodeInputInvalid, next, "that is a reply for run %s", named[1])
		}
	}
	return nil
}

var runIDField = regexp.MustCompile(`"run_id"\s*:\s*"([^"]+)"`)
