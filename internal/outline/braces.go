package outline

// A place is the kind of bracket that a statement stands in.
type place int

const (
	inFile   place = iota // also a namespace or a module
	inType                // the body of a class, an interface or the like
	inCode                // the body of a function
	inObject              // a JavaScript object
	inList                // parentheses or square brackets
)

// A head is what the start of a statement says about it.
type head struct {
	name     string // empty if the statement defines nothing
	body     place  // what its braces hold
	unscoped bool   // the name is no part of the names inside, nor they of it
}

// A recogniser reads the statement from token i up to end, after its decorators.
type recogniser func(s *source, i, end int, where place) head

// A walk finds the definitions in a language whose blocks are in braces.
type walk struct {
	*source
	recognise recogniser
	found     []Definition
}

func braceDefinitions(s *source, r recogniser) []Definition {
	w := walk{s, r, s.macros}
	w.block(0, len(s.tokens), "", inFile, 0)
	return w.found
}

func (w *walk) block(start, limit int, outer string, where place, depth int) {
	var end int
	for ; start < limit && depth < maxDepth; start = end {
		if w.is(start, "public", "private", "protected") && w.is(start+1, ":") && w.preprocessor {
			end = start + 2
			continue
		}
		i := w.afterDecorators(start, limit, where)
		end = w.statementEnd(i, limit, where)
		h, scope := w.recognise(w.source, i, end, where), outer
		if h.name != "" {
			if !h.unscoped {
				h.name = qualify(outer, h.name)
				scope = h.name
			}
			w.found = append(w.found, w.definition(h.name, start, end))
		}
		for ; i < end; i = w.next(i) {
			if closer := w.next(i) - 1; closer > i+1 {
				w.block(i+1, closer, scope, w.inside(i, h), depth+1)
			}
		}
	}
}

func (w *walk) inside(bracket int, h head) place {
	switch {
	case !w.is(bracket, "{"):
		return inList
	case w.script && (w.is(bracket-1, "class") || w.is(bracket-2, "class")):
		return inType
	case w.script && w.is(bracket-1, "=", "(", ",", "[", ":", "?", "|", "&", "return", "default") && h.body != inType:
		return inObject
	}
	return h.body
}

// afterDecorators passes over @name(...), #[...] and C#'s [...].
func (w *walk) afterDecorators(i, limit int, where place) int {
	for i < limit {
		switch {
		case w.is(i, "@") && w.isName(i+1) && !w.is(i+1, "interface"):
			for i += 2; w.is(i, ".", ":"); {
				i += 2
			}
			if w.is(i, "(") {
				i = w.next(i)
			}
		case w.is(i, "#") && w.is(i+1, "["):
			i = w.next(i + 1)
		case w.preprocessor && w.is(i, "[") && where != inList:
			i = w.next(i)
		default:
			return i
		}
	}
	return limit
}

// statementEnd returns the index after the statement that starts at token i.
func (w *walk) statementEnd(i, limit int, where place) int {
	commas := where == inObject || where == inList
	for i < limit {
		last := w.is(i, ";") || commas && w.is(i, ",")
		braces := w.is(i, "{")
		if i = w.next(i); last || i >= limit {
			break
		}
		switch {
		case w.is(i, ",") || w.is(i, ";") && !w.startsLine(i):
		case !w.startsLine(i):
			if braces && !w.script && w.isName(i) && !w.is(i+1, ";", ",", "[", "=") {
				return i
			}
		case w.is(i-1, "}") && braces || w.linesEndStatements && !commas:
			if !w.continues(i) {
				return i
			}
		case w.is(i, "#") && w.is(i+1, "["):
			return i
		}
	}
	return min(i, limit)
}

// continues reports whether token i, the first on its line, belongs to the
// statement of the line before.
func (w *walk) continues(i int) bool {
	return w.is(i, ".", "?", ":", "=", "=>", "->", "|", "&", "+", ">", "{", "else", "catch", "finally", "extends", "implements", "where") ||
		w.is(i-1, ".", ",", ":", "=", "=>", "->", "==", "|", "&", "<", "extends", "implements", "new") ||
		w.is(i-1, "?") && w.script ||
		w.is(i-1, "+", "-") && w.at(i-2) != w.at(i-1) ||
		w.is(i, "(") && w.is(i-1, ">")
}

// afterAngles passes over the type parameters at token i, if there are any.
func (s *source) afterAngles(i, end int) int {
	if !s.is(i, "<") {
		return i
	}
	for depth := 0; i < end; i = s.next(i) {
		if s.is(i, "<") {
			depth++
		} else if s.is(i, ">") {
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return end
}
