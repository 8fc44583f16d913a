package builtin

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// A document is a text file while it is being edited. Blocks quote and replace
// its lines as they are shown; the document turns that into changes of its bytes.
type document struct {
	// original is the file before the edit, which is what an error shows.
	original File
	charset  charset
	lines    []line
	lineEnd  string // for new lines

	// unterminated says that the last line ends in lastEnd, which has no newline.
	unterminated bool
	lastEnd      string
	// legacy says that the file is in an unknown encoding, such as Windows-1252.
	legacy bool
	// afterHunk is the line after the last hunk of a patch, where the next may start.
	afterHunk int
}

type line struct {
	raw    string // as in the file
	shown  string // as the controller sees it
	end    string
	number int // in the original file, from 1; a new line has that of its place
}

// secret returns the part of the line that the mask hid.
func (l line) secret() string {
	if l.raw == l.shown {
		return ""
	}
	plain := printable(l.raw)
	head, tail := unmaskedEnds(plain, l.shown)
	return plain[head : len(plain)-tail]
}

var errBrokenUTF16 = errors.New("not valid UTF-16, so an edit would replace some of its characters")

func (l *Lanes) newDocument(path string, data []byte) (*document, error) {
	original, err := l.view(path, data)
	if err != nil {
		return nil, err
	}
	d := &document{original: original, charset: charsetOf(data), lineEnd: "\n"}
	text, _ := d.charset.decode(data)
	if again, _ := d.charset.encode(text); !bytes.Equal(again, data) {
		return nil, errBrokenUTF16
	}
	if 2*strings.Count(text, "\r\n") > strings.Count(text, "\n") {
		d.lineEnd = "\r\n"
	}
	d.legacy = !utf8.ValidString(text)
	shown := splitLines(original.Text)
	d.lines = make([]line, 0, len(shown))
	for whole := range strings.Lines(text) {
		raw, end := cutLineEnd(whole)
		if !strings.HasSuffix(end, "\n") {
			d.unterminated, d.lastEnd, end = true, end, d.lineEnd
		}
		d.lines = append(d.lines, line{raw, shown[len(d.lines)], end, len(d.lines) + 1})
	}
	return d, nil
}

func shownOf(lines []line) []string { return mapLines(lines, func(l line) string { return l.shown }) }
func rawOf(lines []line) []string   { return mapLines(lines, func(l line) string { return l.raw }) }

func mapLines[T any](lines []T, f func(T) string) []string {
	texts := make([]string, len(lines))
	for i, l := range lines {
		texts[i] = f(l)
	}
	return texts
}

// numberAt returns the number that line i had in the original file.
func (d *document) numberAt(i int) int {
	if len(d.lines) == 0 {
		return 1
	}
	return d.lines[min(i, len(d.lines)-1)].number
}

// encode returns the file's new bytes. It refuses if the edit has taken away what
// made a secret recognisable, such as the BEGIN and END lines of a private key.
func (d *document) encode(l *Lanes) ([]byte, error) {
	var text strings.Builder
	for i, line := range d.lines {
		text.WriteString(line.raw)
		if d.unterminated && i == len(d.lines)-1 {
			line.end = d.lastEnd
		}
		text.WriteString(line.end)
	}
	if d.original.masked {
		for i, shown := range splitLines(l.maskLines(printable(unixLines(text.String())))) {
			if secret := d.lines[i].secret(); secret != "" && strings.Count(shown, secret) > strings.Count(d.lines[i].shown, secret) {
				return nil, fmt.Errorf("the secret at line %d would no longer be recognised and masked; keep the text around it, or remove it too", d.lines[i].number)
			}
		}
	}
	return d.charset.encode(text.String())
}

// A rewrite is what a block does to a document, with the unchanged lines left out.
type rewrite struct {
	block   block
	changes []lineChange
	// keptTwin is a line that stays, and is shown just like another with other bytes.
	keptTwin *line
}

// A lineChange is a run of lines and what replaces it.
type lineChange struct {
	old, new []line
	// typed is the part of each new line that the controller supplied.
	typed []string
}

// replace puts text in place of some lines, unless a check objects.
func (d *document) replace(l *Lanes, at span, text []string, b block) error {
	old := d.lines[at.first:at.end]
	r := rewrite{block: b}
	hidden := hiddenByShown(old)
	var result []line
	done := 0
	keep := func(end int) {
		for _, kept := range old[done:end] {
			if len(hidden[kept.shown]) > 1 {
				r.keptTwin = &kept
			}
		}
		result = append(result, old[done:end]...)
	}
	for _, diff := range diffLines(shownOf(old), text) {
		keep(diff.before.first)
		c := d.change(old[diff.before.first:diff.before.end], text[diff.after.first:diff.after.end], d.numberAt(at.first+diff.before.first))
		for i := range c.new {
			if raws := hidden[c.new[i].shown]; len(raws) == 1 { // the line has moved
				c.new[i].raw, c.typed[i] = raws[0], ""
			} else if len(raws) > 1 {
				r.keptTwin = &c.new[i]
			}
		}
		r.changes, result, done = append(r.changes, c), append(result, c.new...), diff.before.end
	}
	keep(len(old))
	if err := r.check(l, d); err != nil {
		return err
	}
	d.lines = slices.Replace(d.lines, at.first, at.end, result...)
	return nil
}

// hiddenByShown lists the different bytes behind each line that hides some.
func hiddenByShown(lines []line) map[string][]string {
	hidden := map[string][]string{}
	for _, l := range lines {
		if raws := hidden[l.shown]; l.raw != l.shown && len(raws) < 2 && !slices.Contains(raws, l.raw) {
			hidden[l.shown] = append(raws, l.raw)
		}
	}
	return hidden
}
