// Package postgres keeps event logs in PostgreSQL, for services on more than one
// machine.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/cueline-go/cueline/eventlog"
)

// The statements run as one transaction. IF NOT EXISTS alone does not survive a
// race, hence the lock. Events are bytea, since json and text refuse some bytes.
const schema = `
SELECT pg_advisory_xact_lock(hashtextextended('cueline schema', 0));
CREATE TABLE IF NOT EXISTS cueline_runs (
	id text COLLATE "C" PRIMARY KEY,
	sequence bigint NOT NULL,
	hash text NOT NULL,
	snapshot bytea,
	snapshot_sequence bigint,
	snapshot_hash text,
	snapshot_sha256 bytea
);
CREATE TABLE IF NOT EXISTS cueline_events (
	run_id text COLLATE "C" REFERENCES cueline_runs ON DELETE CASCADE,
	sequence bigint,
	event bytea NOT NULL,
	PRIMARY KEY (run_id, sequence)
)`

// A Store is an [eventlog.Store], [eventlog.Snapshotter] and [eventlog.Deleter].
// Its locks and waits share one connection beside its pool, which must be a real
// session and not a pooler's in transaction mode. If that connection is cut, the
// store refuses to append to the runs whose locks it held, until they are unlocked.
type Store struct {
	pool    *pgxpool.Pool
	session *session
}

// Open connects, and creates the tables cueline_runs and cueline_events if they
// are missing. The string is read by [pgxpool.ParseConfig], so pool_max_conns
// sizes the pool and search_path chooses the schema.
func Open(ctx context.Context, connString string) (*Store, error) {
	pool, err := pgxpool.New(ctx, connString)
	if err != nil {
		return nil, fmt.Errorf("open the PostgreSQL store: %w", err)
	}
	// A role that may not create tables can still use those that exist.
	var table *uint32
	const find = `SELECT to_regclass('cueline_events')::oid`
	if err = pool.QueryRow(ctx, find).Scan(&table); err == nil && table == nil {
		if _, err = pool.Exec(ctx, schema); err == nil {
			err = pool.QueryRow(ctx, `SELECT 'cueline_events'::regclass::oid`).Scan(&table)
		}
	}
	if err != nil {
		pool.Close()
		return nil, fmt.Errorf("open the PostgreSQL store: %w", err)
	}
	return &Store{pool, startSession(pool.Config().ConnConfig, fmt.Sprint("cueline_", *table))}, nil
}

// Close ends the store's locks and connections.
func (s *Store) Close() {
	s.session.close()
	s.pool.Close()
}

func check(ctx context.Context, runID string) error {
	return errors.Join(eventlog.CheckRunID(runID), ctx.Err())
}

func notFound(runID string) error { return fmt.Errorf("%w: %s", eventlog.ErrNotFound, runID) }

// Moving the run's head is the test for a conflict; the events follow if it moved.
const (
	createHead = `WITH head AS (INSERT INTO cueline_runs (id, sequence, hash) SELECT $1, $4::bigint, $5 WHERE $2::bigint = 0 AND $3::text = '' ON CONFLICT DO NOTHING RETURNING id)`
	moveHead   = `WITH head AS (UPDATE cueline_runs SET sequence = $4, hash = $5 WHERE id = $1 AND sequence = $2 AND hash = $3 RETURNING id)`
	addEvents  = `, added AS (INSERT INTO cueline_events SELECT id, $2 + n, event FROM head, unnest($6::bytea[]) WITH ORDINALITY AS batch (event, n))
		SELECT pg_notify($7, id) FROM head`
)

// Append implements [eventlog.Store], in one statement.
func (s *Store) Append(ctx context.Context, runID string, events []eventlog.Event) error {
	if err := check(ctx, runID); err != nil || len(events) == 0 {
		return err
	}
	if s.session.lost(runID) {
		return fmt.Errorf("the lock on run %s ended with its connection to PostgreSQL; continue the run", runID)
	}
	from, to := eventlog.Head{Sequence: events[0].Sequence - 1, Hash: events[0].Prev}, events[len(events)-1].Head()
	if err := eventlog.CheckAppend(from, events); err != nil {
		return err
	}
	lines := make([][]byte, len(events))
	for i, e := range events {
		lines[i] = e.Bytes()
	}
	statement := moveHead + addEvents
	if from.Sequence == 0 {
		statement = createHead + addEvents
	}
	tag, err := s.pool.Exec(ctx, statement, runID, from.Sequence, from.Hash, to.Sequence, to.Hash, lines, s.session.name)
	if err == nil && tag.RowsAffected() == 0 {
		return fmt.Errorf("%w: run %s, sequence %d", eventlog.ErrConflict, runID, from.Sequence)
	}
	return err
}

