package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/cueline-go/cueline/controller/internal/core"
	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/internal/secret"
	"github.com/cueline-go/cueline/internal/workspace"
	"github.com/cueline-go/cueline/internal/workspace/builtin"
)

const (
	// storeTimeout bounds a call to the store that a cancelled context must not stop.
	storeTimeout = time.Minute
	// lookupWait is how long a sync waits for a lookup, so that it can serve both
	// the lookup's result and the events before it.
	lookupWait = 100 * time.Millisecond
)

var errSuperseded = errors.New("a later driver has taken the run over")

// A driver carries out the core's plans for one run. One goroutine runs it, and
// each effect gets another.
type driver struct {
	deps
	run *core.Run
	// in is what the core is told, and is kept up to date.
	in core.Input

	// unsynced holds the events that the run has applied and the log does not
	// hold yet. The log ends at synced.
	unsynced []Event
	synced   eventlog.Head
	// unsyncedResults holds replies and job results that are not yet on disk. If
	// an append conflicts, they are recorded again. Other unsynced events are
	// dropped, because the core works them out again.
	unsyncedResults []core.Payload
	// snapshotted is the sequence of the last snapshot.
	snapshotted int64

	tasks   map[core.TaskID]*activeTask
	results chan taskResult
	// leases holds the writer lock between a job's preparation and its start.
	leases map[string]*workspace.Lease
	// adapterErr is the adapter's latest error, for the caller's errors.Is.
	adapterErr error
}

// deps is what effects share. It never changes.
type deps struct {
	Config
	runID string
	setup core.Setup
	// files is where jobs run, and original the workspace itself. They differ only
	// for an isolated job.
	files, original tree
	mask            core.Mask
	env             *secret.EnvFiles
	// onlyCancel says that the process is not the run's own driver, and only ends cancelled jobs.
	onlyCancel bool
}

func (c Config) newDriver(r *core.Run) *driver {
	setup := r.Setup()
	env := secret.NewEnvFiles(setup.Workdir)
	mask := c.masker(slices.Concat(r.Driver().Withhold, setup.Environment.Masked), setup.Routing, env)
	_, canCancel := c.Browser.(Canceler)
	files := c.openMasked(setup, mask)
	return &driver{
		deps: deps{Config: c, runID: r.ID(), setup: setup, files: files, original: files, mask: mask, env: env},
		run:  r, synced: r.Head(), snapshotted: r.Head().Sequence,
		tasks: map[core.TaskID]*activeTask{}, results: make(chan taskResult), leases: map[string]*workspace.Lease{},
		in: core.Input{
			Epoch: r.Epoch(), Active: map[core.TaskID]bool{}, Started: map[core.TaskID]bool{},
			AwaitApproval: c.AwaitApproval, LeaveJobs: c.LeaveJobs, Mask: mask, Detachable: c.detachable, Help: builtin.Help,
			CanCancelTurn: canCancel && c.adapter().Name == r.Driver().Adapter,
		},
	}
}

// drive runs the loop until the run pauses or ends.
func (d *driver) drive(ctx context.Context) (*State, error) {
	err := d.loop(ctx)
	d.finishTasks(ctx)
	if err != nil {
		return d.giveUp(ctx, err)
	}
	d.snapshot(ctx)
	state := d.run.State()
	if state.Pause == nil {
		return state, nil
	}
	paused := *state.Pause
	if d.in.Halt != nil {
		paused.Err = d.in.Halt.Err
	} else if d.run.PausedByController() {
		paused.Err = d.adapterErr
	}
	return state, &paused
}

func (d *driver) loop(ctx context.Context) error {
	for {
		plan, err := d.plan(ctx)
		if err == nil {
			err = d.sync(ctx)
		}
		switch {
		case errors.Is(err, eventlog.ErrConflict):
			err = d.reloadAfterConflict(ctx)
		case err == nil && d.run.Status() != Running:
			return nil
		case err == nil:
			d.carryOut(ctx, plan)
			err = d.wait(ctx, plan.WakeAt)
		}
		if err != nil {
			return err
		}
	}
}

// plan records all that the core asks for, and returns what is left to do.
func (d *driver) plan(ctx context.Context) (core.Plan, error) {
	for {
		plan := d.run.Next(d.input(ctx))
		for _, event := range plan.Record {
			if err := d.record(event); err != nil {
				return plan, err
			}
		}
		if len(plan.Record) > 0 {
			continue
		}
		if !d.startLookups(ctx, plan) {
			return plan, nil
		}
		select {
		case result := <-d.results:
			if err := d.recordResults(d.finishTask(result)...); err != nil {
				return plan, err
			}
		case <-time.After(lookupWait):
		}
	}
}

