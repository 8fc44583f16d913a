package postgres

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/cueline-go/cueline/eventlog"
)

// Lock implements [eventlog.Store], with an advisory lock.
func (s *Store) Lock(ctx context.Context, runID string) (unlock func(), err error) {
	if err := check(ctx, runID); err != nil {
		return nil, err
	}
	if err := s.retry(ctx, func(ctx context.Context, _ attempt) error { return s.session.lock(ctx, runID) }); err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() { s.session.unlock(runID) }), nil
}

// Locked implements [eventlog.Store].
func (s *Store) Locked(ctx context.Context, runID string) (locked bool, err error) {
	if err := check(ctx, runID); err != nil {
		return false, err
	}
	err = s.retry(ctx, func(ctx context.Context, _ attempt) error {
		return s.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_locks
			WHERE locktype = 'advisory' AND granted AND objsubid = 1
			AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
			AND (classid::bigint << 32 | objid::bigint) = hashtextextended($1, 0))`, s.session.key(runID)).Scan(&locked)
	})
	return locked, err
}

func (s *session) key(runID string) string { return s.name + "/" + runID }

// call runs an advisory lock function. After an error nobody knows whether the lock
// is held, so the connection goes.
func (s *session) call(ctx context.Context, function, runID string) (ok bool, err error) {
	if err = s.conn.QueryRow(ctx, "SELECT "+function+"(hashtextextended($1, 0))", s.key(runID)).Scan(&ok); err != nil {
		s.disconnect()
	}
	return ok, err
}

func (s *session) lock(ctx context.Context, runID string) error {
	return s.do(ctx, func(ctx context.Context) error {
		got, err := false, s.restore(ctx)
		if _, taken := s.state(runID); !taken && err == nil {
			got, err = s.call(ctx, "pg_try_advisory_lock", runID)
		}
		if !got {
			return cmp.Or(err, fmt.Errorf("%w: %s", eventlog.ErrLocked, runID))
		}
		s.setHeld(runID, true)
		return nil
	})
}

// unlock cannot fail: after an error the connection is gone, and the lock with it.
func (s *session) unlock(runID string) {
	_ = s.do(context.Background(), func(ctx context.Context) (err error) {
		if alive, _ := s.state(runID); alive {
			_, err = s.call(ctx, "pg_advisory_unlock", runID)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.held, runID)
		return err
	})
}

// regain takes again a lock that a caller of this store believes it holds, if that
// was lost with its connection.
func (s *session) regain(ctx context.Context, runID string) error {
	if !s.lost(runID) {
		return nil
	}
	return s.do(ctx, func(ctx context.Context) error {
		if err := s.restore(ctx); err != nil || !s.lost(runID) {
			return err
		}
		return fmt.Errorf("%w: it took %s while the connection to PostgreSQL was down", eventlog.ErrLocked, runID)
	})
}

func (s *session) setHeld(runID string, alive bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held[runID] = alive
}

func (s *session) state(runID string) (alive, taken bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	alive, taken = s.held[runID]
	return alive, taken
}

func (s *session) lost(runID string) bool {
	alive, taken := s.state(runID)
	return taken && !alive
}
