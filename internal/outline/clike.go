package outline

// cHead recognises types and functions in C, C++, Java, C#, Kotlin, Swift, PHP
// and their relatives. It looks for none inside a function.
func cHead(s *source, i, end int, where place) head {
	if where == inCode || where == inList {
		return head{body: inCode}
	}
	if s.is(i, "template") {
		i = s.afterAngles(i+1, end)
	}
	body := s.find(i, end, "{")
	stop := s.find(i, body, "(", "=")
	for s.is(stop, "(") && (s.is(stop-1, "__attribute__", "__declspec", "alignas") || s.is(stop-2, "@")) {
		stop = s.find(s.next(stop), body, "(", "=")
	}
	if keyword := s.find(i, stop, "fun", "func", "function", "def", "rpc"); keyword < stop-1 && !s.preprocessor {
		return s.cFunction(keyword+1, s.find(keyword, stop, ":"))
	}
	keyword := s.find(i, stop, "class", "interface", "enum", "struct", "union", "record", "trait", "object", "protocol", "extension", "message", "service", "namespace")
	// In C, "struct point *new_point(void) {" is a function.
	returnsType := s.preprocessor && stop < body && !s.is(stop-2, "class", "record", "struct")
	switch {
	case s.is(i, "typedef") && s.isName(end-2):
		return head{name: s.at(end - 2), body: inList}
	case s.is(keyword, "namespace") && keyword < stop, s.is(i, "extern") && body == i+2:
		return head{body: inFile}
	case keyword < stop && !returnsType && (body < end || !s.preprocessor):
		return s.cType(keyword, stop)
	case s.is(stop, "(") && stop < end && (body < end || where == inType && stop > i+1):
		return s.cFunction(i, stop)
	}
	return head{body: inCode}
}

// cType takes the last name before the bases, since a macro or a second keyword
// may come first, as in "class EXPORT List : Base" and "enum class Colour".
func (s *source) cType(keyword, stop int) head {
	h := head{body: inType}
	for i := keyword + 1; i < stop && s.isName(i); i++ {
		if s.is(i, "extends", "implements", "final", "permits", "where", "with", "private", "internal", "constructor") {
			break
		}
		h.name = s.at(i)
	}
	return h
}

// cFunction names the function whose parameters open at token stop.
func (s *source) cFunction(start, stop int) head {
	i := stop - 1
	if s.is(i, ">") { // type parameters
		for i > start && !s.is(i+1, "<") {
			i--
		}
	}
	if operator := s.find(start, stop, "operator"); operator < stop && s.preprocessor {
		i = operator
	}
	if i < start || !s.isName(i) || s.is(i, "if", "for", "foreach", "while", "switch", "catch", "using", "return") {
		return head{body: inCode}
	}
	name := s.at(i)
	if s.is(i-1, "~") {
		name, i = "~"+name, i-1
	}
	if s.is(i-1, "::", ".") && s.isName(i-2) {
		name = qualify(s.at(i-2), name)
	}
	return head{name: name, body: inCode}
}
