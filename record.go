package cueline

import (
	"context"
	"io"
	"iter"
)

// List loads every run of the store, in the order of their ids. A run that
// cannot be read is listed with its error, and hides no other.
func List(ctx context.Context, opts Options) ([]Listing, error) {
	config, err := opts.config()
	if err != nil {
		return nil, err
	}
	return config.List(ctx)
}

// Events returns a run's events whose sequence is greater than after.
func Events(ctx context.Context, runID string, after int64, opts Options) ([]Event, error) {
	config, err := opts.config()
	if err != nil {
		return nil, err
	}
	return config.Events(ctx, runID, after)
}

// Follow yields what [Events] returns, and then each new event as it is
// appended. It ends after the run's final event, or with an error, as when ctx
// is done. A pause does not end it.
func Follow(ctx context.Context, runID string, after int64, opts Options) iter.Seq2[Event, error] {
	config, err := opts.config()
	if err != nil {
		return func(yield func(Event, error) bool) { yield(Event{}, err) }
	}
	return config.Follow(ctx, runID, after)
}

// Verify checks a run's hash chain, and that its log obeys the rules: every
// command had the pending identity, no job started twice, no two writers
// overlapped, none was active at the end, the gates passed on the final tree,
// and the reviewer was no author. If head is not empty, as when it comes from a
// receipt, the log must hold an event with that hash.
func Verify(ctx context.Context, runID, head string, opts Options) (*State, error) {
	config, err := opts.config()
	if err != nil {
		return nil, err
	}
	return config.Verify(ctx, runID, head)
}

// Diff writes, as a patch, what one job changed, or if job is empty what all the
// run's jobs and checks changed. Its paths count from the top of the git
// repository, as git apply reads them. It is not masked. If some changes are not
// known, Diff writes the others and returns an error.
func Diff(ctx context.Context, out io.Writer, runID, job string, opts Options) error {
	config, err := opts.config()
	if err != nil {
		return err
	}
	return config.Diff(ctx, out, runID, job)
}

// DiffChain is [Diff] for a follow-up together with all the runs that it follows.
// It returns the list of those changes.
func DiffChain(ctx context.Context, out io.Writer, runID string, opts Options) (Changes, error) {
	config, err := opts.config()
	if err != nil {
		return Changes{}, err
	}
	return config.DiffChain(ctx, out, runID)
}

// Undo takes back what a run's jobs changed, all or nothing, and returns what
// it did. It refuses a run that has a driver, and refuses to overwrite a later
// edit. [Redo] brings back all that it overwrites or deletes. A run that can be
// continued gets a note, so that its controller knows.
func Undo(ctx context.Context, runID string, scope UndoScope, opts Options) (Changes, error) {
	config, err := opts.config()
	if err != nil {
		return Changes{}, err
	}
	return config.Undo(ctx, runID, scope)
}

// Redo takes back the run's latest [Undo], and returns what it did. Like Undo, it
// refuses to overwrite a later edit.
func Redo(ctx context.Context, runID string, opts Options) (Changes, error) {
	config, err := opts.config()
	if err != nil {
		return Changes{}, err
	}
	return config.Redo(ctx, runID)
}

// Undone returns what [Undo] has changed since a job last changed the workspace, which
// the log of a finished run cannot say. canRedo is set while any undo has not been
// redone: the run then holds the only copy of something, which [Delete] would destroy.
func Undone(ctx context.Context, runID string, opts Options) (_ Changes, canRedo bool, _ error) {
	config, err := opts.config()
	if err != nil {
		return Changes{}, false, err
	}
	return config.Undone(ctx, runID)
}

// Delete removes a final run's log and checkpoints, and its jobs' files if the
// Runner is a runner.Remover, as the default one is.
func Delete(ctx context.Context, runID string, opts Options) error {
	config, err := opts.config()
	if err != nil {
		return err
	}
	return config.Delete(ctx, runID)
}
