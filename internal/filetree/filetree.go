// Package filetree describes checkpoints of a folder and the differences between
// them. It does no I/O, so the pure core can use it.
package filetree

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// A Checkpoint is the state of the workspace at one moment.
type Checkpoint struct {
	// Tree is git's id for the files. Equal content gives an equal id anywhere.
	Tree string `json:"tree"`
	// Attributes names a record of what a git tree leaves out: permissions, owners
	// and empty folders.
	Attributes string `json:"attributes,omitempty"`
	// Refs names a record of the repository's branches, tags and stashes.
	Refs string `json:"refs,omitempty"`
	// Programs holds a digest of each git setting or hook that runs a program, by
	// its description.
	Programs map[string]string `json:"programs,omitempty"`
	// Git is what a run of format 1 has instead: one digest of all config and hooks.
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

// Names joins the first ten of many names, and counts the rest.
func Names(names []string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// Paths returns the changes' paths.
func Paths(changes []Change) (paths []string) {
	for _, c := range changes {
		paths = append(paths, c.Path)
	}
	return paths
}
