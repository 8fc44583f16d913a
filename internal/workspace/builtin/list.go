package builtin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/internal/workspace"
)

const (
	maxDescribeBytes = 1400
	maxListingBytes  = 8 << 10
)

// Describe lists the workspace in about 1,500 characters at most.
func (l *Lanes) Describe(ctx context.Context) string {
	listing, err := l.listing(ctx, ".", l.at("."), maxDescribeBytes)
	if err != nil {
		return "The workspace cannot be listed: " + workspace.PathError(".", err).Error()
	}
	return strings.TrimSuffix(listing, "\n")
}

// listing gives the paths below top, one a line, as seen from dir. It opens
// folders, the shallowest first, for as long as their entries fit the budget.
func (l *Lanes) listing(ctx context.Context, dir string, top place, budget int) (string, error) {
	var lines []string
	var cut string
	for queue := []place{top}; len(queue) > 0; queue = queue[1:] {
		if err := ctx.Err(); err != nil {
			return "", err
		}
		folder := queue[0]
		entries, _, err := folder.list(l.rulesIn(folder))
		if err != nil && folder == top {
			return "", err
		}
		var files []string
		var folders []place
		fits, left := 0, budget
		if folder != top {
			left += len(folder.name(dir)) + closedRoom
		}
		for _, e := range entries {
			child := folder.child(e.Name())
			name := child.name(dir)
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
		case folder == top && fits < len(entries):
			cut = fmt.Sprintf("[%d more not listed; search with a glob finds them]\n", len(entries)-fits)
		case folder == top && fits == 0:
			return "(no files)\n", nil
		case err != nil:
			lines = append(lines, folder.name(dir)+"/ (unreadable)")
			continue
		case fits < len(entries) || fits == 0:
			lines = append(lines, fmt.Sprintf("%s/ (%s)", folder.name(dir), plural(len(entries), "item")))
			continue
		}
		budget, lines, queue = left, append(lines, files...), append(queue, folders...)
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n") + "\n" + cut, nil
}

// closedRoom is kept after a folder's name, to say how much is in it if it stays closed.
const closedRoom = len("/ (99999 items)\n")
