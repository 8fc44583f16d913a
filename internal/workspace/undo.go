package workspace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/workspace/objects"
)

// A history is what the spans did to one path.
type history struct {
	versions              []objects.Version // the first is the one to restore
	insertions, deletions []int             // totals on reaching each version
	interrupted           bool              // somebody else edited it between two spans
}

// Undo takes back spans, which are given oldest first, and returns what it
// changed. It changes all files or none: one that somebody else edited between
// or after the spans gives an error that wraps ErrEditedSince. Files that are
// already back are skipped. The caller holds the lock.
func (w *Workspace) Undo(ctx context.Context, spans []Span) ([]Change, error) {
	histories, err := w.histories(ctx, spans)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(w.cfg.Root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	swaps, changes, err := planUndo(root, histories)
	if err != nil {
		return nil, err
	}
	if err := w.fillUndo(ctx, swaps, histories); err != nil {
		return nil, unavailable(ctx, err)
	}
	if err := swapAll(root, swaps); err != nil {
		return nil, fmt.Errorf("undo: %w", err)
	}
	for _, s := range swaps {
		// Like git, keep no folder that has just lost its last file.
		for dir := path.Dir(s.Path); !s.New.exists() && dir != "."; dir = path.Dir(dir) {
			if info, err := root.Lstat(dir); err != nil || !info.IsDir() || root.Remove(dir) != nil {
				break
			}
		}
	}
	return changes, nil
}

func (w *Workspace) histories(ctx context.Context, spans []Span) (map[string]*history, error) {
	histories := map[string]*history{}
	for _, span := range spans {
		deltas, err := w.diff(ctx, span)
		if err != nil {
			return nil, err
		}
		for _, d := range deltas {
			h := histories[d.Path]
			if h == nil {
				h = &history{versions: []objects.Version{d.Old}, insertions: []int{0}, deletions: []int{0}}
				histories[d.Path] = h
			}
			// An earlier version is no stranger's edit: a span was undone.
			from := slices.Index(h.versions, d.Old)
			h.interrupted = h.interrupted || from < 0
			h.versions = append(h.versions, d.New)
			h.insertions = append(h.insertions, h.insertions[max(from, 0)]+d.Insertions)
			h.deletions = append(h.deletions, h.deletions[max(from, 0)]+d.Deletions)
		}
	}
	return histories, nil
}

// planUndo returns the swaps, still without the data to restore.
func planUndo(root *os.Root, histories map[string]*history) (swaps []swap, changes []Change, err error) {
	goes := func(rel string) bool { return histories[rel] != nil && histories[rel].versions[0].Mode == 0 }
	var edited []string
	for _, rel := range slices.Sorted(maps.Keys(histories)) {
		h := histories[rel]
		now, obstacle, err := look(root, rel, maxBlobBytes)
		if errors.Is(err, disk.ErrNotRegular) || errors.Is(err, disk.ErrTooLarge) {
			edited = append(edited, quote(rel))
			continue
		} else if err != nil {
			return nil, nil, fmt.Errorf("undo: %w", about(rel, err))
		}
		blocked := obstacle != "" && !goes(obstacle)
		var version objects.Version
		if now.Mode == objects.Folder {
			now, blocked = content{}, !goes(rel) && !holdsOnly(root, rel, goes)
		} else if now.exists() {
			version = objects.Version{Mode: now.Mode, ID: objects.BlobID(now.Data)}
		}
		switch at := slices.Index(h.versions, version); {
		case at == 0:
		case at < 0 && h.versions[0] == h.versions[len(h.versions)-1]: // the spans left no trace to take back
		case at < 0 || h.interrupted || blocked:
			edited = append(edited, quote(rel))
		default:
			swaps = append(swaps, swap{Path: rel, Old: now})
			changes = append(changes, Change{Path: rel, Kind: kindOf(now.exists(), !goes(rel)), Insertions: h.deletions[at], Deletions: h.insertions[at]})
		}
	}
	if len(edited) > 0 {
		return nil, nil, fmt.Errorf("%w: %s; nothing was undone, so that those edits are kept", ErrEditedSince, listed(edited))
	}
	return swaps, changes, nil
}

// holdsOnly reports whether every file below dir passes the test.
func holdsOnly(root *os.Root, dir string, test func(rel string) bool) bool {
	entries, err := readDir(root, dir)
	for _, e := range entries {
		if rel := path.Join(dir, e.Name()); e.IsDir() && !holdsOnly(root, rel, test) || !e.IsDir() && !test(rel) {
			return false
		}
	}
	return err == nil
}

func (w *Workspace) fillUndo(ctx context.Context, swaps []swap, histories map[string]*history) error {
	store, err := w.store()
	if err != nil {
		return err
	}
	var ids []objects.ID
	for _, s := range swaps {
		if v := histories[s.Path].versions[0]; v.Mode != 0 {
			ids = append(ids, v.ID)
		}
	}
	blobs, err := store.Blobs(ctx, ids)
	for i, s := range swaps {
		v := histories[s.Path].versions[0]
		swaps[i].New = s.Old.become(v.Mode, blobs[v.ID])
	}
	return err
}
