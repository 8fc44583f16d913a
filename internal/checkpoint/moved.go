package checkpoint

import (
	"context"
	"strings"
	"time"

	"github.com/cueline-go/cueline/internal/checkpoint/objects"
	"github.com/cueline-go/cueline/internal/filelock"
)

// movedIn stores the list of added files that are older than the job and were in
// no checkpoint. "mv cfg config" does that to an ignored cfg/local.db. Undo must
// not delete such a file, since it cannot put it back where it came from.
func (w *Folder) movedIn(ctx context.Context, look Look, step []objects.Delta) (list string, _ error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	began, known := w.previous.began, w.previous.top
	if w.previous.tree != look.Latest.Tree { // an earlier process took that checkpoint
		began, known = look.JobBegan.Add(-20*time.Millisecond).UnixNano(), nil
	}
	stored := map[objects.ID]bool{}
	for _, d := range step {
		stored[d.Old.ID] = true
	}
	var inodes map[uint64]bool
	var moved []string
	for _, d := range step {
		if d.Old.Mode != 0 || stored[d.New.ID] {
			continue
		}
		e, err := statPath(w.abs(d.Path))
		born, ok := birth(w.abs(d.Path))
		if !ok {
			born = e.stamp.modified
		}
		if born%int64(time.Second) == 0 {
			born += int64(2 * time.Second) // the file system keeps whole seconds
		}
		if err != nil || born >= began {
			continue
		}
		if inodes == nil {
			inodes = map[uint64]bool{}
			walk("", known, func(_ string, e *entry) { inodes[e.inode] = e.inode != 0 && e.ID != objects.ID{} })
		}
		if !inodes[e.inode] {
			moved = append(moved, d.Path)
		}
	}
	if len(moved) == 0 {
		return "", nil
	}
	err := w.write(ctx, filelock.Shared, func() ([]string, error) {
		id, err := w.writer.Blob([]byte(strings.Join(moved, "\x00")))
		list = id.String()
		return []string{list}, err
	})
	return list, err
}
