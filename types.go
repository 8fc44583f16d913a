package cueline

import (
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/controller/runstate"
	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/runner"
)

// The three things that a program can plug in.
type (
	// A BrowserAdapter carries turns to the controller. [controller.BrowserAdapter] has its contract.
	BrowserAdapter = controller.BrowserAdapter
	// A Runner runs one resolved job, once. [runner.Runner] has its contract.
	Runner = runner.Runner
	// An EventStore keeps the logs. [eventlog.Store] has its contract.
	EventStore = eventlog.Store
)

// What an adapter is written with.
type (
	// BrowserFunc makes a BrowserAdapter of a function from a turn to its reply.
	// See [controller.BrowserFunc].
	BrowserFunc = controller.BrowserFunc
	// A Turn is one prompt to the controller. [controller.Turn] has its fields.
	Turn = controller.Turn
	// A Delivery is the result of sending a turn. [controller.Delivery] has its fields.
	Delivery = controller.Delivery
	// A Reply is the controller's answer to a turn. [controller.Reply] has its fields.
	Reply = controller.Reply
)

// What a run is given, and what it gives back.
type (
	// A Policy is what the user allows a run, and demands of it. [runstate.Policy] has its fields.
	Policy = runstate.Policy
	// A Check must pass before a run can complete. [runstate.Check] has its fields.
	Check = runstate.Check
	// A State is a run as its log describes it. [runstate.State] has its fields.
	State = runstate.State
	// A Status is the state of a run.
	Status = runstate.Status
	// A Job is one piece of work in a run. [runstate.Job] has its fields.
	Job = runstate.Job
	// Changes is how one tree differs from another. [runstate.Changes] has its fields.
	Changes = runstate.Changes
	// An Event is an entry of the log, with what a display needs of it. [runstate.Event] has its fields.
	Event = runstate.Event
	// A Listing is one run of a store. [controller.Listing] has its fields.
	Listing = controller.Listing
	// UndoScope says what Undo takes back. [controller.UndoScope] has its fields.
	UndoScope = controller.UndoScope
	// WorktreeOptions starts a run in a git worktree of its own. [controller.WorktreeOptions] has its fields.
	WorktreeOptions = controller.WorktreeOptions
	// CommitOptions says how to commit a run. [controller.CommitOptions] has its fields.
	CommitOptions = controller.CommitOptions
	// Committed describes the commit that holds a run's changes. [controller.Committed] has its fields.
	Committed = controller.Committed
	// An Error has a stable code, the cause and the next step. [runstate.Error] has its fields.
	Error = runstate.Error
	// A Code names a kind of error. Package controller has the constants.
	Code = runstate.Code
)

// What a signal can say.
type (
	// A Message is a [Cancel], a [Note], a [Decision], an [Answer], an [Interrupt]
	// or an [AcceptGit].
	Message = controller.Message
	// Cancel ends a run for good, or one job of it. [controller.Cancel] has its fields.
	Cancel = controller.Cancel
	// Note gives the controller the user's word in its next prompt. [controller.Note] has its fields.
	Note = controller.Note
	// Decision approves or denies a held dispatch. [controller.Decision] has its fields.
	Decision = controller.Decision
	// Interrupt stops a live agent, to redirect it or to hold it. [controller.Interrupt] has its fields.
	Interrupt = controller.Interrupt
	// AcceptGit accepts the git settings and hooks that a job has changed.
	AcceptGit = controller.AcceptGit
	// Answer carries the controller's reply to the open turn. [controller.Answer] has its fields.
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
