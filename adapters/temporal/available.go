package temporal

import (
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
// they should all have the same routing and programs. It waits up to LostAfter for
// one, but not again while the queue is known to have none.
func (r *Runner) Available(ctx context.Context, job runner.Job) error {
	if job.Writes {
		return r.opts.Local.Available(ctx, job)
	}
	noWorker := fmt.Errorf("no worker answered on the task queue %q; start one", r.opts.TaskQueue)
	asking, cancel := context.WithTimeout(ctx, r.opts.LostAfter)
	defer cancel()
	if r.stillNoWorker(asking) {
		return noWorker
	}
	req := newRequest(job, r.opts)
	req.ID = "available-" + rand.Text()
	run, err := r.client.ExecuteWorkflow(asking, client.StartWorkflowOptions{
		ID: req.ID, TaskQueue: r.opts.TaskQueue, WorkflowExecutionTimeout: r.opts.LostAfter,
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
	case err == nil:
		return errors.New(refusal)
	case run != nil && (asking.Err() != nil || temporal.IsTimeoutError(err) || temporary(err)):
		r.unanswered.Store(new(time.Now()))
		return noWorker
	}
	return fmt.Errorf("ask for a worker on the task queue %q: %w", r.opts.TaskQueue, err)
}

// stillNoWorker says whether a probe has just waited in vain, and no worker has
// polled the queue since it began.
func (r *Runner) stillNoWorker(ctx context.Context) bool {
	unanswered := r.unanswered.Load()
	if unanswered == nil || time.Since(*unanswered) > callTimeout {
		return false
	}
	queue, err := r.client.DescribeTaskQueue(ctx, r.opts.TaskQueue, enums.TASK_QUEUE_TYPE_WORKFLOW)
	for _, poller := range queue.GetPollers() {
		// The server lists a dead worker for some minutes.
		if poller.GetLastAccessTime().AsTime().After(unanswered.Add(-r.opts.LostAfter)) {
			return false
		}
	}
	return err == nil
}
