package routing

import "fmt"

// An Error says why a file did not load or a job has no route.
type Error struct {
	// Code is stable. It begins with ROUTING_CONFIG_ for a file or a [Config],
	// and with ROUTE_ for a job.
	Code string
	// Message names the cause and what to do about it.
	Message string

	err error
}

// Error returns the code and the message.
func (e *Error) Error() string { return e.Code + ": " + e.Message }

// Unwrap returns the error that kept a file from being read, if any.
func (e *Error) Unwrap() error { return e.err }

const (
	codeInvalid    = "ROUTING_CONFIG_INVALID"
	codeReadFailed = "ROUTING_CONFIG_READ_FAILED"

	codeLaneUnknown       = "ROUTE_LANE_UNKNOWN"
	codeLaneDisabled      = "ROUTE_LANE_DISABLED"
	codeNoCandidate       = "ROUTE_NO_CANDIDATE"
	codeRunnerUnknown     = "ROUTE_RUNNER_UNKNOWN"
	codeRunnerDisabled    = "ROUTE_RUNNER_DISABLED"
	codeRunnerUnavailable = "ROUTE_RUNNER_UNAVAILABLE"
	codeRunnerForbidden   = "ROUTE_RUNNER_FORBIDDEN"
	codeTaskMissing       = "ROUTE_TEMPLATE_TASK_MISSING"
	codeTaskDuplicate     = "ROUTE_TEMPLATE_TASK_DUPLICATE"
	codeTaskUnsafe        = "ROUTE_TASK_UNSAFE"
)

func errorf(code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}
