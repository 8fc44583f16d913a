package workspace

import (
	"errors"
	"os"
	"strings"
)

// Exists reports whether a path leads to something inside the workspace,
// ignored or not.
func (w *Workspace) Exists(path string) bool {
	rel, err := w.resolve(".", path)
	if err == nil {
		_, err = os.Lstat(w.abs(rel))
	}
	return err == nil
}

// Contains reports whether a file inside the workspace, ignored or not,
// holds text. Byte order marks and the kind of line end make no difference. For
// a missing file the error wraps fs.ErrNotExist.
func (w *Workspace) Contains(path, text string) (bool, error) {
	rel, err := w.Resolve(".", path)
	if err != nil {
		return false, err
	}
	root, err := os.OpenRoot(w.cfg.Root)
	if err != nil {
		return false, err
	}
	defer root.Close()
	held, err := readText(root, rel)
	if err != nil && !errors.Is(err, errBinary) {
		return false, about(path, err)
	}
	return strings.Contains(held, unixLines(text)), nil
}
