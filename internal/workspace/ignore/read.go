package ignore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/git"
)

// Read freezes the rules of root, looking at no more than limit names.
func Read(ctx context.Context, root string, limit int) (Rules, error) {
	f, err := os.Open(root + string(filepath.Separator) + ".")
	if err != nil {
		return Rules{}, err
	}
	f.Close()

	excludes, foldCase := git.Excludes(ctx, root)
	r := Rules{Global: readPatterns(excludes), FoldCase: foldCase || runtime.GOOS == "darwin" || runtime.GOOS == "windows"}
	repo, inRepo := git.Around(root)
	if inRepo && repo.Top != root {
		r.Outer = readOuter(repo.Top, root)
	}
	w := walk{ctx: ctx, budget: limit, index: r.index(root)}
	top := w.above(r.Outer)
	if len(r.Outer) > 0 {
		w.readTracked(top)
	}
	r.Unread = w.levels(top)
	r.Unsure = w.unsure
	w.recordTracked(top.with(w.inner[""]))
	for _, dir := range slices.Sorted(maps.Keys(w.inner)) {
		r.Inner = append(r.Inner, w.inner[dir])
	}
	return r, ctx.Err()
}

// A walk collects rules, one depth after another.
type walk struct {
	*index
	ctx    context.Context
	budget int
	unsure string
	files  []string // tracked, though git finds a pattern for them
}

// levels returns the first depth that it could not finish, or zero.
func (w *walk) levels(root Dir) (unread int) {
	level := []Dir{root}
	for len(level) > 0 && unread == 0 && w.ctx.Err() == nil {
		var next []Dir
		for _, d := range level {
			if w.budget < 0 || w.ctx.Err() != nil {
				unread = d.depth
				break
			}
			next = append(next, w.visit(d)...)
		}
		if unread == 0 && w.budget < 0 {
			unread = level[0].depth + 1
		}
		level = next
	}
	return unread
}

// visit records a folder's rules and returns the subfolders that they leave.
func (w *walk) visit(d Dir) (children []Dir) {
	s := readSource(d.abs(), d.path)
	if s.Repo {
		w.readTracked(d)
	}
	if s.Repo && d.path != "" || len(s.Patterns) > 0 {
		w.inner[w.fold(d.path)] = s
	}
	d = d.with(s)
	f, err := os.Open(d.abs())
	if err != nil {
		return nil
	}
	defer f.Close()
	for w.budget >= 0 {
		entries, err := f.ReadDir(1024)
		for _, e := range entries {
			if e.Name() == ".git" || d.Ignores(e.Name(), e.IsDir()) {
				continue
			}
			w.budget--
			if e.IsDir() {
				children = append(children, d.step(e.Name()))
			}
		}
		if err != nil {
			break
		}
	}
	return children
}

// readTracked lets the walk into ignored folders that hold tracked files, since
// one of those may be a submodule.
func (w *walk) readTracked(repo Dir) {
	around, _ := git.Around(repo.abs())
	files, err := around.Tracked(w.ctx, repo.abs(), "--ignored", "--exclude-standard")
	if err != nil && !errors.Is(err, exec.ErrNotFound) {
		w.unsure = fmt.Sprintf("cannot tell which files git tracks in %s: %v", around.Top, err)
	}
	for _, file := range slices.Compact(files) {
		w.files = append(w.files, join(repo.path, file))
		w.track(join(repo.path, file))
	}
}

// recordTracked keeps the tracked files that the rules would otherwise hide.
func (w *walk) recordTracked(root Dir) {
	d := root
	for _, file := range w.files {
		dir, name := path.Split(file)
		if dir = strings.TrimSuffix(dir, "/"); dir != d.path {
			d = root.Descend(path.Dir(file))
		}
		if d.excluded || d.matches(w.fold(file), false) || d.matches(w.fold(file), true) {
			s := w.inner[w.fold(dir)]
			s.Dir, s.Tracked = text(dir), append(s.Tracked, text(name))
			w.inner[w.fold(dir)] = s
		}
	}
}

// readOuter reads the folders from top down to root's parent. It drops the
// patterns that hide root itself, since the user has chosen to work there.
func readOuter(top, root string) (outer []source) {
	for dir, way := root, ""; dir != top; {
		way = path.Join(filepath.Base(dir), way)
		dir = filepath.Dir(dir)
		s := readSource(dir, way)
		s.Patterns = slices.DeleteFunc(s.Patterns, func(line text) bool {
			p := compile(string(line))
			for folder := way; folder != "." && !p.negated; folder = path.Dir(folder) {
				if p.matches(folder, true) {
					return true
				}
			}
			return false
		})
		if dir == top || len(s.Patterns) > 0 {
			outer = append(outer, s)
		}
	}
	slices.Reverse(outer)
	return outer
}

func readSource(dir, label string) source {
	s := source{Dir: text(label)}
	if repo, ok := git.At(dir); ok {
		s.Repo, s.Patterns = true, readPatterns(filepath.Join(repo.Common, "info", "exclude"))
	}
	// Git does not follow a .gitignore that is a link.
	name := filepath.Join(dir, ".gitignore")
	if info, err := os.Lstat(name); err == nil && info.Mode().IsRegular() {
		s.Patterns = append(s.Patterns, readPatterns(name)...)
	}
	return s
}

// readPatterns finds none in a file that cannot be read, like git.
func readPatterns(name string) (patterns []text) {
	data, _ := disk.Read(os.OpenFile, name, 100<<20)
	data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	for line := range strings.SplitSeq(string(data), "\n") {
		if line = trimSpaces(strings.TrimSuffix(line, "\r")); line != "" && line[0] != '#' {
			patterns = append(patterns, text(line))
		}
	}
	return patterns
}
