package cueline

import "context"

// Commit commits what a complete run changed, together with the runs that it
// follows up, under the user's own git identity. The message comes from the result,
// with trailers that name the run and its last event. The user's other staged and
// unstaged work stays as it is. No hook runs, and nothing is pushed.
//
// Commit refuses, naming the files, if they are no longer the ones that passed, or
// if they held uncommitted edits before the run. Calling it again is harmless.
func Commit(ctx context.Context, runID string, how CommitOptions, opts Options) (Committed, error) {
	config, err := opts.config()
	if err != nil {
		return Committed{}, err
	}
	return config.Commit(ctx, runID, how)
}

// Apply merges what a run in a worktree changed, together with the runs that it
// follows up, into the files of the user's own checkout, and returns what it did.
// After a conflict it changes nothing, and names the files. It commits nothing.
func Apply(ctx context.Context, runID string, opts Options) (Changes, error) {
	config, err := opts.config()
	if err != nil {
		return Changes{}, err
	}
	return config.Apply(ctx, runID)
}

// RemoveWorktree removes a run's worktree and its branch, if no run works there, the
// branch is merged and nothing is uncommitted. If the worktree holds ignored files,
// it refuses unless withIgnored is set.
func RemoveWorktree(ctx context.Context, runID string, withIgnored bool, opts Options) error {
	config, err := opts.config()
	if err != nil {
		return err
	}
	return config.RemoveWorktree(ctx, runID, withIgnored)
}
