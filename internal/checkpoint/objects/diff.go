package objects

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/cueline-go/cueline/internal/filetree"
)

// A Delta is how one path differs between two trees.
type Delta struct {
	Path                  string
	Old, New              Version
	Insertions, Deletions int // of lines, so none in a binary file
}

// IsFolder reports whether the delta is of a folder. Where a file has taken a
// folder's place, or the reverse, there is a delta for each.
func (d Delta) IsFolder() bool { return d.Old.Mode == Folder || d.New.Mode == Folder }

// Diffs lists, for each span, the files and folders that differ, in git's order.
// One process serves all the spans.
func (s Store) Diffs(ctx context.Context, spans ...filetree.Span) ([][]Delta, error) {
	var in, out strings.Builder
	for _, span := range spans {
		if span.From == span.To {
			continue
		}
		if err := s.checkSpan(span); err != nil {
			return nil, err
		}
		fmt.Fprintln(&in, span.From, span.To)
	}
	all := make([][]Delta, len(spans))
	if in.Len() == 0 {
		return all, nil
	}
	if err := s.diffTree(ctx, strings.NewReader(in.String()), &out, "-z", "-t", "--raw", "--numstat", "--stdin"); err != nil {
		return nil, err
	}
	rest := out.String()
	for i, span := range spans {
		if span.From == span.To {
			continue
		}
		// Git repeats the line that it was given, unless it lacks a tree.
		var found bool
		if rest, found = strings.CutPrefix(rest, span.From+" "+span.To+"\n"); !found {
			return nil, missing(span)
		}
		var err error
		if all[i], rest, err = parseDeltas(rest); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// parseDeltas reads two records for each path, and then one of counts for each file.
func parseDeltas(out string) (deltas []Delta, rest string, err error) {
	next := func() (record string) {
		record, out, _ = strings.Cut(out, "\x00")
		return record
	}
	for strings.HasPrefix(out, ":") {
		var d Delta
		var oldID, newID string
		record := next()
		if _, err = fmt.Sscanf(record, ":%o %o %s %s", &d.Old.Mode, &d.New.Mode, &oldID, &newID); err == nil {
			d.Old.ID, err = ParseID(oldID)
		}
		if err == nil {
			d.New.ID, err = ParseID(newID)
		}
		if d.Path = next(); err != nil {
			return nil, "", fmt.Errorf("git diff-tree printed the unexpected record %q", record)
		}
		deltas = append(deltas, d)
	}
	for i := range deltas {
		if d := &deltas[i]; !d.IsFolder() {
			counts := strings.SplitN(next(), "\t", 3)
			if len(counts) != 3 || counts[2] != d.Path {
				return nil, "", fmt.Errorf("git diff-tree printed the unexpected record %q", counts)
			}
			d.Insertions, _ = strconv.Atoi(counts[0]) // "-" for a binary file
			d.Deletions, _ = strconv.Atoi(counts[1])
		}
	}
	return deltas, out, nil
}

// Patch writes a span as git apply takes it, with prefix before every path. If any
// paths are given, it covers only those.
func (s Store) Patch(ctx context.Context, out io.Writer, span filetree.Span, prefix string, paths ...string) error {
	if span.From == span.To {
		return nil
	}
	if err := s.checkSpan(span); err != nil {
		return err
	}
	err := s.diffTree(ctx, nil, out, append([]string{"--patch", "--binary", "--src-prefix=a/" + prefix, "--dst-prefix=b/" + prefix, span.From, span.To, "--"}, paths...)...)
	if err != nil && strings.Contains(err.Error(), "bad object") {
		return missing(span)
	}
	return err
}

func (s Store) checkSpan(span filetree.Span) error {
	for _, name := range []string{span.From, span.To} {
		if _, err := ParseID(name); err != nil {
			return err
		}
	}
	if !s.exists() {
		return missing(span)
	}
	return nil
}

func missing(span filetree.Span) error {
	return fmt.Errorf("tree %.12s or %.12s is %w", span.From, span.To, ErrMissing)
}

func (s Store) diffTree(ctx context.Context, in io.Reader, out io.Writer, args ...string) error {
	return s.run(ctx, in, out, append([]string{"diff-tree", "-r", "--no-renames", "--no-ext-diff", "--no-textconv"}, args...)...)
}
