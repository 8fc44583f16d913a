package fake

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/internal/wakeup"
)

// A Store is an [eventlog.Store], [eventlog.Snapshotter] and [eventlog.Deleter]
// in memory. Its zero value is empty and ready to use, also in a
// testing/synctest bubble.
type Store struct {
	appended wakeup.Hub

	mu     sync.Mutex
	logs   map[string]*runLog
	locked map[string]bool
}

type runLog struct {
	events   []eventlog.Event
	head     eventlog.Head
	snapshot *eventlog.Snapshot
}

// with calls f under the mutex. The log is nil if the run does not exist.
func (s *Store) with(ctx context.Context, runID string, f func(*runLog) error) error {
	if err := eventlog.CheckRunID(runID); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.logs == nil {
		s.logs, s.locked = map[string]*runLog{}, map[string]bool{}
	}
	return f(s.logs[runID])
}

// withLog is like with, for a run that must exist.
func (s *Store) withLog(ctx context.Context, runID string, f func(*runLog) error) error {
	return s.with(ctx, runID, func(log *runLog) error {
		if log == nil {
			return fmt.Errorf("%w: %s", eventlog.ErrNotFound, runID)
		}
		return f(log)
	})
}

// Append implements [eventlog.Store].
func (s *Store) Append(ctx context.Context, runID string, events []eventlog.Event) error {
	return s.with(ctx, runID, func(log *runLog) error {
		if log == nil {
			log = &runLog{}
		}
		if err := eventlog.CheckAppend(log.head, events); err != nil || len(events) == 0 {
			return err
		}
		log.events, log.head = append(log.events, events...), events[len(events)-1].Head()
		s.logs[runID] = log
		s.appended.Wake(runID)
		return nil
	})
}

// Read implements [eventlog.Store].
func (s *Store) Read(ctx context.Context, runID string, after int64) (events []eventlog.Event, err error) {
	err = s.withLog(ctx, runID, func(log *runLog) error {
		events = slices.Clone(log.events[min(max(after, 0), log.head.Sequence):])
		return nil
	})
	return events, err
}

// Wait implements [eventlog.Store].
func (s *Store) Wait(ctx context.Context, runID string, after int64) error {
	woken, stop := s.appended.Watch(runID)
	defer stop()
	for {
		var arrived bool
		err := s.with(ctx, runID, func(log *runLog) error {
			arrived = log != nil && log.head.Sequence > after
			return nil
		})
		if arrived || err != nil {
			return err
		}
		select {
		case <-woken:
		case <-ctx.Done():
		}
	}
}

// List implements [eventlog.Store].
func (s *Store) List(ctx context.Context) ([]string, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.logs)), nil
}

// Lock implements [eventlog.Store].
func (s *Store) Lock(ctx context.Context, runID string) (unlock func(), err error) {
	err = s.with(ctx, runID, func(*runLog) error {
		if s.locked[runID] {
			return fmt.Errorf("%w: %s", eventlog.ErrLocked, runID)
		}
		s.locked[runID] = true
		unlock = sync.OnceFunc(func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			delete(s.locked, runID)
		})
		return nil
	})
	return unlock, err
}

// Locked implements [eventlog.Store].
func (s *Store) Locked(ctx context.Context, runID string) (locked bool, err error) {
	err = s.with(ctx, runID, func(*runLog) error {
		locked = s.locked[runID]
		return nil
	})
	return locked, err
}

// SaveSnapshot implements [eventlog.Snapshotter].
func (s *Store) SaveSnapshot(ctx context.Context, runID string, snapshot eventlog.Snapshot) error {
	return s.withLog(ctx, runID, func(log *runLog) error {
		log.snapshot = &eventlog.Snapshot{Head: snapshot.Head, State: bytes.Clone(snapshot.State)}
		return nil
	})
}

// LoadSnapshot implements [eventlog.Snapshotter].
func (s *Store) LoadSnapshot(ctx context.Context, runID string) (snapshot eventlog.Snapshot, err error) {
	err = s.withLog(ctx, runID, func(log *runLog) error {
		if log.snapshot == nil {
			return fmt.Errorf("run %s has no snapshot", runID)
		}
		snapshot = eventlog.Snapshot{Head: log.snapshot.Head, State: bytes.Clone(log.snapshot.State)}
		return nil
	})
	return snapshot, err
}

// Delete implements [eventlog.Deleter].
func (s *Store) Delete(ctx context.Context, runID string) error {
	return s.withLog(ctx, runID, func(*runLog) error {
		delete(s.logs, runID)
		return nil
	})
}
