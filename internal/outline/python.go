package outline

import "strings"

// A pythonBlock is a class or function whose end has not been reached.
type pythonBlock struct {
	index, indent int
	class         bool
}

func pythonDefinitions(text string) []Definition {
	s := scan(text, syntax{python: true, tripleQuotes: true})
	var found []Definition
	var open []pythonBlock
	decorated := -1 // the token that starts the decorators just passed
	var end int
	for start := 0; start < len(s.tokens); start = end {
		end = s.logicalLineEnd(start)
		offset := int(s.tokens[start].start)
		indent := offset - strings.LastIndexByte(text[:offset], '\n') - 1
		for len(open) > 0 && open[len(open)-1].indent >= indent {
			open = open[:len(open)-1]
		}
		for _, block := range open {
			found[block.index].Last = int(s.tokens[end-1].lastLine)
		}
		if s.is(start, "@") {
			if decorated < 0 {
				decorated = start
			}
			continue
		}
		outer, inFunction := "", false
		if len(open) > 0 {
			outer, inFunction = found[open[len(open)-1].index].Name, !open[len(open)-1].class
		}
		keyword, first := start, start
		if s.is(start, "async") {
			keyword++
		}
		if decorated >= 0 {
			first, decorated = decorated, -1
		}
		switch {
		case s.is(keyword, "def", "class") && s.isName(keyword+1) && len(open) < maxDepth:
			open = append(open, pythonBlock{len(found), indent, s.is(keyword, "class")})
			found = append(found, s.definition(qualify(outer, s.at(keyword+1)), first, end))
		case !inFunction && s.assignsName(start, end):
			found = append(found, s.definition(qualify(outer, s.at(start)), start, end))
		}
	}
	return found
}

func (s *source) logicalLineEnd(start int) int {
	i := s.next(start)
	for i < len(s.tokens) && (!s.startsLine(i) || s.is(i-1, `\`)) {
		i = s.next(i)
	}
	return i
}

// assignsName recognises "x = 1" and "x: int = 1".
func (s *source) assignsName(start, end int) bool {
	return s.isName(start) && s.is(start+1, "=", ":") && !s.is(start, "else", "try", "except", "finally") && s.find(start, end, "=") < end
}
