package builtin

import (
	"slices"
	"unicode/utf8"
)

// change works out the lines that text stands for. Where a new line begins or
// ends as the old one did, it takes that part's bytes, secrets included.
func (d *document) change(old []line, text []string, number int) lineChange {
	c := lineChange{old: old, typed: slices.Clone(text)}
	for _, shown := range text {
		c.new = append(c.new, line{shown, shown, d.lineEnd, number})
	}
	if len(old) == len(text) {
		for i := range old {
			carryOver(old[i:i+1], c.new[i:i+1], c.typed[i:i+1])
			c.new[i].number = old[i].number
		}
	} else if len(old) > 0 && len(text) > 0 {
		carryOver(old, c.new, c.typed)
	}
	return c
}

// carryOver gives the first of lines the start of the first old line, and the
// last of them the end of the last old line, as far as they are shown the same.
func carryOver(old, lines []line, typed []string) {
	first, last, n := old[0], old[len(old)-1], len(lines)-1
	head, rawHead := first.keptHead(commonPrefix(first.shown, typed[0]))
	typed[0] = typed[0][head:]
	rest := last.shown
	if len(old) == 1 {
		rest = rest[head:]
	}
	tail, rawTail := last.keptTail(commonSuffix(rest, typed[n]))
	typed[n] = typed[n][:len(typed[n])-tail]

	lines[0].raw, lines[n].raw, lines[n].end = typed[0], typed[n], last.end
	lines[0].raw = rawHead + lines[0].raw
	lines[n].raw += rawTail
}

// keptHead returns the bytes behind the first n that are shown. It lowers n
// rather than cut a placeholder or a character in two.
func (l line) keptHead(n int) (int, string) {
	start, end := l.placeholder()
	if n < end || n == start {
		n = min(n, start)
	}
	at := l.rawOffset(n, n > start)
	if l.mayBeInsideCharacter(at) {
		return l.keptHead(runeStart(l.shown, n-1))
	}
	return n, l.raw[:at]
}

// keptTail is the mirror of keptHead.
func (l line) keptTail(n int) (int, string) {
	start, end := l.placeholder()
	from := len(l.shown) - n
	if from > start || from == end {
		from = max(from, end)
	}
	at := l.rawOffset(from, from >= end)
	if from < len(l.shown) && l.mayBeInsideCharacter(at) {
		_, size := utf8.DecodeRuneInString(l.shown[from:])
		return l.keptTail(len(l.shown) - from - size)
	}
	return len(l.shown) - from, l.raw[at:]
}

// placeholder returns the bytes of shown that stand for secrets, from the first
// to the last. Without a secret, that is nothing at the end of the line.
func (l line) placeholder() (start, end int) {
	head, tail := unmaskedEnds(printable(l.raw), l.shown)
	return head, len(l.shown) - tail
}

// rawOffset turns an offset in shown, before or after the secret, into one in raw.
func (l line) rawOffset(at int, afterSecret bool) int {
	runes := utf8.RuneCountInString(l.shown[:at])
	if afterSecret {
		runes = utf8.RuneCountInString(l.raw) - utf8.RuneCountInString(l.shown[at:])
	}
	for offset := range l.raw {
		if runes--; runes < 0 {
			return offset
		}
	}
	return len(l.raw)
}

// mayBeInsideCharacter allows for Shift-JIS, GBK and Big5, where the second byte
// of a character can look like an ASCII letter.
func (l line) mayBeInsideCharacter(at int) bool {
	if at == 0 || at == len(l.raw) || l.raw[at] < '@' {
		return false
	}
	r, size := utf8.DecodeLastRuneInString(l.raw[:at])
	return r == utf8.RuneError && size == 1
}
