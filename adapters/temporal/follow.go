package temporal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/temporal"

	"github.com/cueline-go/cueline/runner"
)

var (
	errNoWorkflow = errors.New("the server has no workflow for the job")
	errUndecided  = errors.New("the workflow has not been seen to end")
)

// follow waits for a job's workflow and, once ctx is done, leaves or cancels it.
func (r *Runner) follow(ctx context.Context, id string) (runner.Outcome, error) {
	if out, err := r.await(ctx, id); !errors.Is(err, errUndecided) {
		return out, err
	}
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	if detaching(ctx) {
		if _, err := r.client.DescribeWorkflow(closing, id, ""); notFound(err) {
			return runner.Outcome{}, errNoWorkflow
		}
		return runner.Outcome{}, runner.ErrDetached
	}
	_ = r.client.CancelWorkflow(closing, id, "") // it may have ended; the wait tells

	// Only a worker can act on the cancellation, and there may be none.
	waiting, cancel := context.WithTimeout(context.WithoutCancel(ctx), r.opts.LostAfter+cancelAllowance)
	defer cancel()
	if out, err := r.await(waiting, id); !errors.Is(err, errUndecided) {
		return out, err
	}
	closing, cancel = context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	err := r.client.TerminateWorkflow(closing, id, "", "no worker confirmed the cancellation")
	if notFound(err) { // it has just ended
		return r.await(closing, id)
	}
	return runner.Outcome{}, errors.Join(fmt.Errorf("%w: no worker confirmed its cancellation", runner.ErrLost), err)
}

// cancelAllowance is time for a worker to hear of a cancellation and end the job.
const cancelAllowance = 5 * time.Second

// await waits for a workflow's end until ctx is done. It waits through an outage
// of the server too, which says nothing about the job.
func (r *Runner) await(ctx context.Context, id string) (runner.Outcome, error) {
	for ctx.Err() == nil {
		var res result
		err := r.client.GetWorkflow(ctx, id, "").Get(ctx, &res)
		failed := isA[*temporal.WorkflowExecutionError](err)
		switch {
		case err == nil:
			return res.outcome(), nil
		case notFound(err):
			return runner.Outcome{}, errNoWorkflow
		case failed && temporal.IsTimeoutError(err):
			return runner.Outcome{}, fmt.Errorf("%w: its worker stopped answering", runner.ErrLost)
		case failed || ctx.Err() == nil && !passing(err):
			return runner.Outcome{}, fmt.Errorf("%w: %w", runner.ErrLost, err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
	return runner.Outcome{}, errUndecided
}

func detaching(ctx context.Context) bool { return errors.Is(context.Cause(ctx), runner.ErrDetached) }

func notFound(err error) bool { return isA[*serviceerror.NotFound](err) }

// passing says whether the server may yet answer the same call.
func passing(err error) bool {
	return isA[*serviceerror.Unavailable](err) || isA[*serviceerror.DeadlineExceeded](err) ||
		isA[*serviceerror.ResourceExhausted](err) || isA[*serviceerror.Internal](err) ||
		errors.Is(err, context.DeadlineExceeded)
}

func isA[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
