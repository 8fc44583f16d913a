package builtin

import (
	"cmp"
	"slices"
	"strings"
)

// evidence is the current text that a refused edit shows.
type evidence struct {
	files    []File
	spans    map[string][]span
	versions map[string]string
}

func (e *evidence) setVersion(path, version string) {
	if e.versions == nil {
		e.versions, e.spans = map[string]string{}, map[string][]span{}
	}
	e.versions[path] = version
}

func (e *evidence) add(f File, spans ...span) {
	e.setVersion(f.Path, f.Version)
	if e.spans[f.Path] == nil {
		e.files = append(e.files, f)
	}
	e.spans[f.Path] = append(e.spans[f.Path], spans...)
}

// result shows the text as read would, joining ranges that touch.
func (e *evidence) result(dir string) Result {
	var out strings.Builder
	var unread []string
	for _, f := range e.files {
		if out.Len() >= maxReadBytes {
			unread = append(unread, nameFrom(dir, f.Path))
			delete(e.versions, f.Path)
			continue
		}
		spans := slices.SortedFunc(slices.Values(e.spans[f.Path]), func(a, b span) int { return cmp.Compare(a.first, b.first) })
		for len(spans) > 0 && out.Len() < maxReadBytes {
			joined := spans[0]
			for spans = spans[1:]; len(spans) > 0 && spans[0].first <= joined.end; spans = spans[1:] {
				joined.end = max(joined.end, spans[0].end)
			}
			out.WriteString(excerpt(nameFrom(dir, f.Path), f.Text, joined, maxReadBytes-out.Len()))
		}
	}
	writeNote(&out, "output is full; read these in another job:", unread)
	return Result{out.String(), e.versions}
}
