package envelope

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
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
// changing its mind.
func extract(reply string) (string, *Fault) {
	var last attempt
	attempts := 0
	for rest := reply; ; {
		var found bool
		if _, rest, found = strings.Cut(rest, openControl); !found {
			break
		}
		if a, after, ok := readAttempt(rest); ok {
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
func readAttempt(text string) (a attempt, rest string, ok bool) {
	body := unwrap(text)
	if len(body) >= 4 && strings.EqualFold(body[:4], "json") { // a code fence's label
		body = unwrap(body[4:])
	}
	if !strings.HasPrefix(body, "{") {
		untilNext, _, _ := strings.Cut(text, openControl)
		inside, _, closed := strings.Cut(untilNext, closeControl)
		return attempt{problem: "the tags must hold one JSON object and nothing else"}, text, closed && strings.Contains(inside, "{")
	}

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
