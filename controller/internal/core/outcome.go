package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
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
	// Copy is set for an isolated job, and Merge for the job that merges one.
	Copy  *Copy
	Merge *Merge
	// Seen and ByOthers are set for an edit. See fileState.
	Seen     map[string]string
	ByOthers map[string]bool

	runID         string
	selfSandboxed bool
	// before is what the checkpoint before the job showed that was new, if anything.
	before *treeReport
	// Rewrote says that the job is a check whose last run changed tracked files, or a job's.
	Rewrote bool
	// gitWas is, in format 1, the digest of git's config and hooks that the job may put back.
	gitWas string
}

func (r *run) jobTask(j *job) JobTask {
	t := JobTask{Baseline: r.baseline(), Job: j.Job, Dir: j.Route.Dir, Owns: j.Route.Owns, FromNode: j.FromNode, runID: r.RunID}
	if r.Format == 1 && j.TreeBefore != "" {
		t.Latest.Tree, t.Latest.Git = j.TreeBefore, j.GitBefore
	}
	t.Resolved, t.Unroutable = r.resolve(j)
	t.Check, _ = findCheck(r.Policy, j.Spec.Task)
	t.Rewrote = r.Gate.Rewrote[t.Check.Name]
	t.gitWas = *cmp.Or(r.Gate.GitWas, new("unchanged"))
	if !j.FromNode {
		candidate, _ := r.Routing.Candidate(j.Spec.Lane, j.Candidate)
		t.selfSandboxed, t.Builtin = candidate.Sandboxed, cmp.Or(j.Builtin, r.builtinOf(j))
	}
	if j.Copy != "" {
		t.Copy = &Copy{Path: r.setup().CopyPath(j.Copy), Tree: j.StartTree, Reuse: j.Kind == runstate.CheckJob && r.followsPassedTrial(j)}
	}
	if first := r.byKey[j.For]; j.Kind == runstate.MergeJob {
		t.Merge = &Merge{Job: first.Spec.Key, Base: first.TreeBefore, Result: first.TreeAfter}
	}
	if t.Builtin == "edit" && r.Format > 1 {
		t.Seen, t.ByOthers = maps.Clone(r.Files.Seen), maps.Clone(r.Files.ByOthers)
	}
	return t
}

// After returns the task with the checkpoint that was taken before its job. If
// that failed, the job's changes are counted from the last one that did not.
func (t JobTask) After(f TreeFacts, mask Mask) JobTask {
	if t.Job.Late = f.Err != nil; f.Err == nil {
		if t.before = t.betweenJobs(f, mask); t.before != nil {
			t.last = *t.before
			maps.Copy(t.accepted, t.before.acceptable(t.Latest, t.trustsOthers))
		}
		t.History = f.History
	}
	t.Job.TreeBefore = t.Latest.Tree
	return t
}

// Started records the job's start.
func (t JobTask) Started() Payload {
	result := runstate.Result{Status: runner.Running, TreeBefore: t.Job.TreeBefore, Late: t.Job.Late}
	return &jobStatus{JobID: t.Job.ID, Result: result, GitBefore: t.Latest.Git, Seen: t.before}
}

// Restarted records what was new in a checkpoint that had to be taken again,
// because a crash came between the job's start in the log and its real one.
func (t JobTask) Restarted() Payload {
	if t.before == nil {
		return nil
	}
	return &treeObserved{Seen: t.before}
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
	// Failures is what looks like one in an output that is too long to keep whole,
	// and Source the masked lines of the workspace that the failures point at.
	Failures, Source string
	// CopyNotes says what an isolated job's copy had of the ignored dependencies.
	CopyNotes []string
	// Shown holds the version of each file that a built-in showed or wrote.
	Shown map[string]string
	// Patch is the start of the job's diff.
	Patch string
}

// MaxLostPatch is how many bytes of a lost job's diff stand in for its output.
const MaxLostPatch = maxEvidence / 2

