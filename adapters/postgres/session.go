package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/internal/wakeup"
)

// sessionTimeout bounds a call on the session. No caller's context does, since
// cancelling a query would drop the connection and every run's lock with it.
const sessionTimeout = 30 * time.Second

// The keepalives let the server free the locks of a machine that vanished.
const sessionSetup = `SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3; LISTEN `

// A session is the one connection that holds a store's locks and listens for
// appends. One goroutine owns it, and serves requests between notifications.
type session struct {
	// name is the channel, and keeps locks apart from those of another schema.
	name     string
	appended wakeup.Hub
	requests chan func()
	close    func()
	closed   chan struct{}

	config *pgx.ConnConfig
	conn   *pgx.Conn // nil while disconnected

	mu sync.Mutex
	// held has each run that is locked through this store, since an advisory lock
	// does not exclude its own session. It is false once the lock is lost.
	held map[string]bool
}

func startSession(config *pgx.ConnConfig, name string) *session {
	ctx, cancel := context.WithCancel(context.Background())
	s := &session{name: name, config: config, requests: make(chan func()), closed: make(chan struct{}), held: map[string]bool{}}
	config.OnNotification = func(_ *pgconn.PgConn, n *pgconn.Notification) { s.appended.Wake(n.Payload) }
	s.close = func() { cancel(); <-s.closed }
	go func() {
		defer close(s.closed)
		defer s.disconnect()
		for ctx.Err() == nil {
			s.serve(ctx)
		}
	}()
	return s
}

// serve listens until there is a request, and runs it.
func (s *session) serve(ctx context.Context) {
	listening, stop := context.WithCancel(ctx)
	ended := make(chan struct{})
	connected := s.connect(ctx) == nil
	go func() {
		defer close(ended)
		if !connected {
			select {
			case <-time.After(time.Second):
			case <-listening.Done():
			}
			return
		}
		for err := error(nil); err == nil; {
			err = s.conn.PgConn().WaitForNotification(listening)
		}
		if listening.Err() == nil || s.conn.IsClosed() {
			s.disconnect()
		}
	}()
	request := func() {}
	select {
	case request = <-s.requests:
	case <-ended:
	}
	stop()
	<-ended
	request()
}

func (s *session) connect(ctx context.Context) error {
	if s.conn != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, sessionTimeout)
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, s.config)
	if err != nil {
		return err
	}
	if _, err := conn.Exec(ctx, sessionSetup+s.name); err != nil {
		return errors.Join(err, conn.Close(ctx))
	}
	s.conn = conn
	s.appended.WakeAll() // for what was appended while nobody listened
	return nil
}

func (s *session) disconnect() {
	s.mu.Lock()
	for runID := range s.held {
		s.held[runID] = false
	}
	s.mu.Unlock()
	if s.conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), sessionTimeout)
		defer cancel()
		_ = s.conn.Close(ctx)
		s.conn = nil
	}
}

// do runs f on the session's goroutine. Once f has begun, it waits for it.
func (s *session) do(ctx context.Context, f func() error) error {
	done := make(chan error, 1)
	select {
	case s.requests <- func() { done <- f() }:
		return <-done
	case <-s.closed:
		return errors.New("the PostgreSQL store is closed")
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *session) key(runID string) string { return s.name + "/" + runID }

// call runs an advisory lock function. After an error nobody knows whether the lock
// is held, so the connection goes.
func (s *session) call(function, runID string) (ok bool, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), sessionTimeout)
	defer cancel()
	if err := s.connect(ctx); err != nil {
		return false, err
	}
	if err = s.conn.QueryRow(ctx, "SELECT "+function+"(hashtextextended($1, 0))", s.key(runID)).Scan(&ok); err != nil {
		s.disconnect()
	}
	return ok, err
}

func (s *session) lock(ctx context.Context, runID string) (unlock func(), err error) {
	err = s.do(ctx, func() (err error) {
		var got bool
		if _, taken := s.state(runID); !taken {
			got, err = s.call("pg_try_advisory_lock", runID)
		}
		if !got {
			return cmp.Or(err, fmt.Errorf("%w: %s", eventlog.ErrLocked, runID))
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.held[runID] = true
		return nil
	})
	if err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() {
		// If this fails the connection is gone, and the lock with it.
		_ = s.do(context.Background(), func() (err error) {
			if alive, _ := s.state(runID); alive {
				_, err = s.call("pg_advisory_unlock", runID)
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			delete(s.held, runID)
			return err
		})
	}), nil
}

func (s *session) state(runID string) (alive, taken bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	alive, taken = s.held[runID]
	return alive, taken
}

// lost says whether a driver in this process believes in a lock that has ended.
func (s *session) lost(runID string) bool {
	alive, taken := s.state(runID)
	return taken && !alive
}
