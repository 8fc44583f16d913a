package core

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/cueline-go/cueline/controller/runstate"
	"github.com/cueline-go/cueline/eventlog"
)

// Format is the version of a new run's log. A run of format 1 goes on in that
// format, under the rules that it was started with.
const Format = 2

// A Payload is the typed content of an event.
type Payload interface {
	eventType() string
	// check says why the event cannot follow the run's last one. It is the one
	// set of rules for the driver's events, for signals and for replay.
	check(r *run) error
	// apply folds in an event that has passed check. The run's Head and
	// UpdatedAt are already the event's.
	apply(r *run)
	// describe fills in the readable view, after apply.
	describe(r *run, view *runstate.Event)
}

// An Entry is an event on its way into a run. For a stored one, set Event alone.
type Entry struct {
	eventlog.Event
	payload Payload
}

// NewEntry makes the run's next event, or says why the payload cannot be that.
func (r *Run) NewEntry(now time.Time, p Payload) (*Entry, error) {
	if err := r.run.admit(p); err != nil {
		return nil, err
	}
	e, err := r.run.Head.Next(now, p.eventType(), p)
	return &Entry{e, p}, err
}

// Accepts reports whether the payload can be the run's next event.
func (r *Run) Accepts(p Payload) bool { return r.run.admit(p) == nil }

// Apply adds an event to the run. After an error the run is unchanged.
func (r *Run) Apply(e *Entry) (err error) {
	run := r.run
	if e.payload == nil {
		if e.payload, err = run.decode(e.Event); err != nil {
			return err
		}
	}
	if err := run.admit(e.payload); err != nil {
		return Damaged(e.Event, err)
	}
	if !isSignal(e.payload) {
		// The time before a resume is time in which nobody drove.
		if _, resumes := e.payload.(*runResumed); run.Status == runstate.Running && !resumes {
			run.Elapsed += max(0, e.Timestamp.Sub(run.DrivenAt))
		}
		run.DrivenAt = e.Timestamp
	}
	run.Head, run.UpdatedAt = e.Head(), e.Timestamp
	e.payload.apply(run)
	return nil
}

// View describes the event that was applied last, for a person.
func (r *Run) View(e *Entry) runstate.Event {
	view := runstate.Event{Event: e.Event, RunID: r.run.RunID, Round: r.run.Round, Status: r.run.Status}
	e.payload.describe(r.run, &view)
	switch e.Type {
	case runstate.EventRunCreated, runstate.EventRunResumed, runstate.EventRunUpgraded, runstate.EventJobStatus, runstate.EventTreeObserved, runstate.EventGitAccepted:
		view.Gates = r.run.gates()
	}
	return view
}

func blank(eventType string) Payload {
	switch eventType {
	case runstate.EventRunCreated:
		return &runCreated{}
	case runstate.EventRunResumed, runstate.EventRunUpgraded:
		return &runResumed{}
	case runstate.EventRunPaused:
		return &runPaused{}
	case runstate.EventRunCompleted:
		return &runEnded{status: runstate.Complete}
	case runstate.EventRunBlocked:
		return &runEnded{status: runstate.Blocked}
	case runstate.EventRunCancelled:
		return &runEnded{status: runstate.Cancelled}
	case runstate.EventTurnRequested, runstate.EventRepairRequested:
		return &turnRequested{}
	case runstate.EventContextGathered:
		return &contextGathered{}
	case runstate.EventTurnRevised:
		return &turnRevised{}
	case runstate.EventCompletionRequested:
		return &completionRequested{}
	case runstate.EventConversationOpened:
		return &conversationOpened{}
	case runstate.EventTurnFailed:
		return &turnFailed{}
	case runstate.EventResponseReceived:
		return &responseReceived{}
	case runstate.EventResponseRejected:
		return &responseRejected{}
	case runstate.EventCommandAccepted:
		return &commandAccepted{}
	case runstate.EventApprovalRequested:
		return &approvalRequested{}
	case runstate.EventApprovalDecided:
		return &approvalDecided{}
	case runstate.EventJobRegistered:
		return &jobRegistered{}
	case runstate.EventJobStatus:
		return &jobStatus{}
	case runstate.EventTreeObserved:
		return &treeObserved{}
	case runstate.EventCompletionRefused:
		return &completionRefused{}
	case runstate.EventJobInterrupted:
		return &jobInterrupted{}
	case runstate.EventGitAccepted:
		return &gitAccepted{}
	case runstate.EventNoteAdded:
		return &noteAdded{}
	case runstate.EventCancelRequested:
		return &cancelRequested{}
	}
	return nil
}

// decode gives a stored event its type.
func (r *run) decode(e eventlog.Event) (Payload, error) {
	var opening struct{ Format int }
	if e.Sequence == 1 && json.Unmarshal(e.Payload, &opening) == nil && opening.Format > Format {
		return nil, fmt.Errorf("%w: it is format %d, and this version reads up to %d", eventlog.ErrForeignFormat, opening.Format, Format)
	}
	p := blank(e.Type)
	if r.Format == 0 && opening.Format == 0 && e.Prev == "" {
		var known bool
		if p, known = blankNodeEvent(e.Type); !known {
			return p, nil
		}
	}
	if p == nil {
		return nil, fmt.Errorf("%w: event %d has the unknown type %q", eventlog.ErrForeignFormat, e.Sequence, e.Type)
	}
	if err := json.Unmarshal(e.Payload, p); err != nil {
		return nil, Damaged(e, err)
	}
	return p, nil
}

// Damaged reports an event that no correct log can hold.
func Damaged(e eventlog.Event, cause error) error {
	return fmt.Errorf("%w at line %d (%s): %w", eventlog.ErrDamaged, e.Sequence, e.Type, cause)
}

// admit says why the payload cannot be the run's next event.
func (r *run) admit(p Payload) error {
	if (r.Head.Sequence == 0) != (p.eventType() == runstate.EventRunCreated) {
		return errors.New("a run is created once, in its first event")
	}
	if r.Status.Final() {
		return fmt.Errorf("the run is already %s", r.Status)
	}
	return p.check(r)
}

// unless returns an error with the given text if ok is false.
func unless(ok bool, text string) error {
	if ok {
		return nil
	}
	return errors.New(text)
}
