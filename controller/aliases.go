package controller

import "github.com/cueline-go/cueline/controller/runstate"

// The plain data of a run. Package runstate documents each type.
//
//nolint:revive // an alias needs no second comment
type (
	Code           = runstate.Code
	Error          = runstate.Error
	Event          = runstate.Event
	Job            = runstate.Job
	JobKind        = runstate.JobKind
	Result         = runstate.Result
	Confinement    = runstate.Confinement
	Changes        = runstate.Changes
	Change         = runstate.Change
	ChangeKind     = runstate.ChangeKind
	Policy         = runstate.Policy
	ContextPolicy  = runstate.ContextPolicy
	EvidenceFormat = runstate.EvidenceFormat
	NetworkPolicy  = runstate.NetworkPolicy
	WorkPolicy     = runstate.WorkPolicy
	Check          = runstate.Check
	Status         = runstate.Status
	State          = runstate.State
	Worktree       = runstate.Worktree
	Parent         = runstate.Parent
	ContextPart    = runstate.ContextPart
	OpenTurn       = runstate.OpenTurn
	Approval       = runstate.Approval
	Usage          = runstate.Usage
	Gate           = runstate.Gate
	GateKind       = runstate.GateKind
	GateStatus     = runstate.GateStatus
	Upload         = runstate.Upload
)

// The constants of those types, and the types of event.
const (
	CodeInterrupted      = runstate.CodeInterrupted
	CodeMaxRounds        = runstate.CodeMaxRounds
	CodeMaxDuration      = runstate.CodeMaxDuration
	CodeStagnant         = runstate.CodeStagnant
	CodeApprovalRequired = runstate.CodeApprovalRequired
	CodeQuestion         = runstate.CodeQuestion
	CodeJobHeld          = runstate.CodeJobHeld
	CodeGitChanged       = runstate.CodeGitChanged
	CodeRepairExhausted  = runstate.CodeRepairExhausted
	CodeControllerFailed = runstate.CodeControllerFailed
	CodeRateLimited      = runstate.CodeRateLimited
	CodeCheckpointFailed = runstate.CodeCheckpointFailed
	CodeStoreFailed      = runstate.CodeStoreFailed
	CodeSuperseded       = runstate.CodeSuperseded

	CodeRequestEmpty        = runstate.CodeRequestEmpty
	CodeRequestTooLong      = runstate.CodeRequestTooLong
	CodeAdapterMissing      = runstate.CodeAdapterMissing
	CodeNested              = runstate.CodeNested
	CodeHomeUnknown         = runstate.CodeHomeUnknown
	CodeWorkdirInvalid      = runstate.CodeWorkdirInvalid
	CodePolicyInvalid       = runstate.CodePolicyInvalid
	CodePolicyFixed         = runstate.CodePolicyFixed
	CodeSecretMissing       = runstate.CodeSecretMissing
	CodeNoSandbox           = runstate.CodeNoSandbox
	CodeUploadRefused       = runstate.CodeUploadRefused
	CodeFollowUpRefused     = runstate.CodeFollowUpRefused
	CodeRoutingInvalid      = runstate.CodeRoutingInvalid
	CodeNoReviewer          = runstate.CodeNoReviewer
	CodeRunIDInvalid        = runstate.CodeRunIDInvalid
	CodeRunExists           = runstate.CodeRunExists
	CodeRunNotFound         = runstate.CodeRunNotFound
	CodeRunLocked           = runstate.CodeRunLocked
	CodeRunNotFinal         = runstate.CodeRunNotFinal
	CodeLogInvalid          = runstate.CodeLogInvalid
	CodeFormatUnknown       = runstate.CodeFormatUnknown
	CodeJobNotFound         = runstate.CodeJobNotFound
	CodeInputInvalid        = runstate.CodeInputInvalid
	CodeSignalRefused       = runstate.CodeSignalRefused
	CodeUndoConflict        = runstate.CodeUndoConflict
	CodeUndoUnconfirmed     = runstate.CodeUndoUnconfirmed
	CodeCommitRefused       = runstate.CodeCommitRefused
	CodeApplyConflict       = runstate.CodeApplyConflict
	CodeWorktreeFailed      = runstate.CodeWorktreeFailed
	CodeWorktreeKept        = runstate.CodeWorktreeKept
	CodeWorktreeUnconfirmed = runstate.CodeWorktreeUnconfirmed
	CodeVerifyFailed        = runstate.CodeVerifyFailed

	EventRunCreated          = runstate.EventRunCreated
	EventRunResumed          = runstate.EventRunResumed
	EventRunUpgraded         = runstate.EventRunUpgraded
	EventRunPaused           = runstate.EventRunPaused
	EventRunCompleted        = runstate.EventRunCompleted
	EventRunBlocked          = runstate.EventRunBlocked
	EventRunCancelled        = runstate.EventRunCancelled
	EventContextGathered     = runstate.EventContextGathered
	EventTurnRevised         = runstate.EventTurnRevised
	EventTurnRequested       = runstate.EventTurnRequested
	EventRepairRequested     = runstate.EventRepairRequested
	EventConversationOpened  = runstate.EventConversationOpened
	EventTurnFailed          = runstate.EventTurnFailed
	EventResponseReceived    = runstate.EventResponseReceived
	EventResponseRejected    = runstate.EventResponseRejected
	EventCommandAccepted     = runstate.EventCommandAccepted
	EventApprovalRequested   = runstate.EventApprovalRequested
	EventApprovalDecided     = runstate.EventApprovalDecided
	EventJobRegistered       = runstate.EventJobRegistered
	EventJobStatus           = runstate.EventJobStatus
	EventTreeObserved        = runstate.EventTreeObserved
	EventCompletionRequested = runstate.EventCompletionRequested
	EventCompletionRefused   = runstate.EventCompletionRefused
	EventJobInterrupted      = runstate.EventJobInterrupted
	EventGitAccepted         = runstate.EventGitAccepted
	EventNoteAdded           = runstate.EventNoteAdded
	EventCancelRequested     = runstate.EventCancelRequested

	WorkerJob = runstate.WorkerJob
	CheckJob  = runstate.CheckJob
	ReviewJob = runstate.ReviewJob
	MergeJob  = runstate.MergeJob

	Confined               = runstate.Confined
	Sandboxed              = runstate.Sandboxed
	BuiltIn                = runstate.BuiltIn
	SelfSandboxed          = runstate.SelfSandboxed
	Unconfined             = runstate.Unconfined
	ConfinementUnavailable = runstate.ConfinementUnavailable

	Added    = runstate.Added
	Modified = runstate.Modified
	Deleted  = runstate.Deleted

	ContextAuto = runstate.ContextAuto
	ContextNone = runstate.ContextNone

	EvidenceJSON  = runstate.EvidenceJSON
	EvidencePlain = runstate.EvidencePlain

	NetworkAllow = runstate.NetworkAllow
	NetworkAsk   = runstate.NetworkAsk
	NetworkDeny  = runstate.NetworkDeny

	WorkAllow = runstate.WorkAllow
	WorkAsk   = runstate.WorkAsk
	WorkDeny  = runstate.WorkDeny

	Running   = runstate.Running
	Paused    = runstate.Paused
	Complete  = runstate.Complete
	Blocked   = runstate.Blocked
	Cancelled = runstate.Cancelled

	GateCheck   = runstate.GateCheck
	GateProtect = runstate.GateProtect
	GateReview  = runstate.GateReview
	GateGit     = runstate.GateGit

	GateOpen   = runstate.GateOpen
	GatePassed = runstate.GatePassed
	GateFailed = runstate.GateFailed
)
