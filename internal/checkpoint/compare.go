package checkpoint

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/cueline-go/cueline/internal/checkpoint/objects"
	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/internal/git"
)

// Changes lists, for each span, the files that differ, in the order of their paths.
func (w *Folder) Changes(ctx context.Context, spans ...filetree.Span) ([][]filetree.Change, error) {
	all, err := w.store.Diffs(ctx, spans...)
	changes := make([][]filetree.Change, len(spans))
	for i, deltas := range all {
		for _, d := range deltas {
			if !d.IsFolder() {
				changes[i] = append(changes[i], changeOf(d))
			}
		}
	}
	return changes, unavailable(ctx, err)
}

func changeOf(d objects.Delta) filetree.Change {
	c := filetree.Change{Path: d.Path, Kind: filetree.Modified, Insertions: d.Insertions, Deletions: d.Deletions}
	if d.Old.Mode == 0 {
		c.Kind = filetree.Added
	} else if d.New.Mode == 0 {
		c.Kind = filetree.Deleted
	}
	return c
}

func (w *Folder) fileDeltas(ctx context.Context, span filetree.Span) ([]objects.Delta, error) {
	all, err := w.store.Diffs(ctx, span)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(all[0], objects.Delta.IsFolder), nil
}

// Patch writes a span as a patch that git apply takes, with prefix before every path.
func (w *Folder) Patch(ctx context.Context, out io.Writer, span filetree.Span, prefix string) error {
	return unavailable(ctx, w.store.Patch(ctx, out, span, prefix))
}

// AttributeChanges lists the differences that a patch cannot show: permissions,
// special files and empty folders. Each path counts as added if it is a new empty
// folder, and as modified otherwise.
func (w *Folder) AttributeChanges(ctx context.Context, from, to filetree.Checkpoint) (changes []filetree.Change, _ error) {
	if from.Attributes == to.Attributes {
		return nil, nil
	}
	tables, err := w.attributeTables(ctx, from.Attributes, to.Attributes)
	if err != nil {
		return nil, unavailable(ctx, err)
	}
	old, now := tables[from.Attributes], tables[to.Attributes]
	for _, rel := range old.differing(now) {
		was, is := old.exceptions[rel], now.exceptions[rel]
		mode := max(was.Mode, is.Mode)
		switch {
		case is.NotInTree && is.Mode == objects.Folder && was.Mode == 0:
			changes = append(changes, filetree.Change{Path: rel, Kind: filetree.Added})
		case was.NotInTree != is.NotInTree || cmp.Or(old.of(rel, mode), &attributes{}).Perm != cmp.Or(now.of(rel, mode), &attributes{}).Perm:
			changes = append(changes, filetree.Change{Path: rel, Kind: filetree.Modified})
		}
	}
	return changes, nil
}

// GitActivity says what happened to branches, tags and stashes between two checkpoints.
func (w *Folder) GitActivity(ctx context.Context, from, to filetree.Checkpoint) []string {
	if from.Refs == to.Refs {
		return nil
	}
	// A repository that did not exist has no record, which reads as no refs.
	before, _ := w.store.Bytes(ctx, from.Refs)
	after, _ := w.store.Bytes(ctx, to.Refs)
	repo, _ := git.Around(w.cfg.Root)
	return repo.Activity(ctx, string(before), string(after))
}
