package builtin

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"

	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/workspace"
)

var (
	errGitDir  = errors.New("part of .git, which the built-in lanes never touch")
	errIgnored = errors.New("ignored by git, so the built-in lanes leave it alone")
)

// A place is a path that a lane may look at.
type place struct {
	root string // the workspace, or a dependency's folder outside it
	rel  string // slash-separated and free of links
	// label stands for root in a task, if root is not the workspace.
	label string
	// dependency says that the path is read-only, and free of ignore rules.
	dependency bool
}

func (p place) child(name string) place {
	p.rel = path.Join(p.rel, name)
	return p
}

func (p place) abs() string { return filepath.Join(p.root, filepath.FromSlash(p.rel)) }

func (p place) path() string { return path.Join(p.label, p.rel) }

// name writes the place as a task that runs in dir would name it.
func (p place) name(dir string) string {
	if p.label != "" {
		return workspace.Quote(p.path())
	}
	return nameFrom(dir, p.rel)
}

func nameFrom(dir, rel string) string {
	if name, err := filepath.Rel(filepath.FromSlash(dir), filepath.FromSlash(rel)); err == nil {
		rel = filepath.ToSlash(name)
	}
	return workspace.Quote(rel)
}

func (l *Lanes) at(rel string) place { return place{root: l.workspace.Root(), rel: rel} }

// editable resolves a path in the workspace, and refuses .git and what is ignored.
func (l *Lanes) editable(dir, name string) (string, error) {
	rel, err := l.workspace.Resolve(dir, name)
	if err != nil {
		return "", errors.Unwrap(err) // callers add the name
	}
	if !filepath.IsAbs(name) && inGitDir(path.Join(dir, filepath.ToSlash(name))) {
		return "", errGitDir // even if .git is a link to somewhere else
	}
	return rel, l.allowed(rel)
}

// readable is editable, but also lets through the project's dependencies.
func (l *Lanes) readable(dir, name string) (place, error) {
	rel, err := l.editable(dir, name)
	if p, ok := l.dependency(dir, name, rel, err); ok {
		return p, nil
	}
	return l.at(rel), err
}

func (l *Lanes) allowed(rel string) error {
	if inGitDir(rel) {
		return errGitDir
	}
	info, err := os.Lstat(l.at(rel).abs())
	if l.workspace.IgnoreRules().IgnoresPath(rel, err == nil && info.IsDir()) {
		return errIgnored
	}
	return nil
}

// named reports whether something has this very name, which then is no glob, no
// range and no markup.
func (l *Lanes) named(dir, name string) bool {
	if !filepath.IsAbs(name) {
		name = l.at(path.Join(dir, name)).abs()
	}
	_, err := os.Lstat(name)
	return err == nil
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

// explain words an error about a path. For a missing one it suggests the most
// similar name in the same folder.
func (l *Lanes) explain(dir, name string, err error) error {
	if !disk.Absent(err) {
		return workspace.PathError(name, err)
	}
	hint, best := "read a folder to list what is in it", 3
	if p, refused := l.readable(dir, name); refused == nil {
		parent, base := p.child(".."), strings.ToLower(path.Base(p.rel))
		entries, _, _ := parent.list(l.rulesIn(parent))
		for _, e := range entries {
			if d := levenshtein.ComputeDistance(base, strings.ToLower(e.Name())); d < best {
				hint, best = fmt.Sprintf("did you mean %s?", parent.child(e.Name()).name(dir)), d
			}
		}
	}
	return fmt.Errorf("%w; %s", workspace.PathError(name, fs.ErrNotExist), hint)
}
