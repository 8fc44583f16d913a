package controller

import (
	"context"
	"errors"
	"fmt"

	"github.com/cueline-go/cueline/controller/internal/core"
	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/routing"
)

// storeFailure gives an error of the store its code.
func storeFailure(runID string, err error) *Error {
	code, next := CodeStoreFailed, "fix that, then try again"
	switch {
	case errors.Is(err, eventlog.ErrNotFound):
		return &Error{Code: CodeRunNotFound, Message: fmt.Sprintf("there is no run %q", runID), Next: "list the runs to find its id", Err: err}
	case errors.Is(err, eventlog.ErrInvalidRunID):
		return core.Failure(CodeRunIDInvalid, "", "%w", err)
	case errors.Is(err, eventlog.ErrLocked):
		code, next = CodeRunLocked, "follow it there, or stop that driver first"
	case errors.Is(err, eventlog.ErrDamaged):
		code, next = CodeLogInvalid, "restore the log from a copy, or start a new run"
	case errors.Is(err, eventlog.ErrForeignFormat):
		code, next = CodeFormatUnknown, "open it with the version that wrote it"
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		code, next = CodeInterrupted, "try again"
	}
	return core.Failure(code, next, "run %s: %w", runID, err)
}

// routingFailure keeps the code that package routing gave.
func routingFailure(err error) *Error {
	if e, ok := errors.AsType[*routing.Error](err); ok {
		return &Error{Code: Code(e.Code), Message: e.Message, Next: "fix the routing", Err: err}
	}
	return core.Failure(CodeRoutingInvalid, "fix the routing", "%w", err)
}

func interrupted(cause error) *Error {
	return core.Failure(CodeInterrupted, "continue the run", "the run was interrupted: %w", cause)
}

func notStarted(ctx context.Context) *Error {
	return core.Failure(CodeInterrupted, "try again", "interrupted while reading the workspace, before anything was recorded: %w", ctx.Err())
}
