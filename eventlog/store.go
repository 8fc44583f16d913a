// Package eventlog keeps a run's record: an append-only, hash-chained list of
// events. [Store] is the interface and [Dir] the store on a local disk.
package eventlog

import (
	"context"
	"encoding/json"
	"errors"
)

// A Store keeps the logs of many runs. It keeps each event's [Event.Bytes]
// exactly and rebuilds the event with [Parse], since encoding it again would
// break the chain.
//
// All methods are safe for concurrent use, from any number of processes. A run
// id that fails [CheckRunID] is refused with that error, and a call whose ctx is
// already done does nothing and returns ctx's error.
//
// The interface never gains a method. See [Snapshotter] and [Deleter] for
// optional ones.
type Store interface {
	// Append adds consecutive events if the log ends just before the first of
	// them, and returns ErrConflict otherwise. Sequence 1 creates the run. The
	// events are durable when it returns nil; after a crash or any other error,
	// some prefix of them may be. It needs no lock: anyone may append. See
	// [CheckAppend].
	Append(ctx context.Context, runID string, events []Event) error

	// Read returns the events whose sequence is greater than after, in order, or
	// ErrNotFound. It writes nothing.
	Read(ctx context.Context, runID string, after int64) ([]Event, error)

	// Wait returns nil once the log holds an event past after, or ctx's error.
	// It notices an append by any process within a quarter of a second. The run
	// need not exist yet. Any other error means that the log cannot be read.
	Wait(ctx context.Context, runID string, after int64) error

	// List returns the ids of all runs, readable or not, sorted.
	List(ctx context.Context) ([]string, error)

	// Lock makes the caller the run's one driver, or returns ErrLocked at once.
	// The run need not exist yet. The lock ends when unlock is called or the
	// process dies, not with ctx. Calling unlock again does nothing.
	Lock(ctx context.Context, runID string) (unlock func(), err error)

	// Locked says whether anyone holds the lock. It never makes a Lock fail.
	Locked(ctx context.Context, runID string) (bool, error)
}

// Errors that every [Store] returns, perhaps wrapped.
var (
	ErrNotFound     = errors.New("no such run")
	ErrConflict     = errors.New("the log does not end at the expected sequence")
	ErrLocked       = errors.New("another driver holds the run")
	ErrInvalidRunID = errors.New("invalid run id")
	// ErrDamaged is wrapped with the place of the damage.
	ErrDamaged = errors.New("the event log is damaged")
	// ErrForeignFormat is wrapped with the name of the format.
	ErrForeignFormat = errors.New("the run is in a format that this version cannot read")
)

// A Snapshot is a disposable copy of a run's state as of one event.
type Snapshot struct {
	// Head is the last event that State includes.
	Head Head
	// State is opaque to the store.
	State json.RawMessage
}

// A Snapshotter is a [Store] that keeps one snapshot a run, to make loading
// quick. Its methods are safe for concurrent use.
type Snapshotter interface {
	// SaveSnapshot replaces the run's snapshot. It need not be durable. It
	// returns ErrNotFound if the run has no log.
	SaveSnapshot(ctx context.Context, runID string, snapshot Snapshot) error
	// LoadSnapshot returns the snapshot as it was saved, or an error if it is
	// missing or altered. The caller checks Head against the log.
	LoadSnapshot(ctx context.Context, runID string) (Snapshot, error)
}

// A Deleter is a [Store] that can remove a run.
type Deleter interface {
	// Delete removes the run's log and snapshot, or returns ErrNotFound. The
	// caller holds the run's lock, and still holds it afterwards.
	Delete(ctx context.Context, runID string) error
}
