package controller

import (
	"context"
	"errors"

	"github.com/cueline-go/cueline/controller/internal/core"
	"github.com/cueline-go/cueline/internal/checkpoint"
	"github.com/cueline-go/cueline/internal/workspace"
	"github.com/cueline-go/cueline/runner"
)

// prepareJob reports the start that must be in the log before a writer runs.
func (d deps) prepareJob(ctx context.Context, e core.PrepareJob) taskResult {
	t, lease, halt := d.lockAndCheckpoint(ctx, e.JobTask)
	if halt != nil {
		return taskResult{halt: halt}
	}
	if t.Copy != nil { // it only needed the checkpoint
		lease.Release()
		lease = nil
	}
	return taskResult{events: []core.Payload{t.Started()}, lease: lease}
}

func (d deps) lockAndCheckpoint(ctx context.Context, t core.JobTask) (_ core.JobTask, lease *workspace.Lease, halt *Error) {
	if t.Start.Tree == "" && d.isSimulator() && t.Builtin == "" {
		return t, nil, nil
	}
	lease, err := d.files.Lock(ctx)
	if err != nil {
		return t, nil, core.CheckpointFailure(err)
	}
	if t.Start.Tree == "" {
		return t, lease, nil
	}
	before := d.look(ctx, checkpoint.Look{History: t.History, Author: t.Author})
	if before.Err == nil && t.Job.Kind == CheckJob {
		before.Err = d.files.RemoveCaches(ctx)
	}
	if halt := t.PauseFor(before); halt != nil {
		lease.Release()
		return t, nil, halt
	}
	return t.After(before, d.mask), lease, nil
}

// ran is how a job ended, or why that is not known.
type ran struct {
	runner.Outcome
	err error
	// shown holds the version of each file that a built-in showed or wrote.
	shown map[string]string
	// copyNotes says what an isolated job's copy had of the ignored dependencies.
	copyNotes []string
}

func ranAs(o runner.Outcome, err error) ran { return ran{Outcome: o, err: err} }

// runJob sees a job that the log calls running through to its end. It starts the
// job only if that has certainly not happened: either this driver recorded the
// start, or the runner says so.
func (d deps) runJob(ctx context.Context, e core.RunJob, lease *workspace.Lease) taskResult {
	t, result := e.JobTask, ran{err: runner.ErrNotStarted}
	if t.Copy != nil {
		d = d.inCopy(t.Copy.Path)
	}
	if !e.Fresh {
		result = d.reattach(ctx, t)
	}
	startedEarlier := !errors.Is(result.err, runner.ErrNotStarted)
	if !startedEarlier {
		if !e.Fresh && core.Writes(t.Job) && ctx.Err() == nil {
			var halt *Error
			if t, lease, halt = d.lockAndCheckpoint(ctx, t); halt != nil && ctx.Err() == nil {
				return taskResult{halt: halt}
			}
		}
		switch {
		case stopOf(ctx) != nil:
			result = ran{Outcome: runner.Outcome{Status: runner.Cancelled}}
		case ctx.Err() != nil && !e.Fresh:
			result.err = runner.ErrDetached
		default:
			result = d.startJob(ctx, t, lease)
		}
	}
	if errors.Is(result.err, runner.ErrDetached) && ctx.Err() != nil {
		lease.Leave()
		return taskResult{}
	}
	f := core.JobFacts{Outcome: result.Outcome, Err: result.err, Shown: result.shown, Stop: stopOf(ctx), Late: startedEarlier}
	if t.Builtin == "" {
		d.env.Refresh() // the job may have written a .env file, and printed it
	}
	if d.onlyCancel && len(missing(d.setup.Environment.Masked)) > 0 {
		f.Outcome.Output, f.Outcome.Tail = "[cueline left the output out, since the process that cancelled the job could not mask the run's secrets]", ""
	}

	d.explainFailure(context.WithoutCancel(ctx), t, &f)
	if f.CopyNotes = result.copyNotes; t.Copy != nil {
		d.lookAtCopy(context.WithoutCancel(ctx), t, &f)
	} else if core.Writes(t.Job) && t.Start.Tree != "" {
		if lease == nil {
			// Without the lock the checkpoint is still worth having: it is marked late.
			lease, _ = d.files.Lock(ctx)
		}
		d.lookAfterJob(context.WithoutCancel(ctx), t, &f)
	}
	lease.Release()
	return reported(t.Restarted(), t.Ended(f, d.mask))
}

func stopOf(ctx context.Context) *core.JobStop {
	stop, _ := errors.AsType[*core.JobStop](context.Cause(ctx))
	return stop
}

// reattach asks what became of a job that an earlier driver may have started.
func (d deps) reattach(ctx context.Context, t core.JobTask) ran {
	reattacher, ok := d.Runner.(runner.Reattacher)
	switch {
	case t.FromNode:
		return ranAs(nodeOutcome(d.Home, t.Job.ID))
	case t.Builtin != "":
		return d.reattachBuiltin(ctx, t)
	case ok:
		return ranAs(reattacher.Reattach(ctx, t.Resolved))
	}
	return ran{err: runner.ErrLost}
}

func (d deps) startJob(ctx context.Context, t core.JobTask, lease *workspace.Lease) (result ran) {
	if t.Copy != nil && t.Unroutable == nil {
		var notes []string
		notes, t.Unroutable = d.makeCopy(ctx, &t)
		defer func() { result.copyNotes = notes }()
	}
	if t.Resolved.Sandbox != nil && t.Unroutable == nil { // this driver's runner may be another
		t.Unroutable = runner.CanSandbox(context.WithoutCancel(ctx), d.Runner)
	}
	// An earlier job may have put a link where this one's folder was.
	if t.Dir != "" && t.Unroutable == nil {
		_, t.Unroutable = d.files.Resolve(".", t.Dir)
	}
	switch {
	case t.Unroutable != nil:
		return ranAs(runner.Outcome{Status: runner.Failed, Error: "never started: " + t.Unroutable.Error()}, nil)
	case t.Builtin != "":
		return d.runBuiltin(ctx, t)
	}
	t.Resolved.Owns = t.Owns
	t.Resolved.Hold = lease.Files()
	return ranAs(d.Runner.Run(ctx, inEnvironment(t.Resolved, d.setup.Environment)))
}
