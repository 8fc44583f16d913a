package controller

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/cueline-go/cueline/controller/internal/core"
	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/runner"
)

// maxRequest is the most characters in a request, all of which the briefing holds.
const maxRequest = 100_000

// Start appends a run's first event and drives it.
func (c Config) Start(ctx context.Context, request string) (*State, error) {
	return c.start(ctx, request, nil)
}

// start begins a run, which follows parent up unless that is nil.
func (c Config) start(ctx context.Context, request string, parent *core.Run) (state *State, _ error) {
	if err := cmp.Or(checkRequest(request), c.canDrive()); err != nil {
		return nil, err
	}
	id := cmp.Or(c.RunID, "run_"+core.Digest(rand.Text())[:16])
	exists := core.Failure(CodeRunExists, "continue that run, or choose another id", "the run %q exists already", id)
	if _, err := c.Store.Read(ctx, id, 0); err == nil {
		return nil, exists
	} else if !errors.Is(err, eventlog.ErrNotFound) {
		return nil, storeFailure(id, err)
	}

	var worktree *Worktree
	var warnings []string
	if parent != nil {
		worktree = parent.State().Worktree
	} else if c.Worktree != nil {
		w, workdir, said, refused := c.addWorktree(ctx, id)
		if refused != nil {
			return nil, refused
		}
		worktree, c.Workdir, warnings = new(Worktree(w)), workdir, said
		defer func() {
			if state == nil { // the run was refused
				c.warn("cannot remove an unused worktree", w.Remove(context.WithoutCancel(ctx)))
			}
		}()
	}

	fixed, failed := c.setUp(ctx)
	if failed != nil {
		return nil, failed
	}
	fixed.Worktree, fixed.Warnings = worktree, warnings
	driver := c.driverInfo(ctx, fixed, nil)
	if parent != nil {
		failed = c.inherit(ctx, fixed, driver, parent)
	}
	if failed = cmp.Or(failed, c.keepUploads(fixed)); failed != nil {
		c.warn("cannot remove unused checkpoints", c.removeFiles(ctx, *fixed))
		return nil, failed
	}
	created := core.Created(id, request, c.Labels, *fixed, driver)

	r := core.NewRun(id)
	unlock, err := c.Store.Lock(ctx, id)
	if err == nil {
		if err = c.appendOne(ctx, r, created); err == nil {
			return c.driveAndUnlock(ctx, c.newDriver(r), unlock)
		}
		unlock()
	}
	taken := errors.Is(err, eventlog.ErrLocked) || errors.Is(err, eventlog.ErrConflict)
	// After any other error the event may have been written all the same.
	if _, missing := c.Store.Read(context.WithoutCancel(ctx), id, 0); taken || errors.Is(missing, eventlog.ErrNotFound) {
		c.warn("cannot remove unused checkpoints", c.removeFiles(ctx, *fixed))
	}
	if taken {
		return nil, exists
	}
	return nil, storeFailure(id, err)
}

// driveAndUnlock drives a run whose lock is held. Whoever cancelled the run just as
// it paused could not take the lock, so that is looked for once it is free.
func (c Config) driveAndUnlock(ctx context.Context, d *driver, unlock func()) (*State, error) {
	unlock = sync.OnceFunc(unlock)
	defer unlock()
	state, err := d.drive(ctx)
	unlock()
	if d.run.Status() == Paused && len(d.unsynced) == 0 {
		if cancelled, cancelErr := c.finishCancel(ctx, d.run); cancelled != nil && cancelled.Status.Final() {
			return cancelled, cancelErr
		}
	}
	return state, err
}

// Continue replays a run and drives it, with the same driver as Start.
func (c Config) Continue(ctx context.Context, runID string) (*State, error) {
	r, err := c.load(ctx, runID, noViews, nil)
	if err != nil {
		return nil, storeFailure(runID, err)
	}
	if r.Status().Final() {
		return r.State(), nil
	}
	if err := c.canDrive(); err != nil {
		return r.State(), err
	}
	unlock, err := c.lock(ctx, r)
	if err != nil {
		state := r.State()
		state.Driven = errors.Is(err, eventlog.ErrLocked)
		return state, storeFailure(runID, err)
	}
	return c.takeOver(ctx, r, unlock, c.resumption)
}

