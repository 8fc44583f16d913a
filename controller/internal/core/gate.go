package core

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/controller/runstate"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/runner"
)

// CheckLane is the built-in lane of a run that has checks.
const CheckLane = "check"

// earlyRefusals says why a "complete" command is refused before any check is run.
func (r *run) earlyRefusals() (reasons []string) {
	if !r.commandIs(envelope.Complete) || r.Cancel != nil {
		return nil
	}
	for _, j := range r.watched {
		if status := r.settled(j); status.Active() && j.Spec.IsRequired() && (!j.Gate || j.For != "") {
			reasons = append(reasons, fmt.Sprintf("the required job %s is still %s; wait for it", j.Spec.Key, status))
		} else if j.Held {
			reasons = append(reasons, fmt.Sprintf("the user has paused or redirected job %s; wait for it", j.Spec.Key))
		}
	}
	if r.noteSince(r.NoticesSeen) {
		reasons = append(reasons, "the user has added a note that you had not seen")
	}
	return reasons
}

// gate handles a "complete" command, a step at a time: take a checkpoint, run the
// checks and the review that are missing, take another, and accept or refuse.
func (r *run) gate(p *planner) (pause *runstate.Error) {
	if r.activeJob(anyJob) != nil || r.removeCopies(p) {
		return nil
	}
	if !r.Active.Observed && r.BaseTree != "" && (r.Format > 1 || Gated(r.Policy) || r.Gate.LastWork > 0) {
		p.want("checkpoint", func(t task) Effect { return Checkpoint{t, r.baseline()} })
		return nil
	}
	// A controller that completes again, with the change still there, means to keep it.
	if programs := r.unacceptedPrograms(); len(programs) > 0 && r.Gate.GitRefused && len(r.Gate.Touched) == 0 {
		return Failure(runstate.CodeGitChanged, "read it, and accept it with `cueline accept "+r.RunID+"` or undo it; then continue the run",
			"a job changed git config or hooks that run a program (%s)", namesOf(programs))
	}
	reasons := r.protectionViolations()
	if len(reasons) == 0 {
		reasons = r.runChecks(p)
	}
	if len(p.Record) > 0 {
		return nil
	}
	if len(reasons) == 0 && r.Policy.Review != "" {
		var missing bool
		if reasons, missing = r.reviewed(); missing {
			p.want(TaskID("diff "+r.Tree), r.readDiff)
			return nil
		}
	}
	if len(reasons) > 0 {
		p.record(&completionRefused{Reasons: reasons})
	} else {
		p.record(&runEnded{status: runstate.Complete, FinalDeliveryText: r.Active.Command.FinalDeliveryText, Tree: r.Tree})
	}
	return nil
}

func (r *run) protectionViolations() (reasons []string) {
	for _, path := range r.Gate.Touched {
		reasons = append(reasons, fmt.Sprintf("the protected path %s has changed; restore it exactly", path))
	}
	if files := r.Gate.TouchedFiles; len(files) > 0 && !slices.Equal(files, r.Gate.Touched) {
		reasons = append(reasons, "the protected files that differ are "+filetree.Names(files)+"; one that is new must be deleted")
	}
	if programs := r.unacceptedPrograms(); len(programs) > 0 {
		reasons = append(reasons, fmt.Sprintf("a job changed git config or hooks that run a program (%s); undo that, or complete again and the user will be asked to accept it", namesOf(programs)))
	}
	if r.Gate.GitWas != nil {
		reasons = append(reasons, "a job changed the workspace's git config or hooks; that must be undone")
	}
	return reasons
}

// runChecks registers the checks that have not run for this "complete" command,
// and returns why the others fail. Commands go first, since they may build what
// a file check looks for. A file check always runs again, since its file may be
// ignored, and so in no checkpoint.
func (r *run) runChecks(p *planner) (reasons []string) {
	for _, commands := range []bool{true, false} {
		for _, check := range r.Policy.Checks {
			j := r.byID[r.Gate.Checks[check.Name]]
			switch {
			case (len(check.Argv) > 0) != commands:
			case r.checkStatus(j) == runstate.GatePassed && (commands || r.ranForThisCompletion(j)):
			case !r.ranForThisCompletion(j), j.Status == runner.Succeeded && r.mayCheckAgain():
				p.record(r.register(gateJob{Kind: runstate.CheckJob, Task: check.Name}, len(p.Record)))
			case j.Status == runner.Succeeded:
				reasons = append(reasons, fmt.Sprintf("the tree changed after the check %q had passed", check.Name))
			default:
				reasons = append(reasons, fmt.Sprintf("the check %q did not pass; see job %s", check.Name, j.Spec.Key))
			}
		}
	}
	return reasons
}

// mayCheckAgain bounds how often checks that passed are run again because tracked
// files changed afterwards. Each check may cause that once, and the user twice.
func (r *run) mayCheckAgain() bool {
	checks := len(r.Policy.Checks)
	return r.Format > 1 && r.Active.ChecksRun < checks*(checks+3)
}

