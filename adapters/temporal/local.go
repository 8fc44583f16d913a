package temporal

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cueline-go/cueline/runner"
)

// local runs the jobs that stay on the driver's machine.
type local struct {
	// runner is [Options.Local], which may be nil.
	runner runner.Runner
	remote *remote
}

// admit says why the runner must not be given the job.
func (l local) admit(ctx context.Context, job runner.Job) error {
	if s, ok := parseSession(job.Session); ok {
		return s.elsewhere()
	}
	switch {
	case l.runner == nil && job.Writes:
		return errors.New("a job that writes must run on the driver's machine; set temporal.Options.Local")
	case l.runner == nil:
		return errors.New("the workers cannot see the workspace, so the job must run on the driver's machine; set temporal.Options.Local")
	case job.Sandbox != nil: // a runner that is no Sandboxer would ignore the field
		if err := runner.CanSandbox(ctx, l.runner); err != nil {
			return fmt.Errorf("the job needs the sandbox on the driver's machine: %w", err)
		}
	}
	return nil
}

func (l local) job(job runner.Job) runner.Job {
	job.Origin = parseOrigin(job.Origin).local
	job.Withhold = slices.Concat(job.Withhold, l.remote.secretVariables())
	return job
}

func (l local) available(ctx context.Context, job runner.Job) error {
	if err := l.admit(ctx, job); err != nil {
		return err
	}
	return l.runner.Available(ctx, l.job(job))
}

func (l local) run(ctx context.Context, job runner.Job) (runner.Outcome, error) {
	if err := l.admit(context.WithoutCancel(ctx), job); err != nil {
		return refused(err), nil
	}
	out, err := l.runner.Run(ctx, l.job(job))
	return l.remote.maskOutcome(out), err
}

func (l local) reattach(ctx context.Context, job runner.Job) (runner.Outcome, error) {
	reattacher, ok := l.runner.(runner.Reattacher)
	if !ok {
		return runner.Outcome{}, fmt.Errorf("%w: the local runner cannot reattach", runner.ErrLost)
	}
	out, err := reattacher.Reattach(ctx, l.job(job))
	return l.remote.maskOutcome(out), err
}

func (l local) detachable(job runner.Job) bool {
	reattacher, ok := l.runner.(runner.Reattacher)
	return ok && reattacher.Detachable(l.job(job))
}
