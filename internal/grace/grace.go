// Package grace lets a call outlive its context for a moment, where cutting it
// short would lose something that cannot be had again.
package grace

import (
	"context"
	"time"
)

// Extend returns a context that is cancelled the given time after ctx is.
func Extend(ctx context.Context, by time.Duration) (context.Context, context.CancelFunc) {
	extended, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-time.After(by):
			cancel()
		case <-extended.Done():
		}
	})
	return extended, func() { stop(); cancel() }
}
