package routing

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// A fault is a mistake in a routing file.
type fault struct {
	path   keyPath
	offset int
	cause  string
}

func (f *fault) String() string {
	if f.path == "" {
		return f.cause
	}
	return string(f.path) + ": " + f.cause
}

// A keyPath leads to a value, as in lanes.default.candidates[0].argv.
type keyPath string

func (p keyPath) key(name string) keyPath {
	switch {
	case !isPlainName(name, "_-") || len(name) > maxQuoted:
		return p + "[" + keyPath(quote(name)) + "]"
	case p == "":
		return keyPath(name)
	}
	return p + "." + keyPath(name)
}

func (p keyPath) index(i int) keyPath { return p + "[" + keyPath(strconv.Itoa(i)) + "]" }

func (p keyPath) faultf(format string, args ...any) *fault {
	return &fault{path: p, cause: fmt.Sprintf(format, args...)}
}

// isPlainName says whether name is made of ASCII letters, digits and extra.
func isPlainName(name, extra string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune(extra, r)
	})
}

// maxQuoted is how much of a name a message repeats.
const maxQuoted = 80

func quote[S ~string](name S) string { return fmt.Sprintf("%.*q", maxQuoted, string(name)) }

func quoteAll(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = quote(name)
	}
	return strings.Join(quoted, ", ")
}

// misspells says whether word is more likely a slip for known than a word of
// its own.
func misspells(word, known string) bool {
	word, known = bare(word), bare(known)
	if len(word) > len(known)+2 || len(word) < len(known)-2 || word == "model" || word == "models" || word == "config" {
		return false
	}
	switch levenshtein.ComputeDistance(word, known) {
	case 0:
		return true
	case 1:
		return len(known) > 2
	case 2:
		// Two changes make another word of a short one, unless they are a swap.
		return len(known) > 6 || utf8.RuneCountInString(word) == len(known) && strings.Trim(word, known) == "" && strings.Trim(known, word) == ""
	}
	return false
}

// bare makes task_input, taskInput and task-input the same word.
func bare(word string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, word)
}
