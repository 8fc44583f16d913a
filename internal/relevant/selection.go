package relevant

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"
)

// A selection is what has been chosen so far, and the room that is left.
type selection struct {
	*project
	room  int // in characters
	order []*file
	shown map[*file]*showing

	top             string           // of the repository, or else the root
	instructions    map[string]*file // by folder; nil for a folder with none
	instructionRoom int
}

// A showing says how a file is shown.
type showing struct {
	kind   Kind
	reason string
	// lines is how many lines are shown from the top. It is 0 for a file that is
	// shown by its chosen parts.
	lines int
}

func newSelection(p *project) *selection {
	return &selection{project: p, room: p.Budget, shown: map[*file]*showing{}, top: p.Root, instructions: map[string]*file{}, instructionRoom: p.Budget / 2}
}

func (s *selection) show(f *file, kind Kind, reason string) *showing {
	if s.shown[f] == nil {
		s.order = append(s.order, f)
	}
	s.shown[f] = &showing{kind: kind, reason: reason}
	return s.shown[f]
}

func (p *project) sizeOnDisk(f *file) int {
	info, err := os.Stat(filepath.Join(p.Root, filepath.FromSlash(f.path)))
	if err != nil {
		return 0 // reading it will say what is wrong
	}
	return int(info.Size())
}

func (f *file) wholeCost() int {
	return length(heading(f.path, 1, f.text.total(), f.text.total())) + length(f.text.content)
}

// reserve takes cost from the room for some lines of f, and adds the
// instructions of f's folders. It does nothing if they do not all fit.
func (s *selection) reserve(ctx context.Context, f *file, cost int) bool {
	if cost > s.room {
		return false
	}
	pending := slices.DeleteFunc(s.pendingInstructions(ctx, f), func(found *file) bool { return found == f })
	extra := 0
	for _, found := range pending {
		_, n := instructionLines(found, s.instructionRoom-extra)
		extra += n
	}
	if cost+extra > s.room {
		return false
	}
	s.room -= cost
	for _, found := range pending {
		s.addInstructions(found)
	}
	return true
}

// addWhole shows a file that the user asked for, and reports whether it could.
// Whether or not, ranking takes the file as a lead.
func (s *selection) addWhole(ctx context.Context, f *file, reason string) bool {
	f.signals[requested] = 1
	before := s.shown[f]
	if before != nil && before.lines == f.text.total() {
		return true
	}
	// Do not read what cannot fit: a glob may match thousands of files.
	f.size = s.sizeOnDisk(f)
	if f.size/utf8.UTFMax+len(f.path) > s.room || !s.load(ctx, f) {
		return false
	}
	cost, kind := f.wholeCost(), Named
	if before != nil { // instructions that were cut
		cost, kind = length(f.text.lines(before.lines+1, f.text.total())), Instructions
		if before.lines == 0 {
			cost = f.wholeCost()
		}
	}
	if !s.reserve(ctx, f, cost) {
		if before == nil && !isInstructions(f.path) {
			f.text = nil
		}
		return false
	}
	s.show(f, kind, reason).lines, f.shownWhole = f.text.total(), true
	return true
}

// sections gives the instructions from the outermost folder inwards, then the
// named files as they were named, and then the code with the best file first.
func (s *selection) sections() []Section {
	position := func(f *file) (group int, within float64) {
		switch folder := path.Dir(f.path); s.shown[f].kind {
		case Instructions:
			if strings.HasPrefix(folder, "..") {
				return 0, -float64(len(folder))
			}
			return 0, float64(strings.Count(f.path, "/"))
		case Named:
			return 1, 0
		}
		return 2, -f.score
	}
	slices.SortStableFunc(s.order, func(a, b *file) int {
		groupA, withinA := position(a)
		groupB, withinB := position(b)
		return cmp.Or(groupA-groupB, cmp.Compare(withinA, withinB))
	})
	var sections []Section
	for _, f := range s.order {
		shown, total := s.shown[f], f.text.total()
		add := func(first, last int, reason string) {
			sections = append(sections, Section{shown.kind, f.path, min(first, total), last, total, f.text.lines(first, last), reason})
		}
		if shown.lines > 0 || total == 0 {
			add(1, shown.lines, shown.reason)
		}
		for run := range f.chosenRuns() {
			add(run[0].first, run[len(run)-1].last, reasonFor(run))
		}
	}
	return sections
}
