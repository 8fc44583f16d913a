package postgres

import (
	"context"
	"time"
)

// OpenWithLimits is Open with other times than a test could wait for.
func OpenWithLimits(ctx context.Context, connString string, silence, outage time.Duration) (*Store, error) {
	return open(ctx, connString, limits{silence, outage})
}
