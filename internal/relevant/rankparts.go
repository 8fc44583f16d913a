package relevant

import (
	"math"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/internal/failures"
)

const usualPartWords = 150

// noteParts sets the signals that each of a file's parts has by itself.
func (r *ranking) noteParts(f *file, c *counter) {
	counts, words := make([][]termCount, len(f.parts)), make([]int, len(f.parts))
	holders := map[termID]float64{}
	for i, p := range f.parts {
		counts[i], words[i] = c.count(p.text())
		for _, found := range counts[i] {
			holders[found.term]++
		}
	}
	changes, changed := r.history.uncommitted[f.path]
	for i, p := range f.parts {
		m := r.query.match(counts[i], float64(words[i])/usualPartWords)
		p.signals.raise(sharesWords, m.words)
		p.signals.raise(sharesPhrases, m.phrases)
		p.signals.raise(sharesTitle, m.title)
		for _, found := range counts[i] {
			t := r.query.terms[found.term]
			weight := math.Log2(1+t.uses) * math.Sqrt(t.rarity)
			if t.inTitle {
				weight *= 2
			}
			p.signals[localWords] += float32(weight / holders[found.term])
		}
		if changed && (changes == nil || slices.ContainsFunc(changes, p.overlaps)) {
			p.signals[uncommitted] = 1
		}
		if len(p.names) == 0 {
			p.signals[betweenDefinitions] = 1
		}
		if isCode(f.path) {
			p.readCode()
		}
		r.noteNames(p, c)
	}
	f.notePointed(r.traced, inTrace)
	f.notePointed(r.failing, inFailure)
}

// readCode counts a part's branches, and lists the names that it uses.
func (p *part) readCode() {
	text, n := p.text(), 0.0
	for at, name := range names(text) {
		switch name {
		case "if", "elif", "for", "while", "case", "catch", "except", "return":
			n++
			continue
		}
		// A plain lower-case word is a variable or prose, unless it is called or is a member.
		if text[at+len(name)] == '(' || at > 0 && text[at-1] == '.' || strings.ContainsFunc(name, func(r rune) bool { return r == '_' || r >= 'A' && r <= 'Z' }) {
			p.uses = append(p.uses, keyOf(name))
		}
	}
	p.signals.raise(branches, math.Log1p(n))
	for _, name := range p.names {
		_, own := splitName(name)
		p.defines = append(p.defines, keyOf(own))
	}
	slices.Sort(p.uses)
	p.uses = slices.DeleteFunc(slices.Clone(slices.Compact(p.uses)), func(key nameKey) bool { return slices.Contains(p.defines, key) })
}

func (r *ranking) noteNames(p *part, c *counter) {
	for _, name := range p.names {
		outer, own := splitName(name)
		anywhere, inTitle := c.matchName(own)
		p.signals.raise(ownName, anywhere)
		p.signals.raise(ownNameInTitle, inTitle)
		anywhere, inTitle = c.matchName(outer)
		p.signals.raise(typeName, anywhere+inTitle)
		if strings.HasPrefix(own, "_") {
			p.signals[isPrivate] = 1
		}
		if m, ok := r.query.mentions[keyOf(own)]; ok {
			p.signals.raise(definesName, m.strength*math.Sqrt(r.specificity(m)))
			if m.inTitle {
				p.signals.raise(definesTitleName, math.Sqrt(m.strength*r.specificity(m)))
			}
			// In "Cart.add", the type says which add is meant.
			qualified := outer != "" && strings.Contains(r.Request, outer+"."+own)
			p.asked = p.asked || m.strength == 1 && m.spelling == own && (m.inTitle && r.definers[keyOf(own)] <= 2 || qualified)
		}
	}
}

// matchName says how much of a name is in the request, and in its title.
func (c *counter) matchName(name string) (anywhere, inTitle float64) {
	counts, words := c.count(name)
	for _, found := range counts {
		t := c.terms[found.term]
		if anywhere += t.weight(); t.inTitle {
			inTitle += t.rarity
		}
	}
	long := math.Sqrt(float64(max(words, 1)))
	return anywhere / long, inTitle / long
}

// notePointed marks the parts that locations point at. A bug report's line
// numbers may be those of another version, so a function's name counts for more.
func (f *file) notePointed(locations []failures.Location, which signal) {
	for i, at := range locations {
		if at.Path != f.path {
			continue
		}
		var best *part
		distance := func(p *part) int { return max(p.first-at.Line, at.Line-p.last, 0) }
		for _, p := range f.parts {
			defines := slices.ContainsFunc(p.names, func(name string) bool { _, own := splitName(name); return own == at.Function })
			if defines && which == inTrace && (best == nil || distance(p) < distance(best)) {
				best = p
			}
		}
		for _, p := range f.parts {
			if best == nil && distance(p) == 0 {
				best = p
			}
		}
		if best != nil {
			best.signals.raise(which, fading(i))
		}
	}
}

// scaleParts makes the matches of newly read files relative to the best part.
// The first files to be read, which are the best, set the measure for all.
func (r *ranking) scaleParts(files []*file) {
	parts := partsOf(files)
	for _, s := range []signal{sharesWords, sharesPhrases, sharesTitle, ownName, ownNameInTitle, localWords, typeName} {
		top := &r.partCeilings[s]
		if top.ofAll == 0 {
			for _, p := range parts {
				top.note(p.signals[s], p.file.role)
			}
		}
		for _, p := range parts {
			p.signals[s] = top.scale(p.signals[s])
		}
	}
}

// weighParts orders the candidates and gives each part its chance: the chance
// that its file is needed, times its share of that file's evidence.
func (r *ranking) weighParts() {
	for _, f := range r.candidates {
		var best signals
		for _, p := range f.parts {
			for s, value := range p.signals {
				best[s] = max(best[s], value)
			}
		}
		f.signals[bestPartWords], f.signals[bestPartPhrases] = best[sharesWords], best[sharesPhrases]
		f.signals[bestPartTitle], f.signals[bestPartName] = best[sharesTitle], (best[ownName]+best[ownNameInTitle])/2
	}
	scale(r.candidates, bestPartName)
	r.candidates = r.byScore(r.candidates)
	fileScores := make([]float64, len(r.candidates))
	for i, f := range r.candidates {
		fileScores[i] = f.score
	}
	weights := partWeights()
	for i, fileChance := range softmax(fileScores) {
		parts := r.candidates[i].parts
		scores := make([]float64, len(parts))
		for j, p := range parts {
			scores[j] = p.signals.score(weights)
		}
		for j, share := range softmax(scores) {
			parts[j].chance = fileChance * share
		}
	}
}

func partsOf(files []*file) (parts []*part) {
	for _, f := range files {
		parts = append(parts, f.parts...)
	}
	return parts
}
