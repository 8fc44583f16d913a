package dashboard

import (
	"fmt"
	"strings"
	"unicode"
)

type diffLine struct {
	// Kind is "hunk", "same", "ins" or "del".
	Kind string
	// Old and New are line numbers, or zero on the side that lacks the line.
	Old, New int
	Text     string
}

// numberLines reads the hunks of one file.
func numberLines(raw []string) []diffLine {
	lines := make([]diffLine, len(raw))
	var oldLine, newLine int
	for i, line := range raw {
		switch text := line[min(1, len(line)):]; {
		case strings.HasPrefix(line, "@@ "):
			oldLine, newLine = hunkStart(line, " -"), hunkStart(line, " +")
			lines[i] = diffLine{Kind: "hunk", Text: line}
		case strings.HasPrefix(line, `\`):
			lines[i] = diffLine{Kind: "hunk", Text: line}
		case strings.HasPrefix(line, "+"):
			lines[i] = diffLine{Kind: "ins", New: newLine, Text: text}
			newLine++
		case strings.HasPrefix(line, "-"):
			lines[i] = diffLine{Kind: "del", Old: oldLine, Text: text}
			oldLine++
		default:
			lines[i] = diffLine{Kind: "same", Old: oldLine, New: newLine, Text: text}
			oldLine++
			newLine++
		}
	}
	showChangedSpace(lines)
	for i := range lines {
		lines[i].Text = strings.TrimSuffix(lines[i].Text, "\r")
	}
	return lines
}

func hunkStart(header, sign string) (line int) {
	_, rest, _ := strings.Cut(header, sign)
	_, _ = fmt.Sscanf(rest, "%d", &line) // Without a number, lines count from zero.
	return line
}

// showChangedSpace finds each deleted line that comes back with other white space,
// and makes the difference visible: "a\r" and "a " become "a‹CR›" and "a·".
func showChangedSpace(lines []diffLine) {
	deleted := map[string][]*diffLine{}
	for i := range lines {
		line := &lines[i]
		words := strings.Join(strings.Fields(line.Text), "")
		switch earlier := deleted[words]; {
		case line.Kind == "same" && len(deleted) > 0:
			deleted = map[string][]*diffLine{}
		case line.Kind == "del":
			deleted[words] = append(earlier, line)
		case line.Kind == "ins" && len(earlier) > 0:
			earlier[0].Text, line.Text = spellDifference([]rune(earlier[0].Text), []rune(line.Text))
			deleted[words] = earlier[1:]
		}
	}
}

func spellDifference(a, b []rune) (string, string) {
	start, end := 0, 0
	for start < min(len(a), len(b)) && a[start] == b[start] {
		start++
	}
	for start+end < min(len(a), len(b)) && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	spell := func(text []rune) string {
		var out strings.Builder
		for i, r := range text {
			switch {
			case i < start || i >= len(text)-end || !unicode.IsSpace(r):
				out.WriteRune(r)
			case r == ' ':
				out.WriteString("·")
			case r == '\t':
				out.WriteString("→\t")
			case r == '\r':
				out.WriteString("‹CR›")
			default:
				fmt.Fprintf(&out, "‹%U›", r)
			}
		}
		return out.String()
	}
	return spell(a), spell(b)
}
