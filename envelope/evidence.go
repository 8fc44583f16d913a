package envelope

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/cueline-go/cueline/internal/failures"
)

const (
	// evidenceBudget is how many characters of evidence a prompt without a budget
	// holds, as they are written in JSON: a NUL costs six.
	evidenceBudget = 24_000
	// minEvidence is what evidence gets however little of a budget is left.
	minEvidence = 2_000
)

// An OutputKind says how a job's output is cut when it does not fit.
type OutputKind int

// The kinds of output.
const (
	// OtherOutput keeps its head and its tail.
	OtherOutput OutputKind = iota
	// FileOutput, from the read lane, is cut by whole files.
	FileOutput
	// FailureOutput keeps its failures before anything else.
	FailureOutput
)

// A Window says which part of a job's evidence is shown. It counts code points.
type Window struct {
	Offset int `json:"offset"`
	// NextOffset is where the unshown text begins; nil at the end.
	NextOffset *int `json:"next_offset,omitempty"`
	Total      int  `json:"total"`
	// Hash is the [EvidenceHash] of the whole.
	Hash string `json:"hash"`
}

// EvidenceHash names a job's evidence, so that an inspect can say which text
// its offset counts in.
func EvidenceHash(output string) string {
	sum := sha256.Sum256([]byte(output))
	return hex.EncodeToString(sum[:6])
}

// fit cuts the reports to a budget. A job in p.Offsets is shown from there on.
func (p Prompt) fit(budget int) []JobReport {
	reports, m := append([]JobReport{}, p.Observation.Jobs...), meter{p.Plain}
	var needs []int
	for _, r := range reports {
		needs = append(needs, m.cost(r.Error), meter{}.cost(r.Changes), m.cost(r.Source), m.cost(skip(r.Output, p.Offsets[r.ID])))
	}
	// Failures go first, since they often need less than their share.
	shares := share(budget, needs)
	for i := range reports {
		r, allowance := &reports[i], shares[4*i+3]
		if _, inspected := p.Offsets[r.ID]; inspected || p.Kinds[r.ID] != FailureOutput || needs[4*i+3] <= allowance {
			continue
		}
		// Escapes make the text cost more than its length.
		cut := failures.Cut(r.Output, allowance)
		if cost := m.cost(cut); cost > allowance {
			cut = failures.Cut(r.Output, allowance*allowance/cost*9/10)
		}
		r.Window = WholeWindow(r.Output)
		r.Output, _ = m.ends(cut, allowance)
		needs[4*i+3] = m.cost(r.Output)
	}
	shares = share(budget, needs)
	for i := range reports {
		r, allowance := &reports[i], shares[4*i+3]
		r.Error, _ = m.ends(r.Error, shares[4*i])
		r.Changes, _ = meter{}.ends(r.Changes, shares[4*i+1])
		if needs[4*i+2] > shares[4*i+2] {
			r.Source = cutFiles(r.Source, shares[4*i+2], m.cost)
		}
		offset, inspected := p.Offsets[r.ID]
		switch {
		case inspected:
			r.Output, r.Window = m.from(r.Output, offset, allowance)
		case needs[4*i+3] <= allowance:
		case p.Kinds[r.ID] == FileOutput:
			r.Output, r.Window = cutFiles(r.Output, allowance, m.cost), WholeWindow(r.Output)
		default:
			r.Output, r.Window = m.ends(r.Output, allowance)
		}
		if r.Window != nil && m.cost(r.Output) > allowance {
			r.Output, _ = m.ends(r.Output, allowance)
		}
	}
	return reports
}

// WholeWindow goes with any other text that stands for an output, such as its
// summary. It tells the controller to inspect the output from its start.
func WholeWindow(output string) *Window {
	return &Window{NextOffset: new(0), Total: utf8.RuneCountInString(output), Hash: EvidenceHash(output)}
}

// A meter measures text as a prompt writes it: as JSON, or plain.
type meter struct{ plain bool }

// share gives each need an equal part of the budget, and what a small one
// leaves to the larger ones.
func share(budget int, needs []int) []int {
	order := make([]int, len(needs))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(needs[a], needs[b]) })
	shares := make([]int, len(needs))
	for done, i := range order {
		shares[i] = min(needs[i], budget/(len(order)-done))
		budget -= shares[i]
	}
	return shares
}

// ends keeps the head and tail of a text that costs more than the allowance.
func (m meter) ends(text string, allowance int) (string, *Window) {
	if m.cost(text) <= allowance {
		return text, nil
	}
	const marker = "\n[... %d characters left out ...]\n"
	half := max(0, allowance-len(marker)-8) / 2
	first, last := m.head(text, half), m.tail(text, half)
	shown, total := utf8.RuneCountInString(first), utf8.RuneCountInString(text)
	gap := fmt.Sprintf(marker, total-shown-utf8.RuneCountInString(last))
	return first + gap + last, &Window{NextOffset: &shown, Total: total, Hash: EvidenceHash(text)}
}

// from shows an unbroken stretch of the text.
func (m meter) from(text string, offset, allowance int) (string, *Window) {
	w := &Window{Offset: offset, Total: utf8.RuneCountInString(text), Hash: EvidenceHash(text)}
	part := m.head(skip(text, offset), allowance)
	if next := offset + utf8.RuneCountInString(part); next < w.Total {
		w.NextOffset = &next
	}
	return part, w
}

func skip(text string, codePoints int) string {
	for i := range text {
		if codePoints--; codePoints < 0 {
			return text[i:]
		}
	}
	return ""
}

func (m meter) head(text string, allowance int) string {
	for i, r := range text {
		if allowance -= m.costAt(text, i, r); allowance < 0 {
			return text[:i]
		}
	}
	return text
}

func (m meter) tail(text string, allowance int) string {
	for end := len(text); end > 0; {
		r, size := utf8.DecodeLastRuneInString(text[:end])
		if allowance -= m.costAt(text, end-size, r); allowance < 0 {
			return text[end:]
		}
		end -= size
	}
	return text
}

func (m meter) cost(text string) (total int) {
	for i, r := range text {
		total += m.costAt(text, i, r)
	}
	return total
}

// costAt is how many characters a prompt has for the rune r at text[i].
func (m meter) costAt(text string, i int, r rune) int {
	if m.plain && r == '<' && opensTag(text[i+1:]) {
		return len("&lt;")
	} else if m.plain {
		return 1
	}
	switch r {
	case '"', '\\', '\n', '\r', '\t', '\b', '\f':
		return 2
	case '\u2028', '\u2029':
		return 6
	}
	if r < ' ' || r == '<' && opensTag(text[i+1:]) {
		return 6
	}
	return 1
}