func (d *driver) input(ctx context.Context) core.Input {
	if ctx.Err() != nil && !d.in.Interrupted {
		d.in.Halt, d.in.Interrupted = interrupted(context.Cause(ctx)), true
		d.in.Halt.Err = errors.Join(ctx.Err(), d.in.Halt.Err)
	}
	d.in.Now = time.Now()
	return d.in
}

// record applies an event to the run. The next sync writes it to the log.
func (d *driver) record(p core.Payload) error {
	entry, err := d.run.NewEntry(time.Now(), p)
	if err != nil {
		return fmt.Errorf("cannot record an event: %w", err)
	}
	if err = d.run.Apply(entry); err == nil {
		d.unsynced = append(d.unsynced, d.run.View(entry))
	}
	return err
}

// recordResults records what tasks have reported, unless the run has moved past it.
func (d *driver) recordResults(results ...core.Payload) error {
	for _, p := range results {
		if p == nil || !d.run.Accepts(p) {
			continue
		}
		d.unsyncedResults = append(d.unsyncedResults, p)
		if err := d.record(p); err != nil {
			return err
		}
	}
	return nil
}

// sync writes the unsynced events to the log, and returns once they are on disk.
func (d *driver) sync(ctx context.Context) error {
	if len(d.unsynced) == 0 {
		return nil
	}
	events := make([]eventlog.Event, len(d.unsynced))
	for i, view := range d.unsynced {
		events[i] = view.Event
	}
	ctx, cancel := storeContext(ctx)
	defer cancel()
	if err := d.Store.Append(ctx, d.runID, events); err != nil {
		return err
	}
	for _, view := range d.unsynced {
		d.emit(view)
	}
	d.synced, d.unsynced, d.unsyncedResults = d.run.Head(), nil, nil
	// The gaps grow with the log, so that snapshots cost a constant share.
	if d.synced.Sequence > 2*d.snapshotted+1000 {
		d.snapshot(ctx)
	}
	return nil
}

// reloadAfterConflict starts again from the log, after another process has
// appended to it first.
func (d *driver) reloadAfterConflict(ctx context.Context) error {
	ctx, cancel := storeContext(ctx)
	defer cancel()
	r, err := d.load(ctx, d.runID, d.synced.Sequence, d.emit)
	if err != nil {
		return err
	}
	results := d.unsyncedResults
	d.run, d.unsynced, d.unsyncedResults = r, nil, nil
	if err := d.acceptOthersEvents(); err != nil {
		return err
	}
	return d.recordResults(results...)
}

// acceptOthersEvents fails if one of them shows that a later driver has the run.
// So two drivers cannot both advance a run, even if locking fails.
func (d *driver) acceptOthersEvents() error {
	d.synced = d.run.Head()
	if d.run.Epoch() != d.in.Epoch {
		return errSuperseded
	}
	return nil
}

// wait blocks until a task ends, the log grows, the time comes or ctx is done.
func (d *driver) wait(ctx context.Context, until time.Time) error {
	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	grown, after := make(chan error, 1), d.synced.Sequence
	var watcher sync.WaitGroup
	watcher.Go(func() { grown <- d.Store.Wait(watching, d.runID, after) })
	defer watcher.Wait()
	defer stop()

	var alarm <-chan time.Time
	if !until.IsZero() {
		// Timers stand still while a laptop sleeps, so look at the clock often.
		alarm = time.After(min(time.Until(until), time.Minute))
	}
	select {
	case result := <-d.results:
		return d.finishReadyTasks(result)
	case err := <-grown:
		if err != nil {
			return err
		}
		ctx, cancel := storeContext(ctx)
		defer cancel()
		return cmp.Or(d.catchUp(ctx, d.run, d.emit), d.acceptOthersEvents())
	case <-alarm:
	case <-d.interruption(ctx):
	}
	return nil
}

// interruption is ctx.Done until the core has been told of it, and then nil.
func (d *driver) interruption(ctx context.Context) <-chan struct{} {
	if d.in.Interrupted {
		return nil
	}
	return ctx.Done()
}

// giveUp returns from a run that this driver can no longer write to.
func (d *driver) giveUp(ctx context.Context, cause error) (*State, error) {
	ctx, cancel := storeContext(ctx)
	defer cancel()
	state := d.run.State()
	if r, err := d.load(ctx, d.runID, noViews, nil); err == nil {
		state = r.State()
	} else if len(d.unsynced) > 0 {
		state.Status = Running // the run has not ended unless the log says so
	}
	if errors.Is(cause, errSuperseded) {
		return state, core.Failure(CodeSuperseded, "follow the run there", "%w", cause)
	}
	stopped := storeFailure(state.RunID, cause)
	if stopped.Code == CodeStoreFailed {
		stopped.Next = "fix that, then continue the run"
	}
	if !state.Status.Final() {
		state.Status, state.Pause = Paused, stopped
	}
	return state, stopped
}

func storeContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
}
