package builtin

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// Words with which a comment says that code was left out.
const (
	ellipsis  = `(?:\.\.\.|…)`
	codeNoun  = `(?:code|file|files|class|classes|functions?|funcs?|methods?|module|component|implementations?|logic|body|imports|exports|tests?|test cases|cases|lines|contents?|fields|props|properties|handlers?|helpers|routes|endpoints|config|configuration|settings|definitions|declarations|sections?|styles|rules|entries|document|script|dependencies|stuff)`
	leftWords = `(?:rest|remainder|remaining|existing|other|previous|original|same|unchanged|everything else)`
	keptWords = `(?:unchanged|unmodified|untouched|omitted|elided|truncated|not shown|no changes?|as[ -]is|as before|as above|the same)`
)

var (
	// comment captures the text of a comment or of a remark in brackets.
	comment = compileOnUse(`(?:^|\s|\{)(?://+|#+|/\*+|<!--|--|;+|%+|"""|\(\*)\s*(.*?)\s*(?:\*/.*|-->.*|"""|\*\))?\s*$` +
		`|^\s*[\[(<](.*)[\])>]\s*$|^\s*(` + ellipsis + `(?:\s.*)?)$`)

	// surelyElided matches what is hardly ever a real comment: "... existing code ...".
	surelyElided = compileOnUse(`(?i)^` + ellipsis + `\s*[(\[]?(?:(?:the|all|keep|your) )*` + leftWords + `(?: [\w'-]+){0,3}? ` + codeNoun + `(?: \w+){0,4}[)\]]?\s*` + ellipsis + `?$` +
		`|^` + ellipsis + `\s*[(\[]?(?:\w+ ){0,5}` + keptWords + `[)\]]?\s*` + ellipsis + `?$` +
		`|^(?:the )?(?:rest|remainder) of (?:the |this |your )?(?:\w+ )?` + codeNoun + ` (?:\w+ )?` + keptWords + `\W*$`)

	// perhapsElided matches what could be a real comment, unless code vanishes beside it.
	perhapsElided = compileOnUse(`(?i)^` + ellipsis + `|\bfor brevity\b` +
		`|^\W*(?:(?:the|all|keep|leave|your|insert) )*(?:(?:rest|remainder)(?: of| is| remains| stays| goes|\W*$)|everything else|` + leftWords + `(?: \S+){0,3} ` + codeNoun + `(?:\W*$|.* (?:` + keptWords + `|here|below|above|follows?|remains?)\W*$))` +
		`|^\W*(?:\S+ ){0,4}` + keptWords + `(?: \w+)?\W*$`)

	// aboutBehaviour tells "returns x unchanged" from "imports unchanged".
	aboutBehaviour = compileOnUse(`(?i)\b(?:returns?|returned|passes|passed|if|when|must|should)\b`)
)

// compileOnUse keeps large patterns out of the program's start, which every job's
// keeper pays for.
func compileOnUse(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// elision describes a comment that stands in place of code, as in
// "// ... rest of the file unchanged".
func (r rewrite) elision(d *document, removed []line) string {
	// A doubtful comment counts if this many more lines go than come in its place.
	const suspiciousLoss, longestComment = 3, 160
	had := map[string]bool{}
	for _, l := range removed {
		had[trimSpacing(l.shown)] = true
	}
	for _, c := range r.changes {
		gone, come := countWordy(c.old), countWordy(c.new)-1 // not counting the comment
		for _, l := range c.new {
			if len(l.shown) > longestComment {
				continue
			}
			text := commentIn(l.shown)
			if text == "" || had[trimSpacing(l.shown)] {
				continue
			}
			if surelyElided().MatchString(text) && (gone > 0 || !isProse(d.original.Path)) ||
				gone-come >= suspiciousLoss && perhapsElided().MatchString(text) && !aboutBehaviour().MatchString(text) {
				return fmt.Sprintf("the line %q seems to stand for text that was left out, and would be written as it is; give all of the text, or use SEARCH for only what changes", strings.TrimSpace(l.shown))
			}
		}
	}
	return ""
}

// excerptOnly describes a WRITE that gives back, unchanged, just the part of a
// file that a read showed.
func (r rewrite) excerptOnly(d *document, removed, added []line) string {
	const fewLines = 10
	kept := len(r.block.text)
	if r.block.verb != verbWrite || len(added) > 0 || kept == 0 || len(removed) < fewLines ||
		len(removed) <= kept && len(d.original.Text) <= maxReadBytes ||
		!strings.Contains("\n"+d.original.Text, "\n"+joinLines(r.block.text)) {
		return ""
	}
	return fmt.Sprintf("the text is only an excerpt of the file, so its other %d lines would be lost; use SEARCH to change a part", len(removed))
}

func commentIn(line string) string {
	if m := comment().FindStringSubmatch(line); m != nil {
		return strings.TrimSpace(m[1] + m[2] + m[3])
	}
	return ""
}

// isWordy tells a line with content from a blank one or a closing brace.
func isWordy(line string) bool { return strings.Trim(line, " \t{}()[],;") != "" }

func countWordy(lines []line) (n int) {
	for _, l := range lines {
		if isWordy(l.shown) {
			n++
		}
	}
	return n
}
