package secret

import "strings"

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
		if begun || ended {
			found = append(found, span{start, end})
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

// afterBegin returns where the body that has a block at start opens, and
// whether a private key's BEGIN line says so.
func afterBegin(text string, start int) (int, bool) {
	from := max(0, start-maxKeyGap)
	before := text[from:start]
	closing := strings.LastIndex(before, dashes)
	if closing >= 0 {
		opening := strings.LastIndex(before[:closing], dashes)
		return from + closing + len(dashes), opening >= 0 && isKeyLabel(before[opening+len(dashes):closing], "BEGIN ")
	}
	// The cut may have left part of a line above the block.
	if end := strings.LastIndexByte(before, '\n'); end >= 0 {
		line := strings.LastIndexByte(before[:end], '\n') + 1
		if endsInFragment(before[line:end]) {
			return from + line, false
		}
	}
	return start, false
}

// beforeEnd is the mirror of afterBegin.
func beforeEnd(text string, end int) (int, bool) {
	after := text[end:min(len(text), end+maxKeyGap)]
	if gap, rest, ok := strings.Cut(after, dashes); ok {
		label, _, _ := strings.Cut(rest, dashes)
		return end + len(gap), isKeyLabel(label, "END ")
	}
	if gap, rest, ok := strings.Cut(after, "\n"); ok {
		if line, _, _ := strings.Cut(rest, "\n"); endsInFragment(line) {
			return end + len(gap) + 1 + len(line), false
		}
	}
	return end, false
}

func isKeyLabel(label, verb string) bool {
	return strings.HasPrefix(label, verb) && strings.Contains(label[:min(len(label), 48)], "PRIVATE KEY")
}

// endsInFragment says whether a line's last word could be part of a key's line.
func endsInFragment(line string) bool {
	line = strings.TrimRight(line, "\r")
	word := line[strings.LastIndexAny(line, " \t:|-")+1:]
	return word == leading(word, base64Extra) && isMixed(word)
}
