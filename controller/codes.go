package controller

import (
	"context"
	"errors"
	"fmt"

	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/routing"
)

// Codes with which a run pauses.
const (
	CodeInterrupted      Code = "INTERRUPTED"
	CodeMaxRounds        Code = "MAX_ROUNDS_EXCEEDED"
	CodeMaxDuration      Code = "MAX_DURATION_EXCEEDED"
	CodeStagnant         Code = "RUN_STAGNANT"
	CodeApprovalRequired Code = "APPROVAL_REQUIRED"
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
	CodeSignalRefused   Code = "SIGNAL_REFUSED"
	CodeUndoConflict    Code = "UNDO_CONFLICT"
	CodeUndoUnconfirmed Code = "UNDO_NEEDS_CONFIRMATION"
	CodeVerifyFailed    Code = "VERIFY_FAILED"
)

// failure makes an Error whose message is formatted; %w sets its cause.
func failure(code Code, next, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: err.Error(), Next: next, Err: errors.Unwrap(err)}
}

func interrupted(cause error) *Error {
	return failure(CodeInterrupted, "continue the run", "the run was interrupted: %w", cause)
}

// storeFailure gives an error of the store its code.
func storeFailure(runID string, err error) *Error {
	code, next := CodeStoreFailed, "mend the store (a full disk needs room), then try again"
	switch {
	case errors.Is(err, eventlog.ErrNotFound):
		return &Error{Code: CodeRunNotFound, Message: fmt.Sprintf("there is no run %q", runID), Next: "list the runs to find its id", Err: err}
	case errors.Is(err, eventlog.ErrInvalidRunID):
		return failure(CodeRunIDInvalid, "", "%w", err)
	case errors.Is(err, eventlog.ErrLocked):
		code, next = CodeRunLocked, "follow it there, or stop that driver first"
	case errors.Is(err, eventlog.ErrDamaged):
		code, next = CodeLogInvalid, "restore the log from a copy, or start a new run"
	case errors.Is(err, eventlog.ErrForeignFormat):
		code, next = CodeFormatUnknown, "open it with the version that wrote it"
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		code, next = CodeInterrupted, "try again"
	}
	return failure(code, next, "run %s: %w", runID, err)
}

// routingFailure keeps the code that package routing gave.
func routingFailure(err error) *Error {
	if e, ok := errors.AsType[*routing.Error](err); ok {
		return &Error{Code: Code(e.Code), Message: e.Message, Next: "mend the routing", Err: err}
	}
	return failure(CodeRoutingInvalid, "mend the routing", "%w", err)
}
