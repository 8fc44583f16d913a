package builtin

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// The fixed lines of OpenAI's apply_patch format. patchVerbatim is our addition.
const (
	beginPatch    = "*** Begin Patch"
	endPatch      = "*** End Patch"
	endOfFile     = "*** End of File"
	patchVerbatim = "*** Verbatim"
)

var (
	sectionLine = regexp.MustCompile(`^\*\*\* (Add|Delete|Update) File: *(\S.*)$`)
	// hunkNumbers is a unified diff's "@@ -1,4 +1,5 @@", which says nothing reliable.
	hunkNumbers = regexp.MustCompile(`^@@ -\d+(,\d+)? \+\d+(,\d+)? @@`)
	hereDoc     = regexp.MustCompile(`^\s*(apply_patch)?\s*(<<\s*['"]?\w+['"]?)?\s*$`)
)

func beginsPatch(line string) bool { return isPatchLine(strings.TrimSpace(line), beginPatch) }

func isPatchLine(line, fixed string) bool {
	return strings.TrimSuffix(strings.TrimRight(line, " \t"), " ***") == fixed
}

// isPatchWrapper recognises the shell around a patch: apply_patch <<'EOF' before
// it and EOF after. line is the one that was just taken.
func (p *editParser) isPatchWrapper(line string) bool {
	if p.next < len(p.lines) && beginsPatch(p.lines[p.next]) && hereDoc.MatchString(line) {
		return true
	}
	return p.next >= 2 && isPatchLine(p.lines[p.next-2], endPatch) && (line == "EOF" || line == "PATCH")
}

// parsePatch reads up to the end of a patch, and adds a block for each hunk.
func (p *editParser) parsePatch() error {
	for p.next < len(p.lines) {
		line := p.lines[p.next]
		p.next++
		if m := sectionLine.FindStringSubmatch(line); m != nil {
			if err := p.parseSection(m[1], m[2]); err != nil {
				return err
			}
		} else if isPatchLine(line, endPatch) {
			return nil
		} else if !isBlank(line) {
			return fmt.Errorf("line %d of the task is %q, but a patch's section starts with *** Add File:, *** Update File: or *** Delete File: and a path", p.next, clip(line, 80))
		}
	}
	return fmt.Errorf("the patch is never closed, so it may have been cut short; end it with the line %s", endPatch)
}

func (p *editParser) parseSection(kind, path string) error {
	header := block{line: p.next, path: path}
	var moveTo string
	for ; p.next < len(p.lines); p.next++ {
		if to, ok := strings.CutPrefix(p.lines[p.next], "*** Move to:"); ok && kind == "Update" && !isBlank(to) {
			moveTo = to
		} else if isPatchLine(p.lines[p.next], patchVerbatim) {
			header.verbatim = true
		} else {
			break
		}
	}
	body := span{p.next, p.next}
	for body.end < len(p.lines) && !sectionLine.MatchString(p.lines[body.end]) && !isPatchLine(p.lines[body.end], endPatch) {
		body.end++
	}
	for p.next = body.end; body.len() > 0 && p.lines[body.end-1] == ""; {
		body.end--
	}

	switch kind {
	case "Add":
		return p.parseAddedFile(header, body)
	case "Delete":
		if header.verb = verbDelete; body.len() > 0 {
			return header.fault(errors.New("nothing may follow *** Delete File: but the next section"))
		}
		p.blocks = append(p.blocks, header)
		return nil
	}
	if body.len() == 0 && moveTo == "" {
		return header.fault(errors.New("the section changes nothing; give a hunk or a *** Move to: line"))
	}
	if err := p.parseHunks(header, body); err != nil || moveTo == "" {
		return err
	}
	header.verb, header.to = verbMove, moveTo
	p.blocks = append(p.blocks, header)
	return nil
}

func (p *editParser) parseAddedFile(b block, body span) error {
	for i := body.first; i < body.end; i++ {
		text, ok := strings.CutPrefix(p.lines[i], "+")
		if isPatchLine(text, endOfFile) && !ok {
			continue
		} else if !ok && text != "" {
			return fmt.Errorf("line %d of the task is %q, but each line of an added file starts with +", i+1, clip(text, 80))
		}
		b.text = append(b.text, text)
	}
	b.verb = verbWrite
	p.blocks = append(p.blocks, b)
	return nil
}

// parseHunks gives only the first hunk a path, which says that the search for it
// starts at the top of the file.
func (p *editParser) parseHunks(b block, body span) error {
	b.verb, b.line = verbHunk, body.first+1
	started := func() bool { return len(b.search)+len(b.text) > 0 }
	for i := body.first; i < body.end; i++ {
		switch line := p.lines[i]; {
		case strings.HasPrefix(line, "@@"):
			if started() {
				p.blocks = append(p.blocks, b)
				b = block{line: i + 1, verb: verbHunk, verbatim: b.verbatim}
			}
			if anchor := strings.TrimSpace(strings.Trim(strings.TrimSpace(line), "@")); anchor != "" && !hunkNumbers.MatchString(line) {
				b.anchors = append(b.anchors, strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(line[2:]), "@@")))
			}
		case isPatchLine(line, endOfFile):
			b.atEnd = true
		case line == "" && (!started() || i+1 < body.end && strings.HasPrefix(p.lines[i+1], "@@")): // only sets hunks apart
		case line == "" || line[0] == ' ':
			line = strings.TrimPrefix(line, " ")
			b.search, b.text = append(b.search, line), append(b.text, line)
		case line[0] == '-':
			b.search = append(b.search, line[1:])
		case line[0] == '+':
			b.text = append(b.text, line[1:])
		default:
			return fmt.Errorf("line %d of the task is %q, but each line of a hunk starts with a space, - or +", i+1, clip(line, 80))
		}
	}
	if started() {
		p.blocks = append(p.blocks, b)
	} else if b.path != "" && body.len() > 0 {
		return b.fault(errors.New("the hunk has no lines"))
	}
	return nil
}
