// Package ignore freezes git's ignore rules for a folder, and applies them later
// whatever has become of the files that they came from.
package ignore

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// MaxEntries is the most files and folders, not counting ignored ones, that a
// workspace with checkpoints can have.
const MaxEntries = 200_000

// Rules are the ignore rules of a folder at one moment. The zero value ignores nothing.
type Rules struct {
	// Global holds the user's own patterns, which apply in every repository.
	Global []text `json:"global,omitempty"`
	// Outer holds the rules of an enclosing repository, from its top down. The
	// Dir of each is the way from its folder to the root.
	Outer []source `json:"outer,omitempty"`
	// Inner holds the rules of the root, whose Dir is empty, and of folders below it.
	Inner []source `json:"inner,omitempty"`
	// FoldCase is git's core.ignoreCase.
	FoldCase bool `json:"fold_case,omitempty"`
	// Unread, if not zero, says that the folder was too large to read whole: rules
	// from this depth on (the root's is 1) are read from disk when they are needed.
	Unread int `json:"unread,omitempty"`
	// Unsure, if not empty, says why the rules may hide files that git tracks.
	Unsure string `json:"unsure,omitempty"`
}

// A source is what one folder adds to the rules.
type source struct {
	Dir      text   `json:"dir,omitempty"`
	Repo     bool   `json:"repo,omitempty"` // a repository starts here, and the rules above end
	Patterns []text `json:"patterns,omitempty"`
	Tracked  []text `json:"tracked,omitempty"` // names of files that count although they match
}

// text survives JSON even if, like some file names, it is not UTF-8.
type text string

func (t text) MarshalText() ([]byte, error) {
	if s := string(t); !utf8.ValidString(s) || strings.HasPrefix(s, `"`) {
		return []byte(strconv.Quote(s)), nil
	}
	return []byte(t), nil
}

func (t *text) UnmarshalText(data []byte) (err error) {
	s := string(data)
	if strings.HasPrefix(s, `"`) {
		s, err = strconv.Unquote(s)
	}
	*t = text(s)
	return err
}

func join(dir, name string) string {
	if dir == "" {
		return name
	}
	return dir + "/" + name
}
