package outline

import "strings"

// rubyDefinitions ends a definition at the first "end" that is indented no
// further, since telling which other keywords need an "end" takes a parser.
func rubyDefinitions(text string) []Definition {
	type block struct{ index, indent int }
	var found []Definition
	var open []block
	number, comments := 0, 0
	for line := range strings.Lines(text) {
		number++
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		code := strings.TrimSpace(line)
		if strings.HasPrefix(code, "#") {
			comments++
			continue
		}
		first := number - comments
		comments = 0
		name, oneLine := rubyHead(code)
		word, _ := cutWord(code)
		for (name != "" || word == "end") && len(open) > 0 && open[len(open)-1].indent >= indent {
			if top := open[len(open)-1]; word == "end" && top.indent == indent {
				found[top.index].Last = number
			}
			open = open[:len(open)-1]
		}
		if name == "" || len(open) >= maxDepth {
			continue
		}
		if len(open) > 0 {
			name = qualify(found[open[len(open)-1].index].Name, name)
		}
		if !oneLine {
			open = append(open, block{len(found), indent})
		}
		found = append(found, Definition{name, first, number})
	}
	return found
}

func rubyHead(code string) (name string, oneLine bool) {
	keyword, rest, _ := strings.Cut(code, " ")
	if keyword == "private" || keyword == "protected" || keyword == "public" {
		keyword, rest, _ = strings.Cut(rest, " ")
	}
	if keyword != "def" && keyword != "class" && keyword != "module" || strings.HasPrefix(rest, "<< self") {
		return "", false
	}
	name = strings.TrimPrefix(strings.TrimSpace(rest), "self.")
	if end := strings.IndexAny(name, " (;"); end >= 0 {
		name = name[:end]
	}
	return strings.ReplaceAll(name, "::", "."), strings.HasSuffix(code, " end") || strings.HasSuffix(code, ";end")
}
