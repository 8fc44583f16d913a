package relevant

import (
	"math"
	"strings"
)

// The most that a query holds, which bounds the memory that a scan takes for each file.
const (
	maxWordTerms = 500
	maxTerms     = 2000
)

// A termID is an index into a query's terms. The first two stand for no term.
type termID uint16

const (
	noTerm termID = iota
	fillerTerm
)

// A term is something to count in files: the stem of a word, a name of several
// words, or two words in a row.
type term struct {
	uses    float64 // in the request; a use in the checks' output counts for less
	inTitle bool
	phrase  bool    // it is more than one word
	rarity  float64 // BM25's inverse document frequency, from 0 to about 1
}

// weight grows slowly, since a pasted log repeats its words.
func (t term) weight() float64 { return t.rarity * math.Log2(1+t.uses) }

// A mention is a name in the request, which may be that of a definition.
type mention struct {
	spelling string
	strength float64 // 1 for what is written as code, and less for an ordinary word
	inTitle  bool
}

// A query is what a request and the checks' output ask about.
type query struct {
	terms    []term
	words    map[string]termID
	names    map[nameKey]termID
	pairs    map[[2]termID]termID
	mentions map[nameKey]mention
}

func newQuery() *query {
	return &query{terms: make([]term, 2), words: map[string]termID{}, names: map[nameKey]termID{}, pairs: map[[2]termID]termID{}, mentions: map[nameKey]mention{}}
}

func (q *query) add(text string, weight float64, inTitle bool) {
	use := func(id termID, phrase bool) {
		if t := &q.terms[id]; id != noTerm {
			t.uses, t.inTitle, t.phrase = t.uses+weight, t.inTitle || inTitle, phrase
		}
	}
	previous := noTerm
	for at, name := range names(text) {
		words := wordsOf(name)
		if len(words) > 1 {
			use(intern(q, q.names, keyOf(name), maxWordTerms), true)
		}
		for _, word := range words {
			if isFiller(word) {
				continue
			}
			id := intern(q, q.words, stem(word), maxWordTerms)
			if use(id, false); previous != noTerm && id != noTerm {
				use(intern(q, q.pairs, [2]termID{previous, id}, maxTerms-2*maxWordTerms), true)
			}
			previous = id
		}
		strength := 0.3 * weight
		if len(words) > 1 || writtenAsCode(text[:at], text[at+len(name):]) {
			strength = weight
		} else if isFiller(strings.ToLower(name)) {
			continue
		}
		m := q.mentions[keyOf(name)]
		if strength > m.strength {
			m.spelling, m.strength = name, strength
		}
		m.inTitle = m.inTitle || inTitle
		q.mentions[keyOf(name)] = m
	}
}

// writtenAsCode looks at the text on both sides of a word.
func writtenAsCode(before, after string) bool {
	return strings.HasSuffix(before, "`") || strings.HasSuffix(before, ".") || strings.HasSuffix(before, ", in ") ||
		strings.HasPrefix(after, "(") || strings.HasPrefix(after, "`") || len(after) > 1 && after[0] == '.' && isNameByte(after[1])
}

func intern[K comparable](q *query, ids map[K]termID, key K, limit int) termID {
	if ids[key] == noTerm && len(ids) < limit {
		ids[key] = termID(len(q.terms))
		q.terms = append(q.terms, term{})
	}
	return ids[key]
}

// A match is how well a text matches a query by BM25, in three ways.
type match struct{ words, phrases, title float64 }

// match scores a text whose length is relative to that of a usual one.
func (q *query) match(counts []termCount, relativeLength float64) (m match) {
	const k1, b = 1.2, 0.75
	for _, c := range counts {
		t, n := q.terms[c.term], float64(c.n)
		saturated := n / (n + k1*(1-b+b*relativeLength))
		if t.phrase {
			m.phrases += saturated * t.weight()
		} else {
			m.words += saturated * t.weight()
		}
		if t.inTitle {
			m.title += saturated * t.rarity
		}
	}
	return m
}
