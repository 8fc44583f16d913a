package outline

import "strings"

// rustHead recognises Rust's items. An impl block has the name of its type.
func rustHead(s *source, i, end int, where place) head {
	for i < end && s.isRustModifier(i) {
		i = s.next(i)
	}
	name := func(at int, body place) head {
		if at >= end || !s.isName(at) {
			return head{body: inCode}
		}
		return head{name: s.at(at), body: body}
	}
	switch s.at(i) {
	case "fn":
		return name(i+1, inCode)
	case "struct", "enum", "union":
		return name(i+1, inList)
	case "trait", "type":
		return name(i+1, inType)
	case "mod":
		if !s.is(i+2, ";") {
			return name(i+1, inFile)
		}
	case "const", "static":
		if s.is(i+1, "mut") {
			i++
		}
		if where != inCode {
			return name(i+1, inCode)
		}
	case "macro_rules":
		return name(i+2, inCode)
	case "impl":
		typeName := end
		for i = s.afterAngles(i+1, end); i < end && !s.is(i, "{", "where"); i = s.afterAngles(s.next(i), end) {
			if s.isName(i) {
				typeName = i
			}
		}
		return name(typeName, inType)
	}
	return head{body: inCode}
}

func (s *source) isRustModifier(i int) bool {
	return s.is(i, "pub", "async", "unsafe", "default", "extern") ||
		s.is(i, "(") && s.is(i-1, "pub") ||
		s.is(i-1, "extern") && strings.HasPrefix(s.at(i), `"`) ||
		s.is(i, "const") && s.is(i+1, "fn", "unsafe", "async", "extern")
}