// Read implements [eventlog.Store]. It verifies the chain of what it returns.
func (s *Store) Read(ctx context.Context, runID string, after int64) ([]eventlog.Event, error) {
	if err := check(ctx, runID); err != nil {
		return nil, err
	}
	after = max(after, 0)
	var end eventlog.Head
	var lines [][]byte
	err := s.pool.QueryRow(ctx, `SELECT sequence, hash,
		ARRAY(SELECT event FROM cueline_events e WHERE run_id = $1 AND e.sequence > $2 ORDER BY e.sequence)
		FROM cueline_runs WHERE id = $1`, runID, after).Scan(&end.Sequence, &end.Hash, &lines)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, notFound(runID)
	}
	if err != nil || after >= end.Sequence {
		return nil, err
	}
	events := make([]eventlog.Event, len(lines))
	for i, line := range lines {
		if events[i], err = eventlog.Parse(line); err != nil {
			return nil, fmt.Errorf("%w at event %d: %w", eventlog.ErrDamaged, after+int64(i)+1, err)
		}
	}
	if len(events) == 0 || events[len(events)-1].Head() != end {
		return nil, fmt.Errorf("%w at event %d: it is missing or was changed", eventlog.ErrDamaged, end.Sequence)
	}
	if after == 0 {
		err = eventlog.Verify(events)
	} else if first := events[0]; first.Prev != "" && eventlog.CheckAppend(eventlog.Head{Sequence: after, Hash: first.Prev}, events) != nil {
		err = fmt.Errorf("%w after event %d: the chain is broken", eventlog.ErrDamaged, after)
	}
	if err != nil {
		return nil, err
	}
	return events, nil
}

// Wait implements [eventlog.Store]. It holds no connection, and does not poll.
func (s *Store) Wait(ctx context.Context, runID string, after int64) error {
	if err := check(ctx, runID); err != nil {
		return err
	}
	woken, stop := s.session.appended.Watch(runID)
	defer stop()
	for {
		if arrived, err := s.holdsMore(ctx, runID, after); arrived || err != nil {
			return err
		}
		select {
		case <-woken:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// holdsMore lets its query outlive ctx for a moment: pgx drops the connection of a
// cancelled query, and waits are cancelled all the time.
func (s *Store) holdsMore(ctx context.Context, runID string, after int64) (more bool, err error) {
	conn, err := s.pool.Acquire(ctx)
	if err != nil {
		return false, err
	}
	defer conn.Release()
	lingering, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		select {
		case <-time.After(time.Second):
			cancel()
		case <-lingering.Done():
		}
	})()
	err = conn.QueryRow(lingering, `SELECT EXISTS (SELECT FROM cueline_runs WHERE id = $1 AND sequence > $2)`, runID, after).Scan(&more)
	return more, err
}

// List implements [eventlog.Store].
func (s *Store) List(ctx context.Context) ([]string, error) {
	rows, _ := s.pool.Query(ctx, `SELECT id FROM cueline_runs ORDER BY id`)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// Lock implements [eventlog.Store], with an advisory lock.
func (s *Store) Lock(ctx context.Context, runID string) (unlock func(), err error) {
	if err := check(ctx, runID); err != nil {
		return nil, err
	}
	return s.session.lock(ctx, runID)
}

// Locked implements [eventlog.Store].
func (s *Store) Locked(ctx context.Context, runID string) (locked bool, err error) {
	if err := check(ctx, runID); err != nil {
		return false, err
	}
	err = s.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_locks
		WHERE locktype = 'advisory' AND granted AND objsubid = 1
		AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
		AND (classid::bigint << 32 | objid::bigint) = hashtextextended($1, 0))`, s.session.key(runID)).Scan(&locked)
	return locked, err
}

// SaveSnapshot implements [eventlog.Snapshotter].
func (s *Store) SaveSnapshot(ctx context.Context, runID string, snapshot eventlog.Snapshot) error {
	return s.change(ctx, runID, `UPDATE cueline_runs SET snapshot = $2, snapshot_sha256 = sha256($2), snapshot_sequence = $3, snapshot_hash = $4 WHERE id = $1`,
		[]byte(snapshot.State), snapshot.Head.Sequence, snapshot.Head.Hash)
}

// LoadSnapshot implements [eventlog.Snapshotter].
func (s *Store) LoadSnapshot(ctx context.Context, runID string) (snapshot eventlog.Snapshot, err error) {
	if err := check(ctx, runID); err != nil {
		return snapshot, err
	}
	err = s.pool.QueryRow(ctx, `SELECT snapshot, snapshot_sequence, snapshot_hash FROM cueline_runs WHERE id = $1 AND snapshot_sha256 = sha256(snapshot)`, runID).
		Scan((*[]byte)(&snapshot.State), &snapshot.Head.Sequence, &snapshot.Head.Hash)
	if errors.Is(err, pgx.ErrNoRows) {
		err = fmt.Errorf("the snapshot of run %s is missing or was altered", runID)
	}
	return snapshot, err
}

// Delete implements [eventlog.Deleter].
func (s *Store) Delete(ctx context.Context, runID string) error {
	return s.change(ctx, runID, `DELETE FROM cueline_runs WHERE id = $1`)
}

// change runs a statement on the run's row, whose id is $1.
func (s *Store) change(ctx context.Context, runID, statement string, args ...any) error {
	if err := check(ctx, runID); err != nil {
		return err
	}
	tag, err := s.pool.Exec(ctx, statement, append([]any{runID}, args...)...)
	if err == nil && tag.RowsAffected() == 0 {
		return notFound(runID)
	}
	return err
}
