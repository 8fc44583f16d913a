package relevant

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"
	"strings"
)

// Shares of the budget, in percent.
const (
	failureShare     = 35 // at most, for the code that failing checks point at
	askedShare       = 20 // at most, for the definitions that the request names or points at
	uncommittedShare = 10
	testShare        = 5
	documentShare    = 4 // at most, for a document or setting that matches as well as the code does
	importShare      = 5
	linkedShare      = 6
	mapShare         = 5
)

const (
	filesWithImports = 2   // the best files get their imports, which an edit often needs
	askedFrames      = 3   // of a stack trace in the request
	partOverhead     = 150 // bytes that stand for a heading, and for how little a scrap tells
	smallGap         = 400 // bytes between two chosen parts that are not worth leaving out
)

// addRanked fills the room, but for what the map needs. It takes what is plainly
// wanted first, and then the parts that give the most chance for their size.
func (s *selection) addRanked(ctx context.Context, candidates []*file) {
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(f *file) bool { return s.shown[f] != nil })
	parts := partsOf(candidates)
	whole := 0
	for _, f := range candidates {
		whole += f.headingCost() + length(f.text.content)
	}
	if whole <= s.room { // a small project
		s.fill(ctx, parts, 100, anyPart)
		return
	}
	forMap := min(s.room/2, s.Budget*mapShare/100)
	s.room -= forMap
	defer func() { s.room += forMap }()

	sortBy := func(value func(*part) float64) {
		slices.SortStableFunc(parts, func(a, b *part) int { return cmp.Compare(value(b), value(a)) })
	}
	sortBy(func(p *part) float64 { return float64(p.signals[inFailure]) })
	s.fill(ctx, parts, failureShare, func(p *part) bool { return p.signals[inFailure] > 0 })
	sortBy(func(p *part) float64 { return p.chance })
	s.fill(ctx, parts, askedShare, func(p *part) bool {
		return p.asked && p.file.role != example || p.signals[inTrace] >= float32(fading(askedFrames-1))
	})
	s.fill(ctx, parts, uncommittedShare, func(p *part) bool { return p.signals[uncommitted] > 0 })
	tests := firstFiles(candidates, 1, func(f *file) bool { return f.role == test && isCode(f.path) })
	s.fill(ctx, parts, testShare, func(p *part) bool { return slices.Contains(tests, p.file) })
	documents := firstFiles(candidates, 1, func(f *file) bool { return f.role == other })
	s.fill(ctx, parts, documentShare, func(p *part) bool { return slices.Contains(documents, p.file) && p.signals[sharesTitle] > 0.8 })
	best := firstFiles(candidates, filesWithImports, func(f *file) bool { return f.role == source })
	s.fill(ctx, parts, importShare, func(p *part) bool { return slices.Contains(best, p.file) && p.holdsImports() })

	for _, p := range parts {
		p.worth = p.chance / math.Pow(float64(len(p.text())+partOverhead), 0.9)
	}
	sortBy(func(p *part) float64 { return p.worth })
	// The likeliest code is mostly in a few files. Keep some room for what it
	// calls and what calls it, which a change has to agree with.
	s.fill(ctx, parts, 100*s.room/max(s.Budget, 1)-linkedShare, anyPart)
	s.fill(ctx, parts, 100, func(p *part) bool {
		return p.file.role == source && max(p.signals[usedByBest], p.signals[usesBest]) > 0.7
	})
	s.fill(ctx, parts, 100, anyPart)
}

func anyPart(*part) bool { return true }

// fill adds the wanted parts in order, each if it fits in a share of the budget.
func (s *selection) fill(ctx context.Context, parts []*part, percent int, wanted func(*part) bool) {
	floor := max(s.room-s.Budget*percent/100, 0)
	for _, p := range parts {
		if !wanted(p) || !s.addPart(ctx, p, floor) {
			continue
		}
		for _, gap := range p.neighbours() {
			if near := gap.neighbours(); len(gap.text()) <= smallGap && near[0].chosen && near[len(near)-1].chosen {
				s.addPart(ctx, gap, floor)
			}
		}
	}
}

// addPart chooses a part, unless that would leave less room than floor.
func (s *selection) addPart(ctx context.Context, p *part, floor int) bool {
	if p.chosen {
		return false
	}
	f := p.file
	cost := f.headingCost() + length(p.text())
	for _, neighbour := range p.neighbours() {
		if neighbour.chosen { // they share a heading
			cost -= f.headingCost()
		}
	}
	if p.chosen = cost <= s.room-floor && s.reserve(ctx, f, cost); p.chosen && s.shown[f] == nil {
		s.show(f, Code, "")
	}
	return p.chosen
}

// headingCost is the length of the longest heading that some lines of f can have.
func (f *file) headingCost() int {
	if f.longestHeading == 0 {
		total := f.text.total()
		f.longestHeading = length(heading(f.path, total, total, total))
	}
	return f.longestHeading
}

func (p *part) holdsImports() bool {
	if len(p.names) > 0 || p.index > 2 {
		return false
	}
	for line := range strings.Lines(p.text()) {
		if word, _ := cutName(strings.TrimPrefix(line, "#")); among(word, "import from use using include require") || strings.Contains(line, "require(") {
			return true
		}
	}
	return false
}

// chosenRuns yields each stretch of chosen parts.
func (f *file) chosenRuns() iter.Seq[[]*part] {
	return func(yield func([]*part) bool) {
		for first := 0; first < len(f.parts); first++ {
			end := first
			for end < len(f.parts) && f.parts[end].chosen {
				end++
			}
			if end > first && !yield(f.parts[first:end]) {
				return
			}
			first = end
		}
	}
}
