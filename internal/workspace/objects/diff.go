package objects

import (
	"bufio"
	"bytes"
	"context"
	"errors"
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

// Patch writes the difference between two trees as git apply takes it, without
// the paths whose places in Diff's list are in omit.
func (s Store) Patch(ctx context.Context, out io.Writer, from, to string, omit map[int]bool) error {
	r, w := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		w.CloseWithError(s.diffTree(ctx, w, from, to, "--patch", "--binary"))
	}()
	err := copySections(out, r, omit)
	r.Close()
	<-done
	return err
}

func copySections(out io.Writer, patch io.Reader, omit map[int]bool) error {
	in, buffered := bufio.NewReader(patch), bufio.NewWriter(out)
	var header []byte
	for place := -1; ; {
		line, err := in.ReadBytes('\n')
		// A file that became a link has two sections with the same header.
		if bytes.HasPrefix(line, []byte("diff --git ")) && !bytes.Equal(line, header) {
			header = line
			place++
		}
		if !omit[place] {
			if _, err := buffered.Write(line); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return buffered.Flush()
		} else if err != nil {
			return err
		}
	}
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
