package core

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cueline-go/cueline/controller/runstate"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/runner"
)

// jobRegistered registers the dispatch's next job, or one of the gate's.
type jobRegistered struct {
	JobID string   `json:"job_id"`
	Key   string   `json:"job_key"`
	Gate  *gateJob `json:"gate,omitempty"`
}

// A gateJob is a job that no command asked for: a check, a review, a merge, or the
// rest of a job that the user interrupted.
type gateJob struct {
	Kind runstate.JobKind `json:"kind"`
	Task string           `json:"task"`
	// Candidate and Tree are a review's: who judges, and what.
	Candidate string `json:"candidate,omitempty"`
	Tree      string `json:"tree,omitempty"`
	// For is the id of the job that this one merges, checks or continues.
	For string `json:"for,omitempty"`
}

func (*jobRegistered) eventType() string { return runstate.EventJobRegistered }

func (e *jobRegistered) check(r *run) error {
	if r.byID[e.JobID] != nil || r.byKey[e.Key] != nil {
		return fmt.Errorf("job %s is registered already", e.Key)
	}
	if e.Gate != nil && e.Gate.For != "" {
		return r.checkFollowing(*e.Gate)
	}
	if e.Gate != nil {
		return unless(r.commandIs(envelope.Complete) || r.Round == 0 && r.Policy.Context == runstate.ContextAuto, "nobody asked to complete")
	}
	asked := r.commandIs(envelope.Dispatch) && !r.needsApproval() && len(r.Active.Routes) > 0 && r.Active.Routes[0].Key == e.Key
	return unless(asked, "no accepted command asks for the job")
}

func (e *jobRegistered) apply(r *run) {
	if e.Gate != nil && e.Gate.For != "" {
		r.addFollowing(e)
		return
	}
	var j *job
	if g := e.Gate; g == nil {
		rt, spec := r.Active.Routes[0], *specOf(r.Active.Command, e.Key)
		j = r.add(runstate.Job{ID: e.JobID, Spec: spec, Kind: r.kindOf(spec), Candidate: rt.Candidate})
		j.Route, r.Active.Routes = route{Dir: rt.Dir, Owns: rt.Owns, Unsandboxed: rt.Unsandboxed}, r.Active.Routes[1:]
		r.isolate(j)
	} else {
		spec := envelope.JobSpec{Key: e.Key, Lane: CheckLane, Mode: envelope.Advise, Task: g.Task}
		j = r.add(runstate.Job{ID: e.JobID, Spec: spec, Kind: g.Kind, Gate: true, Candidate: g.Candidate})
		if g.Kind == runstate.ReviewJob && r.Policy.Review != "" {
			j.Spec.Lane, j.TreeBefore, j.SourceBefore = r.Policy.Review, g.Tree, r.Files.Source
			r.Gate.Reviews[j.SourceBefore] = j.ID
		}
	}
	if check, ok := findCheck(r.Policy, j.Spec.Task); ok && j.Kind == runstate.CheckJob {
		r.Gate.Checks[check.Name] = j.ID
		if r.commandIs(envelope.Complete) {
			r.Active.ChecksRun++
		} else if r.Round == 0 {
			r.Gate.ChecksBegan = r.UpdatedAt
		}
	}
}

func (e *jobRegistered) describe(r *run, view *runstate.Event) { r.byID[e.JobID].describe(view) }

func (r *run) add(registered runstate.Job) *job {
	j := &job{Job: registered, Registered: r.Head.Sequence}
	j.Round, j.Status = r.Round, runner.Pending
	r.AllJobs, r.byID[j.ID], r.byKey[j.Spec.Key] = append(r.AllJobs, j), j, j
	r.indexRival(j)
	r.showInNextPrompt(j)
	return j
}

// jobStatus starts a job, or ends it.
type jobStatus struct {
	JobID string `json:"job_id"`
	runstate.Result
	// GitBefore goes with TreeBefore.
	GitBefore string `json:"git_before,omitempty"`
	// Seen is the workspace after a job that writes. At its start it is set only if
	// somebody else has changed something.
	Seen *treeReport `json:"seen,omitempty"`
	// Shown holds the version of each file that the job's output shows.
	Shown map[string]string `json:"shown,omitempty"`
	// Leftovers replaces, in format 1, the span of files that checks created.
	Leftovers   *filetree.Span `json:"leftovers,omitempty"`
	Interrupted bool           `json:"interrupted,omitempty"`
}

func (*jobStatus) eventType() string { return runstate.EventJobStatus }

