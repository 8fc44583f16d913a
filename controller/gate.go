package controller

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/runner"
)

// checkLane is the built-in lane of a run that has checks.
const checkLane = "check"

// premature says why a complete is refused before any gate is tried.
func (r *run) premature() (reasons []string) {
	if !r.ordered(envelope.Complete) || r.Cancel != nil {
		return nil
	}
	for _, j := range r.watched {
		if j.Status.Active() && j.Spec.IsRequired() && !j.Gate {
			reasons = append(reasons, fmt.Sprintf("the required job %s is still %s; wait for it", j.Spec.Key, j.Status))
		}
	}
	if r.noteSince(r.SeenThrough) {
		reasons = append(reasons, "the user has added a note that you had not seen")
	}
	return reasons
}

// gate takes a complete one step on: look at the tree, run what is missing,
// look again, and then accept or refuse.
func (r *run) gate(p *plan) {
	if r.activeJob(anyJob) != nil {
		return
	}
	if !r.Order.Observed && r.BaseTree != "" && (r.Policy.gated() || r.Proof.LastWork > 0) {
		p.do(observeTree, "")
		return
	}
	reasons := r.tampering()
	if len(reasons) == 0 {
		reasons = r.runChecks(p)
	}
	if len(p.record) > 0 {
		return
	}
	if len(reasons) == 0 && r.Policy.Review != "" {
		var missing bool
		if reasons, missing = r.reviewed(); missing {
			p.do(briefReview, r.Tree)
			return
		}
	}
	if len(reasons) > 0 {
		p.add(&completionRefused{Reasons: reasons})
		return
	}
	p.add(&runEnded{status: Complete, FinalDeliveryText: r.Order.Command.FinalDeliveryText, Tree: r.Tree})
}

func (r *run) tampering() (reasons []string) {
	for _, path := range r.Proof.Touched {
		reasons = append(reasons, fmt.Sprintf("the protected path %s has changed; restore it exactly", path))
	}
	if r.Proof.GitWas != nil {
		reasons = append(reasons, "a job changed the workspace's git config or hooks; that must be undone")
	}
	return reasons
}

// runChecks registers the checks that this complete has not tried, and returns
// why the others fail. Commands go first, since they may build what a file
// check looks for; and a file check is always run afresh, since its file may be
// one that the tree leaves out.
func (r *run) runChecks(p *plan) (reasons []string) {
	for _, commands := range []bool{true, false} {
		for _, check := range r.Policy.Checks {
			j := r.byID[r.Proof.Checks[check.Name]]
			switch {
			case (len(check.Argv) > 0) != commands:
			case r.checkStatus(j) == GatePassed && (commands || r.triedNow(j)):
			case !r.triedNow(j):
				p.add(r.register(gateJob{Kind: CheckJob, Task: check.Name}, len(p.record)))
			case j.Status == runner.Succeeded:
				reasons = append(reasons, fmt.Sprintf("the tree changed after the check %q had passed", check.Name))
			default:
				reasons = append(reasons, fmt.Sprintf("the check %q did not pass; see job %s", check.Name, j.Spec.Key))
			}
		}
	}
	return reasons
}

// triedNow says whether the gate ran the job for this very complete. One that
// a pause or a crash cut short is no try.
func (r *run) triedNow(j *job) bool {
	return j != nil && j.Gate && j.Round == r.Round && (!j.Interrupted || j.Epoch == r.Epoch)
}

// register gives a gate's job a key that, having a colon, no controller can use.
func (r *run) register(job gateJob, queued int) *jobRegistered {
	key := fmt.Sprintf("%s:%d", job.Kind, len(r.All)+queued+1)
	return &jobRegistered{JobID: r.jobID(key), Key: key, Gate: &job}
}

// checkStatus says what a check's latest job proves of the tree as it stands.
// Any later work job voids it, since that may have changed an ignored file.
func (r *run) checkStatus(j *job) GateStatus {
	switch {
	case j == nil || j.Status.Active() || j.Interrupted || j.Started < r.Proof.LastWork || j.Started == 0:
		return GateOpen
	case j.Status != runner.Succeeded:
		return GateFailed
	case j.TreeBefore != r.Tree:
		return GateOpen
	}
	return GatePassed
}

// reviewed says why the review does not pass, or that it is still to be had.
func (r *run) reviewed() (reasons []string, missing bool) {
	j := r.byID[r.Proof.Reviews[r.Tree]]
	latest := r.All[max(0, len(r.All)-1):]
	switch {
	case j != nil && verdictOf(j.Job) == GatePassed:
		return nil, false
	case j != nil && verdictOf(j.Job) == GateFailed:
		return []string{fmt.Sprintf("the reviewer rejected this tree, and that stands until the tree changes; see job %s", j.Spec.Key)}, false
	case r.triedNow(j):
		return []string{fmt.Sprintf("the reviewer gave no verdict; see job %s", j.Spec.Key)}, false
	case len(latest) > 0 && latest[0].Kind == ReviewJob && r.triedNow(latest[0]):
		return []string{"the tree changed during the review"}, false
	}
	return nil, true
}

// gates lists each condition of completion as it stands.
func (r *run) gates() (gates []Gate) {
	for _, check := range r.Policy.Checks {
		id := r.Proof.Checks[check.Name]
		gates = append(gates, Gate{Kind: GateCheck, Name: check.Name, Status: r.checkStatus(r.byID[id]), JobID: id})
	}
	for _, path := range r.Policy.Protect {
		gate := Gate{Kind: GateProtect, Name: path, Status: GatePassed}
		if slices.Contains(r.Proof.Touched, path) {
			gate.Status = GateFailed
		}
		gates = append(gates, gate)
	}
	if r.Proof.GitWas != nil {
		gates = append(gates, Gate{Kind: GateGit, Name: "git config and hooks", Status: GateFailed})
	}
	if r.Policy.Review != "" {
		gate := Gate{Kind: GateReview, Name: r.Ground.Reviewer, Status: GateOpen, JobID: r.Proof.Reviews[r.Tree]}
		if j := r.byID[gate.JobID]; j != nil {
			gate.Status = verdictOf(j.Job)
		}
		gates = append(gates, gate)
	}
	return gates
}

const (
	approve = "VERDICT: APPROVE"
	reject  = "VERDICT: REJECT"
)

// verdictOf reads a review's last line. Only there is a verdict the reviewer's
// own, and not a quotation from the diff.
func verdictOf(review Job) GateStatus {
	text := strings.TrimSpace(review.Output)
	last := strings.ToUpper(strings.Trim(text[strings.LastIndexByte(text, '\n')+1:], "*`_. \t"))
	switch {
	case last == reject:
		return GateFailed
	case last == approve && review.Status == runner.Succeeded:
		return GatePassed
	}
	return GateOpen
}