// Ended records the job's end. A work job whose outcome is lost is ambiguous,
// since it may have done part of its work. Any other lost job has failed.
func (t JobTask) Ended(f JobFacts, mask Mask) Payload {
	e := &jobStatus{JobID: t.Job.ID, Shown: f.Shown}
	if Writes(t.Job) {
		e.GitBefore = t.Latest.Git
	}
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
	o.Error = strings.ReplaceAll(o.Error, "cueline continue RUN ", "cueline continue "+t.runID+" ")

	e.Status, e.ExitCode, e.Error, e.TreeBefore = o.Status, o.ExitCode, o.Error, t.Job.TreeBefore
	e.Output, e.OutputSize, e.OutputSHA256 = evidence(o, mask)
	e.Model, e.InputTokens, e.OutputTokens = mask.brief(o.Model), o.InputTokens, o.OutputTokens
	e.Session, e.Source = firstBytes(ValidText(f.Outcome.Session), maxMessage), f.Source
	if f.Failures != "" {
		e.Output = withFailures(e.Output, mask(f.Failures))
	}
	e.FinishedAt = o.FinishedAt.UTC().Truncate(time.Millisecond)
	if f.Tree != nil && t.Copy != nil {
		t.checkCopy(e, f, mask)
	} else if f.Tree != nil {
		t.checkChanges(e, f, mask)
	}
	e.Error = mask.brief(e.Error)
	return e
}

func (t JobTask) confinement(o runner.Outcome) runstate.Confinement {
	switch {
	case t.Builtin != "":
		return runstate.BuiltIn
	case o.Sandboxed:
		return runstate.Sandboxed
	case o.Confined:
		return runstate.Confined
	case t.Resolved.Confine != nil:
		return runstate.ConfinementUnavailable
	case t.selfSandboxed:
		return runstate.SelfSandboxed
	}
	return runstate.Unconfined
}

// checkChanges adds to a job's last event what the job really changed, and fails
// the job for what it should have left alone.
func (t JobTask) checkChanges(e *jobStatus, f JobFacts, mask Mask) {
	tree, isCheck := *f.Tree, t.Job.Kind == runstate.CheckJob
	if err := tree.failure(t.gated); err != nil {
		if e.Changes.Unknown = mask.brief(err.Error()); isCheck || len(t.Owns) > 0 || t.gated {
			e.fail("what it changed could not be checked: %v", err)
		}
		return
	}
	by := runstate.Change{Job: t.Job.Spec.Key}
	if t.Merge != nil {
		by.Job = t.Merge.Job
	}
	if isCheck {
		by = runstate.Change{Check: t.Check.Name}
	}
	e.Seen, e.TreeAfter, e.Late = t.report(tree, by, mask), tree.Latest.Tree, f.Late || t.Job.Late
	e.Changes, e.GitActivity = listWithOutputs(tree.Step, tree.Outputs, mask, func(string, *runstate.Change) {}), maskAll(tree.GitActivity, mask)
	if e.Status == runner.Ambiguous && f.Patch != "" {
		e.Output = mask(f.Patch)
	}
	t.checkOwns(e, tree.Step)

	if t.format == 1 {
		if e.Leftovers = &tree.Leftovers; isCheck && len(tree.Step) > 0 {
			e.fail("a check must not change existing files, and this one changed %s", filetree.Names(filetree.Paths(tree.Step)))
		}
		if e.Seen.Git != t.Latest.Git && e.Seen.Git != t.gitWas {
			e.fail("it changed the workspace's git config or hooks")
		}
		return
	}
	if isCheck && t.Rewrote && tree.Source != t.Source {
		isOutput := pathSet(tree.Outputs)
		tracked := slices.DeleteFunc(filetree.Paths(tree.Step), func(path string) bool { return isOutput[path] })
		e.fail("it changed %s again, so the files that it passed on are never the final ones; if that is only its output, have git ignore it", filetree.Names(tracked))
	}
	if programs := programsBeyond(tree.Latest.Programs, t.Latest.Programs, t.accepted); len(programs) > 0 {
		e.fail("it changed git config or hooks that run a program (%s); that must be undone, or accepted by the user", namesOf(programs))
	}
}

func (t JobTask) checkOwns(e *jobStatus, changes []filetree.Change) {
	if strays := slices.DeleteFunc(slices.Clone(changes), filetree.Under(t.Owns...)); len(t.Owns) > 0 && len(strays) > 0 {
		e.fail("it changed what it does not own: %s", filetree.Names(filetree.Paths(strays)))
	}
}

func (e *jobStatus) fail(format string, args ...any) {
	if e.Status == runner.Succeeded {
		e.Status = runner.Failed
	}
	e.Error = strings.TrimPrefix(e.Error+"; "+fmt.Sprintf(format, args...), "; ")
}
