package builtin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/cueline-go/cueline/internal/workspace"
	"github.com/cueline-go/cueline/internal/workspace/ignore"
)

// maxGlobGroups bounds the groups in braces, each of which multiplies the cost of a match.
const maxGlobGroups = 3

// An Entry is a regular file that the lanes may see.
type Entry struct {
	Path string // from the workspace's root
	fs.DirEntry

	lanes *Lanes
	place place
}

// Load is [Lanes.Load] without checking the path again. It may be called from
// any goroutine, also after the walk.
func (e Entry) Load() (File, error) {
	f, err := e.lanes.load(e.place)
	if err != nil {
		return File{}, workspace.PathError(e.Path, err)
	}
	return f, nil
}

// List returns the paths of the files that Walk visits.
func (l *Lanes) List(ctx context.Context) (paths []string, _ error) {
	err := l.Walk(ctx, func(e Entry) error {
		paths = append(paths, e.Path)
		return nil
	})
	return paths, err
}

// Walk visits, by name, each regular file that is not ignored and not in .git.
// It follows no link and passes over folders that it cannot read. An error from
// visit ends the walk and is returned.
func (l *Lanes) Walk(ctx context.Context, visit func(Entry) error) error {
	w := walk{lanes: l, visit: visit}
	return w.run(ctx, l.at("."), "**")
}

// A walk visits the files that match a glob, and keeps track of what it leaves out.
type walk struct {
	lanes *Lanes
	dir   string // what names in skipped start from
	visit func(Entry) error

	skipped []string // "name (why)"
	ignored int      // files and folders
}

func (w *walk) run(ctx context.Context, base place, glob string) error {
	return w.folder(ctx, base, ".", glob, w.lanes.rulesIn(base))
}

func (w *walk) folder(ctx context.Context, at place, below, glob string, rules ignore.Dir) error {
	entries, ignored, err := at.list(rules)
	if err != nil && below == "." {
		return err
	} else if err != nil {
		w.skip(at, err)
	}
	wanted := func(e fs.DirEntry) bool {
		child := path.Join(below, e.Name())
		if e.IsDir() {
			return strings.Contains(glob, "**") || strings.Count(child, "/") < strings.Count(glob, "/")
		}
		return doublestar.MatchUnvalidated(glob, child)
	}
	for _, e := range ignored {
		if wanted(e) {
			w.ignored++
		}
	}
	for _, e := range entries {
		err := ctx.Err()
		switch child := at.child(e.Name()); {
		case err != nil:
		case e.Type() == fs.ModeSymlink:
			// What it leads to in the workspace has a path of its own.
			if info, err := os.Stat(child.abs()); err == nil && wanted(fs.FileInfoToDirEntry(info)) {
				w.skip(child, errors.New("a link; name it to follow it"))
			}
		case !wanted(e):
		case e.IsDir():
			err = w.folder(ctx, child, path.Join(below, e.Name()), glob, rules.Enter(e.Name()))
		case e.Type().IsRegular():
			err = w.visit(Entry{Path: child.path(), DirEntry: e, lanes: w.lanes, place: child})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) skip(p place, why error) {
	if errors.Is(why, errBinary) {
		why = errors.New("binary")
	}
	w.skipped = append(w.skipped, fmt.Sprintf("%s (%v)", p.name(w.dir), errors.Unwrap(workspace.PathError("", why))))
}

// rulesIn returns the ignore rules inside a folder.
func (l *Lanes) rulesIn(p place) ignore.Dir {
	if p.dependency {
		return ignore.Rules{}.Root(p.root)
	}
	return l.workspace.IgnoreRules().Descend(p.rel)
}

// list returns the entries of a folder that the lanes may see, and those that are ignored.
func (p place) list(rules ignore.Dir) (visible, ignored []fs.DirEntry, err error) {
	// The last element makes the open fail, not wait, if the folder has become a FIFO.
	f, err := os.OpenInRoot(p.root, p.rel+"/.")
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	entries, err := f.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	venv := p.dependency && isVenv(p.abs())
	for _, e := range entries {
		switch name := e.Name(); {
		case isGitDir(name):
		case rules.Ignores(name, e.IsDir()), venv && !isVenvLibrary(name), p.dependency && holdsCredentials(name):
			ignored = append(ignored, e)
		default:
			visible = append(visible, e)
		}
	}
	return visible, ignored, err
}

// splitGlob splits name into a folder and a glob to match below it. The glob is
// empty if name is a plain path. A name that exists, such as app/[id], is no glob.
func (l *Lanes) splitGlob(dir, name string) (base, glob string, err error) {
	parts := strings.Split(name, "/")
	plain := 0
	for plain < len(parts) && (!strings.ContainsAny(parts[plain], "*?[{") || l.named(dir, strings.Join(parts[:plain+1], "/"))) {
		plain++
	}
	if plain == len(parts) {
		return name, "", nil
	}
	base, glob = strings.Join(parts[:plain], "/"), path.Join(parts[plain:]...)
	switch {
	case !doublestar.ValidatePattern(glob):
		return "", "", errors.New("not a valid glob; write it as in *.go or src/**/*.{js,ts}")
	case strings.Count(glob, "{") > maxGlobGroups:
		return "", "", fmt.Errorf("has more than %d groups in braces; write one glob a line", maxGlobGroups)
	case len(parts) == 1:
		glob = "**/" + glob
	case strings.HasSuffix(name, "/"):
		glob += "/**"
	case plain == 1 && base == "":
		base = "/"
	}
	return base, glob, nil
}

// locate resolves a line of a read or search task: a path, or a folder and a glob.
func (l *Lanes) locate(dir, name string) (p place, glob string, isDir bool, err error) {
	base, glob, err := l.splitGlob(dir, name)
	if err != nil {
		return place{}, "", false, err
	}
	if p, err = l.readable(dir, base); err != nil {
		return place{}, "", false, err
	}
	info, err := os.Stat(p.abs())
	return p, glob, err == nil && info.IsDir(), err
}
