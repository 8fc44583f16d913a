package checkpoint

import (
	"context"
	"strings"

	"github.com/cueline-go/cueline/internal/checkpoint/objects"
	"github.com/cueline-go/cueline/internal/filelock"
	"github.com/cueline-go/cueline/internal/filetree"
)

// maxConflictBytes is how much of the conflicting lines a Conflict holds.
const maxConflictBytes = 64 << 10

// A Conflict says that two sets of changes cannot be merged.
type Conflict struct {
	Paths []string
	// Details holds git's account, and the conflicting lines as a patch.
	Details string
}

func (c *Conflict) Error() string {
	return "the changes conflict in " + filetree.Names(c.Paths) + ", so nothing was merged"
}

// Merge brings the changes from base to theirs into the workspace, whose latest
// checkpoint is ours. It changes all files or none, and after a *Conflict none.
// Doing it again after a crash finishes it. The caller holds the workspace's lock.
func (w *Folder) Merge(ctx context.Context, base, ours, theirs string) ([]filetree.Change, error) {
	m := objects.Merge{Tree: theirs, Clean: true}
	if ours != base {
		w.mu.Lock()
		err := w.write(ctx, filelock.Exclusive, func() (_ []string, err error) {
			m, err = w.store.Merge(ctx, base, ours, theirs)
			return []string{m.Tree}, err
		})
		if w.mu.Unlock(); err != nil {
			return nil, err
		}
	}
	if !m.Clean {
		var lines strings.Builder
		if err := w.store.Patch(ctx, &lines, filetree.Span{From: ours, To: m.Tree}, "", m.Paths[:min(len(m.Paths), 20)]...); err != nil {
			return nil, unavailable(ctx, err)
		}
		details := m.Messages + m.Labels.Replace(lines.String())
		if len(details) > maxConflictBytes { // at a line's end, so that it splits no secret
			details = details[:strings.LastIndexByte(details[:maxConflictBytes], '\n')+1] + "[... cut here ...]\n"
		}
		return nil, &Conflict{Paths: m.Paths, Details: details}
	}
	// Taking back a step from the merged tree to ours leads to the merged tree.
	plan, err := w.PlanUndo(ctx, []Step{{Before: filetree.Checkpoint{Tree: m.Tree}, After: filetree.Checkpoint{Tree: ours}}})
	if err != nil {
		return nil, err
	}
	return plan.Changes, w.Apply(ctx, plan)
}
