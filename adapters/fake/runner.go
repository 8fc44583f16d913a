package fake

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/cueline-go/cueline/runner"
)

// Runner is a [runner.Runner] that starts no program and touches no disk. With
// the zero value every job succeeds, and its output is its task. Set the fields
// before the first job.
type Runner struct {
	// Func, if set, plays each job, several at once. It should return when ctx
	// is done, which the job's timeout also brings about: an error then is a job
	// that was cancelled or timed out, and otherwise one that was lost. An
	// outcome without a status has succeeded.
	Func func(ctx context.Context, job runner.Job) (runner.Outcome, error)
	// Unavailable lists the candidates that cannot run.
	Unavailable []string
	// NoSandbox plays a machine without a sandbox. Otherwise a job that asks for
	// one is reported as sandboxed, although nothing limits Func.
	NoSandbox bool

	mu   sync.Mutex
	jobs []runner.Job
}

// Available implements [runner.Runner].
func (r *Runner) Available(ctx context.Context, job runner.Job) error {
	if slices.Contains(r.Unavailable, job.Candidate) {
		return fmt.Errorf("the fake runner lists %q as unavailable", job.Candidate)
	}
	if job.Sandbox != nil {
		return r.CanSandbox(ctx)
	}
	return nil
}

// CanSandbox implements [runner.Sandboxer].
func (r *Runner) CanSandbox(context.Context) error {
	if r.NoSandbox {
		return errors.New("the fake runner has no sandbox")
	}
	return nil
}

// Run implements [runner.Runner].
func (r *Runner) Run(ctx context.Context, job runner.Job) (runner.Outcome, error) {
	if err := r.Available(ctx, job); err != nil {
		return runner.Outcome{Status: runner.Failed, Error: err.Error()}, nil
	}
	if ctx.Err() != nil {
		return runner.Outcome{Status: runner.Cancelled, Error: "cancelled"}, nil
	}
	r.mu.Lock()
	r.jobs = append(r.jobs, job)
	r.mu.Unlock()
	out, err := r.play(ctx, job)
	out.Sandboxed = job.Sandbox != nil
	return out, err
}

func (r *Runner) play(ctx context.Context, job runner.Job) (runner.Outcome, error) {
	if r.Func == nil {
		return runner.Outcome{Status: runner.Succeeded, ExitCode: new(0), Output: job.Task}, nil
	}

	limited := ctx
	if job.Timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, job.Timeout)
		defer cancel()
	}
	out, err := r.Func(limited, job)
	switch {
	case err != nil && ctx.Err() != nil:
		return runner.Outcome{Status: runner.Cancelled, Error: "cancelled"}, nil
	case err != nil && limited.Err() != nil:
		return runner.Outcome{Status: runner.TimedOut, Error: fmt.Sprintf("timed out after %v", job.Timeout)}, nil
	case err == nil && out.Status == "":
		out.Status = runner.Succeeded
	}
	return out, err
}

// Jobs returns the jobs that have started, in that order.
func (r *Runner) Jobs() []runner.Job {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.jobs)
}

// Simulated implements [runner.Simulator].
func (*Runner) Simulated() {}
