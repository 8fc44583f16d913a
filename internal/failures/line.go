package failures

import (
	"encoding/json"
	"strings"
)

// A line is one line of output.
type line struct {
	number int    // from 1
	text   string // as printed, without the line break
	plain  string // without colours or space at its ends
	indent int
}

func newLine(number int, text string) line {
	shown := strings.TrimRight(WithoutColours(text), " \t\r\n")
	shown = shown[strings.LastIndexByte(shown, '\r')+1:]
	if strings.HasPrefix(shown, `{"Time":`) || strings.HasPrefix(shown, `{"ImportPath":`) { // go test -json
		var event struct{ Output string }
		if json.Unmarshal([]byte(shown), &event) == nil {
			shown = strings.TrimRight(event.Output, "\n")
		}
	}
	plain := strings.TrimLeft(shown, " \t")
	return line{number, text, plain, len(shown) - len(plain)}
}

// WithoutColours drops the escapes that start with "ESC [". The library that
// internal/display uses for this is too slow to start for envelope to link it.
func WithoutColours(text string) string {
	before, rest, found := strings.Cut(text, "\x1b[")
	if !found {
		return text
	}
	var out strings.Builder
	for ; found; before, rest, found = strings.Cut(rest, "\x1b[") {
		out.WriteString(before)
		rest = strings.TrimLeft(rest, "0123456789;:?")
		rest = rest[min(1, len(rest)):]
	}
	return out.String() + before
}

func startsWith(text string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if text != "" && text[0] == prefix[0] && strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}

func endsWith(text string, suffixes ...string) bool {
	for _, suffix := range suffixes {
		if strings.HasSuffix(text, suffix) {
			return true
		}
	}
	return false
}

func holds(text string, parts ...string) bool {
	for _, part := range parts {
		if len(text) >= len(part) && strings.Contains(text, part) {
			return true
		}
	}
	return false
}

// cutNumber takes up to nine digits off the start of text.
func cutNumber(text string) (n int, rest string, ok bool) {
	i := 0
	for ; i < min(len(text), 9) && text[i] >= '0' && text[i] <= '9'; i++ {
		n = n*10 + int(text[i]-'0')
	}
	return n, text[i:], i > 0
}
