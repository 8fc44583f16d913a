package temporal

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/internal/workspace/ignore"
)

// isCache recognises what tools rebuild by themselves, which no job misses.
func isCache(name string) bool {
	return slices.Contains([]string{"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".DS_Store"}, name)
}

// ignoredIn lists the ignored files and folders below root, the nearest first. It
// does not look into an ignored folder.
func ignoredIn(root string, rules ignore.Rules) (found []string) {
	type folder struct {
		path  string
		rules ignore.Dir
	}
	for queue := []folder{{".", rules.Root(root)}}; len(queue) > 0; queue = queue[1:] {
		in := queue[0]
		entries, _ := os.ReadDir(filepath.Join(root, in.path)) // a checkpoint goes on without such a folder too
		for _, e := range entries {
			switch name := e.Name(); {
			case name == ".git" || isCache(name):
			case in.rules.Ignores(name, e.IsDir()):
				found = append(found, path.Join(in.path, name))
			case e.IsDir():
				queue = append(queue, folder{path.Join(in.path, name), in.rules.Enter(name)})
			}
		}
	}
	return found
}

// fingerprint changes whenever something is written at or below one of the paths.
func fingerprint(root string, paths []string) string {
	sum := sha256.New()
	for _, rel := range paths {
		_ = filepath.WalkDir(filepath.Join(root, rel), func(name string, e fs.DirEntry, err error) error {
			var info fs.FileInfo
			if err == nil {
				info, err = e.Info()
			}
			if err == nil {
				fmt.Fprintln(sum, name, info.Mode(), info.Size(), info.ModTime().UnixNano())
			}
			return nil
		})
	}
	return string(sum.Sum(nil))
}

// notes are the lines of [runner.Outcome.CopyNotes].
type notes []string

// about adds a note on some paths, if there are any. The format has one %s for them.
func (n *notes) about(format string, paths []string) {
	if len(paths) > 0 {
		*n = append(*n, fmt.Sprintf(format, filetree.Names(paths)))
	}
}

// add takes a few short notes from a worker, which may have sent anything.
func (n *notes) add(others notes) {
	for _, note := range others[:min(len(others), 8)] {
		*n = append(*n, fmt.Sprintf("%.1000s", note))
	}
}
