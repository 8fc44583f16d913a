package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/cueline-go/cueline/eventlog"
)

// maxNote is the most bytes in a note or a reason.
const maxNote = 16 << 10

// A Message is what a signal says: a [Cancel], a [Note], a [Decision] or an [Answer].
type Message interface {
	event(r *run) (payload, error)
}

// Cancel ends a run for good, or one job of it.
type Cancel struct {
	// Job is an id or a key. Empty means the whole run.
	Job    string
	Reason string
}

func (m Cancel) event(r *run) (payload, error) {
	e := &cancelRequested{Reason: cmp.Or(validText(m.Reason), "cancelled by the user")}
	if m.Job != "" {
		j := r.find(m.Job)
		if j == nil {
			return nil, noSuchJob(r, m.Job)
		}
		e.JobID = j.ID
	}
	return e, checkLength(m.Reason, maxNote)
}

// Note gives the controller the user's word in its next prompt. The run cannot
// complete before the controller has seen it.
type Note struct{ Text string }

func (m Note) event(*run) (payload, error) {
	return &noteAdded{Text: validText(m.Text)}, cmp.Or(unless(strings.TrimSpace(m.Text) != "", "the note is empty"), checkLength(m.Text, maxNote))
}

// Decision answers the [Approval] with that hash.
type Decision struct {
	CommandHash string
	Approve     bool
	// Reason goes to the controller with a denial.
	Reason string
}

func (m Decision) event(*run) (payload, error) {
	return &approvalDecided{Hash: m.CommandHash, Approved: m.Approve, Reason: validText(m.Reason)}, checkLength(m.Reason, maxNote)
}

// Answer is the controller's reply to the [OpenTurn] with that id, carried by a
// person or another program. It is judged like any other reply.
type Answer struct {
	TurnID string
	Text   string
}

func (m Answer) event(r *run) (payload, error) {
	e := &responseReceived{TurnID: m.TurnID, Round: r.Round, RequestID: r.Talk.RequestID, Reply: Reply{Text: validText(m.Text)}, Signalled: true}
	return e, cmp.Or(unless(strings.TrimSpace(m.Text) != "", "the reply is empty"), checkLength(m.Text, maxReply))
}

func checkLength(text string, limit int) error {
	return unless(len(text) <= limit, fmt.Sprintf("the text has %d bytes, and the limit is %d", len(text), limit))
}

func noSuchJob(r *run, name string) *Error {
	return failure(CodeJobNotFound, "see the run's status for its jobs", "run %s has no job %q", r.RunID, name)
}

// Signal appends a message to the run's log, where its driver finds it.
func (c Config) Signal(ctx context.Context, runID string, m Message) (*State, error) {
	r, err := c.load(ctx, runID, noViews, nil)
	if err != nil {
		return nil, storeFailure(runID, err)
	}
	for {
		p, refused := m.event(r)
		if refused == nil {
			refused = r.admit(p)
		}
		if known, ok := errors.AsType[*Error](refused); ok {
			return r.state(), known
		} else if refused != nil {
			return r.state(), failure(CodeSignalRefused, "see the run's status", "%w", refused)
		}
		if err = c.appendOne(ctx, r, p); !errors.Is(err, eventlog.ErrConflict) {
			break
		}
		if err = c.catchUp(ctx, r, nil); err != nil {
			break
		}
	}
	if err == nil && r.Cancel != nil {
		return c.settle(ctx, r)
	}
	if err == nil {
		r.Driven, err = c.Store.Locked(ctx, runID)
	}
	if err != nil {
		return r.state(), storeFailure(runID, err)
	}
	return r.state(), nil
}

// settle drives a cancelled run to its end, unless its driver is alive to do so.
// That takes no controller.
func (c Config) settle(ctx context.Context, r *run) (*State, error) {
	state, err := c.takeOver(ctx, r, func(_ context.Context, r *run) (*runResumed, *Error) {
		return &runResumed{PreviousStatus: r.Status, Host: r.Host}, nil
	})
	if errors.Is(err, eventlog.ErrLocked) {
		return state, nil
	}
	return state, err
}
