package objects

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// A Delta is how one path differs between two trees.
type Delta struct {
	Path                  string
	Old, New              Version
	Insertions, Deletions int // of lines, so none in a binary file
}

// Diff lists the paths that differ between two trees, in git's order.
func (s Store) Diff(ctx context.Context, from, to string) ([]Delta, error) {
	var out strings.Builder
	if err := s.diffTree(ctx, &out, from, to, "-z", "--raw", "--numstat"); err != nil {
		return nil, err
	}
	// Two records for each path come first, then one of counts for each.
	records := strings.Split(out.String(), "\x00")
	deltas := make([]Delta, len(records)/3)
	for i := range deltas {
		d := &deltas[i]
		var oldID, newID string
		_, err := fmt.Sscanf(records[2*i], ":%o %o %s %s", &d.Old.Mode, &d.New.Mode, &oldID, &newID)
		if err == nil {
			d.Old.ID, err = parseID(oldID)
		}
		if err == nil {
			d.New.ID, err = parseID(newID)
		}
		counts := strings.SplitN(records[2*len(deltas)+i], "\t", 3)
		if d.Path = records[2*i+1]; err != nil || len(counts) != 3 || counts[2] != d.Path {
			return nil, fmt.Errorf("git diff-tree printed the unexpected record %q", records[2*i])
		}
		d.Insertions, _ = strconv.Atoi(counts[0]) // "-" for a binary file
		d.Deletions, _ = strconv.Atoi(counts[1])
	}
	return deltas, nil
}

// Patch writes the difference between two trees as git apply takes it.
func (s Store) Patch(ctx context.Context, out io.Writer, from, to string) error {
	return s.diffTree(ctx, out, from, to, "--patch", "--binary")
}

func (s Store) diffTree(ctx context.Context, out io.Writer, from, to string, format ...string) error {
	if from == to {
		return nil
	}
	for _, name := range []string{from, to} {
		if _, err := parseID(name); err != nil {
			return err
		}
	}
	if !s.exists() {
		return fmt.Errorf("tree %s is %w", from, ErrMissing)
	}
	args := append([]string{"diff-tree", "-r", "--no-renames", "--no-ext-diff", "--no-textconv"}, format...)
	err := s.run(ctx, nil, out, append(args, from, to, "--")...)
	if err != nil && strings.Contains(err.Error(), "bad object") {
		return fmt.Errorf("tree %s or %s is %w", from, to, ErrMissing)
	}
	return err
}
