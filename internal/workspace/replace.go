package workspace

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// lineEnd returns what most lines of text end in.
func lineEnd(text string) string {
	if 2*strings.Count(text, "\r\n") > strings.Count(text, "\n") {
		return "\r\n"
	}
	return "\n"
}

// replace puts lines in the one place where search stands, and returns that
// place's line number. Whole lines are looked for first, then parts of lines.
// Line ends need not match, and those outside the place stay as they are.
func replace(text string, search, lines []string) (string, int, error) {
	plain, old := unixLines(text), strings.Join(search, "\n")
	if old == "" {
		return "", 0, errors.New("the text to search for is empty; quote the lines to change, or use <<<<<<< WRITE for a whole file")
	}
	terminated := strings.TrimSuffix(plain, "\n") + "\n"
	places := occurrences("\n"+terminated, "\n"+old+"\n")
	whole := len(places) > 0
	if !whole {
		places = occurrences(plain, old)
	}
	if len(places) == 0 {
		return "", 0, noMatch(plain, search)
	} else if len(places) > 1 {
		return "", 0, severalMatches(plain, places)
	}
	start, end := places[0], places[0]+len(old)
	line := lineAt(plain, start)
	if whole && len(lines) == 0 { // the lines go, with one line end
		if end < len(plain) {
			end++
		} else if start > 0 {
			start--
		}
	}
	return text[:rawOffset(text, start)] + strings.Join(lines, lineEnd(text)) + text[rawOffset(text, end):], line, nil
}

const maxPlaces = 10

// occurrences finds up to one more than maxPlaces, overlapping ones included.
func occurrences(text, sub string) (places []int) {
	for from := 0; len(places) <= maxPlaces; {
		i := strings.Index(text[from:], sub)
		if i < 0 {
			break
		}
		places, from = append(places, from+i), from+i+1
	}
	return places
}

func lineAt(text string, offset int) int { return strings.Count(text[:offset], "\n") + 1 }

// rawOffset turns an offset in unixLines(text) into one in text.
func rawOffset(text string, offset int) int {
	raw := 0
	for {
		i := strings.Index(text[raw:], "\r\n")
		if i < 0 || offset <= i {
			return raw + offset
		}
		raw, offset = raw+i+2, offset-i-1
	}
}

func severalMatches(text string, places []int) error {
	var lines []string
	for _, at := range places[:min(len(places), maxPlaces)] {
		lines = append(lines, strconv.Itoa(lineAt(text, at)))
	}
	if len(places) > maxPlaces {
		lines = append(lines, "and more")
	}
	return fmt.Errorf("the text matches more than once, at lines %s; add lines from around it until it is unique", strings.Join(lines, ", "))
}

func noMatch(text string, search []string) error {
	const mostShown = 30
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	first, ok := nearest(lines, search)
	if !ok {
		return errors.New("the text is not in the file, and nothing there is like it; read the file and quote it exactly")
	}
	near := slices.Clone(lines[first:min(first+len(search), first+mostShown, len(lines))])
	for i := range near {
		near[i] = clip(near[i], maxMatchBytes)
	}
	return fmt.Errorf("the text is not in the file; quote it exactly, with its tabs and spaces. The nearest is at lines %d-%d:\n%s",
		first+1, first+len(near), strings.Join(near, "\n"))
}

// nearest returns where search most likely was meant to start. Each line of the
// file that equals one of search, spacing aside, votes for a start. Without a
// vote, the line most like the longest of search decides.
func nearest(lines, search []string) (first int, ok bool) {
	const compared = 120 // bytes of a line, which bounds the cost of a distance
	squeeze := func(line string) string {
		return strings.Join(strings.Fields(line[:min(len(line), compared)]), " ")
	}
	wanted, longest := map[string]int{}, 0
	for i, line := range slices.Backward(search) {
		if wanted[squeeze(line)] = i; len(squeeze(line)) >= len(squeeze(search[longest])) {
			longest = i
		}
	}
	votes, most := map[int]int{}, 0
	for i, line := range lines {
		if at, ok := wanted[squeeze(line)]; ok {
			start := max(i-at, 0)
			if votes[start] += len(squeeze(line)); votes[start] > most {
				first, most = start, votes[start]
			}
		}
	}
	if most > 3 { // more than a brace or two
		return first, true
	}
	target := squeeze(search[longest])
	least := len(target)/2 + 1
	for i, line := range lines[:min(len(lines), 50_000)] {
		if d := levenshtein.ComputeDistance(target, squeeze(line)); d < least {
			first, least, ok = max(i-longest, 0), d, true
		}
	}
	return first, ok
}
