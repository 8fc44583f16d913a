package core

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/cueline-go/cueline/controller/runstate"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/runner"
)

// Next says what to record and do. It decides from the run and the input alone,
// so a crash needs no recovery code: the next driver asks the same question.
func (r *Run) Next(in Input) Plan {
	p := &planner{in: in, wanted: map[TaskID]bool{}, Plan: Plan{Stop: map[TaskID]error{}}}
	r.run.next(p)
	if len(p.Record) > 0 {
		return Plan{Record: p.Record}
	}
	for id := range in.Active {
		if !p.wanted[id] {
			p.Stop[id] = ErrNotNeeded
		}
	}
	return p.Plan
}

func (r *run) next(p *planner) {
	if r.Status != runstate.Running {
		return
	}
	if reasons := r.earlyRefusals(); len(reasons) > 0 {
		p.record(&completionRefused{Reasons: reasons})
		return
	}
	if r.cancelHopelessJobs(p); len(p.Record) > 0 {
		return
	}
	var pause *runstate.Error
	if ending := r.ending(); ending == nil {
		pause = r.proceed(p)
	} else if r.activeJob(anyJob) == nil && !r.removeCopies(p) && !r.cancelTurn(p) && !r.glance(p) {
		p.record(ending)
	}
	if pause != nil {
		// Only the running jobs still get attention.
		p.Start = nil
		clear(p.wanted)
	}
	r.superviseJobs(p, pause != nil)
	r.removeCopies(p)
	if pause != nil && len(p.in.Active)+len(p.Start)+len(p.Record) == 0 {
		p.record(&runPaused{*pause})
	}
}

// proceed starts jobs and moves the round on, or says why the run must pause.
func (r *run) proceed(p *planner) (pause *runstate.Error) {
	if pause := cmp.Or(p.in.Halt, r.MustPause, r.outOfTime(p)); pause != nil {
		return pause
	}
	r.limitFirstChecks(p)
	if r.registerFollowing(p); len(p.Record) > 0 {
		return nil
	}
	if r.startJobs(p); len(p.Record) > 0 {
		return nil
	}
	return r.advance(p)
}

// ending returns the run's last event, if it is to end whatever the gates say.
func (r *run) ending() Payload {
	switch {
	case r.Cancel != nil:
		return &runEnded{status: runstate.Cancelled, Reason: r.Cancel.Reason}
	case r.commandIs(envelope.Blocked):
		return &runEnded{status: runstate.Blocked, Reason: r.Active.Command.Reason, FinalDeliveryText: r.Active.Command.FinalDeliveryText}
	}
	return nil
}

func (r *run) outOfTime(p *planner) *runstate.Error {
	if r.TimeLimit == 0 {
		return nil
	}
	if deadline := r.DrivenAt.Add(r.TimeLimit - r.Elapsed); p.in.Now.Before(deadline) {
		p.wakeAt(deadline)
		return nil
	}
	return Failure(runstate.CodeMaxDuration, "continue the run to grant as much again", "the run has used its time, %s", r.TimeLimit)
}

