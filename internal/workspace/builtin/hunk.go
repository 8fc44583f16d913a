package builtin

import (
	"errors"
	"fmt"
	"strings"
)

// findHunk finds the one place for a hunk of a patch. It prefers the block that
// the hunk's @@ lines name, and then what follows the hunk before it.
func (d *document) findHunk(b block, search, text []string) (match, error) {
	total := len(d.lines)
	if len(search) == 0 {
		if len(b.anchors) > 0 && !b.atEnd {
			return match{}, errors.New("the hunk has only added lines, so their place is unclear; give a line of context before or after them")
		}
		return match{at: span{total, total}, text: text}, nil
	}
	tries := [][]span{{{min(d.afterHunk, total), total}}, {{0, total}}}
	if b.atEnd {
		last := max(total-len(search), 0)
		tries = [][]span{{{last, last + 1}}}
	} else if len(b.anchors) > 0 {
		blocks, err := d.anchoredBlocks(d.restoreTags(b.anchors))
		if err != nil {
			return match{}, err
		}
		// The hunk's context may start above the line that it names.
		floor := 0
		for i := range blocks {
			blocks[i].first, floor = max(blocks[i].first-len(search)+1, floor), blocks[i].end
		}
		tries = [][]span{blocks, {{blocks[0].first, total}}}
	}
	for _, scopes := range tries {
		if m, found, err := d.findLines(search, text, scopes); found || err != nil {
			return m, err
		}
	}
	if m, found, _ := d.findLines(search, text, []span{{0, total}}); found {
		return match{}, d.mismatchAt(m.at.first, len(search), "the hunk's lines are not where its @@ or "+endOfFile+" line says")
	}
	return match{}, d.noMatch(search, text)
}

// anchoredBlocks returns the blocks that the last anchor opens, inside those of
// the anchors before it. A block is a line and what is indented below it.
func (d *document) anchoredBlocks(anchors []string) ([]span, error) {
	scopes := []span{{0, len(d.lines)}}
	for _, anchor := range anchors {
		isLine := func(line string) bool { return trimSpacing(line) == anchor }
		isPart := func(line string) bool {
			return len(occurrences(line, anchor, func(at int) bool { return !splitsToken(line, at) && !splitsToken(line, at+len(anchor)) })) > 0
		}
		blocks := d.blocksOpenedBy(isLine, scopes)
		if len(blocks) == 0 {
			blocks = d.blocksOpenedBy(isPart, scopes)
		}
		if len(blocks) == 0 {
			return nil, fmt.Errorf("its @@ line: %w", d.noMatch([]string{anchor}, nil))
		}
		scopes = blocks
	}
	return scopes, nil
}

func (d *document) blocksOpenedBy(opens func(line string) bool, scopes []span) (blocks []span) {
	for _, scope := range scopes {
		for i := scope.first; i < scope.end; i++ {
			if !opens(d.lines[i].shown) {
				continue
			}
			depth, end := len(indentOf(d.lines[i].shown)), i+1
			for end < scope.end && inBlock(d.lines[end].shown, depth) {
				end++
			}
			blocks, i = append(blocks, span{i, end}), end-1
		}
	}
	return blocks
}

// inBlock takes in the brackets at the block's own depth, as after a long signature.
func inBlock(line string, depth int) bool {
	indent := len(indentOf(line))
	return isBlank(line) || indent > depth || indent == depth && strings.ContainsRune("{})]", rune(line[indent]))
}
