// Package filetree describes checkpoints of a folder and the differences between
// them. It does no I/O, so the pure core can use it.
package filetree

import (
	"path"
	"slices"
	"strings"
)

// A Checkpoint is the state of the workspace at one moment.
type Checkpoint struct {
	// Tree is git's id for the files. Equal content gives an equal id anywhere.
	Tree string `json:"tree"`
	// Git is a digest of the configuration and hooks of the repositories around
	// and in the workspace. It is empty if there are none.
	Git string `json:"git,omitempty"`
}

// A Span names two trees, an earlier and a later one.
type Span struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// The kinds of Change.
const (
	Added    = "added"
	Modified = "modified"
	Deleted  = "deleted"
)

// A Change is what happened to one file. Lines are not counted in a binary file.
type Change struct {
	Path       string `json:"path"`
	Kind       string `json:"kind"`
	Insertions int    `json:"insertions,omitempty"`
	Deletions  int    `json:"deletions,omitempty"`
}

// Under returns a test for changes at or below one of the roots.
func Under(roots ...string) func(Change) bool {
	return func(c Change) bool { return Within(c.Path, roots) }
}

// Within reports whether a slash-separated path is one of the roots or below one.
func Within(name string, roots []string) bool {
	name = path.Clean(name)
	return slices.ContainsFunc(roots, func(root string) bool {
		root = path.Clean(root)
		if root == "." {
			return !path.IsAbs(name) && name != ".." && !strings.HasPrefix(name, "../")
		}
		return name == root || strings.HasPrefix(name, strings.TrimSuffix(root, "/")+"/")
	})
}
