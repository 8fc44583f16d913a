package builtin

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// check refuses a rewrite that would put into the file, or take out of it,
// something that its author most likely did not mean.
func (r rewrite) check(l *Lanes, d *document) error {
	var removed, added []line
	for _, c := range r.changes {
		removed, added = append(removed, c.old...), append(added, c.new...)
	}
	if err := r.checkTwins(removed, added); err != nil {
		return err
	}
	lost := lostSecret(removed, added)
	if err := r.checkPlaceholders(l, d, removed, added, lost != nil); err != nil || r.block.verbatim {
		return err
	}
	problem := cmp.Or(r.debris(d, removed, added), r.elision(d, removed), r.excerptOnly(d, removed, added))
	if problem == "" && d.legacy {
		problem = r.encodingProblem()
	}
	if problem == "" && lost != nil && r.block.verb == verbWrite {
		problem = fmt.Sprintf("this would remove the secret at line %d, which you saw only masked; repeat that line as it was shown", lost.number)
	}
	if problem != "" {
		return fmt.Errorf("%s. %s", problem, r.block.howToInsist())
	}
	return nil
}

// lostSecret returns a removed line whose secret is in none of the added ones.
func lostSecret(removed, added []line) *line {
	kept := printable(joinLines(rawOf(added)))
	for _, l := range removed {
		if !strings.Contains(kept, l.secret()) {
			return &l
		}
	}
	return nil
}

// checkPlaceholders keeps "[masked]" and the like out of the file. Insisting
// does not help where one would take the place of what it stands for.
func (r rewrite) checkPlaceholders(l *Lanes, d *document, removed, added []line, secretLost bool) error {
	written, replaced, replacedShown := joinLines(rawOf(added)), joinLines(rawOf(removed)), joinLines(shownOf(removed))
	for _, placeholder := range l.knownPlaceholders() {
		n, before := strings.Count(written, placeholder), strings.Count(replaced, placeholder)
		standsIn := strings.Count(replacedShown, placeholder) > before
		if n == 0 || n <= before && (!standsIn || !secretLost) {
			continue
		}
		problem := fmt.Sprintf("the text holds %s, which stands for a secret that you cannot see", clip(placeholder, 80))
		if placeholder == unreadableByte {
			problem = "the text holds U+FFFD, which stands for a byte that could not be shown"
		}
		if standsIn {
			return fmt.Errorf("%s; leave that line as it was shown, or change it only on one side of the hidden part", problem)
		}
		// A file may hold the same text for real, as the source of a masking tool does.
		held := strings.Count(joinLines(rawOf(d.lines)), placeholder)
		if !r.block.verbatim && (held == 0 || strings.Count(joinLines(shownOf(d.lines)), placeholder) > held) {
			return fmt.Errorf("%s; it cannot be copied, though MOVE keeps it. %s", problem, r.block.howToInsist())
		}
	}
	return nil
}

// checkTwins refuses to guess between lines that are shown alike, such as
// "password: [masked]" in two sections, when they are reordered or some are removed.
func (r rewrite) checkTwins(removed, added []line) error {
	if r.keptTwin == nil {
		return nil
	}
	isAdded := map[string]bool{}
	for _, l := range added {
		isAdded[l.shown] = true
	}
	if slices.ContainsFunc(removed, func(l line) bool { return l.shown == r.keptTwin.shown || isAdded[l.shown] && isWordy(l.shown) }) {
		return fmt.Errorf("line %d is shown just like another but hides different bytes, and it is unclear which goes where; use a SEARCH block for each, and do not reorder them", r.keptTwin.number)
	}
	return nil
}

// encodingProblem allows only ASCII changes to a file in an unknown encoding.
func (r rewrite) encodingProblem() string {
	const why = "the file is not UTF-8 and its encoding is unknown, so "
	for _, c := range r.changes {
		for i, typed := range c.typed {
			if at := strings.IndexFunc(typed, func(r rune) bool { return r >= utf8.RuneSelf }); at >= 0 {
				r, _ := utf8.DecodeRuneInString(typed[at:])
				return why + describeRune(r) + " would mix two encodings; write only ASCII"
			}
			if r.block.verb == verbWrite && i < len(c.old) && respelled(c.old[i], c.new[i]) {
				return fmt.Sprintf("%sthis would replace characters at line %d; repeat that line as it was shown", why, c.old[i].number)
			}
		}
	}
	return ""
}

// respelled recognises a guess at what could not be shown: "cafe" for "caf\uFFFD".
func respelled(old, now line) bool {
	const longest = 1000 // bounds the cost of a distance
	lost := strings.Count(old.shown, unreadableByte) - strings.Count(now.shown, unreadableByte)
	return lost > 0 && len(old.shown)+len(now.shown) < longest && levenshtein.ComputeDistance(old.shown, now.shown) <= 2*lost
}
