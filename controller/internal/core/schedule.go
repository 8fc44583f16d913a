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
	case r.commandIs(envelope.Complete) && (!j.Gate || j.For != ""):
		return "the controller asked to complete the run"
	}
	return ""
}

// neverStartsReason says why a pending job can never start, if it cannot.
func (r *run) neverStartsReason(j *job) string {
	if j.FromNode {
		return "CueLine for Node stopped first; dispatch it again under a new key"
	}
	for _, before := range r.named(j.Spec.After) {
		switch status := r.settled(before); {
		case status.Active() || status == runner.Succeeded:
		case before.Status == runner.Succeeded:
			return fmt.Sprintf("it comes after %s, which was not merged", before.Spec.Key)
		default:
			return fmt.Sprintf("it comes after %s, whose status is %s", before.Spec.Key, before.Status)
		}
	}
	return ""
}

// startJobs starts each pending job whose turn has come. Jobs that leave the
// workspace alone run side by side, and one that writes it runs alone, in the order
// of registration. A writer does not wait for a reader in the background, and a
// built-in waits for no slot.
func (r *run) startJobs(p *planner) {
	if r.runningWriter() != nil {
		return
	}
	slots := slots{free: r.Policy.MaxConcurrent, used: map[string]int{}}
	waitForReaders, reading := false, false
	for _, j := range r.watched {
		if j.Status == runner.Running {
			slots.take(r, j)
			waitForReaders = waitForReaders || !j.Spec.Background
			reading = reading || !j.Spec.Background && j.Copy == ""
		}
	}
	// A merge goes before other writers, since those may be waiting for it.
	preparing := false
	if merge := r.activeJob(func(j *job) bool { return j.Kind == runstate.MergeJob }); merge != nil && !reading {
		r.prepare(p, merge)
		return
	}

	blocked := false // by a writer that comes first
	waitForRunning := waitForReaders
	for _, j := range r.watched {
		// A job that cueline adds for an earlier one takes that one's place in the order.
		if j.Status != runner.Pending || j.Kind == runstate.MergeJob || blocked && j.For == "" {
			continue
		}
		ready := !slices.ContainsFunc(r.named(j.Spec.After), func(before *job) bool { return r.settled(before).Active() })
		if Writes(j.Job) {
			turn := !waitForReaders && r.heldJob() == nil && r.pendingSuccessor() == nil
			if j.For != "" {
				turn = !waitForRunning // a pending job may itself be waiting for this one
			}
			if blocked = true; ready && turn && !preparing && len(p.Record) == 0 {
				r.prepare(p, j)
				return
			}
			continue
		}
		waitForReaders = waitForReaders || !j.Spec.Background && !blocked
		needsTree := j.Copy != "" && j.StartTree == ""
		switch {
		case !ready || needsTree && preparing || p.in.Active[r.removalID(j.Copy)] || !slots.take(r, j):
		case needsTree:
			preparing = true // one checkpoint at a time, each on top of the last
			r.prepare(p, j)
		default:
			p.record(&jobStatus{JobID: j.ID, Result: runstate.Result{Status: runner.Running}})
		}
	}
}

func (r *run) prepare(p *planner, j *job) {
	p.want(prepareTaskID(j), func(t task) Effect { return PrepareJob{t, r.jobTask(j)} })
}

// slots counts the jobs that may still start: in all, and for each candidate.
type slots struct {
	free int
	used map[string]int
}

// take gives a job a slot, if it needs one and there is one or it is running already.
func (s *slots) take(r *run, j *job) bool {
	if r.builtinOf(j) != "" {
		return true
	}
	var limit int
	if r.Routing != nil {
		candidate, _ := r.Routing.Candidate(j.Spec.Lane, j.Candidate)
		limit = candidate.MaxConcurrent
	}
	if j.Status == runner.Pending && (s.free <= 0 || limit > 0 && s.used[j.Candidate] >= limit) {
		return false
	}
	s.free--
	s.used[j.Candidate]++
	return true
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
