// Package temporal spreads jobs over other machines through a Temporal task
// queue. [Runner] is the driver's side and [Serve] the worker's. Each job is one
// workflow, named by the job's id, and runs at most once.
//
// Workers that see the workspace at the same path as the driver take advise jobs.
// If both sides name a git remote instead, the workers need no shared disk, and
// take isolated jobs and the checks on rivals.
//
// A job that writes the workspace itself always stays with a local runner, since
// the writer lock and checkpoints do not cross machines.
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

// copiesQueue is polled only by workers that have a remote, and they poll no
// other. So no worker is handed a job whose files it cannot get.
func copiesQueue(taskQueue string) string { return taskQueue + "-copies" }

// callTimeout bounds a call to the server, which the SDK retries until then.
const callTimeout = 30 * time.Second

// Options configure a [Runner].
type Options struct {
	// Namespace must be the client's. The default is "default".
	Namespace string
	// TaskQueue is [DefaultTaskQueue] when empty.
	TaskQueue string
	// Local runs the jobs that no worker takes, such as those that write the
	// workspace. With nil they are unavailable.
	Local runner.Runner
	// Remote is the URL or absolute path of a git repository that is kept for
	// carrying files to workers that share no disk. With it, isolated jobs and the
	// checks on rivals go to workers that have the same [WorkerOptions.Remote], and
	// all other jobs to Local. The address is never sent or recorded.
	Remote string
	// LostAfter is how long a worker may be silent before its job counts as lost.
	// The default is 30 seconds, and the least is 2.
	LostAfter time.Duration
	// Heartbeat is how often a worker reports on a running job, and so how late it
	// hears of a cancellation. Temporal Cloud bills each report as an Action. The
	// default is a sixth of LostAfter, and the most is a quarter.
	Heartbeat time.Duration
}

// Runner is a [runner.Runner], [runner.Reattacher] and [runner.Sandboxer] that
// hands jobs to the workers of a task queue. A job waits in the queue until one
// has room; its timeout counts from its start.
type Runner struct {
	client client.Client
	opts   Options
	origin origin
	local  local
	// remote is nil if the workers share the disk.
	remote *remote
	// unanswered is when a probe last waited for a worker in vain.
	unanswered atomic.Pointer[time.Time]
}

// New returns a runner on the client's server. The caller closes the client.
func New(ctx context.Context, c client.Client, opts Options) (*Runner, error) {
	opts.Namespace = cmp.Or(opts.Namespace, client.DefaultNamespace)
	opts.TaskQueue = cmp.Or(opts.TaskQueue, DefaultTaskQueue)
	opts.LostAfter = max(cmp.Or(opts.LostAfter, 30*time.Second), 2*time.Second)
	remote, err := parseRemote(opts.Remote)
	if err != nil {
		return nil, err
	}
	r := &Runner{client: c, opts: opts, local: local{opts.Local, remote}, remote: remote}
	id, _, err := r.namespace(ctx)
	if err != nil {
		return nil, err
	}
	r.origin = origin{namespaceID: id, since: time.Now(), sendsCopies: remote != nil}
	if local, ok := opts.Local.(runner.Reattacher); ok {
		r.origin.local = local.Origin()
	}
	return r, nil
}

// A place is where a job runs.
type place int

const (
	onDriver place = iota
	onSharedDisk
	inSentCopy
)

// placeOf goes by the job's origin if it has one, so that a driver with other
// options still looks for the job where it was started.
func (r *Runner) placeOf(job runner.Job) place {
	sendsCopies := r.origin.sendsCopies
	if job.Origin != "" {
		sendsCopies = parseOrigin(job.Origin).sendsCopies
	}
	switch {
	case sendsCopies && job.CopyOf != "" && job.Writes:
		return inSentCopy
	case sendsCopies || job.Writes:
		return onDriver
	}
	return onSharedDisk
}

// SendsCopy says whether the job's private copy goes to another machine. The
// controller then leaves dependencies out of the copy, and reports the changes of
// a lost job as unknown. A runner that wraps this one should pass the call on.
func (r *Runner) SendsCopy(job runner.Job) bool { return r.placeOf(job) == inSentCopy }

// Run implements [runner.Runner].
func (r *Runner) Run(ctx context.Context, job runner.Job) (runner.Outcome, error) {
	switch r.placeOf(job) {
	case onDriver:
		return r.local.run(ctx, job)
	case inSentCopy:
		return r.runCopy(ctx, job)
	}
	res, err := r.start(ctx, r.opts.TaskQueue, newRequest(job, r.opts))
	return res.outcome(), err
}

// start puts a job on a queue, and follows it to its end.
func (r *Runner) start(ctx context.Context, queue string, req request) (result, error) {
	if ctx.Err() == nil || detaching(ctx) {
		// A start is seen through, or the job could arrive after its cancellation.
		starting, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
		defer cancel()
		if _, err := r.client.ExecuteWorkflow(starting, client.StartWorkflowOptions{
			ID: req.ID, TaskQueue: queue,
			// The SDK then returns the workflow that has the id, open or closed.
			WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
		}, jobName, req); err != nil {
			return result{}, fmt.Errorf("put the job on the task queue %q: %w", queue, err)
		}
	}
	res, err := r.follow(ctx, req.ID)
	switch {
	case !errors.Is(err, errNoWorkflow):
		return res, err
	case ctx.Err() != nil && !detaching(ctx):
		return newResult(cancelledEarly()), nil
	}
	return result{}, fmt.Errorf("%w: %w", runner.ErrLost, err)
}

// Reattach implements [runner.Reattacher].
func (r *Runner) Reattach(ctx context.Context, job runner.Job) (runner.Outcome, error) {
	place := r.placeOf(job)
	switch {
	case place == onDriver:
		return r.local.reattach(ctx, job)
	case place == inSentCopy && r.remote == nil:
		_, _ = r.abandon(ctx, job.ID, errNoRemote) // whatever it reports, the result is out of reach
		return runner.Outcome{}, fmt.Errorf("%w: %w", runner.ErrLost, errNoRemote)
	}
	res, err := r.follow(ctx, job.ID)
	if errors.Is(err, errNoWorkflow) {
		err = r.explainAbsence(context.WithoutCancel(ctx), parseOrigin(job.Origin))
	}
	if place == inSentCopy {
		return r.collect(ctx, job, res, err)
	}
	return res.outcome(), err
}

// Origin implements [runner.Reattacher].
func (r *Runner) Origin() string { return r.origin.String() }

// Detachable implements [runner.Reattacher]. It is true of every job on a worker.
func (r *Runner) Detachable(job runner.Job) bool {
	return r.placeOf(job) != onDriver || r.local.detachable(job)
}
