package controller

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/cueline-go/cueline/eventlog"
)

// format is the version of the log that this package writes.
const format = 1

// The types of event. Where the meaning is the same, the name is that of
// CueLine for Node.
const (
	EventRunCreated         = "run_created"
	EventRunResumed         = "run_resumed"
	EventRunPaused          = "run_paused"
	EventRunCompleted       = "run_completed"
	EventRunBlocked         = "run_blocked"
	EventRunCancelled       = "run_cancelled"
	EventTurnRequested      = "controller_turn_requested"
	EventRepairRequested    = "controller_repair_requested"
	EventConversationOpened = "controller_conversation_opened"
	EventTurnFailed         = "controller_turn_failed"
	EventResponseReceived   = "controller_response_received"
	EventResponseRejected   = "controller_response_rejected"
	EventCommandAccepted    = "controller_command_accepted"
	EventApprovalRequested  = "approval_requested"
	EventApprovalDecided    = "approval_decided"
	EventJobRegistered      = "job_registered"
	EventJobStatus          = "job_status"
	EventTreeObserved       = "tree_observed"
	EventCompletionRefused  = "completion_refused"
	EventNoteAdded          = "note_added"
	EventCancelRequested    = "cancel_requested"
)

// A payload is the typed content of an event.
type payload interface {
	eventType() string
	// check says why the event cannot follow the run's last one. It is the one
	// set of rules for the driver's events, for signals and for replay.
	check(r *run) error
	// apply folds in an event that has passed check. The run's Head and
	// UpdatedAt are already the event's.
	apply(r *run)
	// describe fills in the readable view, after apply.
	describe(r *run, view *Event)
}

func blank(eventType string) payload {
	switch eventType {
	case EventRunCreated:
		return &runCreated{}
	case EventRunResumed:
		return &runResumed{}
	case EventRunPaused:
		return &runPaused{}
	case EventRunCompleted:
		return &runEnded{status: Complete}
	case EventRunBlocked:
		return &runEnded{status: Blocked}
	case EventRunCancelled:
		return &runEnded{status: Cancelled}
	case EventTurnRequested, EventRepairRequested:
		return &turnRequested{}
	case EventConversationOpened:
		return &conversationOpened{}
	case EventTurnFailed:
		return &turnFailed{}
	case EventResponseReceived:
		return &responseReceived{}
	case EventResponseRejected:
		return &responseRejected{}
	case EventCommandAccepted:
		return &commandAccepted{}
	case EventApprovalRequested:
		return &approvalRequested{}
	case EventApprovalDecided:
		return &approvalDecided{}
	case EventJobRegistered:
		return &jobRegistered{}
	case EventJobStatus:
		return &jobStatus{}
	case EventTreeObserved:
		return &treeObserved{}
	case EventCompletionRefused:
		return &completionRefused{}
	case EventNoteAdded:
		return &noteAdded{}
	case EventCancelRequested:
		return &cancelRequested{}
	}
	return nil
}

// decode gives a stored event its type.
func (r *run) decode(e eventlog.Event) (payload, error) {
	var opening struct{ Format int }
	if e.Sequence == 1 && json.Unmarshal(e.Payload, &opening) == nil && opening.Format > format {
		return nil, fmt.Errorf("%w: it is format %d, and this version reads up to %d", eventlog.ErrForeignFormat, opening.Format, format)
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
		return nil, damaged(e, err)
	}
	return p, nil
}

func damaged(e eventlog.Event, cause error) error {
	return fmt.Errorf("%w at line %d (%s): %w", eventlog.ErrDamaged, e.Sequence, e.Type, cause)
}

// admit says why the payload cannot be the run's next event.
func (r *run) admit(p payload) error {
	if (r.Head.Sequence == 0) != (p.eventType() == EventRunCreated) {
		return errors.New("a run is created once, in its first event")
	}
	if r.Status.Final() {
		return fmt.Errorf("the run is already %s", r.Status)
	}
	return p.check(r)
}

// fold applies an admitted event.
func (r *run) fold(e eventlog.Event, p payload) {
	if !isSignal(p) {
		// The time before a resume is time in which nobody drove.
		if r.Status == Running && e.Type != EventRunResumed {
			r.Elapsed += max(0, e.Timestamp.Sub(r.DrivenAt))
		}
		r.DrivenAt = e.Timestamp
	}
	r.Head, r.UpdatedAt = e.Head(), e.Timestamp
	p.apply(r)
}

// replay folds in a stored event, and returns its payload.
func (r *run) replay(e eventlog.Event) (payload, error) {
	p, err := r.decode(e)
	if err != nil {
		return nil, err
	}
	if err := r.admit(p); err != nil {
		return nil, damaged(e, err)
	}
	r.fold(e, p)
	return p, nil
}

// unless returns an error with the given text if ok is false.
func unless(ok bool, text string) error {
	if ok {
		return nil
	}
	return errors.New(text)
}
