package controller

import (
	"context"
	"iter"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/cueline-go/cueline/controller/internal/core"
	"github.com/cueline-go/cueline/eventlog"
)

// LoadState returns a run as its log describes it.
func (c Config) LoadState(ctx context.Context, runID string) (*State, error) {
	r, err := c.load(ctx, runID, noViews, nil)
	driven := false
	if err == nil && !r.Status().Final() {
		// A driver that left between the two reads may have written one more event.
		if driven, err = c.Store.Locked(ctx, runID); err == nil && !driven && r.Status() == Running {
			err = c.catchUp(ctx, r, nil)
		}
	}
	if err != nil {
		return nil, storeFailure(runID, err)
	}
	state := r.State()
	state.Driven = driven
	return state, nil
}

// A Listing is one run of a store.
type Listing struct {
	RunID string
	// State is nil if the run cannot be read, and Err then says why.
	State *State
	Err   error
}

// List loads every run, in the order of their ids.
func (c Config) List(ctx context.Context) ([]Listing, error) {
	ids, err := c.Store.List(ctx)
	if err != nil {
		return nil, core.Failure(CodeStoreFailed, "fix the store", "cannot list the runs: %w", err)
	}
	runs := make([]Listing, len(ids))
	var group errgroup.Group
	group.SetLimit(4)
	for i, id := range ids {
		group.Go(func() error {
			runs[i].RunID = id
			runs[i].State, runs[i].Err = c.LoadState(ctx, id)
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return runs, core.Failure(CodeInterrupted, "try again", "cannot list the runs: %w", err)
	}
	return runs, nil
}

// Events returns the run's events past the sequence after.
func (c Config) Events(ctx context.Context, runID string, after int64) ([]Event, error) {
	var events []Event
	if _, err := c.load(ctx, runID, max(0, after), func(e Event) { events = append(events, e) }); err != nil {
		return nil, storeFailure(runID, err)
	}
	return events, nil
}

// Follow yields the run's events past the sequence after, as they come.
func (c Config) Follow(ctx context.Context, runID string, after int64) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		wanted := true
		visit := func(e Event) { wanted = wanted && (e.Sequence <= after || yield(e, nil)) }
		r, err := c.load(ctx, runID, max(0, after), visit)
		for err == nil && wanted && !r.Status().Final() {
			if err = c.Store.Wait(ctx, runID, r.Head().Sequence); err == nil {
				err = c.catchUp(ctx, r, visit)
			}
		}
		if err != nil && wanted {
			yield(Event{}, storeFailure(runID, err))
		}
	}
}

// Verify checks a run's whole log, using no snapshot, and returns its state. If
// head is not empty, it must be the hash of an event in the log.
func (c Config) Verify(ctx context.Context, runID, head string) (*State, error) {
	events, err := c.Store.Read(ctx, runID, 0)
	if err == nil {
		err = eventlog.Verify(events)
	}
	if err != nil {
		return nil, storeFailure(runID, err)
	}
	r, broken, err := core.Verify(runID, events, head)
	if err != nil {
		return nil, storeFailure(runID, err)
	}
	if len(broken) > 0 {
		return r.State(), core.Failure(CodeVerifyFailed, "do not rely on this run's result", "%s", strings.Join(broken, "; "))
	}
	return r.State(), nil
}
