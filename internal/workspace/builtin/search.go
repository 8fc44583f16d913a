package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const (
	maxMatches     = 200
	maxFileMatches = 50 // so that one file cannot crowd out the others
	maxMatchBytes  = 300
	maxContext     = 50
)

var (
	contextOption = regexp.MustCompile(`^-C ?(\d{1,9})$`)
	errEnough     = errors.New("enough matches")
)

// A search is one task of the search lane.
type search struct {
	walk
	pattern *regexp.Regexp
	context int // the most lines to keep on each side of a match

	files    []matchedFile
	matches  int
	searched map[string]bool
	masked   int // files in which secrets were hidden from the pattern
}

type matchedFile struct {
	name string
	rows []row
	more int // the line of the first match that was left out, or 0
}

// A row is a line at some distance from the nearest match, 0 for a match itself.
type row struct {
	number, distance int
	text             string
}

// Search serves the search lane. The task's first line is a regular expression.
// Any further lines are paths or globs to look in, starting from dir, or "-C 5"
// for five lines of context. Search returns what it found beside any error, and
// no versions. Finding nothing is no error.
func (l *Lanes) Search(ctx context.Context, dir, task string) (Result, error) {
	expr, rest, _ := strings.Cut(strings.TrimLeft(unixLines(task), "\n"), "\n")
	pattern, err := compileSearch(expr)
	if err != nil {
		return Result{}, err
	}
	s := &search{walk: walk{lanes: l, dir: dir}, pattern: pattern, context: defaultContext(0), searched: map[string]bool{}}
	var places []string
	contextGiven := false
	for _, line := range taskLines(rest) {
		if m := contextOption.FindStringSubmatch(line); m != nil {
			n, _ := strconv.Atoi(m[1])
			s.context, contextGiven = min(n, maxContext), true
		} else {
			places = append(places, line)
		}
	}
	if len(places) > maxTaskPaths {
		return Result{}, fmt.Errorf("the task names %d paths; give at most %d, or use a glob", len(places), maxTaskPaths)
	} else if len(places) == 0 {
		places = []string{"."}
	}

	var faults []error
	stopped := false
	for _, line := range places {
		name, _ := l.pathIn(dir, line)
		err := s.searchIn(ctx, name)
		if ctx.Err() != nil {
			return Result{Output: s.format(0)}, ctx.Err()
		} else if stopped = errors.Is(err, errEnough); stopped {
			break
		} else if err != nil {
			faults = append(faults, l.explain(dir, name, err))
		}
	}
	if !contextGiven {
		s.context = defaultContext(s.matches)
	}
	return Result{Output: s.report(stopped)}, errors.Join(faults...)
}

func compileSearch(expr string) (*regexp.Regexp, error) {
	if expr == "" {
		return nil, errors.New("the task is empty; put a regular expression on its first line")
	}
	if i := strings.IndexAny(expr, "\b\f"); i >= 0 {
		return nil, fmt.Errorf(`the expression holds %s; in a JSON string, write each backslash twice`, describeRune(rune(expr[i])))
	}
	pattern, err := regexp.Compile(expr)
	if err != nil {
		return nil, fmt.Errorf(`%s; the syntax is RE2, without lookaround or backreferences, and \Q...\E holds plain text`, clip(err.Error(), 300))
	}
	// The controller saw "<CueLine" as "&lt;CueLine", and may mean either.
	if unescaped := unescapeTags(expr); unescaped != expr {
		if either, err := regexp.Compile("(?:" + expr + ")|(?:" + unescaped + ")"); err == nil {
			pattern = either
		}
	}
	return pattern, nil
}

// defaultContext shows enough around a few matches to edit them without a read.
func defaultContext(matches int) int {
	switch {
	case matches <= 5:
		return 8
	case matches <= 50:
		return 3
	}
	return 0
}

