package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/internal/realpath"
)

const maxPathLen = 4096

var (
	errOutside = errors.New("outside the workspace; name a path inside it")
	errGitDir  = errors.New("part of .git, which the built-in lanes never touch")
	errIgnored = errors.New("ignored by git, so the built-in lanes leave it alone")
)

// Resolve returns the place of name in the workspace: slash-separated, with
// links resolved, and "." for the root. A relative name starts from dir, itself
// relative to the root. The end of the path need not exist.
func (w *Workspace) Resolve(dir, name string) (rel string, err error) {
	rel, err = w.resolve(dir, name)
	if err != nil {
		return "", about(name, err)
	}
	return rel, nil
}

func (w *Workspace) resolve(dir, name string) (string, error) {
	switch {
	case len(name) > maxPathLen:
		return "", fmt.Errorf("longer than the %d bytes that a path may have", maxPathLen)
	case strings.ContainsRune(name, 0):
		return "", errors.New("a path cannot hold a NUL")
	}
	at, err := realpath.From(w.cfg.Root, dir, name)
	if err != nil {
		return "", err
	}
	rel, err := filepath.Rel(w.cfg.Root, at)
	if err != nil || !filepath.IsLocal(rel) {
		return "", errOutside
	}
	return filepath.ToSlash(rel), nil
}

// admit resolves a path for a built-in, and refuses .git and what is ignored.
func (w *Workspace) admit(dir, name string) (string, error) {
	rel, err := w.resolve(dir, name)
	if err != nil {
		return "", err
	}
	if !filepath.IsAbs(name) && inGitDir(path.Join(dir, filepath.ToSlash(name))) {
		return "", errGitDir // even if .git is a link to somewhere else
	}
	return rel, w.allowed(rel)
}

func (w *Workspace) allowed(rel string) error {
	if inGitDir(rel) {
		return errGitDir
	}
	info, err := os.Lstat(w.abs(rel))
	if w.rules().IgnoresPath(rel, err == nil && info.IsDir()) {
		return errIgnored
	}
	return nil
}

func inGitDir(rel string) bool { return slices.ContainsFunc(strings.Split(rel, "/"), isGitDir) }

// isGitDir recognises each name that some file system takes for .git: in any
// case, with the characters that HFS+ skips, and in the spellings of NTFS.
func isGitDir(name string) bool {
	if name == "" || name[0] < utf8.RuneSelf && !strings.ContainsRune(".gG", rune(name[0])) {
		return false
	}
	name, _, _ = strings.Cut(name, ":")
	name = strings.TrimRight(strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, name), ". ")
	return strings.EqualFold(name, ".git") || strings.EqualFold(name, "git~1")
}

// quote writes a path so that it stays on one line and a task can name it.
func quote(name string) string {
	quoted := strconv.Quote(name)
	if name == "" || quoted[1:len(quoted)-1] != name || strings.TrimSpace(name) != name {
		return quoted
	}
	return name
}

// unquote reads a path from a line of a task.
func unquote(line string) string {
	line = strings.TrimSpace(line)
	if name, err := strconv.Unquote(line); err == nil && line[0] != '\'' {
		return name
	}
	return line
}

// shown writes rel as a task that runs in dir would name it.
func shown(dir, rel string) string {
	if name, err := filepath.Rel(filepath.FromSlash(dir), filepath.FromSlash(rel)); err == nil {
		rel = filepath.ToSlash(name)
	}
	return quote(rel)
}

// about puts a path before an error, in place of the system call and the
// absolute path that the controller has no use for.
func about(name string, err error) error {
	if disk.Absent(err) {
		err = fs.ErrNotExist
	} else if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	} else if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		err = linkErr.Err
	}
	return fmt.Errorf("%s: %w", clip(quote(name), 300), err)
}

// listed names the first few of many things.
func listed(names []string) string {
	const most = 20
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// Within reports whether a slash-separated path is one of the roots or below one.
func Within(name string, roots []string) bool { return filetree.Within(name, roots) }
