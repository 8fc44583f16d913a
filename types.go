package cueline

import (
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/controller/runstate"
	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/runner"
)

// The three things that a program can plug in.
type (
	// A BrowserAdapter carries turns to the controller.
	BrowserAdapter = controller.BrowserAdapter
	// A Runner runs one resolved job, once.
	Runner = runner.Runner
	// An EventStore keeps the logs.
	EventStore = eventlog.Store
)

// What an adapter is written with.
type (
	// BrowserFunc makes a BrowserAdapter of a function.
	BrowserFunc = controller.BrowserFunc
	// A Turn is one prompt to the controller.
	Turn = controller.Turn
	// A Delivery is the result of sending a turn.
	Delivery = controller.Delivery
	// A Reply is the controller's answer to a turn.
	Reply = controller.Reply
)

// What a run is given, and what it gives back.
type (
	// A Policy is what the user allows a run, and demands of it.
	Policy = runstate.Policy
	// A Check must pass before a run can complete.
	Check = runstate.Check
	// A State is a run as its log describes it.
	State = runstate.State
	// A Status is the state of a run.
	Status = runstate.Status
	// A Job is one piece of work in a run.
	Job = runstate.Job
	// Changes is how one tree differs from another.
	Changes = runstate.Changes
	// An Event is an entry of the log, with what a display needs of it.
	Event = runstate.Event
	// A Listing is one run of a store.
	Listing = controller.Listing
	// UndoScope says what Undo takes back.
	UndoScope = controller.UndoScope
	// WorktreeOptions starts a run in a git worktree of its own.
	WorktreeOptions = controller.WorktreeOptions
	// CommitOptions says how to commit a run.
	CommitOptions = controller.CommitOptions
	// Committed describes the commit that holds a run's changes.
	Committed = controller.Committed
	// An Error has a stable code, the cause and the next step.
	Error = runstate.Error
	// A Code names a kind of error. Package controller has the constants.
	Code = runstate.Code
)

// What a signal can say.
type (
	// A Message is a [Cancel], a [Note], a [Decision], an [Answer], an [Interrupt]
	// or an [AcceptGit].
	Message = controller.Message
	// Cancel ends a run for good, or one job of it.
	Cancel = controller.Cancel
	// Note gives the controller the user's word in its next prompt.
	Note = controller.Note
	// Decision approves or denies a held dispatch.
	Decision = controller.Decision
	// Interrupt stops a live agent, to redirect it or to hold it.
	Interrupt = controller.Interrupt
	// AcceptGit accepts the git settings and hooks that a job has changed.
	AcceptGit = controller.AcceptGit
	// Answer carries the controller's reply to the open turn.
	Answer = controller.Answer
)

// The states of a run. The last three are final.
const (
	Running   = runstate.Running
	Paused    = runstate.Paused
	Complete  = runstate.Complete
	Blocked   = runstate.Blocked
	Cancelled = runstate.Cancelled
)

// The values of [Policy.Context] and [Policy.Evidence].
const (
	ContextAuto   = runstate.ContextAuto
	ContextNone   = runstate.ContextNone
	EvidenceJSON  = runstate.EvidenceJSON
	EvidencePlain = runstate.EvidencePlain
)

// The values of [Policy.Network].
const (
	NetworkAllow = runstate.NetworkAllow
	NetworkAsk   = runstate.NetworkAsk
	NetworkDeny  = runstate.NetworkDeny
)

// The values of [Policy.Work].
const (
	WorkAllow = runstate.WorkAllow
	WorkAsk   = runstate.WorkAsk
	WorkDeny  = runstate.WorkDeny
)
