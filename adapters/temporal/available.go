package temporal

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/cueline-go/cueline/runner"
)

// Available implements [runner.Runner]. It asks one of the queue's workers, so
// they should all have the same configuration and programs. It waits up to
// LostAfter for one, but not again while the queue is known to have none.
func (r *Runner) Available(ctx context.Context, job runner.Job) error {
	switch r.placeOf(job) {
	case onDriver:
		return r.local.available(ctx, job)
	case onSharedDisk:
		return r.ask(ctx, r.opts.TaskQueue, newRequest(job, r.opts))
	}
	if r.remote == nil {
		return errNoRemote
	}
	if err := r.remote.reachable(ctx); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return r.ask(ctx, copiesQueue(r.opts.TaskQueue), newCopyRequest(job, r.opts))
}

// CanSandbox implements [runner.Sandboxer]. It is enough that Local or a worker
// has a sandbox: Available and Run refuse a job whose own machine lacks one.
func (r *Runner) CanSandbox(ctx context.Context) error {
	var here error
	if r.opts.Local != nil {
		if here = runner.CanSandbox(ctx, r.opts.Local); here == nil {
			return nil
		}
	}
	queue := r.opts.TaskQueue
	if r.remote != nil {
		queue = copiesQueue(queue)
	}
	if err := r.ask(ctx, queue, request{Workspace: needsNewWorker, LostAfter: r.opts.LostAfter, ProbeSandbox: true}); err != nil {
		return errors.Join(here, err)
	}
	return nil
}

// ask returns nil if a worker of the queue could take the request.
func (r *Runner) ask(ctx context.Context, queue string, req request) error {
	noWorker := fmt.Errorf("no worker answered on the task queue %q; start one", queue)
	if queue != r.opts.TaskQueue {
		noWorker = fmt.Errorf("%w that has a git remote", noWorker)
	}
	asking, cancel := context.WithTimeout(ctx, r.opts.LostAfter)
	defer cancel()
	if r.stillNoWorker(asking, queue) {
		return noWorker
	}
	req.ID = "available-" + rand.Text()
	run, err := r.client.ExecuteWorkflow(asking, client.StartWorkflowOptions{
		ID: req.ID, TaskQueue: queue, WorkflowExecutionTimeout: r.opts.LostAfter,
	}, availableName, req)
	var refusal string
	if err == nil {
		err = run.Get(asking, &refusal)
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err == nil && refusal == "":
		return nil
	case err == nil && isFromOldWorker(refusal):
		return errOldWorker
	case err == nil:
		return errors.New(refusal)
	case run != nil && (asking.Err() != nil || temporal.IsTimeoutError(err) || temporary(err)):
		r.unanswered.Store(new(time.Now()))
		return noWorker
	}
	return fmt.Errorf("ask for a worker on the task queue %q: %w", queue, err)
}

// stillNoWorker says whether a probe has just waited in vain, and no worker has
// polled the queue since it began.
func (r *Runner) stillNoWorker(ctx context.Context, queue string) bool {
	unanswered := r.unanswered.Load()
	if unanswered == nil || time.Since(*unanswered) > callTimeout {
		return false
	}
	described, err := r.client.DescribeTaskQueue(ctx, queue, enums.TASK_QUEUE_TYPE_WORKFLOW)
	for _, poller := range described.GetPollers() {
		// The server lists a dead worker for some minutes.
		if poller.GetLastAccessTime().AsTime().After(unanswered.Add(-r.opts.LostAfter)) {
			return false
		}
	}
	return err == nil
}
