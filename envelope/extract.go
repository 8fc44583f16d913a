package envelope

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	openControl      = "<CueLineControl>"
	closeControl     = "</CueLineControl>"
	openObservation  = "<CueLineObservation>"
	closeObservation = "</CueLineObservation>"
)

// An attempt is what follows one opening tag that is more than a mention.
type attempt struct {
	object string
	// closed says that the closing tag follows the object.
	closed bool
	// problem is why there is no usable object.
	problem string
}

// extract returns the JSON object of the reply's last envelope. A last attempt
// that is broken is a fault even after a sound one, because the controller was
// changing its mind. clean is applied to what follows an opening tag.
func extract(reply string, clean func(string) string) (string, *Fault) {
	var last attempt
	attempts := 0
	for rest := reply; ; {
		var found bool
		if _, rest, found = strings.Cut(rest, openControl); !found {
			break
		}
		if a, after, ok := readAttempt(rest, clean); ok {
			last, rest = a, after
			attempts++
		}
	}
	switch {
	case attempts == 0:
		return "", &Fault{EnvelopeMissing, "the reply holds no JSON object between CueLineControl tags"}
	case last.problem != "":
		return "", &Fault{JSONInvalid, last.problem}
	case !last.closed && attempts > 1:
		return "", &Fault{EnvelopeMissing, "the last envelope has no closing tag"}
	}
	return last.object, nil
}

// readAttempt reads what follows an opening tag, and returns the text after it.
func readAttempt(text string, clean func(string) string) (a attempt, rest string, ok bool) {
	body := unwrap(text)
	if len(body) >= 4 && strings.EqualFold(body[:4], "json") { // a code fence's label
		body = unwrap(body[4:])
	}
	if !strings.HasPrefix(body, "{") {
		untilNext, _, _ := strings.Cut(text, openControl)
		inside, _, closed := strings.Cut(untilNext, closeControl)
		return attempt{problem: "the tags must hold one JSON object and nothing else"}, text, closed && strings.Contains(inside, "{")
	}

	body = clean(body)
	// The decoder finds the object's end, so a tag inside a string is text.
	var object json.RawMessage
	if err := json.NewDecoder(strings.NewReader(body)).Decode(&object); err != nil {
		return attempt{problem: describeSyntax(body, err)}, text, true
	}
	rest = unwrap(body[len(object):])
	a = attempt{object: string(object), closed: strings.HasPrefix(rest, closeControl)}
	if !a.closed && rest != "" {
		a.problem = "the closing tag must come right after the one JSON object"
	}
	return a, rest, true
}

// unwrap drops leading spaces, invisible characters and markdown marks.
func unwrap(text string) string {
	return strings.TrimLeftFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || strings.ContainsRune("`~*_", r)
	})
}

func describeSyntax(body string, err error) string {
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		return "the JSON object is cut off"
	}
	end := min(int(syntax.Offset), len(body))
	return fmt.Sprintf("the JSON is broken: %v, at the end of %q", err, strings.ToValidUTF8(body[max(0, end-40):end], ""))
}

// plainSpaces replaces the no-break spaces that a rich-text paste leaves between the
// tokens of the JSON object with which text begins. Those in strings stay.
func plainSpaces(text string) string {
	var out strings.Builder
	done, depth, inString, escaped := 0, 0, false, false
	for i, r := range text {
		switch {
		case inString:
			inString, escaped = escaped || r != '"', !escaped && r == '\\'
		case r == '"':
			inString = true
		case r == '{':
			depth++
		case r == '}':
			depth--
		case r > unicode.MaxASCII && (unicode.IsSpace(r) || unicode.Is(unicode.Cf, r)):
			out.WriteString(text[done:i] + " ")
			done = i + utf8.RuneLen(r)
		}
		if depth == 0 || !inString && r == '<' {
			break
		}
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}
