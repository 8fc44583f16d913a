package mcpserver

import (
	"context"
	"time"

	"github.com/cueline-go/cueline"
)

// await returns the run once it is ready or has stopped, or as it is after
// maxWait. A driver that dies writes no event, so that shows only then.
func (s *server) await(ctx context.Context, run *cueline.State, ready func(*cueline.State) bool) (*cueline.State, error) {
	over := func() bool { return run.Status != cueline.Running || !run.Driven || ready(run) }
	if over() {
		return run, nil
	}
	waiting, cancel := context.WithTimeout(ctx, patience(ctx))
	defer cancel()
	for event, err := range cueline.Follow(waiting, run.RunID, run.Head.Sequence, s.Runs.Options) {
		if waiting.Err() != nil {
			break
		}
		if err == nil && event.Sequence > run.Head.Sequence {
			run, err = s.load(ctx, run.RunID)
		}
		if err != nil || over() {
			return run, err
		}
	}
	return s.load(ctx, run.RunID)
}

// patience leaves a call that is already late the time to answer.
func patience(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return min(maxWait, time.Until(deadline)/2)
	}
	return maxWait
}
