package controller

import (
	"context"
	"encoding/json"
	"fmt"
	"math"

	"golang.org/x/sync/errgroup"

	"github.com/cueline-go/cueline/eventlog"
)

// noViews asks load for the state alone.
const noViews = math.MaxInt64

// snapshotLayout changes whenever the run's fields or their meaning do, which
// makes older snapshots void.
const snapshotLayout = 1

type snapshot struct {
	Layout int
	Run    *run
}

func newRun(id string) *run { return (&run{State: State{RunID: id}}).index() }

// load folds a run's log, and visits each event past after.
func (c Config) load(ctx context.Context, runID string, after int64, visit func(Event)) (*run, error) {
	r, events := c.restore(ctx, runID, after)
	if r == nil {
		var err error
		if events, err = c.Store.Read(ctx, runID, 0); err != nil {
			return nil, err
		}
		r = newRun(runID)
	}
	if err := r.replayAll(events, after, visit); err != nil {
		return nil, err
	}
	if r.RunID != runID || r.Head.Sequence == 0 {
		return nil, fmt.Errorf("%w at line 1: it is the log of run %q", eventlog.ErrDamaged, r.RunID)
	}
	return r, nil
}

// restore returns the run as of its snapshot and the events since, if there is
// a snapshot from no later than limit that matches the log.
func (c Config) restore(ctx context.Context, runID string, limit int64) (*run, []eventlog.Event) {
	store, ok := c.Store.(eventlog.Snapshotter)
	if !ok || limit == 0 {
		return nil, nil
	}
	saved, err := store.LoadSnapshot(ctx, runID)
	if err != nil || saved.Head.Sequence < 1 || saved.Head.Sequence > limit {
		return nil, nil
	}
	// Decoding the state takes about as long as checking the log's chain.
	var s snapshot
	var decoding errgroup.Group
	decoding.Go(func() error { return json.Unmarshal(saved.State, &s) })
	events, err := c.Store.Read(ctx, runID, saved.Head.Sequence-1)
	if decoding.Wait() != nil || err != nil || len(events) == 0 || events[0].Head() != saved.Head {
		return nil, nil
	}
	if s.Layout != snapshotLayout || s.Run == nil || s.Run.Head != saved.Head {
		return nil, nil
	}
	return s.Run.index(), events[1:]
}

func (d *driver) snapshot(ctx context.Context) {
	store, ok := d.Store.(eventlog.Snapshotter)
	if !ok {
		return
	}
	ctx, cancel := patiently(ctx)
	defer cancel()
	d.snapshotted = d.durable.Sequence
	saved := eventlog.Snapshot{Head: d.durable, State: plainJSON(snapshot{snapshotLayout, d.run})}
	d.warn("cannot save a snapshot", store.SaveSnapshot(ctx, d.run.RunID, saved))
}

// catchUp folds in what others have appended.
func (c Config) catchUp(ctx context.Context, r *run, visit func(Event)) error {
	events, err := c.Store.Read(ctx, r.RunID, r.Head.Sequence)
	if err != nil {
		return err
	}
	return r.replayAll(events, 0, visit)
}

func (r *run) replayAll(events []eventlog.Event, after int64, visit func(Event)) error {
	for _, e := range events {
		p, err := r.replay(e)
		if err != nil {
			return err
		}
		if visit != nil && e.Sequence > after {
			visit(r.view(e, p))
		}
	}
	return nil
}

// LoadState returns a run as its log describes it.
func (c Config) LoadState(ctx context.Context, runID string) (*State, error) {
	r, err := c.load(ctx, runID, noViews, nil)
	if err == nil && !r.Status.Final() {
		// A driver that left between the two reads has written its last word.
		if r.Driven, err = c.Store.Locked(ctx, runID); err == nil && !r.Driven && r.Status == Running {
			err = c.catchUp(ctx, r, nil)
		}
	}
	if err != nil {
		return nil, storeFailure(runID, err)
	}
	return r.state(), nil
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
		return nil, failure(CodeStoreFailed, "mend the store", "cannot list the runs: %w", err)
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
	return runs, group.Wait()
}
