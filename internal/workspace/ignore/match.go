package ignore

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A Dir applies the rules inside one folder. It is safe for concurrent use.
type Dir struct {
	*index
	path     string // from the root, whose own is empty
	depth    int
	layers   []layer // the weakest first
	excluded bool    // the folder is ignored, but for tracked files
}

// index is the rules, arranged for look-up.
type index struct {
	root     string
	foldCase bool
	unread   int
	global   []pattern
	inner    map[string]source
	tracked  map[string]bool // tracked files and the folders that lead to them
}

// A layer is the patterns of one folder, and how a path from the root becomes
// a path from that folder.
type layer struct {
	patterns []pattern
	prefix   string
	strip    int
}

// Root returns the rules of the folder that they were read from.
func (r Rules) Root(root string) Dir {
	x := r.index(root)
	return x.above(r.Outer).with(x.inner[""])
}

func (r Rules) index(root string) *index {
	x := &index{root: root, foldCase: r.FoldCase, unread: r.Unread, inner: map[string]source{}, tracked: map[string]bool{}}
	x.global = x.compile(r.Global)
	for _, s := range r.Inner {
		x.inner[x.fold(string(s.Dir))] = s
		for _, name := range s.Tracked {
			x.track(join(string(s.Dir), string(name)))
		}
	}
	return x
}

func (x *index) track(file string) {
	for p := x.fold(file); p != "." && !x.tracked[p]; p = path.Dir(p) {
		x.tracked[p] = true
	}
}

// above returns the root before its own rules are added.
func (x *index) above(outer []source) Dir {
	d := Dir{index: x, depth: 1, layers: []layer{{patterns: x.global}}}
	for i, s := range outer {
		prefix := x.fold(string(s.Dir)) + "/"
		if i == 0 {
			d.layers[0].prefix = prefix
		}
		d.layers = append(d.layers, layer{patterns: x.compile(s.Patterns), prefix: prefix})
	}
	return d
}

func (x *index) fold(s string) string {
	if x.foldCase {
		return strings.ToLower(s)
	}
	return s
}

func (x *index) compile(lines []text) []pattern {
	patterns := make([]pattern, len(lines))
	for i, line := range lines {
		patterns[i] = compile(x.fold(string(line)))
	}
	return patterns
}

// Ignores reports whether an entry of the folder is ignored. A folder that
// leads to a tracked file is not.
func (d Dir) Ignores(name string, isDir bool) bool {
	p := d.fold(join(d.path, name))
	return !d.tracked[p] && (d.excluded || d.matches(p, isDir))
}

// IgnoresPath is Ignores for a clean slash-separated path below the folder.
func (d Dir) IgnoresPath(rel string, isDir bool) bool {
	return rel != "." && d.Descend(path.Dir(rel)).Ignores(path.Base(rel), isDir)
}

// Descend is Enter for a clean slash-separated path below the folder.
func (d Dir) Descend(rel string) Dir {
	if rel != "." {
		for name := range strings.SplitSeq(rel, "/") {
			d = d.Enter(name)
		}
	}
	return d
}

// Enter returns the rules inside a subfolder.
func (d Dir) Enter(name string) Dir {
	d = d.step(name)
	if d.unread != 0 && d.depth >= d.unread {
		return d.with(readSource(d.abs(), d.path))
	}
	return d.with(d.inner[d.fold(d.path)])
}

func (d Dir) step(name string) Dir {
	d.path = join(d.path, name)
	d.depth++
	d.excluded = d.excluded || d.matches(d.fold(d.path), true)
	return d
}

func (d Dir) with(s source) Dir {
	strip := len(d.fold(join(d.path, "")))
	if s.Repo {
		d.layers = []layer{{patterns: d.global, strip: strip}}
		d.excluded = d.excluded && !d.tracked[d.fold(d.path)] // a submodule in an ignored folder counts
	}
	if len(s.Patterns) > 0 {
		d.layers = append(slices.Clip(d.layers), layer{patterns: d.compile(s.Patterns), strip: strip})
	}
	return d
}

func (d Dir) abs() string { return filepath.Join(d.root, filepath.FromSlash(d.path)) }

// matches gives the verdict of the last pattern that matches.
func (d Dir) matches(path string, isDir bool) bool {
	for _, l := range slices.Backward(d.layers) {
		rel := l.prefix + path[l.strip:]
		for _, p := range slices.Backward(l.patterns) {
			if p.matches(rel, isDir) {
				return !p.negated
			}
		}
	}
	return false
}
