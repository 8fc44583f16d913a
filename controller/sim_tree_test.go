package controller_test

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/checkpoint"
	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/internal/workspace"
	"github.com/cueline-go/cueline/internal/workspace/builtin"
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

func (simTree) Describe(context.Context) string                       { return "" }
func (simTree) RemoveCaches(context.Context) error                    { return nil }
func (simTree) Resolve(_, path string) (string, error)                { return path, nil }
func (simTree) Lock(context.Context) (*workspace.Lease, error)        { return nil, nil }
func (simTree) Walk(context.Context, func(builtin.Entry) error) error { return nil }
func (simTree) Load(string) (builtin.File, error)                     { return builtin.File{}, fs.ErrNotExist }

func (t simTree) Exists(name string) (found bool) {
	_ = t.effect("exists", func(bool) { found = t.folders[t.root][name] })
	return found
}

func (t simTree) MatchPatterns(context.Context) (patterns []filetree.Pattern, _ error) {
	for _, name := range t.Policy.Protect {
		patterns = append(patterns, filetree.Pattern{Text: name})
	}
	return patterns, nil
}

func (t simTree) Take(context.Context, checkpoint.Options) (c filetree.Checkpoint, err error) {
	exists := true
	err = t.effect("checkpoint", func(bool) { c.Tree, exists = t.folders[t.root].tree(), t.folders[t.root] != nil })
	if !exists {
		err = fs.ErrNotExist
	}
	return c, err
}

// Observe has no outputs of checks and no edits by others to keep apart.
func (t simTree) Observe(ctx context.Context, look checkpoint.Look) (r filetree.Report, err error) {
	r.History = look.History
	r.Latest, err = t.Take(ctx, checkpoint.Options{})
	r.Source, r.Same = r.Latest.Tree, r.Latest.Tree == look.Latest.Tree
	r.Step, r.Own = difference(look.Latest.Tree, r.Source), difference(look.Start.Tree, r.Source)
	r.All = r.Own
	return r, err
}

func (simTree) Changes(_ context.Context, spans ...filetree.Span) ([][]filetree.Change, error) {
	return [][]filetree.Change{difference(spans[0].From, spans[0].To)}, nil
}

func (simTree) Patch(_ context.Context, out io.Writer, span filetree.Span, _ string) error {
	_, err := fmt.Fprintln(out, span)
	return err
}

func (t simTree) MakeCopy(_ context.Context, opts checkpoint.CopyOptions) (checkpoint.Dependencies, error) {
	return checkpoint.Dependencies{}, t.effect("copy", func(bool) {
		if t.folders[opts.Path] == nil || !opts.Reuse {
			t.folders[opts.Path] = folderOf(opts.Tree)
		}
	})
}

func (t simTree) RemoveCopy(path string) error {
	return t.effect("remove", func(bool) {
		for id, p := range t.processes {
			if p.workspace == path && !t.isDurable([]string{controller.EventJobStatus}, id, `"tree_after"`) {
				t.violate("the copy of job %s was removed before its result was durable", p.key)
			}
		}
		delete(t.folders, path)
	})
}

// Merge writes a file at a time, so that a crash can fall between two. Two jobs that
// have both added the file "shared" conflict.
func (t simTree) Merge(_ context.Context, base, ours, theirs string) ([]filetree.Change, error) {
	if !folderOf(base)["shared"] && folderOf(ours)["shared"] && folderOf(theirs)["shared"] {
		return nil, &checkpoint.Conflict{Paths: []string{"shared"}}
	}
	for _, c := range difference(base, theirs) {
		err := t.effect("merge", func(bool) {
			t.checkNoWriter("a merge")
			if t.folders[t.root][c.Path] = true; !folderOf(theirs)[c.Path] {
				delete(t.folders[t.root], c.Path)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func (t simTree) Edit(_ context.Context, edit builtin.EditJob) (builtin.Result, error) {
	state, err := t.outsider().LoadState(context.Background(), "sim")
	if err != nil {
		return builtin.Result{}, err
	}
	job, _ := state.Job(edit.ID)
	return builtin.Result{Output: "edited"}, t.effect("edit "+job.Spec.Key, func(bool) {
		if t.journal[edit.ID] {
			t.violate("job %s ran twice", job.Spec.Key)
		}
		t.checkStart(edit.ID, job.Spec.Key, t.root == t.dir)
		t.journal[edit.ID] = true
		t.write(t.root, job.Spec.Key, edit.Task)
	})
}

func (t simTree) FinishEdit(_ context.Context, jobID string) (builtin.Result, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.journal[jobID] {
		return builtin.Result{}, workspace.ErrNotStarted
	}
	return builtin.Result{Output: "edited"}, nil
}
