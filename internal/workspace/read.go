package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/cueline-go/cueline/internal/disk"
)

const (
	maxTaskPaths    = 100
	maxReadBytes    = 128 << 10 // for one task
	maxExcerptBytes = 48 << 10  // for one of its lines
	maxLineBytes    = 4000
)

// Read serves the read lane: each line of the task names a file, some of its
// lines, or a folder. It returns what it could read beside any error.
func (w *Workspace) Read(ctx context.Context, dir, task string) (string, error) {
	requests := taskLines(task)
	if len(requests) == 0 || len(requests) > maxTaskPaths {
		return "", fmt.Errorf("the task names %d paths; give 1 to %d, one a line, such as a.go or a.go:10-40", len(requests), maxTaskPaths)
	}
	root, err := os.OpenRoot(w.cfg.Root)
	if err != nil {
		return "", about(".", err)
	}
	defer root.Close()
	var out strings.Builder
	var faults []error
	for i, request := range requests {
		if err := ctx.Err(); err != nil {
			return out.String(), err
		}
		room := maxReadBytes - out.Len()
		if room < 2*maxLineBytes {
			fmt.Fprintf(&out, "[output is full; read these in another job: %s]\n", clip(listed(requests[i:]), 2000))
			break
		}
		name, lines := w.splitRange(dir, request)
		text, err := w.readOne(ctx, root, dir, name, lines, min(room-maxLineBytes, maxExcerptBytes))
		if err != nil {
			faults = append(faults, w.explain(root, dir, name, err))
		}
		out.WriteString(text)
	}
	return out.String(), errors.Join(faults...)
}

func taskLines(task string) (lines []string) {
	for line := range strings.Lines(task) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// A lineRange counts from 1 and includes its last line.
type lineRange struct{ first, last int }

// splitRange takes ":10-40", ":10-" or ":10" off a request, unless a file has
// that very name.
func (w *Workspace) splitRange(dir, request string) (string, lineRange) {
	name, whole := unquote(request), lineRange{1, math.MaxInt}
	colon := strings.LastIndexByte(request, ':')
	if colon < 0 || w.Exists(path.Join(dir, name)) {
		return name, whole
	}
	from, to, dash := strings.Cut(request[colon+1:], "-")
	if !dash {
		to = from
	}
	first, err1 := strconv.Atoi(strings.TrimSpace(from))
	last, err2 := strconv.Atoi(cmp.Or(strings.TrimSpace(to), strconv.Itoa(math.MaxInt)))
	if err1 != nil || err2 != nil {
		return name, whole
	}
	return unquote(request[:colon]), lineRange{max(first, 1), last}
}

func (w *Workspace) readOne(ctx context.Context, root *os.Root, dir, name string, lines lineRange, room int) (string, error) {
	rel, err := w.admit(dir, name)
	if err != nil {
		return "", err
	}
	if info, err := root.Stat(rel); err == nil && info.IsDir() {
		listing, err := w.listing(ctx, root, dir, rel, min(room, maxListingBytes))
		if err != nil {
			return "", err
		}
		return fmt.Sprintf("==> %s/ <==\n%s", shown(dir, rel), listing), nil
	}
	text, err := readText(root, rel)
	if err != nil {
		return "", err
	}
	return excerpt(shown(dir, rel), text, lines, room)
}

// excerpt leaves lines unnumbered, so that an edit can quote them as they are.
func excerpt(name, text string, want lineRange, room int) (string, error) {
	total := countLines(text)
	switch {
	case want.last < want.first:
		return "", errors.New("the range ends before it starts; write it as in a.go:10-40")
	case total == 0:
		return fmt.Sprintf("==> %s (empty) <==\n", name), nil
	case want.first > total:
		return "", fmt.Errorf("has only %s", plural(total, "line"))
	}
	want.last = min(want.last, total)
	var body strings.Builder
	n := 0
	for line := range strings.Lines(text) {
		if n >= want.last || body.Len() >= room {
			break
		}
		if n++; n >= want.first {
			body.WriteString(clip(strings.TrimSuffix(line, "\n"), maxLineBytes))
			body.WriteByte('\n')
		}
	}
	if n < want.last {
		fmt.Fprintf(&body, "[cut here; for the rest read %s:%d-%d]\n", name, n+1, want.last)
	}
	return fmt.Sprintf("==> %s (lines %d-%d of %d) <==\n%s", name, want.first, n, total, &body), nil
}

// explain words an error about a path. For a missing one it suggests the most
// similar name in the same folder.
func (w *Workspace) explain(root *os.Root, dir, name string, err error) error {
	rel, refused := w.admit(dir, name)
	if !disk.Absent(err) || refused != nil {
		return about(name, err)
	}
	parent, base := path.Dir(rel), strings.ToLower(path.Base(rel))
	entries, _ := visible(root, parent, w.rules().Descend(parent))
	hint, best := "read a folder to list what is in it", 3
	for _, e := range entries {
		if d := levenshtein.ComputeDistance(base, strings.ToLower(e.Name())); d < best {
			hint, best = fmt.Sprintf("did you mean %s?", shown(dir, path.Join(parent, e.Name()))), d
		}
	}
	return fmt.Errorf("%w; %s", about(name, err), hint)
}
