package builtin

import "github.com/aymanbagabas/go-udiff/lcs"

// A span is the lines from first up to but not including end, counted from 0.
type span struct{ first, end int }

func (s span) len() int { return s.end - s.first }

// A difference says which lines of one text stand in place of which of another.
type difference struct{ before, after span }

// diffLines returns the differences in order. The lines between them are equal.
func diffLines(before, after []string) (diffs []difference) {
	// lcs gives up after about a hundred differences. Lines that only one side has
	// cannot match, so they are kept from it.
	a, aAt := linesAlsoIn(before, after)
	b, bAt := linesAlsoIn(after, before)
	var next difference
	equal := func(i, j int) {
		if next.before.end, next.after.end = i, j; next.before.len()+next.after.len() > 0 {
			diffs = append(diffs, next)
		}
		next.before.first, next.after.first = i+1, j+1
	}
	i, j := 0, 0
	for _, d := range append(lcs.DiffLines(a, b), lcs.Diff{Start: len(a)}) {
		for ; i < d.Start; i, j = i+1, j+1 {
			equal(aAt[i], bAt[j])
		}
		i, j = d.End, d.ReplEnd
	}
	equal(len(before), len(after))
	return diffs
}

func linesAlsoIn(lines, other []string) (shared []string, at []int) {
	has := map[string]bool{}
	for _, line := range other {
		has[line] = true
	}
	for i, line := range lines {
		if has[line] {
			shared, at = append(shared, line), append(at, i)
		}
	}
	return shared, at
}
