package controller

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/runner"
)

// maxRequest is the most characters in a request, all of which the briefing holds.
const maxRequest = 100_000

// Start appends a run's first event and drives it.
func (c Config) Start(ctx context.Context, request string) (*State, error) {
	if err := cmp.Or(checkRequest(request), c.canDrive()); err != nil {
		return nil, err
	}
	id := cmp.Or(c.RunID, "run_"+digest(rand.Text())[:16])
	exists := failure(CodeRunExists, "continue that run, or choose another id", "the run %q exists already", id)
	if _, err := c.Store.Read(ctx, id, 0); err == nil {
		return nil, exists
	} else if !errors.Is(err, eventlog.ErrNotFound) {
		return nil, storeFailure(id, err)
	}

	fixed, failed := c.setUp(ctx)
	if failed != nil {
		return nil, failed
	}
	created := &runCreated{RunID: id, Request: validText(request), Labels: c.Labels, setup: *fixed}
	created.Host = c.host(ctx, fixed, nil)

	r := newRun(id)
	unlock, err := c.Store.Lock(ctx, id)
	if err == nil {
		defer unlock()
		err = c.appendOne(ctx, r, created)
	}
	if errors.Is(err, eventlog.ErrLocked) || errors.Is(err, eventlog.ErrConflict) {
		c.warn("cannot remove unused checkpoints", c.open(fixed.Workdir, fixed.ground, fixed.Policy).Remove())
		return nil, exists
	} else if err != nil {
		return nil, storeFailure(id, err)
	}
	return c.newDriver(r).drive(ctx)
}

// Continue replays a run and drives it, with the same driver as Start.
func (c Config) Continue(ctx context.Context, runID string) (*State, error) {
	r, err := c.load(ctx, runID, noViews, nil)
	if err != nil {
		return nil, storeFailure(runID, err)
	}
	if r.Status.Final() {
		return r.state(), nil
	}
	if err := c.canDrive(); err != nil {
		return r.state(), err
	}
	return c.takeOver(ctx, r, c.resumption)
}

// takeOver takes the run's lock, appends the resume event that fences off any
// earlier driver, and drives.
func (c Config) takeOver(ctx context.Context, r *run, resumption func(context.Context, *run) (*runResumed, *Error)) (*State, error) {
	unlock, err := c.lock(ctx, r)
	if err != nil {
		r.Driven = errors.Is(err, eventlog.ErrLocked)
		return r.state(), storeFailure(r.RunID, err)
	}
	defer unlock()
	for !r.Status.Final() {
		resumed, refused := resumption(ctx, r)
		if refused != nil {
			return r.state(), refused
		}
		if err = c.appendOne(ctx, r, resumed); err == nil {
			return c.newDriver(r).drive(ctx)
		}
		if errors.Is(err, eventlog.ErrConflict) {
			err = c.catchUp(ctx, r, nil)
		}
		if err != nil {
			return r.state(), storeFailure(r.RunID, err)
		}
	}
	return r.state(), nil
}

// lock takes the run's lock. It waits only for a driver that has recorded its
// pause: that one reads no more, and is about to let go.
func (c Config) lock(ctx context.Context, r *run) (unlock func(), err error) {
	const tries, gap = 100, 20 * time.Millisecond
	for try, epoch := 1, r.Epoch; ; try++ {
		unlock, err = c.Store.Lock(ctx, r.RunID)
		if !errors.Is(err, eventlog.ErrLocked) || r.Status != Paused || try == tries {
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
		if r.Epoch != epoch {
			return nil, err
		}
	}
}

// appendOne makes one event durable, and only then folds it in. It folds what
// was stored, so that the run shares no memory with the caller.
func (c Config) appendOne(ctx context.Context, r *run, p payload) error {
	if err := r.admit(p); err != nil {
		return err
	}
	e, err := r.Head.Next(time.Now(), p.eventType(), p)
	if err != nil {
		return err
	}
	if err := c.Store.Append(ctx, r.RunID, []eventlog.Event{e}); err != nil {
		return err
	}
	if p, err = r.replay(e); err == nil {
		c.emit(r.view(e, p))
	}
	return err
}

func checkRequest(request string) *Error {
	if strings.TrimSpace(request) == "" {
		return failure(CodeRequestEmpty, "say what should be done", "the request is empty")
	}
	if n := utf8.RuneCountInString(request); n > maxRequest {
		return failure(CodeRequestTooLong, "put the long part in a file in the workdir and name that", "the request has %d characters, and the limit is %d", n, maxRequest)
	}
	return nil
}

func (c Config) canDrive() *Error {
	if c.Browser == nil {
		return failure(CodeAdapterMissing, "set Options.Browser to one of the adapters", "there is no controller to ask")
	}
	if os.Getenv(runner.DepthEnv) != "" && !c.pretends() {
		return failure(CodeNested, "drive the run from outside any job", "%s is set, so this process is itself a job of a run", runner.DepthEnv)
	}
	return nil
}

// resumption says what this Continue changes. Nothing widens unasked, but for a
// budget that the run has spent.
func (c Config) resumption(ctx context.Context, r *run) (_ *runResumed, refused *Error) {
	e := &runResumed{PreviousStatus: r.Status}
	if len(c.Labels) > 0 {
		e.Labels = map[string]string{}
		maps.Copy(e.Labels, r.Labels)
		maps.Copy(e.Labels, c.Labels)
	}
	fixed := r.setup()
	if r.Format == 0 {
		e.Setup, refused = c.setUp(ctx)
		fixed = e.Setup
	} else if refused = c.checkUnchanged(r); refused == nil {
		e.RoundLimit = raised(r.RoundLimit, r.Policy.MaxRounds, c.Policy.MaxRounds, r.pausedBy(CodeMaxRounds))
		e.TimeLimit = raised(r.TimeLimit, r.Policy.MaxDuration, c.Policy.MaxDuration, r.pausedBy(CodeMaxDuration))
		if e.TimeLimit > 0 && r.pausedBy(CodeMaxDuration) {
			e.TimeLimit += max(0, r.Elapsed-r.TimeLimit) // what the pause itself took
		}
		e.Routing, refused = c.newRouting(r)
		fixed.Routing = cmp.Or(e.Routing, r.Routing)
	}
	if refused != nil {
		return nil, refused
	}
	e.Host = c.host(ctx, fixed, r.Host.Withhold)
	e.NewConversation = c.NewConversation || e.Host.Adapter != r.Adapter
	return e, nil
}

// raised returns a budget's new limit, or zero to leave it.
func raised[T int | time.Duration](limit, budget, asked T, spent bool) T {
	switch {
	case asked > limit:
		return asked
	case spent:
		return limit + cmp.Or(asked, budget, limit)
	}
	return 0
}

func (r *run) pausedBy(code Code) bool { return r.Pause != nil && r.Pause.Code == code }
