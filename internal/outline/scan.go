package outline

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// A syntax says how a language differs from C in its comments and literals.
type syntax struct {
	python             bool // # starts a comment, and // does not
	script             bool // JavaScript's templates, regular expressions and JSX text
	rust               bool // lifetimes, raw strings and nested comments
	preprocessor       bool // a line that starts with # is a directive
	tripleQuotes       bool // """ starts a string of many lines
	longStrings        bool // any string may take many lines
	linesEndStatements bool // semicolons are optional
}

// A token is a word, a literal or a punctuation mark.
type token struct {
	start, end     int32 // offsets in the text
	line, lastLine int32
	// closer is the index of the bracket that closes this one. For any other
	// token, and for a bracket that is never closed, it is the token's own.
	closer int32
}

// A source is a file cut into tokens.
type source struct {
	syntax
	text     string
	tokens   []token
	comments map[int]int  // the first line of each comment that starts a line, by its last
	macros   []Definition // from #define
}

type scanner struct {
	*source
	pos, line int
	open      []int32 // the brackets that are not closed yet
	branches  []int   // len(open) at each #if that is not ended yet
}

func scan(text string, s syntax) *source {
	sc := scanner{source: &source{syntax: s, text: text, comments: map[int]int{}}, line: 1}
	sc.tokens = make([]token, 0, len(text)/8)
	for sc.pos < len(text) {
		sc.step()
	}
	return sc.source
}

func (s *scanner) step() {
	rest := s.text[s.pos:]
	switch c := rest[0]; {
	case c == '\n':
		s.line++
		s.pos++
	case c <= ' ':
		s.pos++
	case isWordByte(c):
		s.emit(s.wordLength(rest))
	case s.python && c == '#', !s.python && strings.HasPrefix(rest, "//"):
		s.comment(lineLength(rest))
	case !s.python && strings.HasPrefix(rest, "/*"):
		s.comment(blockCommentLength(rest, s.rust))
	case s.preprocessor && c == '#' && s.startsLine():
		s.directive(rest)
	case c == '"' || c == '\'':
		s.emit(s.quotedLength(rest))
	case s.script && c == '`':
		s.emit(templateLength(rest, 0))
	case s.script && c == '/' && s.expectsValue():
		s.emit(regexpLength(rest))
	case strings.HasPrefix(rest, "=>"), strings.HasPrefix(rest, "->"), strings.HasPrefix(rest, "::"), strings.HasPrefix(rest, "=="):
		s.emit(2)
	default:
		s.emit(1)
		s.pairBracket(c)
	}
}

func (s *scanner) skip(n int) {
	s.line += strings.Count(s.text[s.pos:s.pos+n], "\n")
	s.pos += n
}

func (s *scanner) emit(n int) {
	t := token{start: int32(s.pos), line: int32(s.line), closer: int32(len(s.tokens))}
	trimmed := len(strings.TrimSuffix(s.text[s.pos:s.pos+n], "\n")) // a string that is never closed
	s.skip(trimmed)
	t.end, t.lastLine = int32(s.pos), int32(s.line)
	s.tokens = append(s.tokens, t)
}

func (s *scanner) startsLine() bool {
	return len(s.tokens) == 0 || int(s.tokens[len(s.tokens)-1].lastLine) < s.line
}

func (s *scanner) comment(n int) {
	first, alone := s.line, s.startsLine()
	s.skip(n)
	if _, taken := s.comments[s.line]; alone && !taken {
		s.comments[s.line] = first
	}
}

// pairBracket trusts braces over the other brackets, so that a stray
// parenthesis, as in JSX text, spoils no more than the block that it is in.
func (s *scanner) pairBracket(c byte) {
	this := int32(len(s.tokens) - 1)
	if c == '(' || c == '[' || c == '{' {
		s.open = append(s.open, this)
		return
	}
	kind := strings.IndexByte(")]}", c)
	for kind >= 0 && len(s.open) > 0 {
		top := &s.tokens[s.open[len(s.open)-1]]
		matches := s.text[top.start] == "([{"[kind]
		if !matches && c != '}' {
			return
		}
		s.open = s.open[:len(s.open)-1]
		if matches {
			top.closer = this
			return
		}
	}
}

// directive passes over a line of the C preprocessor.
func (s *scanner) directive(rest string) {
	n := lineLength(rest)
	for n < len(rest) && strings.HasSuffix(strings.TrimSuffix(rest[:n], "\r"), `\`) {
		n += 1 + lineLength(rest[n+1:])
	}
	n = len(strings.TrimSuffix(rest[:n], "\n"))
	first := s.line
	s.skip(n)
	verb, after := cutWord(rest[1:n])
	switch last := len(s.branches) - 1; {
	case verb == "define":
		if name, _ := cutWord(after); name != "" {
			s.macros = append(s.macros, Definition{name, s.docStart(first), s.line})
		}
	case strings.HasPrefix(verb, "if"):
		s.branches = append(s.branches, len(s.open))
	case strings.HasPrefix(verb, "el") && last >= 0:
		// Each branch may open the same block, which is closed only once.
		s.open = s.open[:min(len(s.open), s.branches[last])]
	case verb == "endif" && last >= 0:
		s.branches = s.branches[:last]
	}
}

func (s *scanner) wordLength(rest string) int {
	word, after := cutWord(rest)
	if s.rust && (word == "r" || word == "br" || word == "cr") {
		if body := strings.TrimLeft(after, "#"); strings.HasPrefix(body, `"`) {
			hashes := after[:len(after)-len(body)]
			_, tail, _ := strings.Cut(body[1:], `"`+hashes)
			return len(rest) - len(tail)
		}
	}
	return len(word)
}

