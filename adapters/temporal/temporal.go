// Package temporal spreads advise jobs over other machines through a Temporal
// task queue. [Runner] is the driver's side and [Serve] the worker's.
//
// Each job is one workflow, named by the job's id, and runs at most once. Jobs
// that write stay with a local runner, since the writer lock and checkpoints do
// not cross machines. Every machine must see the workspace at the same path.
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

	"github.com/cueline-go/cueline/runner"
)

// DefaultTaskQueue is the task queue of both sides, unless they name another.
const DefaultTaskQueue = "cueline"

// callTimeout bounds a call to the server, which the SDK retries until then.
const callTimeout = 30 * time.Second

// Options configure a [Runner].
type Options struct {
	// Namespace must be the client's. The default is "default".
	Namespace string
	// TaskQueue is [DefaultTaskQueue] when empty.
	TaskQueue string
	// Local runs the jobs that write: work jobs and checks. With nil they are
	// unavailable.
	Local runner.Runner
	// LostAfter is how long a worker may be silent before its job counts as lost.
	// The default is 30 seconds, and the least is 2.
	LostAfter time.Duration
}

// Runner is a [runner.Runner] and [runner.Reattacher] that hands jobs to the
// workers of a task queue. A job waits in the queue until one has room; its
// timeout counts from its start.
type Runner struct {
	client client.Client
	opts   Options
	origin origin
}

// New returns a runner on the client's server. The caller closes the client.
func New(ctx context.Context, c client.Client, opts Options) (*Runner, error) {
	opts.Namespace = cmp.Or(opts.Namespace, client.DefaultNamespace)
	opts.TaskQueue = cmp.Or(opts.TaskQueue, DefaultTaskQueue)
	opts.LostAfter = max(cmp.Or(opts.LostAfter, 30*time.Second), 4*heartbeatInterval)
	if opts.Local == nil {
		opts.Local = noLocal{}
	}
	r := &Runner{client: c, opts: opts}
	id, _, err := r.namespace(ctx)
	if err != nil {
		return nil, err
	}
	r.origin = origin{namespaceID: id, since: time.Now()}
	if local, ok := opts.Local.(runner.Reattacher); ok {
		r.origin.local = local.Origin()
	}
	return r, nil
}

// Available implements [runner.Runner]. It asks one of the queue's workers, so
// they should all have the same routing and programs.
func (r *Runner) Available(ctx context.Context, job runner.Job) error {
	if job.Writes {
		return r.opts.Local.Available(ctx, job)
	}
	req := newRequest(job, r.opts.LostAfter)
	req.ID = "available-" + rand.Text()
	asking, cancel := context.WithTimeout(ctx, r.opts.LostAfter)
	defer cancel()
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
	case err != nil:
		return fmt.Errorf("no worker answered on the task queue %q; start one (%w)", r.opts.TaskQueue, err)
	case refusal != "":
		return errors.New(refusal)
	}
	return nil
}

// Run implements [runner.Runner].
func (r *Runner) Run(ctx context.Context, job runner.Job) (runner.Outcome, error) {
	if job.Writes {
		return r.opts.Local.Run(ctx, localJob(job))
	}
	if ctx.Err() == nil || detaching(ctx) {
		// A start is seen through, or the job could arrive after its cancellation.
		starting, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
		defer cancel()
		if _, err := r.client.ExecuteWorkflow(starting, client.StartWorkflowOptions{
			ID: job.ID, TaskQueue: r.opts.TaskQueue,
			// The SDK then returns the workflow that has the id, open or closed.
			WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
		}, jobName, newRequest(job, r.opts.LostAfter)); err != nil {
			return runner.Outcome{}, fmt.Errorf("put the job on the task queue %q: %w", r.opts.TaskQueue, err)
		}
	}
	out, err := r.follow(ctx, job.ID)
	switch {
	case !errors.Is(err, errNoWorkflow):
		return out, err
	case ctx.Err() != nil && !detaching(ctx):
		return cancelledEarly(), nil
	}
	return runner.Outcome{}, fmt.Errorf("%w: %w", runner.ErrLost, err)
}

// Reattach implements [runner.Reattacher].
func (r *Runner) Reattach(ctx context.Context, job runner.Job) (runner.Outcome, error) {
	if job.Writes {
		if local, ok := r.opts.Local.(runner.Reattacher); ok {
			return local.Reattach(ctx, localJob(job))
		}
		return runner.Outcome{}, fmt.Errorf("%w: the local runner cannot reattach", runner.ErrLost)
	}
	out, err := r.follow(ctx, job.ID)
	if errors.Is(err, errNoWorkflow) {
		err = r.explainAbsence(context.WithoutCancel(ctx), parseOrigin(job.Origin))
	}
	return out, err
}

// Origin implements [runner.Reattacher].
func (r *Runner) Origin() string { return r.origin.String() }

// Detachable implements [runner.Reattacher]. It is true of every remote job.
func (r *Runner) Detachable(job runner.Job) bool {
	local, ok := r.opts.Local.(runner.Reattacher)
	return !job.Writes || ok && local.Detachable(localJob(job))
}

// noLocal stands in for a missing [Options.Local].
type noLocal struct{}

func (noLocal) Available(context.Context, runner.Job) error {
	return errors.New("a job that writes must run on the driver's machine; set temporal.Options.Local")
}

func (n noLocal) Run(ctx context.Context, job runner.Job) (runner.Outcome, error) {
	return refused(n.Available(ctx, job)), nil
}
