package controller

import (
	"context"
	"errors"
	"fmt"

	"github.com/cueline-go/cueline/controller/internal/core"
	"github.com/cueline-go/cueline/internal/checkpoint"
	"github.com/cueline-go/cueline/internal/workspace"
)

// An activeTask is an effect that a goroutine is carrying out.
type activeTask struct {
	effect core.Effect
	cancel context.CancelCauseFunc
	// unwanted says that the core no longer wants the result.
	unwanted bool
}

// A taskResult is what the goroutine reports when it ends.
type taskResult struct {
	id     core.TaskID
	events []core.Payload
	// lease is the writer lock that preparing a job took.
	lease *workspace.Lease
	// halt is why the run cannot go on.
	halt       *Error
	adapterErr error
}

func reported(events ...core.Payload) taskResult { return taskResult{events: events} }

// perform carries out one effect. A job's effect is given the writer lock, if
// the driver holds it for that job.
func (d deps) perform(ctx context.Context, effect core.Effect, lease *workspace.Lease) taskResult {
	switch e := effect.(type) {
	case core.GetReply:
		return d.getReply(ctx, e)
	case core.CancelTurn:
		return d.cancelTurn(ctx, e)
	case core.GatherContext:
		return reported(e.Gathered(d.gatherContext(ctx, e)))
	case core.RouteJobs:
		return d.routeJobs(ctx, e)
	case core.PrepareJob:
		return d.prepareJob(ctx, e)
	case core.RunJob:
		return d.runJob(ctx, e, lease)
	case core.Checkpoint:
		return d.checkpoint(ctx, e)
	case core.Glance:
		return reported(e.Observed(d.look(ctx, checkpoint.Look{History: e.History, Author: e.Author, FilesOnly: true}), d.mask))
	case core.RemoveCopy:
		d.warn("cannot remove a job's copy", d.files.RemoveCopy(e.Path))
		return taskResult{}
	case core.ReadDiff:
		return d.readDiff(ctx, e)
	}
	return taskResult{halt: core.CheckpointFailure(fmt.Errorf("no code for the effect %T", effect))}
}

// carryOut starts and stops tasks as the plan says.
func (d *driver) carryOut(ctx context.Context, plan core.Plan) {
	for id, cause := range plan.Stop {
		if t := d.tasks[id]; t != nil {
			t.unwanted = t.unwanted || errors.Is(cause, core.ErrNotNeeded)
			t.cancel(cause)
		}
	}
	for _, effect := range plan.Start {
		d.startTask(ctx, effect, plan.Stop[effect.ID()])
	}
	// Any lock that is left was taken for a job that did not start after all.
	for id, lease := range d.leases {
		lease.Release()
		delete(d.leases, id)
	}
}

// startLookups starts the effects that need not wait for the sync, if one is due.
func (d *driver) startLookups(ctx context.Context, plan core.Plan) (started bool) {
	for _, effect := range plan.Start {
		if _, ok := effect.(core.Lookup); ok && len(d.unsynced) > 0 {
			d.startTask(ctx, effect, nil)
			started = true
		}
	}
	return started
}

// startTask starts an effect, already cancelled if there is a cause. Only the
// driver cancels a task, so that the task learns why.
func (d *driver) startTask(ctx context.Context, effect core.Effect, cause error) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	if cause != nil {
		cancel(cause)
	}
	var lease *workspace.Lease
	if e, ok := effect.(core.RunJob); ok {
		lease = d.leases[e.Job.ID]
		delete(d.leases, e.Job.ID)
	}
	id := effect.ID()
	d.tasks[id], d.in.Active[id], d.in.Started[id] = &activeTask{effect: effect, cancel: cancel}, true, true
	go func() {
		result := d.perform(ctx, effect, lease)
		result.id = id
		d.results <- result
	}()
}

// finishReadyTasks records a result and any others that are ready, so that they
// share a sync.
func (d *driver) finishReadyTasks(result taskResult) error {
	for {
		if err := d.recordResults(d.finishTask(result)...); err != nil {
			return err
		}
		select {
		case result = <-d.results:
		default:
			return nil
		}
	}
}

// finishTask returns the events to record of a result. A reply is recorded even
// if it is no longer wanted, since asking again would cost a message.
func (d *driver) finishTask(result taskResult) []core.Payload {
	t := d.tasks[result.id]
	t.cancel(nil)
	delete(d.tasks, result.id)
	delete(d.in.Active, result.id)
	if _, isReply := t.effect.(core.GetReply); t.unwanted && !isReply {
		result.lease.Release()
		return nil
	}
	if e, ok := t.effect.(core.PrepareJob); ok {
		d.leases[e.Job.ID] = result.lease
	}
	if d.in.Halt == nil {
		d.in.Halt = result.halt
	}
	if result.adapterErr != nil {
		d.adapterErr = result.adapterErr
	}
	return result.events
}

// finishTasks waits until no task is left, once the loop has ended.
func (d *driver) finishTasks(ctx context.Context) {
	for {
		if d.carryOut(ctx, d.run.Abandon(d.input(ctx))); len(d.tasks) == 0 {
			return
		}
		select {
		case result := <-d.results:
			d.finishTask(result)
		case <-d.interruption(ctx):
		}
	}
}