func (e *jobStatus) check(r *run) error {
	j := r.byID[e.JobID]
	switch {
	case j == nil || !j.Status.Active():
		return fmt.Errorf("job %s is not active", e.JobID)
	case e.Status != runner.Running:
		ends := []runner.Status{runner.Cancelled, runner.Failed}
		if j.Status == runner.Running {
			ends = append(ends, runner.Succeeded, runner.TimedOut, runner.Ambiguous)
		}
		return unless(slices.Contains(ends, e.Status), "the job cannot end so")
	case j.Status == runner.Running:
		return fmt.Errorf("job %s is started twice", j.Spec.Key)
	}
	return unless(r.runningWriter() == nil || !Writes(j.Job), "two writers overlap")
}

func (e *jobStatus) apply(r *run) {
	j := r.byID[e.JobID]
	started, late, before := j.Status == runner.Running, j.Late, cmp.Or(e.TreeBefore, j.TreeBefore)
	j.Result, j.Interrupted = e.Result, e.Interrupted
	j.TreeBefore, j.GitBefore, j.Late = before, cmp.Or(e.GitBefore, j.GitBefore), e.Late || late
	r.showInNextPrompt(j)
	if e.Status == runner.Running {
		e.applyStart(r, j)
		return
	}

	if j.FinishedAt.IsZero() {
		j.FinishedAt = r.UpdatedAt
	}
	j.UnknownEffects = started && isWork(j.Job) && j.Status != runner.Succeeded && j.Confinement != runstate.BuiltIn
	if !j.Gate {
		r.resetRepeats()
	}
	if j.Shown = maps.Clone(e.Shown); isWork(j.Job) && j.Status == runner.Succeeded {
		r.markSeen(j) // the controller knows what it wrote
	}
	if j.Held && j.Direction == "" && j.Status != runner.Cancelled {
		j.Held = false // it ended by itself before it could be paused
	}
	if j.Kind == runstate.MergeJob && j.Status == runner.Succeeded {
		r.markSeen(r.byKey[j.For])
	}
	if j.forFirstPrompt() {
		r.Gate.Before[j.Spec.Task] = map[runner.Status]runstate.GateStatus{runner.Succeeded: runstate.GatePassed, runner.Failed: runstate.GateFailed}[j.Status]
		if j.Interrupted {
			delete(r.Gate.Before, j.Spec.Task)
		}
	}
	switch {
	case !started || r.BaseTree == "":
	case j.Copy != "":
		r.Copies[j.Copy] = r.Head.Sequence
	case Writes(j.Job):
		e.applyChanges(r, j)
	case j.Confinement == runstate.Unconfined || j.Confinement == runstate.ConfinementUnavailable || j.Confinement == "":
		r.Gate.UnconfinedRan = true
	}
}

func (e *jobStatus) applyStart(r *run, j *job) {
	j.StartedAt, j.Started, j.Epoch, j.Origin = r.UpdatedAt, r.Head.Sequence, r.Epoch, r.Driver.RunnerOrigin
	if j.Builtin = r.builtinOf(j); j.Builtin != "" {
		j.Origin = r.Driver.BuiltinOrigin
	}
	if isWork(j.Job) {
		r.Gate.LastWork = j.Started
		clear(r.Gate.Rewrote)
	}
	if j.Copy != "" {
		j.StartTree = cmp.Or(j.StartTree, j.TreeBefore)
	}
	if r.Active != nil {
		r.Active.Observed = false
	}
	if e.Seen != nil {
		e.Seen.applyBetweenJobs(r)
	}
}

func (e *jobStatus) describe(r *run, view *runstate.Event) { r.byID[e.JobID].describe(view) }

func (j *job) describe(view *runstate.Event) {
	view.Job = new(j.Job)
	view.Summary = fmt.Sprintf("job %s %s", j.Spec.Key, j.Status)
	switch {
	case j.Kind == runstate.CheckJob && j.Status.Active():
		view.Summary += fmt.Sprintf(" (%s)", j.Spec.Task)
	case j.Status.Active():
		view.Summary += fmt.Sprintf(" (%s, %s)", cmp.Or(j.Candidate, j.Spec.Lane), j.Spec.Mode)
	case !j.StartedAt.IsZero():
		view.Summary += " after " + max(0, j.FinishedAt.Sub(j.StartedAt)).Round(time.Millisecond).String()
	}
	for _, detail := range []string{j.Error, j.Report().Changes} {
		if detail != "" {
			view.Summary += "; " + detail
		}
	}
}

// builtinOf names the built-in that serves the job, if any.
func (r *run) builtinOf(j *job) string {
	if j.Kind == runstate.MergeJob {
		return string(runstate.MergeJob)
	}
	if j.Kind == runstate.CheckJob {
		if check, _ := findCheck(r.Policy, j.Spec.Task); len(check.Argv) == 0 {
			return CheckLane
		}
		return ""
	}
	if r.Routing == nil {
		return ""
	}
	candidate, _ := r.Routing.Candidate(j.Spec.Lane, j.Candidate)
	return candidate.Builtin
}
