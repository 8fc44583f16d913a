package secret

import (
	"slices"
	"strings"
)

const (
	// minKeyLine is the shortest run of base64 that counts as a line of a key.
	minKeyLine = 32
	// maxKeyGap is how much may stand between two such lines, or between one and
	// the armour: a file name, a line number, quotes, headers, a short last line.
	maxKeyGap = 400
	// base64Extra has the backslash so that a JSON-escaped key is a single run.
	base64Extra = `+/=\`
	dashes      = "-----"
)

// findKeys finds the bodies of private keys. A body is a block of base64 with a
// key's BEGIN line before it or its END line after it; one is enough, because
// output gets cut. Armour with no body, as in a parser's source, is no secret.
func findKeys(text string) []span {
	if !strings.Contains(text, "PRIVATE KEY") {
		return nil
	}
	var found []span
	for _, block := range base64Blocks(text) {
		start, begun := afterBegin(text, block.start)
		end, ended := beforeEnd(text, block.end)
		switch {
		case begun && ended:
			found = append(found, span{start, end})
		case begun:
			found = append(found, span{start, block.end + fragmentAfter(text[block.end:])})
		case ended:
			found = append(found, span{block.start - fragmentBefore(text[:block.start]), end})
		}
	}
	return found
}

// base64Blocks groups the long runs of base64 that lie close together.
func base64Blocks(text string) []span {
	var blocks []span
	for at := 0; at < len(text); {
		run := leading(text[at:], base64Extra)
		if len(run) >= minKeyLine {
			last := len(blocks) - 1
			switch {
			case last >= 0 && at-blocks[last].end <= maxKeyGap && !strings.Contains(text[blocks[last].end:at], dashes):
				blocks[last].end = at + len(run)
			case looksEncoded(run):
				blocks = append(blocks, span{at, at + len(run)})
			}
		}
		at += len(run) + 1
	}
	return blocks
}

// looksEncoded tells base64 from a long name, a path or a hash in hex.
func looksEncoded(run string) bool {
	upper, lower, digits := census(run)
	return upper > 0 && lower > 0 && 3*(upper+digits) >= len(run)
}

// afterBegin returns the end of the private key's BEGIN line that stands
// shortly before start, if there is one.
func afterBegin(text string, start int) (int, bool) {
	from := max(0, start-maxKeyGap)
	before := text[from:start]
	opening := strings.LastIndex(before, dashes+"BEGIN ")
	if opening < 0 {
		return 0, false
	}
	label, rest, closed := strings.Cut(before[opening+len(dashes):], dashes)
	return start - len(rest), closed && isKeyLabel(label) && !strings.Contains(rest, dashes)
}

// beforeEnd is the mirror of afterBegin.
func beforeEnd(text string, end int) (int, bool) {
	gap, rest, _ := strings.Cut(text[end:min(len(text), end+maxKeyGap)], dashes+"END ")
	label, _, _ := strings.Cut(rest, dashes)
	return end + len(gap), isKeyLabel(label) && !strings.Contains(gap, dashes)
}

func isKeyLabel(label string) bool {
	return strings.Contains(label[:min(len(label), 48)], "PRIVATE KEY")
}

// fragmentAfter returns how much of text, up to the end of its second line, may
// be the short line at which a key was cut.
func fragmentAfter(text string) int {
	length, lines := 0, 0
	for at := 0; at < min(len(text), maxKeyGap) && lines < 2; {
		run := leading(text[at:], base64Extra)
		if at += len(run); isMixed(run) {
			length = at
		}
		if at < len(text) && text[at] == '\n' {
			lines++
		}
		at++
	}
	return length
}

// fragmentBefore is the mirror of fragmentAfter.
func fragmentBefore(text string) int {
	backwards := []byte(text[max(0, len(text)-maxKeyGap):])
	slices.Reverse(backwards)
	return fragmentAfter(string(backwards))
}
