package builtin

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/unicode/runenames"
)

// A mismatch says that a block does not fit its file, and which lines of the file
// the controller needs to see to write one that does.
type mismatch struct {
	message string
	show    []span
}

func (m *mismatch) Error() string { return m.message }

// around returns the original lines for n lines from first, with a margin.
func (d *document) around(first, n, margin int) span {
	return span{max(d.numberAt(first)-1-margin, 0), d.numberAt(first+n-1) + margin}
}

func (d *document) mismatchAt(first, n int, problem string) error {
	return &mismatch{fmt.Sprintf("%s; see line %d in the output, and quote whole lines", problem, d.numberAt(first)), []span{d.around(first, n, 10)}}
}

func (d *document) severalMatches(starts []int, n int) error {
	m := &mismatch{}
	var numbers []string
	for _, start := range starts[:min(len(starts), maxPlaces)] {
		numbers, m.show = append(numbers, strconv.Itoa(d.numberAt(start))), append(m.show, d.around(start, n, 4))
	}
	if len(starts) > maxPlaces {
		numbers = append(numbers, "and more")
	}
	m.message = fmt.Sprintf("the text matches more than once, at lines %s; add lines from around it until it is unique", strings.Join(numbers, ", "))
	return m
}

func (d *document) noMatch(search, text []string) error {
	const smallFile = 300 // lines
	lines := shownOf(d.lines)
	message := "the text is not in the file"
	if len(strings.Join(text, "")) > 10 && len(lineMatches(lines, text, []span{{0, len(lines)}})) == 1 {
		message += ", but its replacement is, so the change may have been made already"
	}
	first, ok := nearest(lines, search)
	if !ok && d.original.masked {
		message += " as it is shown, with its secrets masked"
	}
	switch {
	case !ok && len(lines) <= smallFile:
		return &mismatch{message + ", and nothing there is like it; the output has the file", []span{wholeFile}}
	case !ok:
		return fmt.Errorf("%s, and nothing there is like it; read the file and quote it exactly", message)
	}
	near := d.lines[first:min(first+len(search), len(lines))]
	message += fmt.Sprintf(". The nearest is at lines %d-%d, shown in the output", near[0].number, near[len(near)-1].number)
	return &mismatch{message + "; " + explainDifference(near, search), []span{d.around(first, len(search), 10)}}
}

// explainDifference says what the controller might not see by comparing the two.
func explainDifference(near []line, search []string) string {
	quoted, held := joinLines(search), joinLines(shownOf(near))
	for _, odd := range []func(rune) bool{isInvisible, func(r rune) bool { return r > unicode.MaxASCII }} {
		for _, l := range near {
			if r, ok := firstMissing(l.shown, quoted, odd); ok && string(r) == unreadableByte {
				return fmt.Sprintf("line %d has bytes that are not UTF-8, shown as U+FFFD; quote only the ASCII beside them", l.number)
			} else if ok {
				return fmt.Sprintf("line %d has %s, which your text lacks; use that character, or quote only the text beside it", l.number, describeRune(r))
			}
		}
		if r, ok := firstMissing(quoted, held, odd); ok {
			return fmt.Sprintf("your text has %s, which those lines lack", describeRune(r))
		}
	}
	for i, l := range near {
		switch {
		case trimSpacing(l.shown) == trimSpacing(search[i]):
		case l.secret() != "":
			return fmt.Sprintf("line %d holds a masked secret, so quote it as it is shown", l.number)
		case slices.Equal(strings.Fields(l.shown), strings.Fields(search[i])):
			return fmt.Sprintf("line %d differs in the spaces or tabs between its words: %q", l.number, clip(l.shown, maxMatchBytes))
		default:
			return fmt.Sprintf("the first difference is at line %d", l.number)
		}
	}
	if len(near) < len(search) {
		return "the file ends before your text does"
	}
	return "the indentation differs in a way that changes the nesting, so quote it exactly, with its tabs and spaces"
}

// firstMissing returns the first odd character of text that other lacks.
func firstMissing(text, other string, odd func(rune) bool) (rune, bool) {
	has := map[rune]bool{}
	for _, r := range other {
		has[r] = true
	}
	for _, r := range text {
		if odd(r) && !has[r] {
			return r, true
		}
	}
	return 0, false
}

func isInvisible(r rune) bool {
	return r != ' ' && r != '\t' && r != '\n' && unicode.In(r, unicode.C, unicode.Z, unicode.Mn)
}

// describeRune gives a character's number and name: U+00A0 (no-break space).
func describeRune(r rune) string {
	name, ok := map[rune]string{0: "NUL", '\a': "bell", '\b': "backspace", '\v': "vertical tab", '\f': "form feed", '\r': "carriage return", 0x1b: "escape"}[r]
	if !ok {
		name = strings.ToLower(strings.Trim(runenames.Name(r), "<>"))
	}
	return fmt.Sprintf("%U (%s)", r, name)
}

// nearest returns where search most likely was meant to start. Each line of the
// file that has the same letters and digits as one of search votes for a start.
// Without a vote, the line that holds or is most like the longest of search decides.
func nearest(lines, search []string) (first int, ok bool) {
	const (
		compared  = 120    // bytes of a line, which bounds the cost of a distance
		mostLines = 50_000 // that are compared by distance
	)
	search, lines = mapLines(search, lettersOf), mapLines(lines, lettersOf)
	wanted, longest := map[string]int{}, 0
	for i, line := range slices.Backward(search) {
		if wanted[line] = i; len(line) >= len(search[longest]) {
			longest = i
		}
	}
	votes, most := map[int]int{}, 0
	for i, line := range lines {
		if at, ok := wanted[line]; ok {
			start := max(i-at, 0)
			if votes[start] += len(line); votes[start] > most {
				first, most = start, votes[start]
			}
		}
	}
	target := search[longest]
	if most > 3 || most > 0 && most >= len(target) {
		return first, true
	}
	if i := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, target) }); i >= 0 && len(target) > 3 {
		return max(i-longest, 0), true
	}
	target = target[:min(len(target), compared)]
	least := (len(target) + 1) / 2
	for i, line := range lines[:min(len(lines), mostLines)] {
		if d := levenshtein.ComputeDistance(target, line[:min(len(line), compared)]); d < least {
			first, least, ok = max(i-longest, 0), d, true
		}
	}
	return first, ok
}

// lettersOf drops spacing, punctuation and accents.
func lettersOf(line string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return -1
	}, norm.NFKD.String(line))
}
