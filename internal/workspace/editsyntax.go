package workspace

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The words after an opening marker.
const (
	verbSearch     = "SEARCH"
	verbWrite      = "WRITE"
	verbExecutable = "WRITE EXECUTABLE"
	verbDelete     = "DELETE"
)

const (
	minMarker = 7
	noNewline = "END WITHOUT NEWLINE"
	useLonger = "if the text itself holds such a line, make the block's own markers longer, all by the same amount"
)

// A block is one instruction of an edit task.
type block struct {
	line      int // of its opening marker in the task
	path      string
	verb      string
	search    []string
	text      []string
	noNewline bool
}

// marker reads a line as a run of one character and the words after it.
func marker(line, char string) (width int, words string) {
	rest := strings.TrimLeft(line, char)
	return len(line) - len(rest), strings.TrimSpace(rest)
}

func isVerb(words string) bool {
	return slices.Contains([]string{verbSearch, verbWrite, verbExecutable, verbDelete}, words)
}

func closes(line string, width int) (words string, ok bool) {
	n, words := marker(line, ">")
	return words, n == width && slices.Contains([]string{"REPLACE", "END", verbWrite, verbDelete, noNewline}, words)
}

func parseEdit(task string) ([]block, error) {
	lines := strings.Split(unixLines(task), "\n")
	var blocks []block
	var name string
	unused := 0 // the line of a path that no block has followed yet
	for i := 0; i < len(lines); i++ {
		width, verb := marker(lines[i], "<")
		opens := width >= minMarker
		switch {
		case strings.TrimSpace(lines[i]) == "":
			continue
		case !opens && unused == 0:
			name, unused = unquote(lines[i]), i+1
			continue
		case !opens || !isVerb(verb):
			return nil, fmt.Errorf("line %d of the task is %q, but a path must be followed by <<<<<<< SEARCH, <<<<<<< WRITE or <<<<<<< DELETE", i+1, clip(lines[i], 80))
		case name == "":
			return nil, fmt.Errorf("line %d of the task opens a block; put the file's path on a line before it", i+1)
		}
		b := block{line: i + 1, path: name, verb: verb}
		used, err := b.parseBody(lines[i+1:], width)
		if err != nil {
			return nil, b.fault(err)
		}
		blocks, unused, i = append(blocks, b), 0, i+used
	}
	if unused != 0 {
		return nil, fmt.Errorf("line %d of the task, %q, is taken for a path, but no <<<<<<< block follows it; %s", unused, clip(name, 80), useLonger)
	}
	if len(blocks) == 0 {
		return nil, errors.New("the task is empty; give a path and a <<<<<<< SEARCH, WRITE or DELETE block")
	}
	return blocks, nil
}

// parseBody returns how many lines belong to the block.
func (b *block) parseBody(lines []string, width int) (int, error) {
	if b.verb == verbDelete {
		if len(lines) > 0 {
			if _, ok := closes(lines[0], width); ok {
				return 1, nil
			}
		}
		return 0, nil
	}
	divider, divided := strings.Repeat("=", width), b.verb != verbSearch
	for i, line := range lines {
		if n, words := marker(line, "<"); n == width && isVerb(words) {
			return 0, fmt.Errorf("another block opens before this one is closed; %s", useLonger)
		}
		if words, ok := closes(line, width); ok {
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
	return 0, fmt.Errorf("the block is never closed; end it with the line %s %s", strings.Repeat(">", width), closer)
}

func (b *block) fault(err error) error {
	return fmt.Errorf("%s block at line %d of the task: %w", b.verb, b.line, err)
}
