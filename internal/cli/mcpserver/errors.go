package mcpserver

import (
	"errors"
	"fmt"

	"github.com/cueline-go/cueline"
)

// The server's own reasons to refuse a call. The library's pass through.
const (
	codeOutsideRoot cueline.Code = "MCP_OUTSIDE_ROOT"
	codeBeyondLimit cueline.Code = "MCP_BEYOND_LIMITS"
	codeNotRelay    cueline.Code = "MCP_NOT_A_RELAY_RUN"
	codeDriverSlow  cueline.Code = "MCP_DRIVER_SLOW"
)

func refusal(code cueline.Code, next, format string, args ...any) error {
	return &cueline.Error{Code: code, Message: fmt.Sprintf(format, args...), Next: next}
}

func hasCode(err error, code cueline.Code) bool {
	known, ok := errors.AsType[*cueline.Error](err)
	return ok && known.Code == code
}
