package controller

import (
	"context"
	"slices"

	"github.com/cueline-go/cueline/internal/workspace"
	"github.com/cueline-go/cueline/runner"
)

// A flight is a task under way.
type flight struct {
	cancel context.CancelCauseFunc
	// dropped says that the plan no longer wants the task.
	dropped bool
	// detachable says that the task attends a job that can be left running.
	detachable bool
}

// A landing is a task's report.
type landing struct {
	task task
	news []payload
	// lease is the writer lock that a preparation took.
	lease lease
	// halt is why the run cannot go on.
	halt *Error
	// cause is the adapter's error.
	cause error
}

// A lease is the writer lock. The zero lease is none.
type lease struct{ *workspace.Lease }

func (l lease) release() {
	if l.Lease != nil {
		l.Release()
	}
}

// A stop is the cause with which a job's context is cancelled to end it.
type stop struct {
	reason string
	// pause says that the job itself was not meant.
	pause bool
}

func (s *stop) Error() string { return s.reason }

// act brings the tasks under way into line with the plan.
func (d *driver) act(ctx context.Context, p plan) {
	if p.pause != nil {
		p.tasks = slices.DeleteFunc(p.tasks, func(t task) bool { return t.kind != attendJob })
	}
	for t, f := range d.flights {
		if !slices.Contains(p.tasks, t) {
			f.dropped = true
			f.cancel(nil)
		}
	}
	for _, t := range p.tasks {
		if t.kind == attendJob {
			d.attend(ctx, d.run.byID[t.id], p.pause != nil)
		} else if d.flights[t] == nil {
			d.launch(ctx, t, nil, d.work(t))
		}
	}
	d.releaseLeases()
}

// work copies from the run what a task needs.
func (d *driver) work(t task) func(context.Context) landing {
	switch t.kind {
	case converse:
		return d.conversation(d.takeUnsent(t.id)).carry
	case prepareJob:
		return d.assignment(d.run.byID[t.id]).prepare
	case observeTree:
		return d.surveyor().observe
	default:
		return d.reviewBrief().write
	}
}

// attend sees that a running job is watched, ended or left, as the plan needs.
func (d *driver) attend(ctx context.Context, j *job, pausing bool) {
	t := task{attendJob, j.ID}
	if f := d.flights[t]; f != nil {
		if cause := d.fate(ctx, j, f.detachable, pausing); cause != nil {
			f.cancel(cause)
		}
		return
	}
	a := d.assignment(j)
	detachable := a.detachable()
	cause := d.fate(ctx, j, detachable, pausing)
	if a.unstarted = d.takeUnsent(j.ID); cause == runner.ErrDetached && !a.unstarted { //nolint:errorlint // fate returns the sentinel itself
		return
	}
	a.lease = d.leases[j.ID]
	delete(d.leases, j.ID)
	d.launch(ctx, t, cause, a.attend).detachable = detachable
}

// fate says whether to end a running job (a stop), leave it (ErrDetached) or
// wait for it (nil).
func (d *driver) fate(ctx context.Context, j *job, detachable, pausing bool) error {
	cancelled := pausing && ctx.Err() != nil
	switch reason := d.run.stopReason(j); {
	case reason != "" && d.run.Epoch == d.epoch:
		return &stop{reason: reason}
	case pausing && detachable && (!cancelled || d.LeaveJobs || d.run.Epoch != d.epoch):
		return runner.ErrDetached
	case cancelled:
		return &stop{reason: "the run was interrupted", pause: true}
	}
	return nil
}

func (d *driver) takeUnsent(id string) bool {
	defer delete(d.unsent, id)
	return d.unsent[id]
}

// launch starts a task, already cancelled if there is a cause. Only the driver
// cancels a task, so that it can tell the task why.
func (d *driver) launch(ctx context.Context, t task, cause error, work func(context.Context) landing) *flight {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	if cause != nil {
		cancel(cause)
	}
	d.flights[t] = &flight{cancel: cancel}
	go func() {
		l := work(ctx)
		l.task = t
		d.landed <- l
	}()
	return d.flights[t]
}

// landAll hears a report, and any others that are ready, so that they share a sync.
func (d *driver) landAll(l landing) error {
	for {
		if err := d.hear(d.land(l)...); err != nil {
			return err
		}
		select {
		case l = <-d.landed:
		default:
			return nil
		}
	}
}

// land returns what is worth recording of a report. A reply always is, since it
// cannot be had again for nothing.
func (d *driver) land(l landing) []payload {
	f := d.flights[l.task]
	f.cancel(nil)
	delete(d.flights, l.task)
	if f.dropped && l.task.kind != converse {
		l.lease.release()
		return nil
	}
	if l.lease.Lease != nil {
		d.leases[l.task.id] = l.lease
	}
	if l.halt != nil && d.halt == nil {
		d.halt = l.halt
	}
	if l.cause != nil {
		d.cause = l.cause
	}
	return l.news
}

// releaseLeases frees the locks of jobs that were prepared and did not start.
func (d *driver) releaseLeases() {
	for id, l := range d.leases {
		l.release()
		delete(d.leases, id)
	}
}

// windDown waits until no task is left. A job can still run here only if the
// log is out of this driver's hands; it is treated as in a pause, and its
// outcome stays with the runner for the next driver.
func (d *driver) windDown(ctx context.Context) {
	d.releaseLeases()
	for done := ctx.Done(); len(d.flights) > 0; {
		for t, f := range d.flights {
			if f.dropped = true; t.kind != attendJob {
				f.cancel(nil)
			} else if cause := d.fate(ctx, d.run.byID[t.id], f.detachable, true); cause != nil {
				f.cancel(cause)
			}
		}
		select {
		case l := <-d.landed:
			d.land(l)
		case <-done:
			done = nil
		}
	}
}
