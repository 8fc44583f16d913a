package sandbox

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/internal/realpath"
)

type access int

const (
	hidden access = iota
	readOnly
	writable
)

// A rule gives the access to a path and to all below it that has no rule of its
// own. Only bubblewrap can honour the fields after the first two.
type rule struct {
	access access
	// fixed forbids renaming or deleting the path itself.
	fixed bool
	// source is shown in place of the path.
	source string
	// overlay is shown on top of the path. Writes to either are thrown away.
	overlay string
}

// A view is the file system as a program sees it.
type view struct {
	// rules are by real path.
	rules map[string]rule
	// links are the symbolic links on the way to those paths, with their real
	// targets. One in a hidden folder has to be made again inside the sandbox.
	links map[string]string
	// jobWritten are the folders in which an earlier job may have made links.
	jobWritten []string
}

func newView(p Policy) *view {
	v := &view{rules: map[string]rule{"/": {access: readOnly}}, links: map[string]string{}}
	for _, path := range append([]string{p.Workspace, p.Original}, p.Writable...) {
		if path != "" {
			v.jobWritten = append(v.jobWritten, realpath.Of(path))
		}
	}
	return v
}

// governing returns the rule that applies to a real path, and its own path.
func (v *view) governing(path string) (rule, string) {
	for ; ; path = filepath.Dir(path) {
		if r, ok := v.rules[path]; ok || path == filepath.Dir(path) {
			return r, path
		}
	}
}

// accessTo returns the access to what the host has at a real path. That is
// hidden if something else is shown in its place.
func (v *view) accessTo(path string) access {
	r, _ := v.governing(path)
	if r.source != "" {
		return hidden
	}
	return r.access
}

// paths lists the rules' paths, with each folder before what it holds.
func (v *view) paths() []string { return slices.Sorted(maps.Keys(v.rules)) }

func (v *view) hide(path string) { v.rules[realpath.Of(path)] = rule{access: hidden} }

// hideAll also drops the exceptions below path.
func (v *view) hideAll(path string) {
	path = realpath.Of(path)
	maps.DeleteFunc(v.rules, func(below string, _ rule) bool { return realpath.Contains(path, below) })
	v.hide(path)
}

// reveal makes a hidden path readable. It is for paths that are guessed, so it
// leaves alone one that was hidden by name, or that a job could have redirected.
func (v *view) reveal(path string) {
	if !filepath.IsAbs(path) || !exists(path) {
		return
	}
	target, links := trace(path)
	if _, named := v.rules[target]; named && len(links) == 0 || v.anyJobLink(links) {
		return
	}
	maps.Copy(v.links, links)
	if _, named := v.rules[target]; !named && v.accessTo(target) == hidden {
		v.rules[target] = rule{access: readOnly}
	}
}

// allow gives access to path and to all below it, except what is hidden by name.
func (v *view) allow(path string, a access) {
	target, links := trace(path)
	maps.Copy(v.links, links)
	maps.DeleteFunc(v.rules, func(below string, r rule) bool {
		return (r.access == readOnly || r.overlay != "") && r.source == "" && r.access <= a && realpath.Contains(target, below)
	})
	v.rules[target] = rule{access: a}
}

// protect makes a real path read-only if it is writable, and fixes the folders
// on the way to it: renaming one of those would free the path for a new file.
func (v *view) protect(path string) {
	if v.accessTo(path) != writable {
		return
	}
	v.rules[path] = rule{access: readOnly}
	for dir := filepath.Dir(path); v.accessTo(dir) == writable && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, ok := v.rules[dir]; !ok || v.rules[dir].overlay == "" {
			v.rules[dir] = rule{access: writable, fixed: true}
		}
	}
}

// leadsThroughJobLink says whether a job could have chosen where path leads.
func (v *view) leadsThroughJobLink(path string) bool {
	_, links := trace(path)
	return v.anyJobLink(links)
}

func (v *view) anyJobLink(links map[string]string) bool {
	for link := range links {
		if within(link, v.jobWritten...) {
			return true
		}
	}
	return false
}

// trace returns where path leads, and where each link on the way leads.
func trace(path string) (target string, links map[string]string) {
	links = map[string]string{}
	var walk func(at, name string) string
	walk = func(at, name string) string {
		if filepath.IsAbs(name) {
			at = "/"
		}
		for part := range strings.SplitSeq(name, "/") {
			next := filepath.Join(at, part)
			if text, err := os.Readlink(next); err == nil {
				if links[next] == "" {
					links[next] = realpath.Of(next)
					walk(at, text)
				}
				next = links[next]
			}
			at = next
		}
		return at
	}
	return walk("/", path), links
}