// takeOver appends the resume event that makes any earlier driver stop, and
// drives. The run's lock is held.
func (c Config) takeOver(ctx context.Context, r *core.Run, unlock func(), resumption func(context.Context, *core.Run) (core.Payload, *Error)) (*State, error) {
	unlock = sync.OnceFunc(unlock)
	defer unlock()
	for !r.Status().Final() {
		pause := r.State().Pause
		resumed, refused := resumption(ctx, r)
		if refused != nil {
			return r.State(), refused
		} else if resumed == nil {
			break
		}
		err := c.appendOne(ctx, r, resumed)
		if err == nil {
			d := c.newDriver(r)
			if d.in.OnlyCancel = core.OnlyCancels(resumed); d.in.OnlyCancel {
				d.onlyCancel = true
				d.in.Halt = cmp.Or(pause, core.Failure(CodeInterrupted, "continue the run", "the run lost its driver"))
			}
			return c.driveAndUnlock(ctx, d, unlock)
		}
		if errors.Is(err, eventlog.ErrConflict) {
			err = c.catchUp(ctx, r, nil)
		}
		if err != nil {
			return r.State(), storeFailure(r.ID(), err)
		}
	}
	return r.State(), nil
}

// lock takes the run's lock. It waits only for a driver that has recorded its
// pause: that one reads no more, and is about to let go.
func (c Config) lock(ctx context.Context, r *core.Run) (unlock func(), err error) {
	const tries, gap = 100, 20 * time.Millisecond
	for try, epoch := 1, r.Epoch(); ; try++ {
		unlock, err = c.Store.Lock(ctx, r.ID())
		if !errors.Is(err, eventlog.ErrLocked) || r.Status() != Paused || try == tries {
			return unlock, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(gap):
		}
		if err := c.catchUp(ctx, r, nil); err != nil {
			return nil, err
		}
		if r.Epoch() != epoch {
			return nil, err
		}
	}
}

// appendOne writes one event to the log, and only then applies it. It applies
// what was stored, so that the run shares no memory with the caller.
func (c Config) appendOne(ctx context.Context, r *core.Run, p core.Payload) error {
	entry, err := r.NewEntry(time.Now(), p)
	if err != nil {
		return err
	}
	events := []eventlog.Event{entry.Event}
	if err := c.Store.Append(ctx, r.ID(), events); err != nil {
		return err
	}
	return replay(r, events, 0, c.emit)
}

func checkRequest(request string) *Error {
	if strings.TrimSpace(request) == "" {
		return core.Failure(CodeRequestEmpty, "say what should be done", "the request is empty")
	}
	if n := utf8.RuneCountInString(request); n > maxRequest {
		return core.Failure(CodeRequestTooLong, "put the long part in a file in the workdir and name that", "the request has %d characters, and the limit is %d", n, maxRequest)
	}
	return nil
}

func (c Config) canDrive() *Error {
	if c.Browser == nil {
		return core.Failure(CodeAdapterMissing, "set Options.Browser to one of the adapters", "there is no controller to ask")
	}
	if os.Getenv(runner.DepthEnv) != "" && !c.isSimulator() {
		return core.Failure(CodeNested, "drive the run from outside any job", "%s is set, so this process is itself a job of a run", runner.DepthEnv)
	}
	return nil
}

// resumption builds the event that says what this Continue changes.
func (c Config) resumption(ctx context.Context, r *core.Run) (_ core.Payload, refused *Error) {
	with := core.Resumption{Labels: c.Labels, MaxRounds: c.Policy.MaxRounds, MaxDuration: c.Policy.MaxDuration, NewConversation: c.NewConversation}
	fixed := new(r.Setup())
	if fixed.Format == 0 {
		with.Setup, refused = c.setUp(ctx)
		fixed = with.Setup
	} else if refused = c.changePolicy(*fixed, &with); refused == nil {
		with.Routing, refused = c.newRouting(*fixed)
		fixed.Routing = cmp.Or(with.Routing, fixed.Routing)
	}
	if refused != nil {
		return nil, refused
	}
	if with.Setup == nil {
		if refused = cmp.Or(c.resumeEnvironment(ctx, r, fixed, &with), c.canUpload(fixed.Uploads), c.canSandboxChecks(ctx, fixed)); refused != nil {
			return nil, refused
		}
	}
	with.Driver = c.driverInfo(ctx, fixed, r.Driver().Withhold)
	return r.Resume(with), nil
}
