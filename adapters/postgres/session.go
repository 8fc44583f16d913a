package postgres

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/cueline-go/cueline/internal/wakeup"
)

// The keepalives let the server free the locks of a machine that vanished. Servers
// before version 14 have no idle_session_timeout to turn off.
const sessionSetup = `SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
	SELECT set_config(name, '0', false) FROM pg_settings WHERE name = 'idle_session_timeout'; LISTEN `

const reconnectPause = time.Second

// A session is the one connection that holds a store's locks and listens for
// appends. One goroutine owns it, and serves requests between notifications. When
// the connection is lost, it connects again and takes the locks again.
//
// No caller's context bounds a query here, since cancelling one would drop the
// connection and every run's lock with it.
type session struct {
	// name is the channel, and keeps locks apart from those of another schema.
	name     string
	config   *pgx.ConnConfig
	silence  time.Duration
	appended wakeup.Hub
	requests chan func(context.Context)
	close    func()
	closed   chan struct{}

	conn *pgx.Conn // nil while disconnected
	// backend is the server's process for the latest connection.
	backend backend

	mu sync.Mutex
	// held has each run that is locked through this store, since an advisory lock
	// does not exclude its own session. It is false while the server's lock is lost.
	held map[string]bool
}

type backend struct {
	pid     uint32
	started time.Time
}

func newSession(config *pgx.ConnConfig, silence time.Duration) *session {
	s := &session{config: config, silence: silence, requests: make(chan func(context.Context)), closed: make(chan struct{}), held: map[string]bool{}}
	config.OnNotification = func(_ *pgconn.PgConn, n *pgconn.Notification) { s.appended.Wake(n.Payload) }
	return s
}

func (s *session) start() {
	ctx, cancel := context.WithCancel(context.Background())
	s.close = func() { cancel(); <-s.closed }
	go func() {
		defer close(s.closed)
		defer s.disconnect()
		for ctx.Err() == nil {
			request := s.listen(ctx)
			bounded, cancel := context.WithTimeout(ctx, s.silence)
			request(bounded)
			cancel()
		}
	}()
}

// listen passes on notifications until there is a request, and returns it. After a
// quiet period it returns one of its own, to check the connection.
func (s *session) listen(ctx context.Context) (request func(context.Context)) {
	listening, stop := context.WithTimeout(ctx, s.silence)
	defer stop()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for s.conn != nil && listening.Err() == nil {
			if err := s.conn.PgConn().WaitForNotification(listening); err != nil && listening.Err() == nil || s.conn.IsClosed() {
				s.disconnect()
			}
		}
		select {
		case <-time.After(reconnectPause):
		case <-listening.Done():
		}
	}()
	select {
	case request = <-s.requests:
	case <-ended:
		request = s.checkUp
	}
	stop()
	<-ended
	return request
}

// checkUp notices a server that has gone silent, and keeps a proxy from closing the
// connection as idle. What fails here is tried again at the next check.
func (s *session) checkUp(ctx context.Context) {
	if ctx.Err() != nil {
		return
	}
	if s.conn != nil && s.conn.Ping(ctx) != nil {
		s.disconnect()
		return
	}
	_ = s.restore(ctx)
}

// restore connects if need be, and takes each lost lock that is still free.
func (s *session) restore(ctx context.Context) error {
	if s.conn == nil {
		conn, err := pgx.ConnectConfig(ctx, s.config)
		if err != nil {
			return err
		}
		if err := s.adopt(ctx, conn); err != nil {
			_ = conn.Close(ctx)
			return err
		}
	}
	s.mu.Lock()
	runs := maps.Clone(s.held)
	s.mu.Unlock()
	for runID, alive := range runs {
		if !alive {
			got, err := s.call(ctx, "pg_try_advisory_lock", runID)
			if err != nil {
				return err
			}
			s.setHeld(runID, got)
		}
	}
	return nil
}

// adopt makes conn the session's connection.
func (s *session) adopt(ctx context.Context, conn *pgx.Conn) error {
	if _, err := conn.Exec(ctx, sessionSetup+s.name); err != nil {
		return err
	}
	if err := s.backend.end(ctx, conn); err != nil {
		return err
	}
	var current backend
	if err := conn.QueryRow(ctx, `SELECT pid, backend_start FROM pg_stat_get_activity(pg_backend_pid())`).Scan(&current.pid, &current.started); temporary(err) {
		return err
	} else if err != nil || current.pid != conn.PgConn().PID() {
		current = backend{} // the role may not see it, or a pooler will lend it to others
	}
	s.conn, s.backend = conn, current
	s.appended.WakeAll() // for what was appended while nobody listened
	return nil
}

// end stops the server's process for a connection that was given up. If the server
// has not noticed the loss, that process still holds the store's locks.
func (b backend) end(ctx context.Context, conn *pgx.Conn) error {
	for b.pid != 0 {
		tag, err := conn.Exec(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = $1 AND backend_start = $2`, b.pid, b.started)
		if temporary(err) {
			return err
		}
		if err != nil || tag.RowsAffected() == 0 {
			break // without the right to end it, the keepalives will
		}
		time.Sleep(10 * time.Millisecond)
	}
	return nil
}

func (s *session) disconnect() {
	s.mu.Lock()
	for runID := range s.held {
		s.held[runID] = false
	}
	s.mu.Unlock()
	if s.conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), s.silence)
		defer cancel()
		_ = s.conn.Close(ctx)
		s.conn = nil
	}
}

// do runs f on the session's goroutine. Once f has begun, it waits for it.
func (s *session) do(ctx context.Context, f func(context.Context) error) error {
	done := make(chan error, 1)
	select {
	case s.requests <- func(ctx context.Context) { done <- f(ctx) }:
		return <-done
	case <-s.closed:
		return errors.New("the PostgreSQL store is closed")
	case <-ctx.Done():
		return ctx.Err()
	}
}
