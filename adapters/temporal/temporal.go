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
	"errors"
	"fmt"
	"sync/atomic"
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
	// Heartbeat is how often a worker reports on a running job, and so how late it
	// hears of a cancellation. Temporal Cloud bills each report as an Action. The
	// default is a sixth of LostAfter, and the most is a quarter.
	Heartbeat time.Duration
}

// Runner is a [runner.Runner] and [runner.Reattacher] that hands jobs to the
// workers of a task queue. A job waits in the queue until one has room; its
// timeout counts from its start.
type Runner struct {
	client client.Client
	opts   Options
	origin origin
	// unanswered is when a probe last waited for a worker in vain.
	unanswered atomic.Pointer[time.Time]
}

// New returns a runner on the client's server. The caller closes the client.
func New(ctx context.Context, c client.Client, opts Options) (*Runner, error) {
	opts.Namespace = cmp.Or(opts.Namespace, client.DefaultNamespace)
	opts.TaskQueue = cmp.Or(opts.TaskQueue, DefaultTaskQueue)
	opts.LostAfter = max(cmp.Or(opts.LostAfter, 30*time.Second), 2*time.Second)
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
		}, jobName, newRequest(job, r.opts)); err != nil {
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
