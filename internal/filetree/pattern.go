package filetree

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A Pattern names protected files: a path or a glob, and all that is under it.
type Pattern struct {
	// Text is slash-separated, and counts from the workspace's root.
	Text string `json:"text"`
	// Glob says that Text is a glob. One without a slash, such as *_test.go,
	// matches in every folder.
	Glob bool `json:"glob,omitempty"`
	// Linked holds the paths that matching links led to when the run started.
	Linked []string `json:"linked,omitempty"`
	// Via holds the links on the way to Text, which are protected as links.
	Via []string `json:"via,omitempty"`
	// Unmatched says that nothing matched then.
	Unmatched bool `json:"unmatched,omitempty"`
}

// Matches reports whether the pattern covers a path.
func (p Pattern) Matches(name string) bool {
	if Within(name, p.Linked) || slices.Contains(p.Via, name) || Within(name, []string{p.Text}) && !p.Glob {
		return true
	}
	anywhere := !strings.Contains(p.Text, "/")
	for ; p.Glob && name != "."; name = path.Dir(name) {
		if doublestar.MatchUnvalidated(p.Text, name) || anywhere && doublestar.MatchUnvalidated(p.Text, path.Base(name)) {
			return true
		}
	}
	return false
}

// LeadsInto reports whether the pattern names a folder on the way to what it
// covers. So build/*.txt reaches into an ignored build, and *.txt does not.
func (p Pattern) LeadsInto(dir string) bool {
	base := p.Text
	if p.Glob {
		base, _ = doublestar.SplitPattern(p.Text)
		if base != "." && strings.Contains(p.Text, "**") && Within(dir, []string{base}) {
			return true
		}
	}
	for _, below := range append([]string{base}, p.Linked...) {
		if Within(below, []string{dir}) {
			return true
		}
	}
	return false
}
