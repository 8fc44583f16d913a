package terminal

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

// A Stream is standard output or standard error. It prints what it is given:
// the caller passes text from outside through package display first.
type Stream struct {
	file *os.File
	// IsTerminal says that a person reads it, and Animated that it has a cursor.
	IsTerminal, Animated bool
	coloured             bool
	// Failed is the first error of a write.
	Failed error
}

// NewStream looks at what the file is, and at NO_COLOR and TERM.
func NewStream(file *os.File) *Stream {
	s := &Stream{file: file, IsTerminal: term.IsTerminal(int(file.Fd()))}
	s.Animated = s.IsTerminal && os.Getenv("TERM") != "dumb" && enableEscapes(file)
	s.coloured = s.Animated && os.Getenv("NO_COLOR") == ""
	return s
}

func (s *Stream) Write(data []byte) (int, error) {
	n, err := s.file.Write(data)
	if err != nil && s.Failed == nil {
		s.Failed = err
	}
	return n, err
}

// Print writes text as it is.
func (s *Stream) Print(text string) { _, _ = s.Write([]byte(text)) }

// Printf writes formatted text.
func (s *Stream) Printf(format string, args ...any) { s.Print(fmt.Sprintf(format, args...)) }

// Println ends text with a line break, unless it has one.
func (s *Stream) Println(text string) { s.Print(strings.TrimSuffix(text, "\n") + "\n") }

// Fields prints a line of tab-separated fields.
func (s *Stream) Fields(fields ...string) {
	shown := make([]string, len(fields))
	for i, field := range fields {
		shown[i] = strings.NewReplacer("\t", " ", "\n", " ").Replace(display.Plain(field))
	}
	s.Println(strings.Join(shown, "\t"))
}

// PrintJSON prints a value on one line. JSON lets some characters stand that a
// terminal obeys, so it escapes those too.
func (s *Stream) PrintJSON(value any) error {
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
	s.Print(safe.String())
	return nil
}

// Size returns a terminal's columns and rows.
func (s *Stream) Size() (width, height int) {
	width, height, err := term.GetSize(int(s.file.Fd()))
	if err != nil || width == 0 || height == 0 {
		return 80, 24
	}
	return width, height
}

// A Style is a parameter of the escape that sets how text looks.
type Style string

// The styles.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Faint  Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// Paint gives text a style, if the stream takes colours.
func (s *Stream) Paint(look Style, text string) string {
	if !s.coloured || look == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(look) + "m" + text + ansi.ResetStyle
}

// Table prints rows as aligned columns. On a terminal it cuts them to its width.
func (s *Stream) Table(indent string, rows [][]string) {
	width, _ := s.Size()
	var text strings.Builder
	for _, line := range Aligned(rows) {
		if line = indent + line; s.IsTerminal {
			line = ansi.Truncate(line, width, "…")
		}
		text.WriteString(line + "\n")
	}
	s.Print(text.String())
}

// Aligned pads cells by the width that they take on a terminal, which tabwriter
// does not know of colours and wide characters.
func Aligned(rows [][]string) []string {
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

// Indented puts indent before each line.
func Indented(indent, text string) string {
	return indent + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n"+indent)
}
