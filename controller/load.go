package controller

import (
	"context"
	"fmt"
	"math"
	"sync"

	"github.com/cueline-go/cueline/controller/internal/core"
	"github.com/cueline-go/cueline/eventlog"
)

// noViews asks load for the state alone.
const noViews = math.MaxInt64

// load replays a run's log, and visits each event past after.
func (c Config) load(ctx context.Context, runID string, after int64, visit func(Event)) (*core.Run, error) {
	r, events := c.restore(ctx, runID, after)
	if r == nil {
		var err error
		if events, err = c.Store.Read(ctx, runID, 0); err != nil {
			return nil, err
		}
		r = core.NewRun(runID)
	}
	if err := replay(r, events, after, visit); err != nil {
		return nil, err
	}
	if r.ID() != runID || r.Head().Sequence == 0 {
		return nil, fmt.Errorf("%w at line 1: it is the log of run %q", eventlog.ErrDamaged, r.ID())
	}
	return r, nil
}

// restore returns the run as of its snapshot and the events since, if there is
// a snapshot from no later than limit that matches the log.
func (c Config) restore(ctx context.Context, runID string, limit int64) (*core.Run, []eventlog.Event) {
	store, ok := c.Store.(eventlog.Snapshotter)
	if !ok || limit == 0 {
		return nil, nil
	}
	saved, err := store.LoadSnapshot(ctx, runID)
	if err != nil || saved.Head.Sequence < 1 || saved.Head.Sequence > limit {
		return nil, nil
	}
	// Decoding the state takes about as long as checking the log's chain.
	var r *core.Run
	var decoding sync.WaitGroup
	decoding.Go(func() { r = core.Restore(saved.State) })
	events, err := c.Store.Read(ctx, runID, saved.Head.Sequence-1)
	decoding.Wait()
	if err != nil || len(events) == 0 || events[0].Head() != saved.Head || r == nil || r.Head() != saved.Head {
		return nil, nil
	}
	return r, events[1:]
}

func (d *driver) snapshot(ctx context.Context) {
	store, ok := d.Store.(eventlog.Snapshotter)
	if !ok {
		return
	}
	ctx, cancel := storeContext(ctx)
	defer cancel()
	d.snapshotted = d.synced.Sequence
	saved := eventlog.Snapshot{Head: d.synced, State: d.run.Snapshot()}
	d.warn("cannot save a snapshot", store.SaveSnapshot(ctx, d.runID, saved))
}

// catchUp applies what others have appended.
func (c Config) catchUp(ctx context.Context, r *core.Run, visit func(Event)) error {
	events, err := c.Store.Read(ctx, r.ID(), r.Head().Sequence)
	if err != nil {
		return err
	}
	return replay(r, events, 0, visit)
}

func replay(r *core.Run, events []eventlog.Event, after int64, visit func(Event)) error {
	for _, e := range events {
		entry := core.Entry{Event: e}
		if err := r.Apply(&entry); err != nil {
			return err
		}
		if visit != nil && e.Sequence > after {
			visit(r.View(&entry))
		}
	}
	return nil
}
