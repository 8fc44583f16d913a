package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/internal/secret"
	"github.com/cueline-go/cueline/runner"
)

// storePatience bounds a call to the store that a cancelled context must not stop.
const storePatience = time.Minute

var errSuperseded = errors.New("a later driver has taken the run over")

// A driver appends what next says to record, syncs, and then does what next
// says to do. One goroutine runs it; each task gets another, and a copy of
// what it needs.
type driver struct {
	tools
	run   *run
	epoch int

	// The run has folded in batch, which the log does not hold yet.
	batch   []pending
	durable eventlog.Head
	// news is what tasks have reported since the last sync. It is the only part
	// of a batch that next could not work out again.
	news []payload
	// snapshotted is the sequence of the last snapshot.
	snapshotted int64

	flights map[task]*flight
	landed  chan landing
	// unsent holds the turns and jobs that have certainly not been sent or
	// started. Any other that is open in the log perhaps has.
	unsent map[string]bool
	// leases holds the writer lock between a job's preparation and its start.
	leases map[string]lease

	// halt is this driver's own reason to pause.
	halt *Error
	// cause is the adapter's latest error, for the caller's errors.Is.
	cause error
}

// tools is what tasks share. It never changes.
type tools struct {
	Config
	files tree
	mask  func(string) string
	env   *secret.EnvFiles
}

type pending struct {
	view    Event
	payload payload
}

func (c Config) newDriver(r *run) *driver {
	env := secret.NewEnvFiles(r.Workdir)
	mask := c.masker(r.Host.Withhold, r.Routing, env.Values)
	return &driver{
		tools: tools{Config: c, files: c.openMasked(r.Workdir, r.Ground, r.Policy, mask), mask: mask, env: env},
		run:   r, epoch: r.Epoch, durable: r.Head, snapshotted: r.Head.Sequence,
		flights: map[task]*flight{}, landed: make(chan landing),
		unsent: map[string]bool{}, leases: map[string]lease{},
	}
}

// drive runs the loop until the run pauses or ends.
func (d *driver) drive(ctx context.Context) (*State, error) {
	err := d.loop(ctx)
	d.windDown(ctx)
	if err != nil {
		return d.abandon(ctx, err)
	}
	d.snapshot(ctx)
	state := d.run.state()
	if state.Pause == nil {
		return state, nil
	}
	paused := *state.Pause
	if d.halt != nil {
		paused.Err = d.halt.Err
	} else if d.run.Stuck != nil {
		paused.Err = d.cause
	}
	return state, &paused
}

func (d *driver) loop(ctx context.Context) error {
	for {
		p, err := d.decide(ctx)
		if err == nil {
			err = d.sync(ctx)
		}
		if errors.Is(err, eventlog.ErrConflict) {
			if err = d.rewind(ctx); err == nil {
				continue
			}
		}
		if err != nil || d.run.Status != Running {
			return err
		}

		if d.AwaitApproval && p.pause != nil && p.pause.Code == CodeApprovalRequired {
			p.pause = nil
		}
		d.act(ctx, p)
		if p.pause != nil && len(d.flights) == 0 {
			err = d.record(&runPaused{*p.pause})
		} else {
			err = d.idle(ctx, p.wake)
		}
		if err != nil {
			return err
		}
	}
}

// decide records all that the state calls for, and returns what is left to do.
func (d *driver) decide(ctx context.Context) (plan, error) {
	for {
		if ctx.Err() != nil {
			d.halt = interrupted(context.Cause(ctx))
			d.halt.Err = errors.Join(ctx.Err(), d.halt.Err)
		}
		p := d.run.next(time.Now(), d.halt)
		if p.judge {
			verdict := d.judge(ctx)
			if ctx.Err() != nil {
				continue // it may rest on a look-up that was cut short
			}
			p.add(verdict)
		}
		if len(p.record) == 0 {
			return p, nil
		}
		for _, event := range p.record {
			if err := d.record(event); err != nil {
				return p, err
			}
		}
	}
}

// record folds an event in, and adds it to the batch.
func (d *driver) record(p payload) error {
	if err := d.run.admit(p); err != nil {
		return fmt.Errorf("cannot record %s: %w", p.eventType(), err)
	}
	e, err := d.run.Head.Next(time.Now(), p.eventType(), p)
	if err != nil {
		return err
	}
	d.run.fold(e, p)
	d.batch = append(d.batch, pending{d.run.view(e, p), p})
	return nil
}

