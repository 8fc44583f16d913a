package relevant

import (
	"math"
	"strings"
	"unicode/utf8"
)

// A termCount says how often a text holds a term.
type termCount struct {
	term termID
	n    uint16
}

// A counter counts a query's terms in texts. It is for one goroutine. Every byte
// of a project passes through it, so it rules out most words without a map.
type counter struct {
	*query
	// Whether a word with some start, or a name with the low bits of some key,
	// could be a term.
	starts, keys [1 << 16]bool

	known  map[string]termID // words as they were spelled
	counts []uint16
	found  []termID
}

func (q *query) newCounter() *counter {
	c := &counter{query: q, known: map[string]termID{}, counts: make([]uint16, len(q.terms))}
	for word := range q.words {
		c.starts[startOf(word)] = true
	}
	for key := range q.names {
		c.keys[uint16(key)] = true
	}
	return c
}

// startOf sums up the first three letters of a word, which its stem keeps.
func startOf(word string) uint16 {
	if len(word) < 3 || word[0]|word[1]|word[2] >= utf8.RuneSelf {
		return 0
	}
	return uint16(word[0]&31)<<10 | uint16(word[1]&31)<<5 | uint16(word[2]&31)
}

// count also returns how many words text has.
func (c *counter) count(text string) (counts []termCount, words int) {
	previous := noTerm
	for _, name := range names(text) {
		if key := keyOf(name); c.keys[uint16(key)] {
			c.note(c.names[key])
		}
		for word, rest := cutWord(name); word != ""; word, rest = cutWord(rest) {
			words++
			if previous == noTerm && !c.starts[startOf(word)] {
				continue
			}
			id := c.termOf(word)
			if id == fillerTerm {
				continue
			}
			if c.note(id); previous != noTerm && id != noTerm {
				c.note(c.pairs[[2]termID{previous, id}])
			}
			previous = id
		}
	}
	counts = make([]termCount, len(c.found))
	for i, id := range c.found {
		counts[i], c.counts[id] = termCount{id, c.counts[id]}, 0
	}
	c.found = c.found[:0]
	return counts, words
}

func (c *counter) note(id termID) {
	if id == noTerm || c.counts[id] == math.MaxUint16 {
		return
	}
	if c.counts[id]++; c.counts[id] == 1 {
		c.found = append(c.found, id)
	}
}

func (c *counter) termOf(word string) termID {
	id, ok := c.known[word]
	if ok {
		return id
	}
	if lower := strings.ToLower(word); isFiller(lower) {
		id = fillerTerm
	} else {
		id = c.words[stem(lower)]
	}
	if len(c.known) >= 50_000 {
		clear(c.known)
	}
	c.known[strings.Clone(word)] = id
	return id
}
