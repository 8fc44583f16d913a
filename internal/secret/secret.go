// Package secret finds secrets in text and masks them.
package secret

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Masked stands where a secret stood.
const Masked = "[masked]"

// A Masker masks secrets. It is safe for concurrent use.
type Masker struct {
	values []string
	more   func() []string

	mu       sync.Mutex
	lastMore []string // what more returned last
	all      []string // values, and the spellings of lastMore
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

// With returns a Masker that also masks the values that more returns, such as
// [EnvFiles.Values]. It calls more for every text, from any goroutine.
func (m *Masker) With(more func() []string) *Masker {
	if earlier, later := m.more, more; earlier != nil {
		more = func() []string { return slices.Concat(earlier(), later()) }
	}
	return &Masker{values: m.values, more: more, all: m.values}
}

// known returns every spelling of every value.
func (m *Masker) known() []string {
	if m.more == nil {
		return m.values
	}
	more := m.more()
	m.mu.Lock()
	defer m.mu.Unlock()
	if !slices.Equal(more, m.lastMore) {
		all := slices.Clone(m.values)
		for _, value := range more {
			if value != "" {
				all = append(all, spellings(value)...)
			}
		}
		slices.Sort(all)
		m.lastMore, m.all = slices.Clone(more), slices.Compact(all)
	}
	return m.all
}

// spellings returns value as it is, and as strings and URLs escape it.
func spellings(value string) []string {
	inJSON, _ := json.Marshal(value) // a string always encodes
	quoted := strconv.Quote(value)   // like JSON that leaves <, > and & alone
	return []string{value, string(inJSON[1 : len(inJSON)-1]), quoted[1 : len(quoted)-1], url.QueryEscape(value)}
}

// Mask returns text with "[masked]" in place of the Masker's values, passwords
// in URLs, well-known tokens and the bodies of private keys. A secret of several
// lines gets a mask on each, so line numbers stay right. It takes linear time.
func (m *Masker) Mask(text string) string {
	values := m.known()
	// A mask can uncover the start of a token that was glued to another secret.
	// The bound keeps the time linear whatever the text.
	for range 4 {
		found := slices.Concat(findValues(text, values), findPasswords(text), findTokens(text), findKeys(text))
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

func findValues(text string, values []string) []span {
	var found []span
	for _, value := range values {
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

// replace masks each group of overlapping spans as one secret.
func replace(text string, found []span) string {
	slices.SortFunc(found, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	done := 0
	for len(found) > 0 {
		group := found[0]
		for found = found[1:]; len(found) > 0 && found[0].start < group.end; found = found[1:] {
			group.end = max(group.end, found[0].end)
		}
		out.WriteString(text[done:group.start])
		for line := range strings.Lines(text[group.start:group.end]) {
			if hidden := strings.TrimSpace(line); hidden != "" {
				line = strings.Replace(line, hidden, Masked, 1)
			}
			out.WriteString(line)
		}
		done = group.end
	}
	out.WriteString(text[done:])
	return out.String()
}
