package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cueline-go/cueline/controller/runstate"
	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/runner"
)

// A JobTask is all that the driver needs to see one job through.
type JobTask struct {
	Baseline
	Job runstate.Job
	// Resolved is what the runner is given. If Unroutable is set the job cannot be
	// started, but it can still be reattached.
	Resolved   runner.Job
	Unroutable error
	// Dir and Owns are relative to the workdir.
	Dir  string
	Owns []string
	// Builtin names the built-in that serves the job, if any. Check is the check
	// that it runs, if any.
	Builtin  string
	Check    runstate.Check
	FromNode bool

	selfSandboxed bool
	// gitBefore is the digest of git's config and hooks before the job, and gitWas
	// the one that the job may put back.
	gitBefore, gitWas string
}

func (r *run) jobTask(j *job) JobTask {
	t := JobTask{Baseline: r.baseline(), Job: j.Job, Dir: j.Route.Dir, Owns: j.Route.Owns, FromNode: j.FromNode, gitBefore: j.GitBefore}
	t.Resolved, t.Unroutable = r.resolve(j)
	t.Check, _ = findCheck(r.Policy, j.Spec.Task)
	t.gitWas = *cmp.Or(r.Gate.GitWas, new("unchanged"))
	if !j.FromNode {
		candidate, _ := r.Routing.Candidate(j.Spec.Lane, j.Candidate)
		t.selfSandboxed, t.Builtin = candidate.Sandboxed, cmp.Or(j.Builtin, r.builtinOf(j))
	}
	return t
}

// After returns the task with the checkpoint that was taken before its job.
func (t JobTask) After(before filetree.Checkpoint) JobTask {
	t.Job.TreeBefore, t.gitBefore = before.Tree, before.Git
	return t
}

// Started records the job's start.
func (t JobTask) Started() Payload {
	return &jobStatus{JobID: t.Job.ID, Result: runstate.Result{Status: runner.Running, TreeBefore: t.Job.TreeBefore}, GitBefore: t.gitBefore}
}

// JobFacts is what the driver saw of a job.
type JobFacts struct {
	// Outcome and Err are what the runner returned.
	Outcome runner.Outcome
	Err     error
	// Stop is why the driver ended the job, if it did.
	Stop *JobStop
	// Tree is the workspace after a job that writes.
	Tree *TreeFacts
	// Late says that the job ended while no driver was watching.
	Late bool
	// Patch returns the start of the job's diff.
	Patch string
}

// MaxLostPatch is how many bytes of a lost job's diff stand in for its output.
const MaxLostPatch = maxEvidence / 2

// Ended records the job's end. A work job whose outcome is lost is ambiguous,
// since it may have done part of its work. Any other lost job has failed.
func (t JobTask) Ended(f JobFacts, mask Mask) Payload {
	e := &jobStatus{JobID: t.Job.ID, GitBefore: t.gitBefore}
	o, err := f.Outcome, f.Err
	switch o.Status {
	case runner.Succeeded, runner.Failed, runner.TimedOut, runner.Cancelled:
	default:
		err = cmp.Or(err, fmt.Errorf("the runner gave the status %q", o.Status))
	}
	switch {
	case err != nil && f.Stop != nil && errors.Is(err, context.Canceled):
		o = runner.Outcome{Status: runner.Cancelled}
	case err != nil:
		o.Status, o.Error, e.Interrupted = runner.Failed, err.Error(), true
		if isWork(t.Job) {
			o.Status = runner.Ambiguous
		}
	default:
		e.Confinement = t.confinement(o)
	}
	if o.Status == runner.Cancelled {
		// If this driver did not stop the job, an earlier driver's pause did.
		e.Interrupted = f.Stop == nil || f.Stop.Pause
		if f.Stop != nil {
			o.Error = f.Stop.Reason
		}
	}
	if t.Job.Kind == runstate.CheckJob && o.Status == runner.Failed && o.Confined && deniedWrite(o.Output+o.Tail) {
		o.Error += "; this looks like a write that confinement denied, which the user can allow in a new run with --check-writable PATH (Policy.CheckWritable)"
	}

	e.Status, e.ExitCode, e.Error, e.TreeBefore = o.Status, o.ExitCode, o.Error, t.Job.TreeBefore
	e.Output, e.OutputSize, e.OutputSHA256 = evidence(o, mask)
	e.Model, e.InputTokens, e.OutputTokens = mask.brief(o.Model), o.InputTokens, o.OutputTokens
	e.FinishedAt = o.FinishedAt.UTC().Truncate(time.Millisecond)
	if f.Tree != nil {
		t.checkChanges(e, f, mask)
	}
	e.Error = mask.brief(e.Error)
	return e
}

func (t JobTask) confinement(o runner.Outcome) runstate.Confinement {
	switch {
	case t.Builtin != "":
		return runstate.BuiltIn
	case o.Confined:
		return runstate.Confined
	case t.Resolved.Confine != nil:
		return runstate.ConfinementUnavailable
	case t.selfSandboxed:
		return runstate.SelfSandboxed
	}
	return runstate.Unconfined
}
