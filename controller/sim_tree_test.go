package controller_test

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/internal/workspace"
)

// A folder is a set of files. A job writes the one that is named after it, and those
// that its task names after a plus. A tree's name is the list of its files.
type folder map[string]bool

func folderOf(tree string) folder {
	f := folder{}
	for _, name := range strings.Fields(tree)[1:] {
		f[name] = true
	}
	return f
}

func (f folder) tree() string {
	return strings.Join(append([]string{"tree"}, slices.Sorted(maps.Keys(f))...), " ")
}

// isFixed says whether the checks pass, and the reviewer approves.
func (f folder) isFixed() bool { return f["fixed"] }

func (w *world) write(root, key, task string) {
	f := w.folders[root]
	if f == nil {
		w.violate("job %s has no folder to work in", key)
		return
	}
	f[key] = true
	for _, word := range strings.Fields(task) {
		if name, ok := strings.CutPrefix(word, "+"); ok {
			f[name] = true
		} else if name, ok := strings.CutPrefix(word, "-"); ok {
			delete(f, name)
		}
	}
}

func difference(from, to string) (changes []filetree.Change) {
	before, after := strings.Fields(from), strings.Fields(to)
	for _, name := range slices.Concat(before, after) {
		if slices.Contains(before, name) != slices.Contains(after, name) {
			changes = append(changes, filetree.Change{Path: name, Kind: filetree.Modified})
		}
	}
	return changes
}

// A simTree is the workspace, or a copy of it.
type simTree struct {
	controller.Tree
	*life
	root string
}

func (simTree) Describe(context.Context) string                { return "" }
func (simTree) RemoveCaches(context.Context) error             { return nil }
func (simTree) Resolve(_, path string) (string, error)         { return path, nil }
func (simTree) Lock(context.Context) (*workspace.Lease, error) { return nil, nil }
func (simTree) List(context.Context) ([]string, error)         { return nil, nil }
