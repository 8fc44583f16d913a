package builtin

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/cueline-go/cueline/internal/workspace"
)

// An EditJob is one job of the edit lane.
type EditJob struct {
	ID   string // names the journal
	Dir  string // where the task's paths start, from the workspace's root
	Task string
	Owns []string // if there are any, only paths within them may change

	// Seen holds the latest [Result.Versions] of each path. A file that no longer
	// has that version is not replaced, deleted or moved as a whole.
	Seen map[string]string
	// ChangedByOthers holds the paths that somebody else has changed during the
	// run. One that is not in Seen is protected in the same way.
	ChangedByOthers map[string]bool
}

// Edit serves the edit lane. It applies every block of the task or none, and keeps
// a journal for [Lanes.FinishEdit].
//
// After a success, the result has the new version of each file that the
// controller knew or wrote whole. After a refusal, it has the current text that
// the controller needs for another try, and the versions of those files.
func (l *Lanes) Edit(ctx context.Context, job EditJob) (Result, error) {
	if result, err := l.FinishEdit(ctx, job.ID); !errors.Is(err, workspace.ErrNotStarted) {
		return result, err
	}
	root, err := os.OpenRoot(l.workspace.Root())
	if err != nil {
		return Result{}, workspace.PathError(".", err)
	}
	defer root.Close()
	p := newPlan(l, root, job)
	j, err := p.build(ctx)
	if err != nil {
		return p.evidence.result(job.Dir), fmt.Errorf("no file was changed: %w", err)
	}
	if err := l.saveJournal(job.ID, j); err != nil {
		return Result{}, fmt.Errorf("no file was changed: %w", err)
	}
	w := &writer{root: root}
	if _, edited := j.progress(root); len(edited) > 0 { // while the journal was being synced
		err = fmt.Errorf("%w the edit began: %s; send it again", workspace.ErrEditedSince, workspace.ListNames(edited))
	} else if err = w.apply(j); err == nil {
		return l.closeJournal(job.ID, j), nil
	}
	if stuck := w.rollBack(); stuck != nil {
		return Result{}, fmt.Errorf("%w; some files could not be put back: %w", err, stuck)
	}
	return Result{}, errors.Join(fmt.Errorf("no file was changed: %w", err), l.dropJournal(job.ID))
}
