package builtin

import (
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxPlaces is how many matches are looked for. Two are enough to refuse.
const maxPlaces = 10

// A match says which lines a block replaces, and with what.
type match struct {
	at   span
	text []string
	note string // how it differs from an exact match of whole lines
}

// findSearch finds the one place that a SEARCH block quotes: as whole lines, as
// whole lines but for indentation, or else within lines.
func (d *document) findSearch(search, text []string) (match, error) {
	if len(search) == 0 || len(search) == 1 && search[0] == "" {
		return match{}, errors.New("the text to search for is empty; quote the lines to change, or use <<<<<<< WRITE for a whole file")
	}
	m, found, err := d.findLines(search, text, []span{{0, len(d.lines)}})
	if found || err != nil {
		return m, err
	}
	return d.findWithinLines(search, text)
}

// findLines looks for whole lines that start within one of the scopes.
func (d *document) findLines(search, text []string, scopes []span) (m match, found bool, err error) {
	shown := shownOf(d.lines)
	starts := lineMatches(shown, search, scopes)
	if len(starts) == 0 && d.original.masked {
		starts = lineMatches(rawOf(d.lines), search, scopes) // the controller knows the secret
	}
	exact := len(starts) > 0
	if !exact && !isBlank(strings.Join(search, "")) {
		starts = lineMatches(mapLines(shown, trimSpacing), mapLines(search, trimSpacing), scopes)
	}
	if len(starts) == 0 {
		return match{}, false, nil
	} else if len(starts) > 1 {
		return match{}, false, d.severalMatches(starts, len(search))
	}
	m = match{at: span{starts[0], starts[0] + len(search)}, text: text}
	if exact {
		return m, true, nil
	}
	m.text, found = reindent(shown, m.at, search, text)
	m.note = "with the file's own indentation"
	return m, found, nil
}

func trimSpacing(line string) string { return strings.Trim(line, " \t") }

// lineMatches returns the lines at which search starts. The scopes are in order
// and do not overlap.
func lineMatches(lines, search []string, scopes []span) (starts []int) {
	wanted := "\n" + joinLines(search)
	for _, scope := range scopes {
		text := "\n" + joinLines(lines[scope.first:min(scope.end+len(search)-1, len(lines))])
		for _, at := range occurrences(text, wanted, func(int) bool { return true }) {
			starts = append(starts, scope.first+strings.Count(text[:at], "\n"))
		}
		if len(starts) > maxPlaces {
			break
		}
	}
	return starts
}

// occurrences finds up to one more than maxPlaces, overlapping ones included.
func occurrences(text, sub string, accept func(at int) bool) (places []int) {
	for from := 0; len(places) <= maxPlaces; {
		i := strings.Index(text[from:], sub)
		if i < 0 {
			break
		}
		if accept(from + i) {
			places = append(places, from+i)
		}
		from += i + 1
	}
	return places
}

// findWithinLines finds text that starts or ends in the middle of a line, though
// not in the middle of a word: "x = 1" is not in "max = 10".
func (d *document) findWithinLines(search, text []string) (match, error) {
	all, old := joinLines(shownOf(d.lines)), strings.Join(search, "\n")
	lineAt := func(at int) int { return strings.Count(all[:at], "\n") }
	places := occurrences(all, old, func(at int) bool {
		return at+len(old) < len(all) && !splitsToken(all, at) && !splitsToken(all, at+len(old))
	})
	if len(places) > 1 {
		for i, at := range places {
			places[i] = lineAt(at)
		}
		return match{}, d.severalMatches(places, len(search))
	} else if len(places) == 0 {
		if at := strings.Index(all, old); at >= 0 && at+len(old) < len(all) {
			return match{}, d.mismatchAt(lineAt(at), len(search), "the text is there only as part of a longer word or number")
		}
		return match{}, d.noMatch(search, text)
	}

	start, end := places[0], places[0]+len(old)
	before := all[strings.LastIndexByte(all[:start], '\n')+1 : start]
	after, _, _ := strings.Cut(all[end:], "\n")
	first := lineAt(start)
	if problem := tornLine(before, after, search, text); problem != "" {
		return match{}, d.mismatchAt(first, len(search), problem)
	}
	lines := strings.Split(before+strings.Join(text, "\n")+after, "\n")
	return match{span{first, first + len(search)}, lines, "within the line"}, nil
}

// tornLine objects when a block treats part of a line as the whole of it. before
// and after are what it did not quote.
func tornLine(before, after string, search, text []string) string {
	const partial = "the text is only part of a line, so "
	first, last := search[0], search[len(search)-1]
	switch {
	case len(text) == 0 && isBlank(before) && isWordy(last) && !isBlank(after) && strings.Trim(last, " \t,;") == trimSpacing(last) && !strings.HasSuffix(last, " "):
		return partial + "the rest of that line would stay behind"
	case len(text) <= len(search):
	case !isBlank(after) && last != "" && !strings.HasSuffix(text[len(text)-1], last) && strings.HasSuffix(text[len(search)-1], last):
		return partial + "the rest of that line would end up after the added lines"
	case !isBlank(before) && first != "" && !strings.HasPrefix(text[0], first) && slices.Contains(text[1:], first):
		return partial + "the start of that line would end up before the added lines"
	case len(search) == 1 && before != "" && !atFileDepth(indentOf(before+first), text):
		return partial + "the depth of the added lines is unclear"
	}
	return ""
}

// splitsToken reports whether a cut at this offset falls inside a name, a number
// or an operator.
func splitsToken(text string, at int) bool {
	left, _ := utf8.DecodeLastRuneInString(text[:at])
	right, _ := utf8.DecodeRuneInString(text[at:])
	// Letters without case do not count, since Chinese has no spaces between words.
	inWord := func(r rune) bool {
		return r == '_' || unicode.In(r, unicode.Upper, unicode.Lower, unicode.Digit, unicode.Mn)
	}
	digitAt := func(i int) bool { return 0 <= i && i < len(text) && '0' <= text[i] && text[i] <= '9' }
	return inWord(left) && inWord(right) && !strings.HasSuffix(text[:at], `\n`) && !strings.HasSuffix(text[:at], `\t`) ||
		right == '.' && digitAt(at-1) && digitAt(at+1) || left == '.' && digitAt(at-2) && digitAt(at) ||
		right == '=' && strings.ContainsRune("=!<>+-*/%&|^:", left) || left == '=' && right == '>' ||
		left == right && strings.ContainsRune("+&|", left)
}
