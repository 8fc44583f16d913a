package controller

import (
	"cmp"
	"slices"
	"time"

	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/runner"
)

// A plan is what a state calls for. If record or judge is set, the driver does
// that and asks again, and the rest of the plan is void.
type plan struct {
	record []payload
	// judge says that a reply awaits a verdict, which takes facts from outside.
	judge bool

	// tasks is all that should be under way once the log is synced, whether or
	// not it is already.
	tasks []task
	// wake is when the plan goes out of date, if ever.
	wake time.Time
	// pause is why the run must stop once its tasks allow.
	pause *Error
}

// A task is something that the driver does outside the core. Its result comes
// back as an event.
type task struct {
	kind taskKind
	// id is the turn's, the job's or the tree's.
	id string
}

type taskKind int

const (
	converse    taskKind = iota // get the open turn's reply
	prepareJob                  // take the writer lock and a checkpoint, then start the job
	attendJob                   // see a running job to its end
	observeTree                 // take a checkpoint for the gate
	briefReview                 // write the reviewer's task
)

func (p *plan) add(events ...payload) { p.record = append(p.record, events...) }

func (p *plan) do(kind taskKind, id string) { p.tasks = append(p.tasks, task{kind, id}) }

func (p *plan) wakeAt(at time.Time) {
	if p.wake.IsZero() || at.Before(p.wake) {
		p.wake = at
	}
}

// next says what to record and do. It reads the state alone, so it answers the
// same after a crash as before: there is no other recovery. halt is the
// driver's own reason to stop, if it has one.
func (r *run) next(now time.Time, halt *Error) plan {
	var p plan
	if r.Status != Running {
		return p
	}
	if reasons := r.premature(); len(reasons) > 0 {
		p.add(&completionRefused{Reasons: reasons})
		return p
	}
	if r.tendJobs(&p); len(p.record) > 0 {
		return p
	}
	if ending := r.ending(); ending != nil {
		if r.activeJob(anyJob) == nil {
			p.add(ending)
		}
		return p
	}
	if p.pause = cmp.Or(halt, r.Stuck, r.outOfTime(now, &p)); p.pause != nil {
		return p
	}
	if r.startJobs(&p); len(p.record) == 0 {
		r.advance(now, &p)
	}
	return p
}

// ending returns the run's last event, if it is to end whatever the gates say.
func (r *run) ending() payload {
	switch {
	case r.Cancel != nil:
		return &runEnded{status: Cancelled, Reason: r.Cancel.Reason}
	case r.ordered(envelope.Blocked):
		return &runEnded{status: Blocked, Reason: r.Order.Command.Reason, FinalDeliveryText: r.Order.Command.FinalDeliveryText}
	}
	return nil
}

func (r *run) outOfTime(now time.Time, p *plan) *Error {
	if r.TimeLimit == 0 {
		return nil
	}
	if deadline := r.DrivenAt.Add(r.TimeLimit - r.Elapsed); now.Before(deadline) {
		p.wakeAt(deadline)
		return nil
	}
	return failure(CodeMaxDuration, "continue the run to grant as much again", "the run has used its time, %s", r.TimeLimit)
}

// advance takes the round one step on: turn, reply, command, next turn.
func (r *run) advance(now time.Time, p *plan) {
	switch {
	case r.Turn != nil && now.Before(r.Turn.RetryAt):
		p.wakeAt(r.Turn.RetryAt)
	case r.Turn != nil:
		p.do(converse, r.Turn.ID)
	case r.Talk.Reply != nil:
		p.judge = true
	case r.ordered(envelope.Complete):
		r.gate(p)
	case r.Approval != nil:
		p.pause = failure(CodeApprovalRequired, "approve or deny it", "a dispatch with a work job awaits approval")
	case r.needsApproval():
		p.add(&approvalRequested{Hash: r.Order.Hash})
	case r.Order != nil && len(r.Order.Routes) > 0:
		for _, rt := range r.Order.Routes {
			p.add(&jobRegistered{JobID: r.jobID(rt.Key), Key: rt.Key})
		}
	case r.holdsPrompt(now, p):
	case !r.Talk.RoundOpen && r.Round >= r.RoundLimit:
		p.pause = failure(CodeMaxRounds, "continue the run to grant as many again", "the run has used its %d rounds", r.RoundLimit)
	case !r.Talk.RoundOpen && r.Repeats >= r.Policy.MaxStagnantRounds:
		p.pause = failure(CodeStagnant, "add a note that gives it a direction, then continue the run",
			"the controller sent the same command %d times with no new evidence", r.Repeats+1)
	default:
		p.add(r.ask())
	}
}

func (r *run) jobID(key string) string { return r.mint("job", 20, key) }

func (r *run) kindOf(spec envelope.JobSpec) JobKind {
	if spec.Lane == checkLane && len(r.Policy.Checks) > 0 {
		return CheckJob
	}
	return WorkerJob
}

// holdsPrompt says whether the next prompt must wait for a job.
func (r *run) holdsPrompt(now time.Time, p *plan) bool {
	if r.activeJob(func(j *job) bool { return !j.Spec.Background }) != nil {
		return true
	}
	if !r.ordered(envelope.Wait) {
		return false
	}
	command := r.Order.Command
	named := r.named(command.JobIDs)
	if r.activeJob(func(j *job) bool { return len(named) == 0 || slices.Contains(named, j) }) == nil {
		return false
	}
	if command.WaitMS == nil {
		return true
	}
	deadline := r.Order.At.Add(time.Duration(*command.WaitMS) * time.Millisecond)
	if now.Before(deadline) {
		p.wakeAt(deadline)
	}
	return now.Before(deadline)
}

// tendJobs attends each running job, and cancels each pending one that can
// never start.
func (r *run) tendJobs(p *plan) {
	for _, j := range r.watched {
		switch j.Status {
		case runner.Running:
			p.do(attendJob, j.ID)
		case runner.Pending:
			if why := cmp.Or(r.stopReason(j), r.doom(j)); why != "" {
				p.add(&jobStatus{JobID: j.ID, Result: Result{Status: runner.Cancelled, Error: "never started: " + why}})
			}
		}
	}
}
