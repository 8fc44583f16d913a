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
	"github.com/cueline-go/cueline/internal/grace"
)

// A Store is an [eventlog.Store], [eventlog.Snapshotter] and [eventlog.Deleter].
// Its locks and waits share one connection beside its pool.
//
// It outlasts a restart of the server: a call tries new connections for 45 seconds,
// Wait goes on for as long as it takes, and the locks are taken again. If another
// process took a run's lock meanwhile, Append to that run returns
// [eventlog.ErrLocked].
type Store struct {
	pool    *pgxpool.Pool
	session *session
	limits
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
	return s.retry(ctx, func(ctx context.Context, a attempt) error {
		if err := s.session.regain(ctx, runID); err != nil {
			return err
		}
		tag, err := s.pool.Exec(ctx, statement, runID, from.Sequence, from.Hash, to.Sequence, to.Hash, lines, s.session.name)
		if err == nil && tag.RowsAffected() == 0 && a.repeated {
			// An earlier attempt may have been committed, with only its answer lost.
			// The last event has the hash of all before it.
			tag, err = s.pool.Exec(ctx, `SELECT FROM cueline_events WHERE run_id = $1 AND sequence = $2 AND event = $3`, runID, to.Sequence, lines[len(lines)-1])
		}
		if err == nil && tag.RowsAffected() == 0 {
			return fmt.Errorf("%w: run %s, sequence %d", eventlog.ErrConflict, runID, from.Sequence)
		}
		return err
	})
}

// readLines returns the log's end, and its events past after, as of one moment.
func (s *Store) readLines(ctx context.Context, runID string, after int64) (end eventlog.Head, lines [][]byte, err error) {
	err = s.retry(ctx, func(ctx context.Context, a attempt) error {
		var line []byte
		lines = nil
		rows, _ := s.pool.Query(ctx, `SELECT r.sequence, r.hash, e.event
			FROM cueline_runs r LEFT JOIN cueline_events e ON e.run_id = $1 AND e.sequence > $2
			WHERE r.id = $1 ORDER BY e.sequence`, runID, after)
		tag, err := pgx.ForEachRow(rows, []any{&end.Sequence, &end.Hash, &line}, func() error {
			if a.heard(); line != nil {
				lines = append(lines, line)
			}
			return nil
		})
		if err == nil && tag.RowsAffected() == 0 {
			return notFound(runID)
		}
		return err
	})
	return end, lines, err
}

// Read implements [eventlog.Store]. It verifies the chain of what it returns.
func (s *Store) Read(ctx context.Context, runID string, after int64) ([]eventlog.Event, error) {
	if err := check(ctx, runID); err != nil {
		return nil, err
	}
	after = max(after, 0)
	end, lines, err := s.readLines(ctx, runID, after)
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
		arrived, err := s.holdsMore(ctx, runID, after)
		if temporary(err) && ctx.Err() == nil {
			continue // a run loses nothing by waiting out a longer outage
		}
		if arrived || err != nil {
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
	err = s.retry(ctx, func(ctx context.Context, _ attempt) error {
		return s.pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
			ctx, cancel := grace.Extend(ctx, time.Second)
			defer cancel()
			return conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM cueline_runs WHERE id = $1 AND sequence > $2)`, runID, after).Scan(&more)
		})
	})
	return more, err
}

// List implements [eventlog.Store].
func (s *Store) List(ctx context.Context) (ids []string, err error) {
	err = s.retry(ctx, func(ctx context.Context, _ attempt) (err error) {
		rows, _ := s.pool.Query(ctx, `SELECT id FROM cueline_runs ORDER BY id`)
		ids, err = pgx.CollectRows(rows, pgx.RowTo[string])
		return err
	})
	return ids, err
}

// SaveSnapshot implements [eventlog.Snapshotter].
func (s *Store) SaveSnapshot(ctx context.Context, runID string, snapshot eventlog.Snapshot) error {
	if err := check(ctx, runID); err != nil {
		return err
	}
	return s.retry(ctx, func(ctx context.Context, _ attempt) error {
		tag, err := s.pool.Exec(ctx, `UPDATE cueline_runs SET snapshot = $2, snapshot_sha256 = sha256($2), snapshot_sequence = $3, snapshot_hash = $4 WHERE id = $1`,
			runID, []byte(snapshot.State), snapshot.Head.Sequence, snapshot.Head.Hash)
		if err == nil && tag.RowsAffected() == 0 {
			return notFound(runID)
		}
		return err
	})
}

// LoadSnapshot implements [eventlog.Snapshotter].
func (s *Store) LoadSnapshot(ctx context.Context, runID string) (snapshot eventlog.Snapshot, err error) {
	if err := check(ctx, runID); err != nil {
		return snapshot, err
	}
	err = s.retry(ctx, func(ctx context.Context, _ attempt) error {
		return s.pool.QueryRow(ctx, `SELECT snapshot, snapshot_sequence, snapshot_hash FROM cueline_runs WHERE id = $1 AND snapshot_sha256 = sha256(snapshot)`, runID).
			Scan((*[]byte)(&snapshot.State), &snapshot.Head.Sequence, &snapshot.Head.Hash)
	})
	if errors.Is(err, pgx.ErrNoRows) {
		err = fmt.Errorf("the snapshot of run %s is missing or was altered", runID)
	}
	return snapshot, err
}

// Delete implements [eventlog.Deleter].
func (s *Store) Delete(ctx context.Context, runID string) error {
	if err := check(ctx, runID); err != nil {
		return err
	}
	return s.retry(ctx, func(ctx context.Context, a attempt) error {
		if err := s.session.regain(ctx, runID); err != nil {
			return err
		}
		tag, err := s.pool.Exec(ctx, `DELETE FROM cueline_runs WHERE id = $1`, runID)
		if err == nil && tag.RowsAffected() == 0 && !a.repeated {
			return notFound(runID)
		}
		return err
	})
}
