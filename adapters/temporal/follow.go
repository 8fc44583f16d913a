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
	errRefused    = errors.New("the server refuses to say how the job is doing")
)

// follow waits for a job's workflow and, once ctx is done, leaves or cancels it.
func (r *Runner) follow(ctx context.Context, id string) (runner.Outcome, error) {
	out, err := r.await(ctx, id)
	if errors.Is(err, errRefused) {
		return r.abandon(ctx, id, err)
	}
	if !errors.Is(err, errUndecided) {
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
	switch out, err := r.await(waiting, id); {
	case errors.Is(err, errUndecided):
		return r.abandon(ctx, id, errors.New("no worker confirmed its cancellation"))
	case errors.Is(err, errRefused):
		return r.abandon(ctx, id, err)
	default:
		return out, err
	}
}

// abandon reports a job as lost, and ends its workflow so that the job neither
// starts later nor runs on unseen.
func (r *Runner) abandon(ctx context.Context, id string, why error) (runner.Outcome, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	switch err := r.client.TerminateWorkflow(ctx, id, "", why.Error()); {
	case notFound(err): // it has just ended
		if out, err := r.await(ctx, id); !errors.Is(err, errRefused) && !errors.Is(err, errUndecided) {
			return out, err
		}
	case err != nil:
		why = fmt.Errorf("%w; it may still be running, since its workflow %s could not be ended: %w", why, id, err)
	}
	return runner.Outcome{}, fmt.Errorf("%w: %w", runner.ErrLost, why)
}

// cancelAllowance is time for a worker to hear of a cancellation and end the job.
const cancelAllowance = 5 * time.Second

// await waits for a workflow's end until ctx is done. It waits through an outage
// of the server too, which says nothing about the job. Nor does a refusal, such as
// of an expired key, so that has LostAfter to pass.
func (r *Runner) await(ctx context.Context, id string) (runner.Outcome, error) {
	var refusedSince time.Time
	for ctx.Err() == nil {
		var res result
		asked := time.Now()
		err := r.client.GetWorkflow(ctx, id, "").Get(ctx, &res)
		failed := isA[*temporal.WorkflowExecutionError](err)
		switch {
		case err == nil:
			return res.outcome(), nil
		case notFound(err):
			return runner.Outcome{}, errNoWorkflow
		case failed && temporal.IsTimeoutError(err):
			return runner.Outcome{}, fmt.Errorf("%w: its worker stopped answering", runner.ErrLost)
		case failed:
			return runner.Outcome{}, fmt.Errorf("%w: %w", runner.ErrLost, err)
		case ctx.Err() != nil || temporary(err):
			refusedSince = time.Time{}
		case refusedSince.IsZero() || time.Since(asked) > r.opts.LostAfter: // a long wait was no refusal
			refusedSince = time.Now()
		case time.Since(refusedSince) >= r.opts.LostAfter:
			return runner.Outcome{}, fmt.Errorf("%w: %w", errRefused, err)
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

// temporary says whether the server may yet answer the same call.
func temporary(err error) bool {
	return isA[*serviceerror.Unavailable](err) || isA[*serviceerror.DeadlineExceeded](err) ||
		isA[*serviceerror.ResourceExhausted](err) || isA[*serviceerror.Internal](err) ||
		errors.Is(err, context.DeadlineExceeded)
}

func isA[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
