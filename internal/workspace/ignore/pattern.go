package ignore

import (
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
)

// A pattern is one line of an ignore file.
type pattern struct {
	glob     string
	negated  bool
	dirOnly  bool
	anchored bool // matched against the path, not only the name
	literal  bool // glob is plain text
	suffix   bool // glob is plain text that ends a name
}

func compile(line string) pattern {
	var p pattern
	line, p.negated = strings.CutPrefix(line, "!")
	line, p.dirOnly = strings.CutSuffix(line, "/")
	p.anchored = strings.Contains(line, "/")
	line = strings.TrimPrefix(line, "/")
	const special = `*?[\`
	switch rest, starred := strings.CutPrefix(line, "*"); {
	case !strings.ContainsAny(line, special):
		p.glob, p.literal = line, true
	case starred && !p.anchored && !strings.ContainsAny(rest, special):
		p.glob, p.suffix = rest, true
	default:
		p.glob = translate(widen(line))
	}
	return p
}

// translate bridges the differences between git's globs and doublestar's: git
// has character classes and no braces, and its "a/**" does not match "a".
func translate(glob string) string {
	glob = strings.NewReplacer(
		`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, `\[`, `\[`, "{", `\{`, "}", `\}`, "[]", `[\]`,
		"[:alnum:]", "a-zA-Z0-9", "[:alpha:]", "a-zA-Z", "[:digit:]", "0-9", "[:xdigit:]", "0-9a-fA-F",
		"[:lower:]", "a-z", "[:upper:]", "A-Z", "[:blank:]", " \t", "[:space:]", " \t\n\r",
		"[:punct:]", ":-@!-/\\[-`{-~", "[:graph:]", `"-~!`, "[:print:]", " -~", "[:cntrl:]", "\x01-\x1f\x7f",
	).Replace(glob)
	if strings.HasSuffix(glob, "/**") {
		glob += "/*"
	}
	return glob
}

// matches takes a path relative to the folder of the pattern's file.
func (p pattern) matches(path string, isDir bool) bool {
	if p.dirOnly && !isDir {
		return false
	}
	if !p.anchored {
		path = path[strings.LastIndexByte(path, '/')+1:]
	}
	switch {
	case p.literal:
		return path == p.glob
	case p.suffix:
		return strings.HasSuffix(path, p.glob)
	}
	return doublestar.MatchUnvalidated(p.glob, widen(path))
}

// widen makes each byte a character, since git's "?" matches one byte.
func widen(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return s
	}
	wide := make([]rune, len(s))
	for i := range wide {
		wide[i] = rune(s[i])
	}
	return string(wide)
}

// trimSpaces drops the spaces that end a line, but for one after a backslash.
func trimSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`))
	if backslashes%2 == 1 && trimmed != line {
		return trimmed + " "
	}
	return trimmed
}
