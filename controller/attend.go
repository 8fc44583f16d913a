package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cueline-go/cueline/runner"
)

// An assignment is all that a task needs to see one job through.
type assignment struct {
	surveyor
	job      job
	resolved runner.Job
	// unroutable is why the job cannot be started under today's routing.
	unroutable error
	check      Check
	sandboxed  bool
	// gitWas is the git config and hooks that a job may put back.
	gitWas string
	// unstarted permits Run.
	unstarted bool
	lease     lease
}

func (d *driver) assignment(j *job) *assignment {
	a := &assignment{surveyor: d.surveyor(), job: *j}
	a.resolved, a.unroutable = d.run.resolve(j)
	a.check, _ = d.run.Policy.check(j.Spec.Task)
	a.gitWas = *cmp.Or(d.run.Proof.GitWas, new("unchanged"))
	if !j.FromNode {
		candidate, _ := d.run.Routing.Candidate(j.Spec.Lane, j.Candidate)
		a.sandboxed = candidate.Sandboxed
		a.job.Builtin = cmp.Or(j.Builtin, d.run.builtinOf(j))
	}
	return a
}

func (a *assignment) detachable() bool {
	reattacher, ok := a.Runner.(runner.Reattacher)
	return ok && a.job.Builtin == "" && !a.job.FromNode && reattacher.Detachable(a.resolved)
}

// prepare takes the writer lock and the checkpoint, and reports the start that
// the driver must record before the job runs.
func (a *assignment) prepare(ctx context.Context) landing {
	if err := a.claimWorkspace(ctx); err != nil {
		return landing{halt: checkpointFailure(err)}
	}
	started := &jobStatus{JobID: a.job.ID, Result: Result{Status: runner.Running, TreeBefore: a.job.TreeBefore}, GitBefore: a.job.GitBefore}
	return landing{news: []payload{started}, lease: a.lease}
}

func (a *assignment) claimWorkspace(ctx context.Context) (err error) {
	if a.base != "" || !a.pretends() || a.job.Builtin != "" {
		if a.lease.Lease, err = a.files.Lock(ctx); err != nil {
			return err
		}
	}
	if a.base == "" {
		return nil
	}
	before, err := a.files.Checkpoint(ctx, a.leftovers)
	if err != nil && (a.policy.gated() || ctx.Err() != nil) {
		a.lease.release()
		a.lease = lease{}
		return err
	}
	a.warn("a job runs without checkpoints", err)
	a.job.TreeBefore, a.job.GitBefore = before.Tree, before.Git
	return nil
}

// attend sees a job that the log calls running to its end. It is run only if it
// has certainly not been: this driver recorded its start, or the runner says so.
func (a *assignment) attend(ctx context.Context) landing {
	outcome, err := runner.Outcome{}, runner.ErrNotStarted
	if !a.unstarted {
		outcome, err = a.reattach(ctx)
	}
	late := !errors.Is(err, runner.ErrNotStarted)
	stopped, _ := errors.AsType[*stop](context.Cause(ctx))
	if !late {
		if !a.unstarted && a.job.writes() && ctx.Err() == nil {
			if err := a.claimWorkspace(ctx); err != nil && ctx.Err() == nil {
				return landing{halt: checkpointFailure(err)}
			}
		}
		if stopped, _ = errors.AsType[*stop](context.Cause(ctx)); stopped != nil {
			outcome, err = runner.Outcome{Status: runner.Cancelled}, nil
		} else if ctx.Err() != nil && !a.unstarted {
			err = runner.ErrDetached
		} else {
			outcome, err = a.run(ctx)
			stopped, _ = errors.AsType[*stop](context.Cause(ctx))
		}
	}
	if errors.Is(err, runner.ErrDetached) && ctx.Err() != nil {
		if a.lease.Lease != nil {
			a.lease.Leave()
		}
		return landing{}
	}

	a.env.Refresh()
	ended := a.conclude(outcome, err, stopped)
	if a.job.writes() && a.job.TreeBefore != "" {
		if a.lease.Lease == nil {
			// Without the lock the checkpoint is still worth having: it is marked late.
			a.lease.Lease, _ = a.files.Lock(ctx)
		}
		ended.Late = late
		a.account(context.WithoutCancel(ctx), ended)
	}
	a.lease.release()
	return landing{news: []payload{ended}}
}

func (a *assignment) reattach(ctx context.Context) (runner.Outcome, error) {
	reattacher, ok := a.Runner.(runner.Reattacher)
	switch {
	case a.job.FromNode:
		return nodeOutcome(a.Home, a.job.ID)
	case a.job.Builtin != "":
		return a.reattachBuiltin(ctx)
	case ok:
		return reattacher.Reattach(ctx, a.resolved)
	}
	return runner.Outcome{}, runner.ErrLost
}

func (a *assignment) run(ctx context.Context) (runner.Outcome, error) {
	// An earlier job may have put a link where this one's folder was.
	if dir := a.job.Route.Dir; dir != "" && a.unroutable == nil {
		_, a.unroutable = a.files.Resolve(".", dir)
	}
	switch {
	case a.unroutable != nil:
		return runner.Outcome{Status: runner.Failed, Error: "never started: " + a.unroutable.Error()}, nil
	case a.job.Builtin != "":
		return a.runBuiltin(ctx), nil
	}
	if a.lease.Lease != nil {
		a.resolved.Hold = a.lease.Files()
	}
	return a.Runner.Run(ctx, a.resolved)
}

// conclude turns what the runner said into the job's last event.
func (a *assignment) conclude(o runner.Outcome, err error, stopped *stop) *jobStatus {
	e := &jobStatus{JobID: a.job.ID, GitBefore: a.job.GitBefore}
	switch o.Status {
	case runner.Succeeded, runner.Failed, runner.TimedOut, runner.Cancelled:
	default:
		err = cmp.Or(err, fmt.Errorf("the runner gave the status %q", o.Status))
	}
	switch {
	case err != nil && stopped != nil && errors.Is(err, context.Canceled):
		o = runner.Outcome{Status: runner.Cancelled}
	case err != nil:
		o.Status, o.Error, e.Interrupted = runner.Failed, err.Error(), true
		if a.job.isWork() {
			o.Status = runner.Ambiguous
		}
	default:
		e.Confinement = a.confinement(o)
	}
	if o.Status == runner.Cancelled {
		// With no stop of ours, an earlier driver's pause ended the job.
		e.Interrupted = stopped == nil || stopped.pause
		if stopped != nil {
			o.Error = stopped.reason
		}
	}
	if a.job.Kind == CheckJob && o.Status == runner.Failed && o.Confined && deniedWrite(o.Output+o.Tail) {
		o.Error += "; this looks like a write that confinement denied, which the user can allow in a new run with --check-writable PATH (Policy.CheckWritable)"
	}

	e.Status, e.ExitCode, e.Error, e.TreeBefore = o.Status, o.ExitCode, a.brief(o.Error), a.job.TreeBefore
	e.Output, e.OutputSize, e.OutputSHA256 = evidence(o, a.mask)
	e.Model, e.InputTokens, e.OutputTokens = a.brief(o.Model), o.InputTokens, o.OutputTokens
	e.FinishedAt = o.FinishedAt.UTC().Truncate(time.Millisecond)
	return e
}

func (a *assignment) confinement(o runner.Outcome) Confinement {
	switch {
	case a.job.Builtin != "":
		return BuiltIn
	case o.Confined:
		return Confined
	case a.resolved.Confine != nil:
		return ConfinementUnavailable
	case a.sandboxed:
		return SelfSandboxed
	}
	return Unconfined
}
