package workspace

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/internal/workspace/ignore"
)

const (
	maxDescribeBytes = 1400
	maxListingBytes  = 8 << 10
)

// Describe lists the workspace in about 1,500 characters at most.
func (w *Workspace) Describe(ctx context.Context) string {
	root, err := os.OpenRoot(w.cfg.Root)
	if err != nil {
		return "The workspace cannot be listed: " + about(".", err).Error()
	}
	defer root.Close()
	listing, err := w.listing(ctx, root, ".", ".", maxDescribeBytes)
	if err != nil {
		return "The workspace cannot be listed: " + about(".", err).Error()
	}
	return strings.TrimSuffix(listing, "\n")
}

func readDir(root *os.Root, rel string) ([]fs.DirEntry, error) {
	// The last element makes the open fail, not wait, if rel has become a FIFO.
	f, err := root.Open(rel + "/.")
	if err != nil {
		return nil, err
	}
	defer f.Close()
	entries, err := f.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

// visible lists the entries of a folder that the built-ins may see.
func visible(root *os.Root, rel string, rules ignore.Dir) ([]fs.DirEntry, error) {
	entries, err := readDir(root, rel)
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool {
		return isGitDir(e.Name()) || rules.Ignores(e.Name(), e.IsDir())
	}), err
}

// listing gives the paths below top, one a line, as seen from dir. It opens
// folders, the shallowest first, for as long as their entries fit the budget.
func (w *Workspace) listing(ctx context.Context, root *os.Root, dir, top string, budget int) (string, error) {
	var lines []string
	var cut string
	for queue := []string{top}; len(queue) > 0; queue = queue[1:] {
		if err := ctx.Err(); err != nil {
			return "", err
		}
		rel := queue[0]
		entries, err := visible(root, rel, w.rules().Descend(rel))
		if err != nil && rel == top {
			return "", err
		}
		var files, folders []string
		fits, left := 0, budget
		if rel != top {
			left += len(shown(dir, rel)) + closedRoom
		}
		for _, e := range entries {
			child := path.Join(rel, e.Name())
			name := shown(dir, child)
			cost := len(name) + 1
			if e.IsDir() {
				cost = len(name) + closedRoom
			}
			if cost > left {
				break
			}
			if left, fits = left-cost, fits+1; e.IsDir() {
				folders = append(folders, child)
			} else {
				files = append(files, name)
			}
		}
		switch {
		case rel == top && fits < len(entries):
			cut = fmt.Sprintf("[%d more not listed; search with a glob finds them]\n", len(entries)-fits)
		case rel == top && fits == 0:
			return "(no files)\n", nil
		case err != nil:
			lines = append(lines, shown(dir, rel)+"/ (unreadable)")
			continue
		case fits < len(entries) || fits == 0:
			lines = append(lines, fmt.Sprintf("%s/ (%s)", shown(dir, rel), plural(len(entries), "item")))
			continue
		}
		budget, lines, queue = left, append(lines, files...), append(queue, folders...)
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n") + "\n" + cut, nil
}

// closedRoom is kept after a folder's name, to say how much is in it if it stays closed.
const closedRoom = len("/ (99999 items)\n")
