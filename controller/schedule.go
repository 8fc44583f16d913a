package controller

import (
	"fmt"
	"slices"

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
	case r.ordered(envelope.Blocked):
		return "the controller declared the run blocked"
	case r.ordered(envelope.Complete) && !j.Gate:
		return "the controller asked to complete the run"
	}
	return ""
}

// doom says why a pending job can never start, if it cannot.
func (r *run) doom(j *job) string {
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

// startJobs starts each pending job whose turn has come. Readers run side by
// side and a writer alone, in the order of registration; but a background
// reader holds up no writer, not even by taking its slot.
func (r *run) startJobs(p *plan) {
	running, perCandidate := 0, map[string]int{}
	readers := false // a foreground reader runs, or comes first
	for _, j := range r.watched {
		if j.Status != runner.Running {
			continue
		}
		if j.writes() {
			return
		}
		running++
		perCandidate[j.Candidate]++
		readers = readers || !j.Spec.Background
	}
	for _, j := range r.watched {
		if j.Status != runner.Pending {
			continue
		}
		candidate, _ := r.Routing.Candidate(j.Spec.Lane, j.Candidate)
		ready := !slices.ContainsFunc(r.named(j.Spec.After), func(before *job) bool { return before.Status.Active() })
		if j.writes() {
			if ready && !readers {
				p.do(prepareJob, j.ID)
			}
			return
		}
		readers = readers || !j.Spec.Background
		if ready && running < r.Policy.MaxConcurrent && (candidate.MaxConcurrent == 0 || perCandidate[j.Candidate] < candidate.MaxConcurrent) {
			p.add(&jobStatus{JobID: j.ID, Result: Result{Status: runner.Running}})
			running++
			perCandidate[j.Candidate]++
		}
	}
}
