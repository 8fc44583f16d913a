package relevant

import (
	"cmp"
	"context"
	"math"
	"slices"
)

const (
	bestParts       = 12 // whose definitions and users are followed
	bestTests       = 3
	laterCandidates = 10 // more files to read, that define what the best parts use
)

// followUses marks the definitions that the best parts use, in any file, and
// the candidates' parts that use the best parts.
func (r *ranking) followUses(ctx context.Context) {
	used, defined := map[nameKey]float64{}, map[nameKey]float64{}
	for _, p := range r.markLeads() {
		for _, key := range p.defines {
			defined[key] = max(defined[key], p.lead)
		}
		for _, key := range p.uses {
			used[key] += p.lead
		}
	}
	// A name that many files define could mean any of them.
	definers := map[nameKey]float64{}
	for _, f := range r.files {
		for _, key := range f.defines {
			if f.role == source && used[key]+defined[key] > 0 {
				definers[key]++
			}
		}
	}
	for _, f := range r.files {
		sum := 0.0
		for _, key := range f.defines {
			if weight := used[key]; weight > 0 {
				sum += weight / max(definers[key], 1)
			}
		}
		f.signals.raise(usedByBest, math.Log1p(sum))
	}
	scale(r.files, usedByBest)
	r.admit(ctx, firstFiles(r.byScore(r.files), laterCandidates, func(f *file) bool { return f.parts == nil && f.signals[usedByBest] > 0.2 }))

	for _, f := range r.candidates {
		f.noteOwnUses()
		for _, p := range f.parts {
			for _, key := range p.defines {
				p.signals.raise(usedByBest, min(used[key], 1)/math.Sqrt(max(definers[key], 1)))
			}
			for _, key := range p.uses {
				if weight := defined[key]; weight > 0 {
					p.signals.raise(usesBest, weight/max(definers[key], 1))
				}
			}
			f.signals.raise(usesBest, float64(p.signals[usesBest]))
		}
	}
}

// markLeads picks the parts to follow: the best, the best tests, and those that
// a failure points at or the title names.
func (r *ranking) markLeads() (leads []*part) {
	parts := partsOf(r.candidates)
	slices.SortStableFunc(parts, func(a, b *part) int { return cmp.Compare(b.chance, a.chance) })
	others, tests := 0, 0
	for _, p := range parts {
		if p.file.role != test && others < bestParts {
			p.lead = fading(2 * others)
			others++
		} else if p.file.role == test && tests < bestTests {
			p.lead = fading(2*tests) / 2
			tests++
		}
		if pointed := float64(max(p.signals[inFailure], p.signals[definesTitleName])); pointed > 0.3 && len(leads) < 5*bestParts {
			p.lead = max(p.lead, pointed)
		}
		if p.lead > 0 {
			leads = append(leads, p)
		}
	}
	return leads
}

// noteOwnUses marks the helpers and the neighbours of a file's better parts.
func (f *file) noteOwnUses() {
	definers, userChance := map[nameKey]float64{}, map[nameKey]float64{}
	top := math.SmallestNonzeroFloat64
	for _, p := range f.parts {
		top = max(top, p.chance)
		for _, key := range p.defines {
			definers[key]++
		}
	}
	for _, p := range f.parts {
		for _, key := range p.uses {
			if definers[key] > 0 {
				userChance[key] = max(userChance[key], p.chance)
			}
		}
	}
	for _, p := range f.parts {
		for _, key := range p.defines {
			p.signals.raise(usedInFile, math.Sqrt(userChance[key]/top/definers[key]))
		}
		for _, neighbour := range p.neighbours() {
			p.signals.raise(nextToBest, neighbour.lead)
		}
	}
}
