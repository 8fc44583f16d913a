package builtin

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// A debrisKind is text that gets into an edit by accident.
type debrisKind struct {
	pattern func() *regexp.Regexp
	what    string
	// character says that a match is one character, to be named. It is no accident
	// in a file that already uses it so.
	character bool
}

var (
	// A prompt shows the < of one of cueline's tags as &lt;.
	tag        = regexp.MustCompile(`(?i)<([/ ]*cueline)`)
	escapedTag = compileOnUse(`&lt;((?i)[/ ]*cueline)`)

	debrisKinds = []debrisKind{
		{pattern: compileOnUse(`^\s*==> .+(?: \((?:lines \d+-\d+ of \d+(?:, in .+)?|empty)\)|/) <==\s*$`), what: "a heading of read's output"},
		{pattern: compileOnUse(`\[\.\.\. [^\]]*(?:left out|cut here|cueline cut|\d more bytes)[^\]]*\]|^\s*\[\.\.\. .*(?:left out|cut here).* \.\.\.\]\s*$` +
			`|^\s*\[(?:cut here;|output is full;|not shown:|not searched:|stopped after \d+ matches|more matches in |\d+ more not listed;).*\]\s*$`),
			what: "cueline's note that it left something out; read that part, or change the file with SEARCH"},
		{pattern: compileOnUse(`(?i)^\s*</?CueLineOutput\b.*>\s*$`), what: "the wrapper around a job's output"},
		{pattern: escapedTag, what: "how a prompt shows a tag of cueline's; write < for &lt;"},
		{pattern: compileOnUse(`\x{e200}[^\x{e201}]{1,200}\x{e201}|\x{e202}turn\d|【[^】]*†[^】]*】|\[oaicite:\d+\]|\[oai_citation:|cite(?:turn\d+[a-z]+\d+)+`),
			what: "a citation mark; remove it"},
		{pattern: compileOnUse(`([\x00-\x08\x0b\r\x0e-\x1a\x1c-\x1f])|\S.*?(\f)|(\f)\S`), character: true,
			what: `a control character; in a JSON string, write each backslash twice, as in \\b`},
		{pattern: compileOnUse(`^[ \t]*([\x{a0}\x{2002}-\x{200a}\x{202f}])|(\x{a0}) | (\x{a0})|(\x{200b})|.(\x{feff})`), character: true,
			what: "probably from a rich-text paste; use plain spaces"},
	}
)

func escapeTags(text string) string   { return tag.ReplaceAllString(text, "&lt;$1") }
func unescapeTags(text string) string { return escapedTag().ReplaceAllString(text, "<$1") }

// restoreTags undoes the prompt's escaping in lines that were copied from this
// document. It leaves alone what the file really holds, and what is in doubt.
func (d *document) restoreTags(text []string) []string {
	if !slices.ContainsFunc(text, escapedTag().MatchString) {
		return text
	}
	asShown, hasTags, hasEscapes := map[string]string{}, false, false
	for _, l := range d.lines {
		if tag.MatchString(l.shown) {
			asShown[escapeTags(l.shown)], hasTags = l.shown, true
		}
	}
	for _, l := range d.lines {
		if escapedTag().MatchString(l.shown) {
			asShown[l.shown], hasEscapes = l.shown, true
		}
	}
	return mapLines(text, func(line string) string {
		if shown, ok := asShown[line]; ok {
			return shown
		} else if hasTags && !hasEscapes {
			return unescapeTags(line)
		}
		return line
	})
}

// find lists the pieces of this kind in lines.
func (k debrisKind) find(lines []line) (pieces []string) {
	for _, l := range lines {
		for _, m := range k.pattern().FindAllStringSubmatch(l.raw, -1) {
			if k.character {
				pieces = append(pieces, strings.Join(m[1:], ""))
			} else {
				pieces = append(pieces, strings.TrimSpace(m[0]))
			}
		}
	}
	return pieces
}

// debris describes the first piece of debris that the rewrite adds. What the
// replaced lines held already does not count, so such lines stay editable.
func (r rewrite) debris(d *document, removed, added []line) string {
	for _, kind := range debrisKinds {
		pieces := kind.find(added)
		if len(pieces) == 0 {
			continue
		}
		had, in := map[string]int{}, removed
		if kind.character {
			in = d.lines
		}
		for _, piece := range kind.find(in) {
			had[piece]++
		}
		for _, piece := range pieces {
			if char, _ := utf8.DecodeRuneInString(piece); kind.character && had[piece] == 0 {
				return fmt.Sprintf("the text holds %s, %s", describeRune(char), kind.what)
			} else if had[piece]--; !kind.character && had[piece] < 0 {
				return fmt.Sprintf("the text holds %+q, which is %s", clip(piece, 100), kind.what)
			}
		}
	}
	if slices.ContainsFunc(added, d.isSearchOutput) && !slices.ContainsFunc(removed, d.isSearchOutput) {
		return "a line starts with the file's name and a line number, as in search's output; leave those out"
	}
	if text := r.block.text; r.block.verb == verbWrite && isFenced(text) && !isProse(d.original.Path) && !isFenced(shownOf(d.lines)) {
		return "the whole text is inside a Markdown code fence; leave the fence lines out"
	}
	return ""
}

var searchPrefix = regexp.MustCompile(`^(\S+?)(?::\d+:|-\d+-)`)

func (d *document) isSearchOutput(l line) bool {
	m := searchPrefix.FindStringSubmatch(l.raw)
	return m != nil && path.Base(m[1]) == path.Base(d.original.Path)
}

func isFenced(lines []string) bool {
	return len(lines) > 2 && fence.MatchString(lines[0]) && fence.MatchString(lines[len(lines)-1])
}

// isProse recognises documents, which may show code that leaves parts out.
func isProse(name string) bool {
	return slices.Contains([]string{".md", ".mdx", ".markdown", ".rst", ".adoc"}, strings.ToLower(path.Ext(name)))
}
