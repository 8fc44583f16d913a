// Package secret finds secrets in text and masks them.
package secret

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Masked stands where a secret stood.
const Masked = "[masked]"

// A Masker masks secrets. It is safe for concurrent use.
type Masker struct {
	values []string
}

// NewMasker returns a Masker that also knows values from environ, a list of
// NAME=value pairs: those of the variables that look secret or are in names.
// A value that is short or plainly harmless is left out, since masking it would
// spoil ordinary text.
func NewMasker(environ []string, names []string) *Masker {
	var values []string
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		value = strings.TrimSpace(value)
		if (LooksSecret(name) || slices.Contains(names, name)) && !harmless(value) {
			values = append(values, spellings(value)...)
		}
	}
	slices.Sort(values)
	return &Masker{values: slices.Compact(values)}
}

// spellings returns value as it is, and as strings and URLs escape it.
func spellings(value string) []string {
	inJSON, _ := json.Marshal(value) // a string always encodes
	quoted := strconv.Quote(value)   // like JSON that leaves <, > and & alone
	return []string{value, string(inJSON[1 : len(inJSON)-1]), quoted[1 : len(quoted)-1], url.QueryEscape(value)}
}

// Mask returns text with "[masked]" in place of the Masker's values, passwords
// in URLs, well-known tokens and the bodies of private keys. It takes linear
// time.
func (m *Masker) Mask(text string) string {
	// A mask can lay bare the start of a token that was glued to another secret.
	// The bound keeps the time linear whatever the text.
	for range 4 {
		found := slices.Concat(m.findValues(text), findPasswords(text), findTokens(text), findKeys(text))
		if len(found) == 0 {
			break
		}
		text = replace(text, found)
	}
	return text
}

// Then returns a function that masks as m does, and gives any text that is left
// to own, a program's own rule. own may be nil.
func (m *Masker) Then(own func(string) string) func(string) string {
	return func(text string) string {
		if text = m.Mask(text); own != nil && text != "" {
			return own(text)
		}
		return text
	}
}

// A span is the range of bytes that a secret takes up.
type span struct{ start, end int }

func (m *Masker) findValues(text string) []span {
	var found []span
	for _, value := range m.values {
		for at := 0; ; {
			i := strings.Index(text[at:], value)
			if i < 0 {
				break
			}
			at += i + len(value)
			found = append(found, span{at - len(value), at})
		}
	}
	return found
}

// replace puts one mask in place of each group of overlapping spans.
func replace(text string, found []span) string {
	slices.SortFunc(found, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	done := 0
	for _, s := range found {
		if s.start >= done {
			out.WriteString(text[done:s.start])
			out.WriteString(Masked)
		}
		done = max(done, s.end)
	}
	out.WriteString(text[done:])
	return out.String()
}
