package runstate

import (
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/eventlog"
)

// An Event is an entry of the log, with what a display needs of it. It is for
// reading only. Its text may come from a controller or a worker, and so may
// hold line breaks and terminal escapes.
type Event struct {
	eventlog.Event
	RunID string `json:"run_id"`
	// Round and Status are the run's, once the event is applied.
	Round  int    `json:"round"`
	Status Status `json:"status"`
	// Summary says what happened, for a person. Its wording may change.
	Summary string `json:"summary"`

	// Text is the request, prompt, reply, faults, note or final delivery that
	// the event carries, if any.
	Text string `json:"-"`
	// Command is set when one is accepted.
	Command *envelope.Command `json:"-"`
	// Job is the job that the event registers, starts or ends, as it then is.
	Job *Job `json:"-"`
	// Approval is set when one is requested.
	Approval *Approval `json:"-"`
	// Warnings is set when the event adds to those of the State.
	Warnings []string `json:"-"`
	// Gates is set when the event may have changed one.
	Gates []Gate `json:"-"`
}

// The types of event. Where the meaning is the same, the name is that of
// CueLine for Node.
const (
	EventRunCreated          = "run_created"
	EventRunResumed          = "run_resumed"
	EventRunUpgraded         = "run_upgraded"
	EventRunPaused           = "run_paused"
	EventRunCompleted        = "run_completed"
	EventRunBlocked          = "run_blocked"
	EventRunCancelled        = "run_cancelled"
	EventContextGathered     = "context_gathered"
	EventTurnRevised         = "controller_turn_revised"
	EventTurnRequested       = "controller_turn_requested"
	EventRepairRequested     = "controller_repair_requested"
	EventConversationOpened  = "controller_conversation_opened"
	EventTurnFailed          = "controller_turn_failed"
	EventResponseReceived    = "controller_response_received"
	EventResponseRejected    = "controller_response_rejected"
	EventCommandAccepted     = "controller_command_accepted"
	EventApprovalRequested   = "approval_requested"
	EventApprovalDecided     = "approval_decided"
	EventJobRegistered       = "job_registered"
	EventJobStatus           = "job_status"
	EventTreeObserved        = "tree_observed"
	EventCompletionRequested = "completion_requested"
	EventCompletionRefused   = "completion_refused"
	EventJobInterrupted      = "job_interrupted"
	EventGitAccepted         = "git_change_accepted"
	EventNoteAdded           = "note_added"
	EventCancelRequested     = "cancel_requested"
)