// quotedLength gives 1 for a quote that starts no literal, such as that of a
// lifetime, or an apostrophe in JSX text.
func (s *scanner) quotedLength(rest string) int {
	quote, long := rest[:1], s.longStrings || s.rust
	switch {
	case s.tripleQuotes && (strings.HasPrefix(rest, `"""`) || strings.HasPrefix(rest, "'''")):
		quote, long = rest[:3], true
	case quote == "'" && s.rust:
		_, size := utf8.DecodeRuneInString(rest[1:])
		if !strings.HasPrefix(rest[1:], `\`) && !strings.HasPrefix(rest[1+size:], "'") {
			return 1
		}
		long = false
	case quote == "'" && s.script && s.pos > 0 && isWordByte(s.text[s.pos-1]):
		return 1
	}
	for i := len(quote); i < len(rest); i++ {
		switch {
		case strings.HasPrefix(rest[i:], "\\\r\n"):
			i += 2
		case rest[i] == '\\':
			i++
		case rest[i] == quote[0] && strings.HasPrefix(rest[i:], quote):
			return i + len(quote)
		case rest[i] == '\n' && !long:
			return unclosedLength(i)
		}
	}
	if long {
		return len(rest)
	}
	return unclosedLength(len(rest))
}

// unclosedLength is the length to give a literal that was still open after n
// bytes, at the end of its line. It was probably no literal. On a very long
// line it is taken as one, or the line would be searched again for each quote.
func unclosedLength(n int) int {
	if n > 1000 {
		return n
	}
	return 1
}

// expectsValue reports whether a slash here would start a regular expression.
func (s *scanner) expectsValue() bool {
	return s.is(len(s.tokens)-1, "", "(", ",", "=", ":", "[", "!", "&", "|", "?", "{", ";", "+", "=>", "==", "return", "case")
}

func regexpLength(rest string) int {
	inClass := false
	for i := 1; i < len(rest); i++ {
		switch rest[i] {
		case '\\':
			i++
		case '[', ']':
			inClass = rest[i] == '['
		case '\n':
			return unclosedLength(i)
		case '/':
			if !inClass {
				return i + 1
			}
		}
	}
	return unclosedLength(len(rest))
}

// templateLength measures a JavaScript template, with those inside its ${...}.
func templateLength(rest string, depth int) int {
	braces := 0
	for i := 1; i < len(rest); i++ {
		switch c := rest[i]; {
		case c == '\\':
			i++
		case c == '`' && (braces == 0 || depth > maxDepth):
			return i + 1
		case braces > 0 && (c == '"' || c == '\'') && rest[i-1] != '/':
			// A string may hold a brace or a backtick.
			near := rest[i+1 : min(i+200, len(rest))]
			if n := strings.IndexByte(near[:lineLength(near)], c); n >= 0 {
				i += n + 1
			}
		case c == '`':
			i += templateLength(rest[i:], depth+1) - 1
		case c == '$' && strings.HasPrefix(rest[i:], "${"):
			braces++
			i++
		case c == '{' && braces > 0:
			braces++
		case c == '}' && braces > 0:
			braces--
		}
	}
	return len(rest)
}

func blockCommentLength(rest string, nests bool) int {
	depth := 1
	for i := 2; i+1 < len(rest); i++ {
		switch pair := rest[i : i+2]; {
		case pair == "/*" && nests:
			depth++
			i++
		case pair == "*/":
			if depth--; depth == 0 {
				return i + 2
			}
			i++
		}
	}
	return len(rest)
}

func lineLength(rest string) int {
	if n := strings.IndexByte(rest, '\n'); n >= 0 {
		return n
	}
	return len(rest)
}

func isWordByte(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '_' || c == '$' || c >= utf8.RuneSelf
}

func cutWord(text string) (word, after string) {
	text = strings.TrimLeft(text, " \t")
	n := 0
	for n < len(text) && isWordByte(text[n]) {
		n++
	}
	return text[:n], text[n:]
}

// at returns the text of token i, or "" if there is none.
func (s *source) at(i int) string {
	if i < 0 || i >= len(s.tokens) {
		return ""
	}
	return s.text[s.tokens[i].start:s.tokens[i].end]
}

func (s *source) is(i int, texts ...string) bool { return slices.Contains(texts, s.at(i)) }

func (s *source) isName(i int) bool {
	text := s.at(i)
	return text != "" && isWordByte(text[0]) && (text[0] < '0' || text[0] > '9')
}

// next returns the index after token i and, if it is a bracket, all inside it.
func (s *source) next(i int) int {
	if i >= len(s.tokens) {
		return i + 1
	}
	return int(s.tokens[i].closer) + 1
}

// find returns the first of the texts from i up to end, outside brackets, or end.
func (s *source) find(i, end int, texts ...string) int {
	for i < end && !s.is(i, texts...) {
		i = s.next(i)
	}
	return min(i, end)
}

func (s *source) startsLine(i int) bool {
	return i == 0 || s.tokens[i-1].lastLine < s.tokens[i].line
}

// docStart returns the first line of the comments directly above a line.
func (s *source) docStart(line int) int {
	for s.comments[line-1] > 0 {
		line = s.comments[line-1]
	}
	return line
}

// definition spans the tokens from start up to end, and the comment above them.
func (s *source) definition(name string, start, end int) Definition {
	first := int(s.tokens[start].line)
	if s.startsLine(start) {
		first = s.docStart(first)
	}
	return Definition{name, first, int(s.tokens[end-1].lastLine)}
}
