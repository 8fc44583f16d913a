// Package display words a run for a person, the same way on the terminal and in
// the dashboard.
package display

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// Plain makes text fit to read. It drops terminal escapes and characters that
// reorder their neighbours, and keeps the last state of a line that was redrawn.
func Plain(text string) string {
	var out strings.Builder
	for line := range strings.Lines(strings.ToValidUTF8(text, "\uFFFD")) {
		// Line by line, so that an escape which never ends hides no later line.
		shown := strings.TrimRight(ansi.Strip(strings.TrimSuffix(line, "\n")), "\r")
		for _, r := range shown[strings.LastIndexByte(shown, '\r')+1:] {
			if !IsControl(r) {
				out.WriteRune(r)
			}
		}
		if strings.HasSuffix(line, "\n") {
			out.WriteByte('\n')
		}
	}
	return out.String()
}

// Reveal spells out the characters that cannot be seen. It is for text that a
// person judges, from which nothing may be dropped.
func Reveal(text string) string {
	var out strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if IsControl(r) || unicode.Is(unicode.Cf, r) {
			fmt.Fprintf(&out, "‹%U›", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// IsControl says whether r could move a cursor or reorder text. Line feed and
// tab are ordinary.
func IsControl(r rune) bool {
	return r != '\n' && r != '\t' && unicode.IsControl(r) || r > unicode.MaxASCII && unicode.Is(unicode.Bidi_Control, r)
}

// Line is Plain on one line.
func Line(text string) string { return strings.Join(strings.Fields(Plain(text)), " ") }

// Headline returns the start of the first line that holds anything.
func Headline(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return Clip(Line(Clip(line, 1000)), 200)
}

// Clip cuts text to so many characters, and marks the cut.
func Clip(text string, limit int) string {
	for at := range text {
		if limit--; limit < 0 {
			return text[:at] + "…"
		}
	}
	return text
}
