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
	// Formatted says that markdown took marks out of the prose.
	Formatted bool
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
// code exact and its prose as drawn. It reports false if a command could only
// be had altered: drawing makes `__init__.py` into `init.py`, still valid JSON.
func (r *Reply) Markdown() (string, bool) {
	if copied := withoutCitations(r.Copied); r.agreesWith(copied) {
		return copied, true
	}
	var blocks []string
	for _, part := range r.Parts {
		switch text := strings.TrimSpace(part.Text); {
		case !part.exact():
			return "", false
		case part.Code:
			blocks = append(blocks, fenced(part.Text))
		case text != "":
			blocks = append(blocks, text)
		}
	}
	return strings.Join(blocks, "\n\n"), true
}

// exact reports whether whatever the part holds of a command is as written.
func (p Part) exact() bool {
	_, afterTag, _ := strings.Cut(p.Text, "<CueLineControl")
	command := strings.Contains(afterTag, "{") || strings.Contains(p.Text, `"request_id"`)
	if !p.Code {
		return !command
	}
	text := strings.TrimSpace(p.Text)
	ends := strings.HasSuffix(text, "}") || strings.Contains(afterTag, "</CueLineControl>")
	return !p.Clipped && (ends || !p.Windowed || !command)
}

// agreesWith reports whether markdown can be the source of all that is drawn.
// Copy may give only one message of several, or the drawn text itself.
func (r *Reply) agreesWith(markdown string) bool {
	drawn, unspaced, blocks := r.drawn(), withoutSpace(markdown), betweenFences(markdown)
	differs := unspaced != withoutSpace(drawn)
	for _, part := range r.Parts {
		text, agrees := withoutSpace(part.Text), true
		switch {
		case part.Clipped:
			agrees = slices.ContainsFunc(blocks, func(block string) bool {
				return spells(block, part.Text) && len(withoutSpace(block)) > len(text)
			})
		case part.Code:
			agrees = strings.Contains(markdown, part.Text)
		case part.Formatted:
			// The marks that drawing took out must be back, inside the text or around it.
			before, _, asDrawn := strings.Cut(unspaced, text)
			agrees = !asDrawn || differs && strings.TrimRight(before, "*_#") != before
		}
		if !agrees {
			return false
		}
	}
	// Drawn text has no fences.
	if r.hasCode() && !strings.Contains(markdown, "```") && !strings.Contains(markdown, "~~~") {
		return false
	}
	return markdown != "" && spells(markdown, drawn)
}

func (r *Reply) hasCode() bool {
	for _, part := range r.Parts {
		if part.Code {
			return true
		}
	}
	return false
}

func (r *Reply) drawn() string {
	var text strings.Builder
	for _, part := range r.Parts {
		text.WriteString(part.Text)
	}
	return text.String()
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

// betweenFences cuts markdown at every line that opens or closes a code block.
func betweenFences(markdown string) (blocks []string) {
	var block strings.Builder
	for line := range strings.Lines(markdown) {
		if start := strings.TrimSpace(line); strings.HasPrefix(start, "```") || strings.HasPrefix(start, "~~~") {
			blocks = append(blocks, block.String())
			block.Reset()
		} else {
			block.WriteString(line)
		}
	}
	return append(blocks, block.String())
}

func withoutSpace(text string) string { return strings.Join(strings.Fields(text), "") }

// withoutCitations removes the marks that layout C's Copy puts for citations.
func withoutCitations(markdown string) string {
	pieces := strings.Split(markdown, `:chatgpt-content-reference{index="`)
	for i, piece := range pieces[1:] {
		pieces[i+1] = strings.TrimPrefix(strings.TrimLeft(piece, "0123456789"), `"}`)
	}
	return strings.Join(pieces, "")
}

// fenced puts code in a fence that is longer than any inside it.
func fenced(code string) string {
	longest, run := 2, 0
	for _, r := range code {
		if run++; r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + "\n" + code + "\n" + fence
}
