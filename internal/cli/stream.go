package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/cueline-go/cueline/internal/display"
)

// A stream is standard output or standard error. It prints what it is given:
// the caller passes text from outside through package display first.
type stream struct {
	file *os.File
	// terminal says that a person reads it, and animated that it has a cursor.
	terminal, animated, coloured bool
	// failed is the first error of a write.
	failed error
}

func newStream(file *os.File) *stream {
	s := &stream{file: file, terminal: term.IsTerminal(int(file.Fd()))}
	s.animated = s.terminal && os.Getenv("TERM") != "dumb" && understandEscapes(file)
	s.coloured = s.animated && os.Getenv("NO_COLOR") == ""
	return s
}

func (s *stream) Write(data []byte) (int, error) {
	n, err := s.file.Write(data)
	if s.failed == nil {
		s.failed = err
	}
	return n, err
}

func (s *stream) print(text string)                 { _, _ = s.Write([]byte(text)) }
func (s *stream) printf(format string, args ...any) { s.print(fmt.Sprintf(format, args...)) }

// println ends text with a line break, unless it has one.
func (s *stream) println(text string) { s.print(strings.TrimSuffix(text, "\n") + "\n") }

// fields prints a line of tab-separated fields.
func (s *stream) fields(fields ...string) {
	shown := make([]string, len(fields))
	for i, field := range fields {
		shown[i] = strings.NewReplacer("\t", " ", "\n", " ").Replace(display.Plain(field))
	}
	s.println(strings.Join(shown, "\t"))
}

// printJSON prints a value on one line. JSON lets some characters stand that a
// terminal obeys, so it escapes those too.
func (s *stream) printJSON(value any) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	var safe strings.Builder
	for _, r := range encoded.String() {
		if display.IsControl(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	s.print(safe.String())
	return nil
}

// size returns a terminal's columns and rows.
func (s *stream) size() (width, height int) {
	width, height, err := term.GetSize(int(s.file.Fd()))
	if err != nil || width == 0 || height == 0 {
		return 80, 24
	}
	return width, height
}

// A style is a parameter of the escape that sets how text looks.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

func (s *stream) paint(look style, text string) string {
	if !s.coloured || look == plain || text == "" {
		return text
	}
	return "\x1b[" + string(look) + "m" + text + ansi.ResetStyle
}

// table prints rows as aligned columns. On a terminal it cuts them to its width.
func (s *stream) table(indent string, rows [][]string) {
	width, _ := s.size()
	var text strings.Builder
	for _, line := range aligned(rows) {
		if line = indent + line; s.terminal {
			line = ansi.Truncate(line, width, "…")
		}
		text.WriteString(line + "\n")
	}
	s.print(text.String())
}

// aligned pads cells by the width that they take on a terminal, which tabwriter
// does not know of colours and wide characters.
func aligned(rows [][]string) []string {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row[:len(row)-1] {
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		for i, cell := range row[:len(row)-1] {
			lines[n] += cell + strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)+2)
		}
		lines[n] = strings.TrimRight(lines[n]+row[len(row)-1], " ")
	}
	return lines
}

func indented(indent, text string) string {
	return indent + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n"+indent)
}
