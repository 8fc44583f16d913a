package checkpoint

import (
	"context"
	"io"

	"github.com/cueline-go/cueline/internal/checkpoint/objects"
	"github.com/cueline-go/cueline/internal/filetree"
)

// OldVersions returns, for each file that differs over a span, git's id of its
// content at the start. It is empty for a file that was added.
func (w *Folder) OldVersions(ctx context.Context, span filetree.Span) (map[string]string, error) {
	deltas, err := w.fileDeltas(ctx, span)
	versions := map[string]string{}
	for _, d := range deltas {
		if versions[d.Path] = ""; d.Old.Mode != 0 {
			versions[d.Path] = d.Old.ID.String()
		}
	}
	return versions, unavailable(ctx, err)
}

// ReadVersion gives visit the content that has this id.
func (w *Folder) ReadVersion(ctx context.Context, id string, visit func(io.Reader) error) error {
	parsed, err := objects.ParseID(id)
	if err != nil {
		return err
	}
	return w.store.Read(ctx, []objects.ID{parsed}, func(_ int, content io.Reader) error { return visit(content) })
}
