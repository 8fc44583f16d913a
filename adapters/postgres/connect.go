package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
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

// An event must be on disk before its job starts, whatever the server's default.
// A stricter setting, such as remote_apply, is kept.
const durableCommits = `SELECT set_config('synchronous_commit', coalesce(nullif(current_setting('synchronous_commit'), 'off'), 'on'), false)`

// Open connects, and creates the tables cueline_runs and cueline_events if they
// are missing. The string is read by [pgxpool.ParseConfig], so pool_max_conns
// sizes the pool, search_path chooses the schema, and connect_timeout replaces the
// default of 10 seconds. Open tries once, and refuses a pooler in transaction mode.
func Open(ctx context.Context, connString string) (*Store, error) {
	// A run allows a call one minute. Giving up sooner lets it report the cause.
	store, err := open(ctx, connString, limits{silence: 15 * time.Second, outage: 45 * time.Second})
	if err != nil {
		return nil, fmt.Errorf("open the PostgreSQL store: %w", err)
	}
	return store, nil
}

func open(ctx context.Context, connString string, limits limits) (*Store, error) {
	config, err := pgxpool.ParseConfig(connString)
	if err != nil {
		return nil, err
	}
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, 10*time.Second)
	limits.silence = max(limits.silence, config.ConnConfig.ConnectTimeout)
	config.PingTimeout = cmp.Or(config.PingTimeout, limits.silence/3)
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		ctx, cancel := context.WithTimeout(ctx, limits.silence)
		defer cancel()
		_, err := conn.Exec(ctx, durableCommits)
		return err
	}

	session := newSession(config.ConnConfig.Copy(), limits.silence)
	conn, err := pgx.ConnectConfig(ctx, session.config)
	if err != nil {
		return nil, timedOut(ctx, err, config.ConnConfig.ConnectTimeout)
	}
	preparing, cancel := context.WithTimeout(ctx, limits.silence)
	defer cancel()
	table, err := prepare(preparing, conn)
	if err == nil {
		session.name = fmt.Sprint("cueline_", table)
		err = session.adopt(preparing, conn)
	}
	var pool *pgxpool.Pool
	if err == nil {
		pool, err = pgxpool.NewWithConfig(ctx, config)
	}
	if err != nil {
		_ = conn.Close(preparing)
		return nil, timedOut(ctx, err, limits.silence)
	}
	session.start()
	return &Store{pool, session, limits}, nil
}

// prepare returns the oid of the events' table.
func prepare(ctx context.Context, conn *pgx.Conn) (uint32, error) {
	if err := refuseSharedSessions(ctx, conn); err != nil {
		return 0, err
	}
	// A role that may not create tables can still use those that exist.
	var table *uint32
	err := conn.QueryRow(ctx, `SELECT to_regclass('cueline_events')::oid`).Scan(&table)
	if err == nil && table == nil {
		if _, err = conn.Exec(ctx, schema); err == nil {
			err = conn.QueryRow(ctx, `SELECT 'cueline_events'::regclass::oid`).Scan(&table)
		}
	}
	if err != nil {
		return 0, err
	}
	return *table, nil
}

var errPooler = errors.New("the address leads to a pooler in transaction mode, through which a run's lock would exclude nobody; connect to PostgreSQL directly, or use the pooler's session mode")

// refuseSharedSessions detects a pooler that moves clients between server
// processes. It looks whether two connections ever swap theirs, or share one.
func refuseSharedSessions(ctx context.Context, conn *pgx.Conn) error {
	var err error
	pid := func(c *pgx.Conn) (pid uint32) {
		// A prepared statement might not survive such a pooler.
		err = cmp.Or(err, c.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeSimpleProtocol).Scan(&pid))
		return pid
	}
	mine := pid(conn)
	if err != nil || mine == conn.PgConn().PID() {
		return err // a pooler would have announced a made-up one
	}
	other, err := pgx.ConnectConfig(ctx, conn.Config())
	if err != nil {
		return err
	}
	defer other.Close(ctx)
	if _, err := other.Exec(ctx, `BEGIN`); err != nil {
		return err
	}
	theirs := pid(other)
	shared := theirs == mine || pid(conn) != mine
	_, commitErr := other.Exec(ctx, `COMMIT`)
	if shared = shared || pid(other) != theirs; shared && err == nil {
		return errPooler
	}
	return cmp.Or(err, commitErr)
}
