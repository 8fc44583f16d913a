package relevant

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A Kind says why a section is shown.
type Kind string

// The kinds, in the order of their sections.
const (
	Instructions Kind = "instructions" // an AGENTS.md or CLAUDE.md
	Named        Kind = "named"        // a file that was included, or that the request names
	Code         Kind = "code"         // chosen by rank
	Map          Kind = "map"          // a list of what is not shown; it has no path or lines
)

// A Section is a run of whole lines of one file, or the map.
type Section struct {
	Kind Kind
	Path string // slash-separated, from the root
	// First and Last count from 1 and are both included. Total is the number of
	// lines in the file. All are 0 for an empty file.
	First, Last, Total int
	Text               string // each line ends in "\n"
	Reason             string // a few words for the user
}

const mapHeading = "==> map of what is not shown <==\n"

// String gives a heading such as "==> a.go (lines 10-40 of 212) <==", then the text.
func (s Section) String() string {
	if s.Kind == Map {
		return mapHeading + s.Text
	}
	return heading(s.Path, s.First, s.Last, s.Total) + s.Text
}

// Render joins sections into the text of a prompt.
func Render(sections []Section) string {
	var out strings.Builder
	for _, s := range sections {
		out.WriteString(s.String())
	}
	return out.String()
}

func heading(path string, first, last, total int) string {
	if total == 0 {
		return fmt.Sprintf("==> %s (empty) <==\n", quote(path))
	}
	return fmt.Sprintf("==> %s (lines %d-%d of %d) <==\n", quote(path), first, last, total)
}

// quote writes an odd path as the read lane takes it, so that it stays on one line.
func quote(path string) string {
	if quoted := strconv.Quote(path); quoted[1:len(quoted)-1] != path || strings.TrimSpace(path) != path {
		return quoted
	}
	return path
}

func length(s string) int { return utf8.RuneCountInString(s) }

// A text is a file's content, by lines that count from 1.
type text struct {
	content string
	ends    []int32 // ends[n] is the offset after line n
}

func newText(content string) *text {
	if content != "" && !strings.HasSuffix(content, "\n") {
		content += "\n"
	}
	t := &text{content, make([]int32, 1, strings.Count(content, "\n")+1)}
	end := 0
	for line := range strings.Lines(content) {
		end += len(line)
		t.ends = append(t.ends, int32(end))
	}
	return t
}

func (t *text) total() int { return len(t.ends) - 1 }

func (t *text) lines(first, last int) string { return t.content[t.ends[first-1]:t.ends[last]] }