// unacceptedPrograms returns the git settings and hooks that a job has set up.
func (r *run) unacceptedPrograms() map[string]string {
	return programsBeyond(r.Files.Latest.Programs, r.Gate.Accepted)
}

// programsBeyond returns those of the programs that are in none of the other sets.
func programsBeyond(programs map[string]string, others ...map[string]string) map[string]string {
	programs = maps.Clone(programs)
	maps.DeleteFunc(programs, func(what, digest string) bool {
		return slices.ContainsFunc(others, func(other map[string]string) bool { return other[what] == digest })
	})
	return programs
}

func namesOf(programs map[string]string) string {
	return filetree.Names(slices.Sorted(maps.Keys(programs)))
}

// ranForThisCompletion reports whether j was started to verify the current
// "complete" command. A job that was interrupted under an earlier driver does
// not count, so it is run again.
func (r *run) ranForThisCompletion(j *job) bool {
	return j != nil && j.Gate && j.Round == r.Round && (!j.Interrupted || j.Epoch == r.Epoch)
}

// register gives a gate's job a key that, having a colon, no controller can use.
func (r *run) register(job gateJob, queued int) *jobRegistered {
	key := fmt.Sprintf("%s:%d", job.Kind, len(r.AllJobs)+queued+1)
	return &jobRegistered{JobID: r.jobID(key), Key: key, Gate: &job}
}

// checkStatus says whether a check's latest job still counts. After any work
// job it does not, since that job may have changed an ignored file.
func (r *run) checkStatus(j *job) runstate.GateStatus {
	switch {
	case j == nil || j.Status.Active() || j.Interrupted || j.Started < r.Gate.LastWork || j.Started == 0,
		j.forFirstPrompt() && j.Status == runner.Cancelled:
		return runstate.GateOpen
	case j.Status != runner.Succeeded:
		return runstate.GateFailed
	case j.SourceBefore != r.Files.Source:
		return runstate.GateOpen
	}
	return runstate.GatePassed
}

// reviewed says why the review does not pass, or that it is still to be had.
func (r *run) reviewed() (reasons []string, missing bool) {
	j := r.byID[r.Gate.Reviews[r.Files.Source]]
	latest := r.AllJobs[max(0, len(r.AllJobs)-1):]
	switch {
	case j != nil && verdictOf(j.Job) == runstate.GatePassed:
		return nil, false
	case j != nil && verdictOf(j.Job) == runstate.GateFailed:
		return []string{fmt.Sprintf("the reviewer rejected this tree, and that stands until the tree changes; see job %s", j.Spec.Key)}, false
	case r.ranForThisCompletion(j):
		return []string{fmt.Sprintf("the reviewer gave no verdict; see job %s", j.Spec.Key)}, false
	case len(latest) > 0 && latest[0].Kind == runstate.ReviewJob && r.ranForThisCompletion(latest[0]):
		return []string{"the tree changed during the review"}, false
	}
	return nil, true
}

// gates lists each condition of completion as it stands.
func (r *run) gates() (gates []runstate.Gate) {
	for _, check := range r.Policy.Checks {
		id := r.Gate.Checks[check.Name]
		gates = append(gates, runstate.Gate{Kind: runstate.GateCheck, Name: check.Name, Status: r.checkStatus(r.byID[id]), JobID: id, Before: r.Gate.Before[check.Name]})
	}
	for _, p := range r.Facts.Patterns {
		gate := runstate.Gate{Kind: runstate.GateProtect, Name: p.Text, Status: runstate.GatePassed, Unmatched: p.Unmatched}
		if slices.Contains(r.Gate.Touched, p.Text) {
			gate.Status = runstate.GateFailed
		} else if r.Changes.Unknown != "" {
			gate.Status = runstate.GateOpen
		}
		gates = append(gates, gate)
	}
	if programs := r.unacceptedPrograms(); len(programs) > 0 {
		gates = append(gates, runstate.Gate{Kind: runstate.GateGit, Name: namesOf(programs), Status: runstate.GateFailed})
	}
	if r.Gate.GitWas != nil {
		gates = append(gates, runstate.Gate{Kind: runstate.GateGit, Name: "git config and hooks", Status: runstate.GateFailed})
	}
	if r.Policy.Review != "" {
		gate := runstate.Gate{Kind: runstate.GateReview, Name: r.Facts.Reviewer, Status: runstate.GateOpen, JobID: r.Gate.Reviews[r.Files.Source]}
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
func verdictOf(review runstate.Job) runstate.GateStatus {
	text := strings.TrimSpace(review.Output)
	last := strings.ToUpper(strings.Trim(text[strings.LastIndexByte(text, '\n')+1:], "*`_. \t"))
	switch {
	case last == reject:
		return runstate.GateFailed
	case last == approve && review.Status == runner.Succeeded:
		return runstate.GatePassed
	}
	return runstate.GateOpen
}
