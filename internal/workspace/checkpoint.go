package workspace

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/internal/git"
	"github.com/cueline-go/cueline/internal/workspace/objects"
)

// Checkpoint, Span and Change are those of package filetree.
type (
	Checkpoint = filetree.Checkpoint
	Span       = filetree.Span
	Change     = filetree.Change
)

// memo is what one checkpoint saves the next from doing again.
type memo struct {
	writer    *objects.Writer
	top       []entry
	leftovers Span
	leftOut   map[string]objects.ID
}

// Checkpoint stores the files that are protected or not ignored. It leaves out
// those added over leftovers while their content is the same. Every error but
// the context's wraps ErrUnavailable.
func (w *Workspace) Checkpoint(ctx context.Context, leftovers Span) (Checkpoint, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	c, err := w.checkpoint(ctx, leftovers)
	if err != nil || ctx.Err() != nil {
		w.memo = memo{}
		return Checkpoint{}, unavailable(ctx, err)
	}
	return c, nil
}

func unavailable(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return fmt.Errorf("%w: git is not installed, or not on PATH", ErrUnavailable)
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

func (w *Workspace) checkpoint(ctx context.Context, leftovers Span) (Checkpoint, error) {
	if _, err := exec.LookPath("git"); err != nil {
		return Checkpoint{}, err
	}
	if w.cfg.Rules.Unread != 0 {
		return Checkpoint{}, errTooManyEntries
	}
	around := make(chan string, 1)
	go func() {
		defer close(around)
		if repo, ok := git.Around(w.cfg.Root); ok {
			around <- repo.Digest(ctx)
		}
	}()
	tree, nested, err := w.storeTree(ctx, leftovers)
	digest := <-around
	if err != nil {
		return Checkpoint{}, err
	}
	slices.Sort(nested)
	for _, rel := range nested {
		if repo, ok := git.At(w.abs(rel)); ok {
			digest = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s %q %s", digest, rel, repo.Digest(ctx))))
		}
	}
	return Checkpoint{Tree: tree.String(), Git: digest}, nil
}

func (w *Workspace) storeTree(ctx context.Context, leftovers Span) (tree objects.ID, nested []string, err error) {
	m := &w.memo
	if m.writer != nil && m.writer.Stale() {
		*m = memo{}
	}
	store, err := w.store()
	if err != nil {
		return tree, nil, err
	}
	if m.top, nested, err = w.scan(ctx, m.top); err != nil {
		return tree, nil, err
	}
	if m.leftovers != leftovers {
		if m.leftOut, err = addedOver(ctx, store, leftovers); err != nil {
			return tree, nil, err
		}
		m.leftovers = leftovers
	}
	if m.writer == nil {
		if m.writer, err = store.NewWriter(ctx); err != nil {
			return tree, nil, err
		}
	}
	defer m.writer.Close()
	root, err := os.OpenRoot(w.cfg.Root)
	if err != nil {
		return tree, nil, err
	}
	defer root.Close()
	encoded, err := m.encode(ctx, root, "", m.top)
	if err == nil {
		tree, err = m.writer.Tree(encoded)
	}
	if err != nil {
		return tree, nil, err
	}
	return tree, nested, m.writer.Commit(ctx)
}

// encode stores what is new in a folder, and returns the folder as a tree.
func (m *memo) encode(ctx context.Context, root *os.Root, prefix string, entries []entry) ([]byte, error) {
	encoded := make([]byte, 0, 48*len(entries))
	for i := range entries {
		e := &entries[i]
		var err error
		switch {
		case e.Mode == objects.Folder:
			var sub []byte
			if sub, err = m.encode(ctx, root, prefix+e.name+"/", e.children); err != nil {
				return nil, err
			} else if len(sub) == 0 {
				continue
			}
			e.ID, err = m.writer.Tree(sub)
		case e.ID == objects.ID{}:
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			var data []byte
			if data, err = readContent(root, prefix+e.name, e.Mode); unreadable(err) {
				continue
			} else if err != nil {
				return nil, about(prefix+e.name, err)
			}
			e.ID, err = m.writer.Blob(data)
		}
		if err != nil {
			return nil, err
		}
		if len(m.leftOut) == 0 || m.leftOut[prefix+e.name] != e.ID {
			encoded = objects.AppendEntry(encoded, e.name, e.Version)
		}
	}
	return encoded, nil
}

// readContent returns what git stores for a file or link.
func readContent(root *os.Root, rel string, mode objects.Mode) ([]byte, error) {
	if mode == objects.Symlink {
		target, err := root.Readlink(rel)
		return []byte(filepath.ToSlash(target)), err
	}
	return disk.Read(root.OpenFile, rel, maxBlobBytes)
}

// addedOver returns the files that were added over a span. It knows of none if
// the trees stayed on another machine: then they count as changes, which is safe.
func addedOver(ctx context.Context, store objects.Store, span Span) (map[string]objects.ID, error) {
	deltas, err := store.Diff(ctx, span.From, span.To)
	if err != nil && !errors.Is(err, objects.ErrMissing) {
		return nil, err
	}
	added := map[string]objects.ID{}
	for _, d := range deltas {
		if d.Old.Mode == 0 {
			added[d.Path] = d.New.ID
		}
	}
	return added, nil
}
