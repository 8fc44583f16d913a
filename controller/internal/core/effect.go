package core

import (
	"errors"
	"time"

	"github.com/cueline-go/cueline/controller/runstate"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/runner"
)

// Input is what the driver knows and the log does not.
type Input struct {
	Now time.Time
	// Epoch is the run's epoch when this driver took it. If the run has another
	// now, a later driver has taken over.
	Epoch int
	// Active holds the tasks that are under way, and Started all that this driver
	// has ever started.
	Active, Started map[TaskID]bool

	// Halt is the driver's own reason to pause, if it has one. Interrupted says
	// that the reason is a cancelled context.
	Halt        *runstate.Error
	Interrupted bool
	// OnlyCancel says that the driver is to end cancelled jobs and touch no other.
	OnlyCancel bool
	// AwaitApproval and LeaveJobs are the caller's options of those names.
	AwaitApproval, LeaveJobs bool

	// Mask hides the secrets in a text.
	Mask Mask
	// CanCancelTurn says that the adapter can stop the controller's work on a turn.
	CanCancelTurn bool
	// Detachable says whether a job can go on without this process.
	Detachable func(runner.Job) bool
	// Help returns the instructions for a built-in lane.
	Help func(builtin string) string
}

// A Plan says what the driver does next.
type Plan struct {
	// Record holds events to add to the log. If there are any, the driver records
	// them and asks again, and the rest of the plan is empty.
	Record []Payload
	// Start holds the effects to start, once all that was recorded is on disk.
	// Only a [Lookup] may start sooner.
	Start []Effect
	// Stop holds the tasks to cancel, each with the cause: [ErrNotNeeded], a
	// [*JobStop] or runner.ErrDetached. It may name a task of Start.
	Stop map[TaskID]error
	// WakeAt is when to ask again if nothing has happened by then. Zero is never.
	WakeAt time.Time
}

// ErrNotNeeded stops a task whose result no longer matters.
var ErrNotNeeded = errors.New("the task is no longer needed")

// A JobStop is the cause with which a running job is ended.
type JobStop struct {
	Reason string
	// Pause says that the run is pausing, and that nobody objects to the job.
	Pause bool
}

func (s *JobStop) Error() string { return s.Reason }

// A TaskID names an effect while it is under way, as in "run job_83be".
type TaskID string

// An Effect is I/O for the driver to do. It carries all its inputs, and has
// methods that turn what the driver saw into an event.
type Effect interface{ ID() TaskID }

// A Lookup is an effect that changes nothing, and so may start before the events
// that led to it are on disk.
type Lookup interface {
	Effect
	lookup()
}

type task struct{ id TaskID }

// ID implements [Effect].
func (t task) ID() TaskID { return t.id }

// GetReply gets the controller's reply to the open turn.
type GetReply struct {
	task
	envelope.Identity
	TurnID, Prompt   string
	Adapter, Address string
	// Send says that the turn has certainly not been sent. Otherwise it may have
	// been, and the driver may only wait for the reply.
	Send bool
	// Began is the sequence after which the conversation's turns are in the log.
	Began int64
	// Parent names the run in which the conversation began, if that is another.
	Parent string
	// Uploads go with this turn, and EarlierUploads went with an earlier one.
	Uploads, EarlierUploads []runstate.Upload

	format         int
	justRolledOver bool
}

// CancelTurn tells the controller to stop working on the open turn. It has no result.
type CancelTurn struct{ GetReply }

// GatherContext chooses what a conversation's first prompt shows of the workspace.
type GatherContext struct {
	task
	Request string
	Include []string
	// Checks is what the checks printed, ready for the prompt. Failures is the whole
	// output of those that failed, to rank files by.
	Checks, Failures string
	// Budget is how many characters the files may have.
	Budget int
	// CodeOnly leaves out the instructions and the map, which the conversation has had.
	CodeOnly bool
}

// RouteJobs finds the folder and the program for each new job of a dispatch.
type RouteJobs struct {
	task
	Setup Setup
	Jobs  []JobToRoute

	command envelope.Command
	found   faults
	repairs int
}

func (RouteJobs) lookup() {}

// PrepareJob takes the writer lock and a checkpoint, for a job that writes or that
// needs a copy of the workspace.
type PrepareJob struct {
	task
	JobTask
}

// RunJob sees a job that the log calls running through to its end.
type RunJob struct {
	task
	JobTask
	// Fresh says that the job has certainly not been started. Otherwise it may
	// have been, and the driver must first ask the runner about it.
	Fresh bool
}

// Checkpoint looks at the workspace for the gate, while no other run is writing.
type Checkpoint struct {
	task
	Baseline
}

// Glance looks at the workspace before a prompt or the run's end, so that edits by
// others are told of. It takes no lock, and never pauses the run.
type Glance struct {
	task
	Baseline
}

func (Glance) lookup() {}

// RemoveCopy deletes an isolated job's private copy. It has no result.
type RemoveCopy struct {
	task
	Path string
}

// ReadDiff reads the run's changes for the reviewer.
type ReadDiff struct {
	task
	// Span holds the changes of jobs. Outputs holds the untracked files that checks
	// wrote, which come second, so that they crowd nothing out.
	Span, Outputs filetree.Span
	// Limit is how many bytes of the diff the reviewer gets.
	Limit int

	job             *jobRegistered
	request, checks string
}
