package receipt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A page is a list of Markdown blocks.
type page []string

func (p *page) block(format string, args ...any) { *p = append(*p, fmt.Sprintf(format, args...)) }

func (p *page) section(title, body string) { *p = append(*p, "### "+title, cmp.Or(body, "Nothing.")) }

func (p *page) list(items ...string) {
	if list := bullets(items); list != "" {
		*p = append(*p, list)
	}
}

func bullets(items []string) string {
	if list := join("\n- ", items...); list != "" {
		return "- " + list
	}
	return ""
}

// code shows one line literally. Backslash escapes would not do: GitHub still
// makes links and mentions of escaped text.
func code(line string) string {
	ticks := fence(line, 1)
	if line == "" || line[0] == '`' || line[len(line)-1] == '`' {
		line = " " + line + " "
	}
	return ticks + line + ticks
}

func codes(lines []string, more int) string {
	list := strings.Join(each(lines, code), ", ")
	if more > 0 {
		list += fmt.Sprintf(" and %d more", more)
	}
	return list
}

// quote shows any number of lines literally. The mark before each is what keeps
// [Head] from taking one for the receipt's own.
func quote(text string) string {
	if text == "" {
		return ""
	}
	ticks := fence(text, 3)
	return "> " + strings.ReplaceAll(ticks+"text\n"+text+"\n"+ticks, "\n", "\n> ")
}

// fence returns more backticks than text has in a row, and no fewer than least.
func fence(text string, least int) string {
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '`' }) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

// when puts line into the format as code, unless it is empty.
func when(line, format string) string {
	if line == "" {
		return ""
	}
	return fmt.Sprintf(format, code(line))
}

// provided returns text if the condition holds.
func provided(holds bool, text string) string {
	if !holds {
		return ""
	}
	return text
}

// join skips empty parts.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(s string) bool { return s == "" }), separator)
}

func each[T, U any](items []T, show func(T) U) []U {
	shown := make([]U, len(items))
	for i, item := range items {
		shown[i] = show(item)
	}
	return shown
}
