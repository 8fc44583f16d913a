package outline

import "strings"

// scriptHead recognises the definitions of JavaScript and TypeScript.
func scriptHead(s *source, i, end int, where place) head {
	exported := s.is(i, "export") && s.is(i+1, "default")
	for i+1 < end && s.isScriptModifier(i) {
		i++
	}
	if where == inType || where == inObject {
		return s.scriptMember(i, end, where)
	}
	keyword, h := s.at(i), head{body: inCode}
	if keyword == "function" && s.is(i+1, "*") {
		i++
	}
	if i+1 < end && s.isName(i+1) && !s.is(i+1, "extends", "implements") {
		h.name = s.at(i + 1)
	} else if exported && keyword == "function" || exported && keyword == "class" {
		h.name = "default"
	}
	switch keyword {
	case "function":
	case "class", "interface":
		h.body = inType
	case "enum":
		h.body = inList
	case "namespace", "module":
		if h.name == "" && !s.is(i+1, ".") {
			return head{body: inFile} // declare module "name"
		}
		if h.body = inFile; h.name == "" {
			return s.scriptExpression(i, end)
		}
	case "type":
		if h.body = inType; !s.is(i+2, "=", "<") {
			return head{body: inCode}
		}
	case "const", "let", "var":
		value := s.find(i, end, "=") + 1
		if s.is(value, "class") {
			h.body = inType
		} else if s.is(value, "require") || where != inFile && !s.isFunction(value, end) {
			h.name = ""
		}
	default:
		return s.scriptExpression(i, end)
	}
	return h
}

func (s *source) isScriptModifier(i int) bool {
	switch s.at(i) {
	case "export", "default", "declare", "abstract", "async", "public", "private", "protected", "static", "readonly", "override", "get", "set", "accessor", "*":
		return s.isName(i+1) || s.is(i+1, "*", "#", "[")
	case "const":
		return s.is(i+1, "enum")
	}
	return false
}

// scriptMember recognises a method, or a property whose value is a function.
func (s *source) scriptMember(i, end int, where place) head {
	name, after := strings.Trim(s.at(i), `"'`), s.next(i)
	switch {
	case name == "#":
		name, after = "#"+s.at(i+1), i+2
	case name == "[" && after > i+1:
		name = strings.Join(strings.Fields(s.text[s.tokens[i].start:s.tokens[after-1].end]), " ")
	case name == "" || !isWordByte(name[0]) || s.is(i, "if", "for", "while", "switch", "function"):
		return head{body: inCode}
	}
	if s.is(after, "?", "!") {
		after++
	}
	method := s.is(after, "(", "<") && (where == inType || s.find(after, end, "{") < end)
	assigned := s.find(after, end, "=") + 1
	if where == inObject && s.is(after, ":") {
		assigned = after + 1
	}
	if after < end && (method || s.isFunction(assigned, end)) {
		return head{name: name, body: inCode}
	}
	return head{body: inCode}
}

// scriptExpression recognises a test, and a function that is assigned, as in
// "List.prototype.add = function".
func (s *source) scriptExpression(i, end int) head {
	var parts []string
	test := s.is(i, "describe", "it", "test", "suite")
	for ; i < end && s.isName(i); i += 2 {
		if !s.is(i, "prototype", "module", "exports", "this") {
			parts = append(parts, s.at(i))
		}
		if !s.is(i+1, ".") {
			break
		}
	}
	switch title := s.at(i + 2); {
	case test && s.is(i+1, "(") && len(title) > 2 && strings.ContainsAny(title[:1], "\"'`"):
		title = strings.Join(strings.Fields(title[1:len(title)-1]), " ")
		return head{name: parts[0] + `("` + title + `")`, body: inCode, unscoped: true}
	case s.is(i+1, "=") && s.is(i+2, "class"):
		return head{name: strings.Join(parts, "."), body: inType}
	case s.is(i+1, "=") && s.isFunction(i+2, end):
		if len(parts) == 0 && s.is(i+2, "function") && s.isName(i+3) {
			parts = []string{s.at(i + 3)}
		}
		return head{name: strings.Join(parts, "."), body: inCode}
	}
	return head{body: inCode}
}

// isFunction reports whether the value at token i is a function, or one of
// React's hooks around a function, as in useCallback(() => ...).
func (s *source) isFunction(i, end int) bool {
	if s.is(i, "useCallback") && s.is(i+1, "(") {
		return true
	}
	if s.is(i, "async") {
		i++
	}
	i = s.afterAngles(i, end)
	after := s.next(i)
	return i < end && (s.is(i, "function") || s.is(after, "=>") || s.is(i, "(") && s.is(after, ":") && s.find(after, end, "=>") < end)
}
