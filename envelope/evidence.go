package envelope

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"unicode/utf8"
)

// evidenceBudget is how many characters of evidence one prompt holds, as they
// are written in JSON: a NUL costs six.
const evidenceBudget = 24_000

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

// fit cuts the reports to the budget. A job in offsets is shown from there on;
// any other keeps its head and tail.
func fit(reports []JobReport, offsets map[string]int) []JobReport {
	reports = slices.Clone(reports)
	var needs []int
	for _, r := range reports {
		needs = append(needs, cost(r.Error), cost(r.Changes), cost(skip(r.Output, offsets[r.ID])))
	}
	shares := share(evidenceBudget, needs)
	for i := range reports {
		r := &reports[i]
		r.Error, _ = ends(r.Error, shares[3*i])
		r.Changes, _ = ends(r.Changes, shares[3*i+1])
		if offset, ok := offsets[r.ID]; ok {
			r.Output, r.Window = from(r.Output, offset, shares[3*i+2])
		} else {
			r.Output, r.Window = ends(r.Output, shares[3*i+2])
		}
	}
	return reports
}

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
func ends(text string, allowance int) (string, *Window) {
	if cost(text) <= allowance {
		return text, nil
	}
	const marker = "\n[... %d characters left out ...]\n"
	half := max(0, allowance-len(marker)-8) / 2
	first, last := head(text, half), tail(text, half)
	shown, total := utf8.RuneCountInString(first), utf8.RuneCountInString(text)
	gap := fmt.Sprintf(marker, total-shown-utf8.RuneCountInString(last))
	return first + gap + last, &Window{NextOffset: &shown, Total: total, Hash: EvidenceHash(text)}
}

// from shows an unbroken stretch of the text.
func from(text string, offset, allowance int) (string, *Window) {
	w := &Window{Offset: offset, Total: utf8.RuneCountInString(text), Hash: EvidenceHash(text)}
	part := head(skip(text, offset), allowance)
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

func head(text string, allowance int) string {
	for i, r := range text {
		if allowance -= costAt(text, i, r); allowance < 0 {
			return text[:i]
		}
	}
	return text
}

func tail(text string, allowance int) string {
	for end := len(text); end > 0; {
		r, size := utf8.DecodeLastRuneInString(text[:end])
		if allowance -= costAt(text, end-size, r); allowance < 0 {
			return text[end:]
		}
		end -= size
	}
	return text
}

func cost(text string) (total int) {
	for i, r := range text {
		total += costAt(text, i, r)
	}
	return total
}

// costAt is how many characters encode writes for the rune r at text[i].
func costAt(text string, i int, r rune) int {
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
