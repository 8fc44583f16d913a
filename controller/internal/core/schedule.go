package core

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/cueline-go/cueline/controller/runstate"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/runner"
)

// stopReason says why an active job must end now, if it must.
func (r *run) stopReason(j *job) string {
	switch {
	case j.StopAsked != "":
		return j.StopAsked
	case r.Cancel != nil:
		return "the run was cancelled"
	case r.commandIs(envelope.Blocked):
		return "the controller declared the run blocked"
	case r.commandIs(envelope.Complete) && !j.Gate:
		return "the controller asked to complete the run"
	}
	return ""
}

// settled returns the status that counts for the jobs which wait for j.
func (r *run) settled(j *job) runner.Status { return j.Status }

// neverStartsReason says why a pending job can never start, if it cannot.
func (r *run) neverStartsReason(j *job) string {
	if j.FromNode {
		return "CueLine for Node stopped first; dispatch it again under a new key"
	}
	for _, before := range r.named(j.Spec.After) {
		if !before.Status.Active() && before.Status != runner.Succeeded {
			return fmt.Sprintf("it comes after %s, whose status is %s", before.Spec.Key, before.Status)
		}
	}
	return ""
}

// startJobs starts each pending job whose turn has come. Jobs that only read run
// side by side, and one that writes runs alone, in the order of registration. A
// writer does not wait for a reader that runs in the background, and a built-in
// reader waits for no slot.
func (r *run) startJobs(p *planner) {
	running, perCandidate := 0, map[string]int{}
	readers := false // a foreground reader runs, or comes first
	for _, j := range r.watched {
		if j.Status != runner.Running {
			continue
		}
		if Writes(j.Job) {
			return
		}
		if j.Builtin == "" {
			running++
			perCandidate[j.Candidate]++
		}
		readers = readers || !j.Spec.Background
	}
	for _, j := range r.watched {
		if j.Status != runner.Pending {
			continue
		}
		candidate, _ := r.Routing.Candidate(j.Spec.Lane, j.Candidate)
		ready := !slices.ContainsFunc(r.named(j.Spec.After), func(before *job) bool { return before.Status.Active() })
		if Writes(j.Job) {
			if ready && !readers {
				p.want(prepareTaskID(j), func(t task) Effect { return PrepareJob{t, r.jobTask(j)} })
			}
			return
		}
		readers = readers || !j.Spec.Background
		if ready && candidate.Builtin != "" {
			p.record(&jobStatus{JobID: j.ID, Result: runstate.Result{Status: runner.Running}})
		} else if ready && running < r.Policy.MaxConcurrent && (candidate.MaxConcurrent == 0 || perCandidate[j.Candidate] < candidate.MaxConcurrent) {
			p.record(&jobStatus{JobID: j.ID, Result: runstate.Result{Status: runner.Running}})
			running++
			perCandidate[j.Candidate]++
		}
	}
}

// cancelHopelessJobs cancels each pending job that can never start.
func (r *run) cancelHopelessJobs(p *planner) {
	for _, j := range r.watched {
		if j.Status != runner.Pending {
			continue
		}
		if why := cmp.Or(r.stopReason(j), r.neverStartsReason(j)); why != "" {
			p.record(&jobStatus{JobID: j.ID, Result: runstate.Result{Status: runner.Cancelled, Error: "never started: " + why}})
		}
	}
}

// superviseJobs sees that each running job is watched, ended or left running.
func (r *run) superviseJobs(p *planner, pausing bool) {
	for _, j := range r.watched {
		if j.Status != runner.Running {
			continue
		}
		id := runTaskID(j)
		// Only the driver that recorded the start knows whether the job began.
		start := j.Epoch == r.Epoch && !p.in.Started[id]
		cause := r.stopOrDetach(j, p.in, pausing)
		if p.in.OnlyCancel && r.stopReason(j) == "" {
			continue
		}
		if errors.Is(cause, runner.ErrDetached) && !start && !p.in.Active[id] {
			continue // it has been left running already
		}
		p.want(id, func(t task) Effect { return RunJob{t, r.jobTask(j), start} })
		if cause != nil {
			p.Stop[id] = cause
		}
	}
}

func prepareTaskID(j *job) TaskID { return TaskID("prepare " + j.ID) }
func runTaskID(j *job) TaskID     { return TaskID("run " + j.ID) }

// stopOrDetach says whether to end a running job (a *JobStop), leave it running
// (runner.ErrDetached) or wait for it (nil).
func (r *run) stopOrDetach(j *job, in Input, pausing bool) error {
	superseded, interrupted := r.Epoch != in.Epoch, pausing && in.Interrupted
	switch reason := r.stopReason(j); {
	case reason != "" && !superseded:
		return &JobStop{Reason: reason}
	case pausing && (!interrupted || in.LeaveJobs || superseded) && r.detachable(j, in):
		return runner.ErrDetached
	case interrupted:
		return &JobStop{Reason: "the run was interrupted", Pause: true}
	}
	return nil
}

func (r *run) detachable(j *job, in Input) bool {
	resolved, _ := r.resolve(j)
	return j.Builtin == "" && !j.FromNode && in.Detachable(resolved)
}

// Abandon is the plan of a driver that can no longer write to the log. Its jobs
// are treated as in a pause, and their outcomes stay with the runner for the
// next driver.
func (r *Run) Abandon(in Input) Plan {
	p := Plan{Stop: map[TaskID]error{}}
	for id := range in.Active {
		p.Stop[id] = ErrNotNeeded
	}
	for _, j := range r.run.AllJobs {
		if id := runTaskID(j); in.Active[id] {
			if p.Stop[id] = r.run.stopOrDetach(j, in, true); p.Stop[id] == nil {
				delete(p.Stop, id)
			}
		}
	}
	return p
}
