package builtin

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// What a block does. All but verbHunk are the word after an opening marker.
const (
	verbSearch = "SEARCH"
	verbWrite  = "WRITE"
	verbDelete = "DELETE"
	verbMove   = "MOVE"
	verbHunk   = "hunk"
)

const (
	minMarker = 7
	noNewline = "END WITHOUT NEWLINE"
	useLonger = "if the text itself holds such a line, make the block's own markers longer, all by the same amount"
)

// opening matches the words after an opening marker.
var opening = regexp.MustCompile(`^(?:SEARCH(?: VERBATIM)?|WRITE(?: EXECUTABLE| VERBATIM)*|DELETE|MOVE(?: TO)?(?: (.+))?)$`)

// A block is one instruction of an edit task, in either syntax.
type block struct {
	line int    // where it starts in the task
	path string // as written, perhaps with markup; empty for the file of the block before
	verb string
	// marker is the width of its markers, or 0 if it comes from a patch.
	marker int

	search []string // SEARCH and hunk: the lines to find
	text   []string // SEARCH, hunk and WRITE: the lines to write
	to     string   // MOVE

	// verbatim turns off the checks for text that was probably not meant to be written.
	verbatim   bool
	executable bool // WRITE
	noNewline  bool // WRITE

	anchors []string // hunk: its @@ lines, outermost first
	atEnd   bool     // hunk: it must end where the file does
}

// marker reads a line as a run of one character and the words after it.
func marker(line, char string) (width int, words string) {
	rest := strings.TrimLeft(line, char)
	return len(line) - len(rest), strings.TrimSpace(rest)
}

func closes(line string, width int) (words string, ok bool) {
	n, words := marker(line, ">")
	return words, n == width && slices.Contains([]string{"REPLACE", "END", verbWrite, verbDelete, verbMove, noNewline}, words)
}

// An editParser reads the blocks and patches of a task.
type editParser struct {
	lines  []string
	next   int
	blocks []block

	pathLine int  // the line of a path that no block has followed yet, or 0
	fenced   bool // a code fence stands between the last block and here
}

func parseEdit(task string) ([]block, error) {
	p := &editParser{lines: splitLines(strings.TrimPrefix(task, "\ufeff"))}
	for p.next < len(p.lines) {
		if err := p.parseNext(); err != nil {
			return nil, err
		}
	}
	if p.pathLine != 0 {
		return nil, fmt.Errorf("line %d of the task, %q, is taken for a path, but no <<<<<<< block follows it; %s", p.pathLine, clip(p.lines[p.pathLine-1], 80), useLonger)
	}
	if len(p.blocks) == 0 {
		return nil, errors.New("the task is empty; give a path and a <<<<<<< SEARCH, WRITE, DELETE or MOVE block")
	}
	return p.blocks, nil
}

func (p *editParser) parseNext() error {
	line := p.lines[p.next]
	p.next++
	width, words := marker(line, "<")
	switch {
	case isBlank(line):
	case fence.MatchString(line):
		p.fenced = true
	case beginsPatch(line) && p.pathLine == 0:
		return p.parsePatch()
	case p.isPatchWrapper(line):
	case width < minMarker && p.pathLine == 0:
		p.pathLine = p.next
	case width >= minMarker && opening.MatchString(words):
		return p.parseBlock(width, words)
	default:
		return fmt.Errorf("line %d of the task is %q, but a path must be followed by <<<<<<< SEARCH, WRITE, DELETE or MOVE, and a patch must start with %s", p.next, clip(line, 80), beginPatch)
	}
	return nil
}

func (p *editParser) parseBlock(width int, words string) error {
	fields := strings.Fields(words)
	b := block{line: p.next, verb: fields[0], marker: width, to: opening.FindStringSubmatch(words)[1]}
	b.verbatim, b.executable = slices.Contains(fields, "VERBATIM"), slices.Contains(fields, "EXECUTABLE")
	if p.pathLine != 0 {
		b.path = p.lines[p.pathLine-1]
	} else if len(p.blocks) == 0 || p.blocks[len(p.blocks)-1].marker == 0 || p.fenced && b.verb != verbSearch {
		return fmt.Errorf("line %d of the task opens a block; put the file's path on a line before it", p.next)
	}
	used, err := b.parseBody(p.lines[p.next:])
	if err != nil {
		return b.fault(err)
	}
	p.blocks, p.pathLine, p.fenced = append(p.blocks, b), 0, false
	p.next += used
	return nil
}

// parseBody returns how many lines belong to the block.
func (b *block) parseBody(lines []string) (int, error) {
	if b.verb == verbMove && b.to == "" {
		return 0, errors.New("give the new path on the same line, as in <<<<<<< MOVE new/name.go")
	}
	if b.verb == verbDelete || b.verb == verbMove {
		if len(lines) > 0 {
			if _, ok := closes(lines[0], b.marker); ok {
				return 1, nil
			}
		}
		return 0, nil
	}
	divider, divided := strings.Repeat("=", b.marker), b.verb != verbSearch
	for i, line := range lines {
		if n, words := marker(line, "<"); n == b.marker && opening.MatchString(words) {
			return 0, fmt.Errorf("another block opens before this one is closed; %s", useLonger)
		}
		if words, ok := closes(line, b.marker); ok {
			if !divided {
				return 0, fmt.Errorf("no %s line divides the old text from the new", divider)
			}
			b.noNewline = words == noNewline
			return i + 1, nil
		}
		switch {
		case b.verb != verbSearch || strings.TrimRight(line, " \t") != divider:
			b.text = append(b.text, line)
		case divided:
			return 0, fmt.Errorf("there is more than one %s line; %s", divider, useLonger)
		default:
			b.search, b.text, divided = b.text, nil, true
		}
	}
	closer := "END"
	if b.verb == verbSearch {
		closer = "REPLACE"
	}
	return 0, fmt.Errorf("the block is never closed; end it with the line %s %s", strings.Repeat(">", b.marker), closer)
}

func (b block) fault(err error) error {
	if b.marker == 0 {
		return fmt.Errorf("patch at line %d of the task: %w", b.line, err)
	}
	return fmt.Errorf("%s block at line %d of the task: %w", b.verb, b.line, err)
}

// howToInsist ends a refusal that the controller may overrule.
func (b block) howToInsist() string {
	if b.marker == 0 {
		return "If you mean it, put the line " + patchVerbatim + " after the line that names the file"
	}
	return fmt.Sprintf("If you mean it, open the block with %s %s VERBATIM", strings.Repeat("<", b.marker), b.verb)
}