// searchIn searches a file, a folder or a glob.
func (s *search) searchIn(ctx context.Context, name string) error {
	p, glob, isDir, err := s.lanes.locate(s.dir, name)
	if err != nil {
		return err
	} else if !isDir && glob == "" {
		return s.searchFile(ctx, p)
	}
	files := 0
	s.visit = func(e Entry) error {
		files++
		err := s.searchFile(ctx, e.place)
		if err != nil && !errors.Is(err, errEnough) && ctx.Err() == nil {
			s.skip(e.place, err)
			return nil
		}
		return err
	}
	err = s.run(ctx, p, cmp.Or(glob, "**"))
	if err == nil && files == 0 {
		s.skipped = append(s.skipped, name+" (matches no file)")
	}
	return err
}

func (s *search) searchFile(ctx context.Context, p place) error {
	if s.searched[p.path()] {
		return nil
	}
	f, err := s.lanes.load(p)
	if err != nil {
		return err
	}
	if s.searched[p.path()] = true; f.masked {
		s.masked++
	}
	file := matchedFile{name: p.name(s.dir)}
	var hits []int
	n := 0
	for line := range strings.Lines(f.Text) {
		if n++; n%1024 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		if !s.pattern.MatchString(line[:len(line)-1]) {
			continue
		}
		if s.matches == maxMatches {
			err = errEnough
			break
		} else if len(hits) == maxFileMatches {
			file.more = n
			break
		}
		hits = append(hits, n)
		s.matches++
	}
	if len(hits) > 0 {
		file.rows = s.rowsAround(f.Text, hits)
		s.files = append(s.files, file)
	}
	return err
}

// rowsAround copies the lines near the hits, so that the file's text can be freed.
func (s *search) rowsAround(text string, hits []int) (rows []row) {
	distance := func(a, b int) int { return max(a-b, b-a) }
	n := 0
	for line := range strings.Lines(text) {
		if n++; len(hits) > 1 && distance(n, hits[1]) < distance(n, hits[0]) {
			hits = hits[1:]
		}
		if d := distance(n, hits[0]); d <= s.context {
			rows = append(rows, row{n, d, strings.Clone(s.window(line[:len(line)-1]))})
		}
	}
	return rows
}

// window shortens a long line to the part around its first match.
func (s *search) window(line string) string {
	if len(line) > maxMatchBytes {
		if at := s.pattern.FindStringIndex(line); at != nil && at[0] > maxMatchBytes/2 {
			return "[...]" + clip(line[runeStart(line, at[0]-maxMatchBytes/4):], maxMatchBytes)
		}
	}
	return clip(line, maxMatchBytes)
}

// format writes matches as grep does: path:line:text, and path-line-text for context.
func (s *search) format(context int) string {
	var out strings.Builder
	for _, f := range s.files {
		last := -1
		for _, r := range f.rows {
			if r.distance > context {
				continue
			}
			if context > 0 && out.Len() > 0 && r.number != last+1 {
				out.WriteString("--\n")
			}
			if last = r.number; r.distance == 0 {
				fmt.Fprintf(&out, "%s:%d:%s\n", f.name, r.number, r.text)
			} else {
				fmt.Fprintf(&out, "%s-%d-%s\n", f.name, r.number, r.text)
			}
		}
		if f.more > 0 {
			fmt.Fprintf(&out, "[more matches in %s from line %d on]\n", f.name, f.more)
		}
	}
	return out.String()
}

// report adds to the matches all that the search did not look at.
func (s *search) report(stopped bool) string {
	matches := s.format(s.context)
	for context := s.context / 2; len(matches) > maxReadBytes && s.context > 0; context /= 2 {
		matches, s.context = s.format(context), context
	}
	var out strings.Builder
	out.WriteString(matches)
	if stopped {
		fmt.Fprintf(&out, "[stopped after %d matches; narrow the expression or name paths]\n", maxMatches)
	}
	var hidden []string
	if s.matches == 0 {
		if len(s.searched) == 0 {
			out.WriteString("No file was searched.\n")
		} else {
			fmt.Fprintf(&out, "No match in %s.\n", plural(len(s.searched), "file"))
		}
		if s.ignored > 0 {
			hidden = append(hidden, plural(s.ignored, "path")+" that git ignores")
		}
		if s.masked > 0 {
			hidden = append(hidden, "masked secrets in "+plural(s.masked, "file"))
		}
	}
	writeNote(&out, "not searched:", append(hidden, s.skipped...))
	return out.String()
}
