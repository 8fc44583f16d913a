package failures

import (
	"cmp"
	"fmt"
	"strings"
)

// Summary says in one short line what a command that passed has printed: the
// runner's own counts if there are any, or else its last line. It keeps what
// shows that nothing was tested, as in "2 packages ok (2 ran no tests)".
//
// Summary may shorten a line, so mask any secrets first.
func Summary(output string) string {
	var (
		packages, cached, empty, untested int // go test
		passed, skipped                   int // summed over cargo's or node's reports
		summed                            bool
		counts                            []string
		last                              string
	)
	add := func(total *int, text, before string) {
		_, rest, _ := strings.Cut(text, before)
		n, _, _ := cutNumber(rest)
		*total, summed = *total+n, true
	}
	for raw := range strings.Lines(output) {
		text := newLine(0, raw).plain
		last = cmp.Or(text, last)
		bare := strings.Trim(text, "= ")
		_, afterNumber, numbered := cutNumber(bare)
		switch {
		case startsWith(text, "ok  \t"):
			packages++
			if holds(text, "[no tests to run]") {
				empty++
			} else if holds(text, "(cached)") {
				cached++
			}
		case startsWith(text, "?   \t"):
			untested++
		case startsWith(text, "test result: "):
			add(&passed, text, ". ")
			add(&skipped, text, "failed; ")
		case startsWith(text, "# pass ", "ℹ pass "):
			add(&passed, strings.Join(strings.Fields(text), " "), "pass ")
		case startsWith(text, "# skipped ", "ℹ skipped "):
			add(&skipped, text, "skipped ")
		case startsWith(text, "Tests:", "Tests  ", "OK (skipped"), startsWith(text, "Ran ") && holds(text, " in "), startsWith(bare, "no tests ran"),
			numbered && startsWith(afterNumber, " passed", " skipped", " deselected", " passing", " pending", " examples,"):
			counts = append(counts[max(0, len(counts)-3):], bare)
		}
	}
	if summed {
		counts = append(counts, fmt.Sprintf("%d passed", passed)+notes(note(skipped, "skipped")))
	}
	if packages+untested > 0 {
		noun := "packages"
		if packages == 1 {
			noun = "package"
		}
		counts = append(counts, fmt.Sprintf("%d %s ok", packages, noun)+notes(note(cached, "cached"), note(empty, "ran no tests"), note(untested, "more without test files")))
	}
	summary := cmp.Or(strings.Join(counts, "; "), last, "no output")
	return strings.Join(strings.Fields(shorten(summary, 200)), " ")
}

// note gives ", 2 cached", or nothing for none.
func note(n int, what string) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(", %d %s", n, what)
}

func notes(all ...string) string {
	if joined := strings.Join(all, ""); joined != "" {
		return " (" + joined[len(", "):] + ")"
	}
	return ""
}
