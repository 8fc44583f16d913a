package workspace

import (
	"context"
	"io"

	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/internal/workspace/objects"
)

// The kinds of Change.
const (
	Added    = filetree.Added
	Modified = filetree.Modified
	Deleted  = filetree.Deleted
)

func kindOf(existed, exists bool) string {
	switch {
	case !existed:
		return Added
	case !exists:
		return Deleted
	}
	return Modified
}

// Changes lists the files that differ over a span, in the order of their paths.
func (w *Workspace) Changes(ctx context.Context, span Span) ([]Change, error) {
	deltas, err := w.diff(ctx, span)
	var changes []Change
	for _, d := range deltas {
		changes = append(changes, Change{Path: d.Path, Kind: kindOf(d.Old.Mode != 0, d.New.Mode != 0), Insertions: d.Insertions, Deletions: d.Deletions})
	}
	return changes, err
}

func (w *Workspace) diff(ctx context.Context, span Span) ([]objects.Delta, error) {
	store, err := w.store()
	if err != nil {
		return nil, err
	}
	deltas, err := store.Diff(ctx, span.From, span.To)
	if err != nil {
		return nil, unavailable(ctx, err)
	}
	return deltas, nil
}

// Patch writes a span as a patch that git apply takes.
func (w *Workspace) Patch(ctx context.Context, out io.Writer, span Span) error {
	store, err := w.store()
	if err == nil {
		err = store.Patch(ctx, out, span.From, span.To)
	}
	if err != nil {
		return unavailable(ctx, err)
	}
	return nil
}
