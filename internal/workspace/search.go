package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/cueline-go/cueline/internal/workspace/ignore"
)

const (
	maxMatches     = 200
	maxFileMatches = 50 // so that one file cannot crowd out the others
	maxMatchBytes  = 300
	maxGlobGroups  = 3 // each multiplies the cost of a match
)

// A search is one task of the search lane.
type search struct {
	w       *Workspace
	root    *os.Root
	dir     string
	pattern *regexp.Regexp

	out      strings.Builder
	matches  int
	full     bool
	searched map[string]bool
	skipped  []string
}

// Search serves the search lane: the task's first line is a regular expression,
// and any further lines are paths or globs to look in. It returns what it found
// beside any error. Finding nothing is no error.
func (w *Workspace) Search(ctx context.Context, dir, task string) (string, error) {
	expr, rest, _ := strings.Cut(strings.TrimLeft(unixLines(task), "\n"), "\n")
	if expr == "" {
		return "", errors.New("the task is empty; put a regular expression on its first line")
	}
	pattern, err := regexp.Compile(expr)
	if err != nil {
		return "", fmt.Errorf(`%s; the syntax is RE2, without lookaround or backreferences, and \Q...\E holds plain text`, clip(err.Error(), 300))
	}
	places := taskLines(rest)
	if len(places) > maxTaskPaths {
		return "", fmt.Errorf("the task names %d paths; give at most %d, or use a glob", len(places), maxTaskPaths)
	} else if len(places) == 0 {
		places = []string{"."}
	}
	root, err := os.OpenRoot(w.cfg.Root)
	if err != nil {
		return "", about(".", err)
	}
	defer root.Close()
	s := &search{w: w, root: root, dir: dir, pattern: pattern, searched: map[string]bool{}}
	var faults []error
	for _, place := range places {
		if err := s.place(ctx, unquote(place)); ctx.Err() != nil {
			return s.out.String(), ctx.Err()
		} else if err != nil {
			faults = append(faults, w.explain(root, dir, unquote(place), err))
		}
	}
	return s.result(), errors.Join(faults...)
}

func (s *search) result() string {
	if s.full {
		fmt.Fprintf(&s.out, "[stopped after %d matches; narrow the expression or name paths]\n", maxMatches)
	} else if s.matches == 0 {
		fmt.Fprintf(&s.out, "No match in %s.\n", plural(len(s.searched), "file"))
	}
	if len(s.skipped) > 0 {
		fmt.Fprintf(&s.out, "[too large or unreadable, so not searched: %s]\n", listed(s.skipped))
	}
	return s.out.String()
}

// place searches a file, a folder or a glob. A name that exists is no glob.
func (s *search) place(ctx context.Context, name string) error {
	base, glob := name, "**"
	if strings.ContainsAny(name, "*?[{") && !s.w.Exists(path.Join(s.dir, name)) {
		if !doublestar.ValidatePattern(name) {
			return errors.New("not a valid glob; write it as in *.go or src/**/*.{js,ts}")
		}
		if strings.Count(name, "{") > maxGlobGroups {
			return fmt.Errorf("has more than %d groups in braces; write one glob a line", maxGlobGroups)
		}
		if base, glob = doublestar.SplitPattern(name); !strings.Contains(name, "/") {
			glob = "**/" + glob
		}
	}
	rel, err := s.w.admit(s.dir, base)
	if err != nil {
		return err
	}
	info, err := s.root.Stat(rel)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return s.file(ctx, rel)
	}
	s.folder(ctx, rel, ".", path.Clean(glob), s.w.rules().Descend(rel))
	return nil
}

// folder follows no link: whatever one leads to in the workspace has a path of its own.
func (s *search) folder(ctx context.Context, base, below, glob string, rules ignore.Dir) {
	entries, err := visible(s.root, path.Join(base, below), rules)
	if err != nil {
		s.skipped = append(s.skipped, shown(s.dir, path.Join(base, below)))
	}
	for _, e := range entries {
		child := path.Join(below, e.Name())
		switch {
		case s.full || ctx.Err() != nil:
			return
		case e.IsDir():
			s.folder(ctx, base, child, glob, rules.Enter(e.Name()))
		case e.Type().IsRegular() && doublestar.MatchUnvalidated(glob, child):
			if err := s.file(ctx, path.Join(base, child)); err != nil && !errors.Is(err, errBinary) {
				s.skipped = append(s.skipped, shown(s.dir, path.Join(base, child)))
			}
		}
	}
}

func (s *search) file(ctx context.Context, rel string) error {
	if s.full || s.searched[rel] {
		return nil
	}
	text, err := readText(s.root, rel)
	if err != nil {
		return err
	}
	s.searched[rel] = true
	name := shown(s.dir, rel)
	n, found := 0, 0
	for line := range strings.Lines(text) {
		if n++; n%1024 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		line = strings.TrimSuffix(line, "\n")
		if !s.pattern.MatchString(line) {
			continue
		}
		if s.full = s.matches == maxMatches; s.full {
			break
		}
		if found++; found > maxFileMatches {
			fmt.Fprintf(&s.out, "[more matches in %s from line %d on]\n", name, n)
			break
		}
		s.matches++
		fmt.Fprintf(&s.out, "%s:%d:%s\n", name, n, s.window(line))
	}
	return nil
}

// window shortens a long line to the part around its first match.
func (s *search) window(line string) string {
	if len(line) > maxMatchBytes {
		if at := s.pattern.FindStringIndex(line)[0]; at > maxMatchBytes/2 {
			start := wordEdge(line, at-1)
			return "[...]" + clip(line[start:], at-start+maxMatchBytes)
		}
	}
	return clip(line, maxMatchBytes)
}
