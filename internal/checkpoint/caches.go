package checkpoint

import (
	"context"
	"errors"
	"os"
	"path"
	"strings"

	"github.com/cueline-go/cueline/internal/checkpoint/objects"
	"github.com/cueline-go/cueline/internal/disk"
)

// isCache recognises what tools rebuild by themselves. Caches are in no
// checkpoint, so running the tests changes no protected folder.
func isCache(dir string, e entry) bool {
	switch e.name {
	case ".pytest_cache", ".mypy_cache", ".ruff_cache", ".DS_Store":
		return true
	}
	return path.Base(dir) == "__pycache__" && e.Mode != objects.Folder && strings.HasSuffix(e.name, ".pyc") ||
		e.name == "__pycache__" && e.Mode == objects.Symlink
}

// RemoveCaches deletes the caches beside the files of the latest checkpoint. A
// check runs after this, so that it never trusts a cache that a job has planted.
func (w *Folder) RemoveCaches(ctx context.Context) (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	root, err := os.OpenRoot(w.cfg.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, rel := range w.latest.caches {
		if path.Base(rel) == ".DS_Store" {
			continue // no check reads it
		}
		// A job may have made the folder read-only, to keep its cache there.
		if info, err := root.Lstat(path.Dir(rel)); err == nil && info.Name() == "__pycache__" {
			_ = root.Chmod(path.Dir(rel), info.Mode()|0o700)
		}
		if failed := root.RemoveAll(rel); failed != nil && !disk.Absent(failed) {
			err = errors.Join(err, failed)
		}
	}
	return errors.Join(err, ctx.Err())
}