// advance takes the round one step on: prompt, reply, command, jobs, next prompt.
func (r *run) advance(p *planner) (pause *runstate.Error) {
	switch {
	case r.Turn != nil && p.in.Now.Before(r.Turn.RetryAt):
		p.wakeAt(r.Turn.RetryAt)
	case r.Turn != nil:
		r.getReply(p)
	case r.Conversation.Reply != nil:
		r.judgeReply(p)
	case r.commandIs(envelope.Complete):
		return r.gate(p)
	case r.Approval != nil && p.in.AwaitApproval:
	case r.Approval != nil:
		return Failure(runstate.CodeApprovalRequired, "approve or deny it", "a dispatch awaits your approval")
	case r.needsApproval():
		p.record(&approvalRequested{Hash: r.Active.Hash})
	case r.Active != nil && len(r.Active.Routes) > 0:
		for _, rt := range r.Active.Routes {
			p.record(&jobRegistered{JobID: r.jobID(rt.Key), Key: rt.Key})
		}
	case r.heldJob() != nil && !p.in.AwaitApproval && r.activeJob(func(j *job) bool { return j.Status == runner.Running && !j.Spec.Background }) == nil:
		key := r.heldJob().Spec.Key
		return Failure(runstate.CodeJobHeld, "direct it with `cueline say "+r.RunID+" --job "+key+"`, or cancel it; then continue the run", "you have paused job %s", key)
	case r.heldJob() != nil, r.holdsPrompt(p):
	case r.meansToComplete() && len(r.unfinishedJobs()) == 0:
		p.record(&completionRequested{})
	case r.Question != "":
		return Failure(runstate.CodeQuestion, "answer it with `cueline say "+r.RunID+"`, then continue the run", "the controller asks: %.2000s", r.Question)
	case !r.Conversation.RoundOpen && r.Round >= r.RoundLimit:
		return Failure(runstate.CodeMaxRounds, "continue the run to grant as many again", "the run has used all its rounds (%d)", r.RoundLimit)
	case !r.Conversation.RoundOpen && r.Repeats >= r.Policy.MaxStagnantRounds:
		return Failure(runstate.CodeStagnant, "add a note that gives it a direction, then continue the run",
			"the controller sent the same command %d times with no new evidence", r.Repeats+1)
	case r.glance(p), r.gatherContext(p):
	default:
		p.record(r.nextTurn(p.in.Help))
	}
	return nil
}

// glance looks for others' edits once for each turn, and reports whether that is
// still under way. A glance that finds nothing leaves no event.
func (r *run) glance(p *planner) bool {
	id := TaskID(fmt.Sprint("glance ", r.Conversation.Asked))
	justStarted := r.Head.Sequence == 1
	if r.Format < 2 || r.BaseTree == "" || justStarted || p.done(id) || r.activeJob(func(j *job) bool { return Writes(j.Job) }) != nil {
		return false
	}
	p.want(id, func(t task) Effect { return Glance{t, r.baseline()} })
	return true
}

func (r *run) jobID(key string) string { return r.deriveID("job", 20, key) }

func (r *run) kindOf(spec envelope.JobSpec) runstate.JobKind {
	if spec.Lane == CheckLane && len(r.Policy.Checks) > 0 {
		return runstate.CheckJob
	}
	return runstate.WorkerJob
}

// holdsPrompt says whether the next prompt must wait for a job.
func (r *run) holdsPrompt(p *planner) bool {
	// A background job that can start does so first, in case the turn pauses the run.
	if r.activeJob(func(j *job) bool { return !j.Spec.Background || p.wanted[prepareTaskID(j)] }) != nil {
		return true
	}
	if r.meansToComplete() {
		// A background job decides too, unless another has already failed.
		open := r.unfinishedJobs()
		return len(open) > 0 && !slices.ContainsFunc(open, func(j *job) bool { return !r.settled(j).Active() })
	}
	if !r.commandIs(envelope.Wait) {
		return false
	}
	command := r.Active.Command
	named := r.named(command.JobIDs)
	if len(named) == 0 && r.activeJob(anyJob) == nil || len(named) > 0 && !slices.ContainsFunc(named, func(j *job) bool { return r.settled(j).Active() }) {
		return false
	}
	if command.WaitMS == nil {
		return true
	}
	deadline := r.Active.At.Add(time.Duration(*command.WaitMS) * time.Millisecond)
	if p.in.Now.Before(deadline) {
		p.wakeAt(deadline)
	}
	return p.in.Now.Before(deadline)
}

// A planner builds a Plan.
type planner struct {
	Plan
	in Input
	// wanted holds every task that should be under way, whether or not it is.
	wanted map[TaskID]bool
}

func (p *planner) record(events ...Payload) { p.Record = append(p.Record, events...) }

// want asks for a task, and builds its effect unless it is under way already.
func (p *planner) want(id TaskID, build func(task) Effect) {
	if !p.wanted[id] && !p.in.Active[id] {
		p.Start = append(p.Start, build(task{id}))
	}
	p.wanted[id] = true
}

// done reports whether this driver has seen a task through.
func (p *planner) done(id TaskID) bool { return p.in.Started[id] && !p.in.Active[id] }

func (p *planner) wakeAt(at time.Time) {
	if p.WakeAt.IsZero() || at.Before(p.WakeAt) {
		p.WakeAt = at
	}
}