// hear records a task's report, unless the run has moved past it.
func (d *driver) hear(news ...payload) error {
	for _, p := range news {
		if d.run.admit(p) != nil {
			continue
		}
		d.news = append(d.news, p)
		if err := d.record(p); err != nil {
			return err
		}
	}
	return nil
}

// sync makes the batch durable. No task starts on an event before this.
func (d *driver) sync(ctx context.Context) error {
	if len(d.batch) == 0 {
		return nil
	}
	events := make([]eventlog.Event, len(d.batch))
	for i, p := range d.batch {
		events[i] = p.view.Event
	}
	ctx, cancel := patiently(ctx)
	defer cancel()
	if err := d.Store.Append(ctx, d.run.RunID, events); err != nil {
		return err
	}
	for _, p := range d.batch {
		if id := clearedToGo(p.payload); id != "" {
			d.unsent[id] = true
		}
		d.emit(p.view)
	}
	d.durable, d.batch, d.news = d.run.Head, nil, nil
	// The gaps grow with the log, so that snapshots cost a constant share.
	if d.durable.Sequence > 2*d.snapshotted+1000 {
		d.snapshot(ctx)
	}
	return nil
}

// clearedToGo names the turn or job that an event of this driver's permits it
// to send or start.
func clearedToGo(p payload) string {
	switch p := p.(type) {
	case *turnRequested:
		return p.TurnID
	case *turnFailed:
		if p.Kind == notThere {
			return p.TurnID
		}
	case *jobStatus:
		if p.Status == runner.Running {
			return p.JobID
		}
	}
	return ""
}

// rewind drops a batch that lost to another's append, reads what is new, and
// hears the tasks' reports again.
func (d *driver) rewind(ctx context.Context) error {
	ctx, cancel := patiently(ctx)
	defer cancel()
	r, err := d.load(ctx, d.run.RunID, d.durable.Sequence, func(e Event) { d.emit(e) })
	if err != nil {
		return err
	}
	news := d.news
	d.run, d.batch, d.news = r, nil, nil
	if err := d.fence(); err != nil {
		return err
	}
	return d.hear(news...)
}

// fence accepts what others have appended, unless one of them is a driver.
func (d *driver) fence() error {
	d.durable = d.run.Head
	if d.run.Epoch != d.epoch {
		return errSuperseded
	}
	return nil
}

// idle waits for a task's report, a signal, the plan's time or the context.
func (d *driver) idle(ctx context.Context, wake time.Time) error {
	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	grown := make(chan error, 1)
	runID, after := d.run.RunID, d.durable.Sequence
	var watcher sync.WaitGroup
	watcher.Go(func() { grown <- d.Store.Wait(watching, runID, after) })
	defer watcher.Wait()
	defer stop()

	var alarm <-chan time.Time
	if !wake.IsZero() {
		// Timers stand still while a laptop sleeps, so look at the clock often.
		alarm = time.After(min(time.Until(wake), time.Minute))
	}
	done := ctx.Done()
	if d.halt != nil && d.halt.Code == CodeInterrupted {
		done = nil
	}
	select {
	case l := <-d.landed:
		return d.landAll(l)
	case err := <-grown:
		if err != nil {
			return err
		}
		ctx, cancel := patiently(ctx)
		defer cancel()
		return cmp.Or(d.catchUp(ctx, d.run, func(e Event) { d.emit(e) }), d.fence())
	case <-alarm:
	case <-done:
	}
	return nil
}

// abandon returns from a run that this driver can no longer write to.
func (d *driver) abandon(ctx context.Context, cause error) (*State, error) {
	ctx, cancel := patiently(ctx)
	defer cancel()
	if r, err := d.load(ctx, d.run.RunID, noViews, nil); err == nil {
		d.run = r
	} else if len(d.batch) > 0 {
		d.run.Status = Running // an ending that the log does not hold is no ending
	}
	state := d.run.state()
	if errors.Is(cause, errSuperseded) {
		return state, failure(CodeSuperseded, "follow the run there", "%w", cause)
	}
	stopped := storeFailure(state.RunID, cause)
	if stopped.Code == CodeStoreFailed {
		stopped.Next = "mend the store (a full disk needs room), then continue the run"
	}
	if !state.Status.Final() {
		state.Status, state.Pause = Paused, stopped
	}
	return state, stopped
}

func patiently(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), storePatience)
}
