// Package steer is how the command line, the dashboard and the MCP server act on
// a run that they do not drive themselves.
package steer

import (
	"context"
	"errors"
	"fmt"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
)

// ErrNotContinued says that a message need not be sent again.
var ErrNotContinued = errors.New("the reply is on record, but the run did not continue")

// Runs reaches the runs of one store.
type Runs struct {
	Options cueline.Options
	// StartDriver starts a driver that outlives this process, and returns once it
	// holds the run.
	StartDriver func(ctx context.Context, runID string) error
	// Notify is told when a run ends in this process, as a cancelled one without a
	// driver does. It may be nil.
	Notify func(run *cueline.State, ended cueline.Event)
}

// Send gives a run a note, a cancellation, a decision or a reply.
func (r Runs) Send(ctx context.Context, runID string, message cueline.Message) (*cueline.State, error) {
	var last cueline.Event
	r.Options.OnEvent = func(e cueline.Event) { last = e }
	run, err := cueline.Signal(ctx, runID, message, r.Options)
	if last.Status.Final() && r.Notify != nil {
		r.Notify(run, last)
	}
	return run, err
}

// Unblock sends what a run was waiting for, and sees that the run goes on.
func (r Runs) Unblock(ctx context.Context, runID string, message cueline.Message) (*cueline.State, error) {
	run, err := r.Send(ctx, runID, message)
	if err != nil || r.StartDriver == nil {
		return run, err
	}
	if run, err = r.Continue(ctx, run); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotContinued, err)
	}
	return run, nil
}

// AnswerQuestion answers the question that the controller asked in that round, or
// in any if round is zero, and sees that the run goes on.
func (r Runs) AnswerQuestion(ctx context.Context, runID string, round int, text string) (*cueline.State, error) {
	run, err := cueline.LoadState(ctx, runID, r.Options)
	if err != nil {
		return nil, err
	}
	if run.Question == "" || round != 0 && round != run.Round {
		return nil, &cueline.Error{Code: controller.CodeSignalRefused, Message: "that question does not wait for an answer", Next: "send your text as a note, if it still matters"}
	}
	return r.Unblock(ctx, runID, cueline.Note{Text: text})
}

// Continue sees that a run has a driver, unless it has ended.
func (r Runs) Continue(ctx context.Context, run *cueline.State) (*cueline.State, error) {
	if run.Status.Final() || HasDriver(run) {
		return run, nil
	}
	err := r.StartDriver(ctx, run.RunID)
	if known, ok := errors.AsType[*cueline.Error](err); err != nil && (!ok || known.Code != controller.CodeRunLocked) {
		return nil, err // a locked run has a driver that came first
	}
	return cueline.LoadState(ctx, run.RunID, r.Options)
}

// HasDriver reports whether a driver will act on the run's next event.
func HasDriver(run *cueline.State) bool { return run.Status == cueline.Running && run.Driven }
