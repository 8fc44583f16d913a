package page

import (
	"context"
	"slices"
	"strings"
	"unicode"
)

// A Reply is a finished reply from its two sources.
type Reply struct {
	// Parts are the reply as drawn.
	Parts []Part
	// Copied is what its Copy button gave, if anything.
	Copied string
}

// A Part is a block of code, or the prose between such blocks.
type Part struct {
	Text string
	Code bool
	// Message counts the messages of the reply that come before the part's own.
	Message int
	// Formatted says that markdown took marks out of the prose, and Cited that
	// the site put a citation in it.
	Formatted, Cited bool
	// Windowed says that the code is in a viewer that may leave lines undrawn,
	// and Clipped that it did.
	Windowed, Clipped bool
}

// Read returns the turn's reply, or nil if the page is no longer as in the snapshot.
func (p *Page) Read(ctx context.Context) (reply *Reply, err error) {
	err = p.call(ctx, &reply, "read", p.Digest)
	return reply, err
}

// Markdown returns the reply as the model wrote it, or failing that with its
// code exact and its prose as drawn. It reports false if a command or a raw block
// could only be had altered: drawing makes `__init__.py` into `init.py`, which is
// still valid JSON and a valid edit.
func (r *Reply) Markdown() (string, bool) {
	copied, all := r.Copied, drawing(r.Parts)
	if strings.Count(copied, "\n") == strings.Count(copied, "\r\n") {
		copied = strings.ReplaceAll(copied, "\r\n", "\n") // the system's line ends, not the model's
	}
	if all.isOf(copied) {
		return withoutCitations(copied), true
	}
	if text, exact := all.markdown(); exact {
		if contradicts(copied, text) {
			return "", false
		}
		return text, true
	}

	// Copy may give only the last of several messages.
	last := slices.IndexFunc(all, func(p Part) bool { return p.Message == all[len(all)-1].Message })
	earlier, exact := all[:last].markdown()
	if last > 0 && exact && all[last:].isOf(copied) && !spells(copied, all.text()) {
		return earlier + "\n\n" + withoutCitations(copied), true
	}
	return "", false
}

// A drawing is what the page shows of one or more messages.
type drawing []Part

func (d drawing) text() string {
	var text strings.Builder
	for _, part := range d {
		text.WriteString(part.Text)
	}
	return text.String()
}

// markdown rebuilds the text from what is drawn, if that is exact where it matters.
func (d drawing) markdown() (string, bool) {
	var blocks []string
	for _, part := range d {
		switch text := strings.TrimSpace(part.Text); {
		case !part.exact():
			return "", false
		case part.Code:
			blocks = append(blocks, inFence(part.Text))
		case text != "":
			blocks = append(blocks, text)
		}
	}
	return strings.Join(blocks, "\n\n"), true
}

// exact reports whether whatever the part holds of a command or a raw block is as
// written. A raw block must lie whole in one piece of code: one that goes on in
// the next part had a fence of its own inside, which is drawn no more.
func (p Part) exact() bool {
	if !p.Code {
		return !holdsCommand(p.Text) && !tagInProse.MatchString(p.Text)
	}
	blocks, rest := cutBlocks(p.Text)
	if p.Clipped || tagInProse.MatchString(rest) || len(blocks) > 0 && !blocks[len(blocks)-1].closed {
		return false
	}
	ends := strings.HasSuffix(strings.TrimSpace(rest), "}") || strings.Contains(rest, "</CueLineControl>")
	return ends || !p.Windowed || !holdsCommand(rest)
}

func holdsCommand(text string) bool {
	_, afterTag, _ := strings.Cut(text, "<CueLineControl")
	return strings.Contains(afterTag, "{") || strings.Contains(text, `"request_id"`)
}

// isOf reports whether what Copy gave is the source of the drawing.
func (d drawing) isOf(copied string) bool {
	markdown := withoutCitations(copied)
	fenced, indented := codeIn(markdown)
	blocks, _ := cutBlocks(copied)
	return d.agreesWith(markdown, fenced, indented) &&
		!slices.ContainsFunc(blocks, func(b rawBlock) bool { return !d.confirms(b, markdown, fenced) })
}

// agreesWith reports whether markdown can be the source of all that is drawn.
// Copy may give only one message of several, or the drawn text itself.
func (d drawing) agreesWith(markdown string, fenced, indented []string) bool {
	drawn, unspaced := d.text(), withoutSpace(markdown)
	differs, hasMarks := unspaced != withoutSpace(drawn), d.lostMarksOf(markdown)
	for _, part := range d {
		text, agrees := withoutSpace(part.Text), true
		switch {
		case part.Clipped:
			agrees = hasMarks && slices.ContainsFunc(fenced, func(code string) bool {
				return spells(code, part.Text) && len(withoutSpace(code)) > len(text)
			})
		case part.Code:
			agrees = hasMarks && (strings.Contains(markdown, part.Text) || slices.Contains(indented, part.Text))
		case part.Formatted:
			// The marks that drawing took out must be back, inside the text or around it.
			before, _, asDrawn := strings.Cut(unspaced, text)
			agrees = !asDrawn || differs && strings.TrimRight(before, "*_#") != before
		}
		if !agrees {
			return false
		}
	}
	return markdown != "" && spells(markdown, drawn)
}

// lostMarksOf reports whether markdown has marks that the drawing lacks, such as
// fences. That proves it to be source, and not the drawn text once more.
func (d drawing) lostMarksOf(markdown string) bool {
	drawn := d.text()
	return slices.ContainsFunc(strings.Split("` ~ \\ * _ = # >", " "), func(mark string) bool {
		return strings.Count(markdown, mark) > strings.Count(drawn, mark)
	})
}

// confirms reports whether a raw block that Copy gave is as the model wrote it.
func (d drawing) confirms(b rawBlock, markdown string, fenced []string) bool {
	drawnWhole := func(p Part) bool {
		return p.Code && !p.Clipped && strings.Contains(p.Text, withoutCitations(b.text))
	}
	switch {
	case anyCitation.MatchString(b.text):
		return slices.ContainsFunc(d, drawnWhole) // Only code tells the model's marks from the site's.
	case slices.ContainsFunc(fenced, func(code string) bool { return strings.Contains(code, b.text) }):
		return true
	}
	// Some of it is drawn as prose, where Copy may spell a citation as an ordinary link.
	return d.lostMarksOf(markdown) && !slices.ContainsFunc(d, func(p Part) bool { return p.Cited })
}

// contradicts reports whether Copy gave markdown in which a raw block differs from
// the drawn one. One of the two is wrong, and nothing tells which.
func contradicts(copied, drawn string) bool {
	fenced, _ := codeIn(copied)
	theirs, _ := cutBlocks(copied)
	ours, _ := cutBlocks(drawn)
	for _, b := range theirs {
		inCode := slices.ContainsFunc(fenced, func(code string) bool { return strings.Contains(code, b.label) })
		same := func(o rawBlock) bool {
			return o.dedented() == b.dedented() || o.dedented() == withoutCitations(b.dedented())
		}
		if inCode && !slices.ContainsFunc(ours, same) {
			return true
		}
	}
	return false
}

// spells reports whether the letters and digits of drawn occur in source, in order.
func spells(source, drawn string) bool {
	for _, r := range drawn {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			var found bool
			if _, source, found = strings.Cut(source, string(r)); !found {
				return false
			}
		}
	}
	return true
}
