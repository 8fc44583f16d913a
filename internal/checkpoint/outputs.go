package checkpoint

import (
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/internal/checkpoint/objects"
	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/internal/git"
)

// withoutOutputs drops, from what a check changed, its output: files that git does
// not track and that no work job has written.
//
// A job that runs the tests writes their report too. So an untracked file of a job's
// also counts as output once a check has rewritten it twice in a row.
func (w *Folder) withoutOutputs(ctx context.Context, look Look, step []objects.Delta, byRun map[string]objects.Delta) ([]objects.Delta, error) {
	known, err := w.fileDeltas(ctx, filetree.Span{From: look.Source, To: look.Latest.Tree})
	if err != nil {
		return nil, err
	}
	isOutput := map[string]bool{}
	for _, d := range known {
		isOutput[d.Path] = true
	}
	t := tracker{Folder: w, repos: map[string]map[string]bool{}, folders: map[string]git.Repo{}}
	defer t.saveCreated()
	return slices.DeleteFunc(slices.Clone(step), func(d objects.Delta) bool {
		if ours, written := byRun[d.Path]; written {
			if !isOutput[d.Path] && (!look.Again || d.New.Mode == 0) {
				return false
			}
			d.Old = ours.Old // outside a repository, a file that the run created is untracked
		}
		return !t.tracks(ctx, d)
	}), nil
}

// A tracker says which files git tracks. It asks each repository once.
type tracker struct {
	*Folder
	folders map[string]git.Repo
	repos   map[string]map[string]bool
	// created holds the files outside any repository that a check has created, in
	// this run or an earlier one. Any other file there counts as tracked.
	created map[string]bool
}

func (t *tracker) tracks(ctx context.Context, d objects.Delta) bool {
	dir := path.Dir(d.Path)
	repo, known := t.folders[dir]
	if !known {
		repo, _ = git.Around(t.abs(dir))
		t.folders[dir] = repo
	}
	if repo.Top == "" {
		if t.created == nil {
			list, _ := os.ReadFile(t.createdFile())
			t.created = setOf(strings.Split(string(list), "\x00"))
		}
		if d.Old.Mode == 0 {
			t.created[d.Path] = true
		}
		return !t.created[d.Path]
	}
	if _, asked := t.repos[repo.Top]; !asked {
		files, err := repo.Tracked(ctx, repo.Top)
		if t.repos[repo.Top] = nil; err == nil {
			t.repos[repo.Top] = setOf(files)
		}
	}
	// If git cannot say, the file counts as tracked, which is the safe side.
	tracked := t.repos[repo.Top]
	return tracked == nil || tracked[strings.TrimSuffix(repo.Prefix(t.abs(d.Path)), "/")]
}

func (t *tracker) createdFile() string { return filepath.Join(string(t.store), "created-by-checks") }

func (t *tracker) saveCreated() {
	if t.created != nil {
		// Without the list, the next run only takes its check to have changed the source.
		_ = disk.Write(t.createdFile(), []byte(strings.Join(slices.Sorted(maps.Keys(t.created)), "\x00")))
	}
}

func setOf(names []string) map[string]bool {
	set := map[string]bool{}
	for _, name := range names {
		set[name] = true
	}
	return set
}
