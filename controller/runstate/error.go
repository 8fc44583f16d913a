package runstate

import "time"

// A Code names a kind of error. Codes are stable; adapters add their own.
type Code string

// An Error says why a run stopped or could not start, and what to do about it.
type Error struct {
	Code Code `json:"code"`
	// Message names the cause.
	Message string `json:"message"`
	// Next is the one next step, in words.
	Next string `json:"next,omitempty"`
	// RetryAfter is how long to wait, beside controller.ErrTryLater. Zero means unknown.
	RetryAfter time.Duration `json:"-"`
	// Err is the underlying error. It is not recorded.
	Err error `json:"-"`
}

// Error returns the code, the cause and the next step.
func (e *Error) Error() string {
	text := string(e.Code) + ": " + e.Message
	if e.Next != "" {
		text += "; " + e.Next
	}
	return text
}

// Unwrap returns e.Err.
func (e *Error) Unwrap() error { return e.Err }
