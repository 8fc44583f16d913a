package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/realpath"
)

const maxPathLen = 4096

// ErrOutside says that a path leads out of the workspace.
var ErrOutside = errors.New("outside the workspace; name a path inside it")

// CheckRoot says why no run can work in dir, whose links are resolved.
func CheckRoot(dir string) error {
	if info, err := os.Stat(dir); err != nil {
		return err
	} else if !info.IsDir() || !utf8.ValidString(dir) {
		return fmt.Errorf("%q is not a folder with a name in UTF-8", dir)
	}
	if user, err := os.UserHomeDir(); err == nil && realpath.Contains(dir, realpath.Of(user)) {
		return fmt.Errorf("%s contains your home folder, which jobs could then change", dir)
	}
	return nil
}

// Resolve returns the place of name in the workspace: slash-separated, with
// links resolved, and "." for the root. A relative name starts from dir, itself
// relative to the root. The end of the path need not exist.
func (w *Workspace) Resolve(dir, name string) (rel string, err error) {
	switch {
	case len(name) > maxPathLen:
		return "", PathError(name, fmt.Errorf("longer than the %d bytes that a path may have", maxPathLen))
	case strings.ContainsRune(name, 0):
		return "", PathError(name, errors.New("a path cannot hold a NUL"))
	}
	at, err := realpath.From(w.cfg.Root, dir, name)
	if err != nil {
		return "", PathError(name, err)
	}
	rel, err = filepath.Rel(w.cfg.Root, at)
	if err != nil || !filepath.IsLocal(rel) {
		return "", PathError(name, ErrOutside)
	}
	return filepath.ToSlash(rel), nil
}

// Quote writes a path so that it stays on one line and a task can name it.
func Quote(name string) string {
	quoted := strconv.Quote(name)
	if name == "" || quoted[1:len(quoted)-1] != name || strings.TrimSpace(name) != name {
		return quoted
	}
	return name
}

// PathError puts a path before an error, in place of the system call and the
// absolute path that the controller has no use for.
func PathError(name string, err error) error {
	if disk.Absent(err) {
		err = fs.ErrNotExist
	} else if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	} else if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		err = linkErr.Err
	}
	return fmt.Errorf("%.300s: %w", Quote(name), err)
}

// ListNames joins the first 20 names with commas, and counts the others.
func ListNames(names []string) string {
	const most = 20
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
