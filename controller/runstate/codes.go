package runstate

// Codes with which a run pauses.
const (
	CodeInterrupted      Code = "INTERRUPTED"
	CodeMaxRounds        Code = "MAX_ROUNDS_EXCEEDED"
	CodeMaxDuration      Code = "MAX_DURATION_EXCEEDED"
	CodeStagnant         Code = "RUN_STAGNANT"
	CodeApprovalRequired Code = "APPROVAL_REQUIRED"
	CodeQuestion         Code = "QUESTION_ASKED"
	CodeGitChanged       Code = "GIT_CHANGE_UNACCEPTED"
	CodeRepairExhausted  Code = "CONTROL_REPAIR_EXHAUSTED"
	CodeControllerFailed Code = "CONTROLLER_FAILED"
	CodeRateLimited      Code = "CONTROLLER_RATE_LIMITED"
	CodeCheckpointFailed Code = "CHECKPOINT_FAILED"
	CodeStoreFailed      Code = "STORE_FAILED"
	CodeSuperseded       Code = "DRIVER_SUPERSEDED"
)

// Codes with which a call is refused.
const (
	CodeRequestEmpty    Code = "REQUEST_EMPTY"
	CodeRequestTooLong  Code = "REQUEST_TOO_LONG"
	CodeAdapterMissing  Code = "BROWSER_ADAPTER_MISSING"
	CodeNested          Code = "NESTED_ROUTING_REJECTED"
	CodeHomeUnknown     Code = "HOME_UNKNOWN"
	CodeWorkdirInvalid  Code = "WORKDIR_INVALID"
	CodePolicyInvalid   Code = "POLICY_INVALID"
	CodePolicyFixed     Code = "POLICY_FIXED"
	CodeSecretMissing   Code = "SECRET_MISSING"
	CodeUploadRefused   Code = "UPLOAD_REFUSED"
	CodeFollowUpRefused Code = "FOLLOW_UP_REFUSED"
	CodeRoutingInvalid  Code = "ROUTING_CONFIG_INVALID"
	CodeNoReviewer      Code = "REVIEWER_UNAVAILABLE"
	CodeRunIDInvalid    Code = "RUN_ID_INVALID"
	CodeRunExists       Code = "RUN_ALREADY_EXISTS"
	CodeRunNotFound     Code = "RUN_NOT_FOUND"
	CodeRunLocked       Code = "RUN_LOCKED"
	CodeRunNotFinal     Code = "RUN_NOT_TERMINAL"
	CodeLogInvalid      Code = "EVENT_LOG_INVALID"
	CodeFormatUnknown   Code = "RUN_FORMAT_UNSUPPORTED"
	CodeJobNotFound     Code = "JOB_NOT_FOUND"
	CodeInputInvalid    Code = "INPUT_INVALID"
	CodeSignalRefused   Code = "SIGNAL_REFUSED"
	CodeUndoConflict    Code = "UNDO_CONFLICT"
	CodeUndoUnconfirmed Code = "UNDO_NEEDS_CONFIRMATION"
	CodeVerifyFailed    Code = "VERIFY_FAILED"
)
