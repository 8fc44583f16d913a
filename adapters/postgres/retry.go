package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// limits say when a server counts as gone.
type limits struct {
	// silence is how long it may say nothing before the connection is given up.
	silence time.Duration
	// outage is how long a call tries new connections.
	outage time.Duration
}

var errSilent = errors.New("the server did not answer")

// timedOut replaces a timeout of the store's own, which a caller would take for
// the end of its context.
func timedOut(caller context.Context, err error, limit time.Duration) error {
	if caller.Err() == nil && (errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) || pgconn.Timeout(err)) {
		return fmt.Errorf("%w within %v", errSilent, limit)
	}
	return err
}

// temporary says whether a new connection may succeed where this call failed.
func temporary(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		const connectionFailed, shuttingDownOrStarting, rolledBack, tooManyConnections = "08", "57P", "40", "53300"
		code := refusal.Code
		return strings.HasPrefix(code, connectionFailed) || strings.HasPrefix(code, shuttingDownOrStarting) ||
			strings.HasPrefix(code, rolledBack) || code == tooManyConnections
	}
	_, network := errors.AsType[net.Error](err)
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	return network || connecting || pgconn.SafeToRetry(err) || errors.Is(err, errSilent) ||
		errors.Is(err, pgconn.ErrConnClosed) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// An attempt is one try at a call.
type attempt struct {
	// repeated says that an earlier attempt failed, and may have taken effect.
	repeated bool
	// heard grants the server another period of silence, for a long answer.
	heard func()
}

// retry calls try until it gives no temporary error, or the outage has lasted too long.
func (l limits) retry(ctx context.Context, try func(context.Context, attempt) error) error {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 50*time.Millisecond, time.Second
	repeated := false
	_, err := backoff.Retry(ctx, func() (none struct{}, _ error) {
		trying, cancel := context.WithCancel(ctx)
		defer cancel()
		silence := time.AfterFunc(l.silence, cancel)
		defer silence.Stop()
		err := timedOut(ctx, try(trying, attempt{repeated, func() { silence.Reset(l.silence) }}), l.silence)
		if repeated = true; err != nil && !temporary(err) {
			return none, backoff.Permanent(err)
		}
		return none, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(l.outage))
	switch {
	case err != nil && ctx.Err() != nil:
		return ctx.Err()
	case err != nil && temporary(err):
		return fmt.Errorf("PostgreSQL has been out of reach for %v: %w", l.outage, err)
	}
	return err
}
