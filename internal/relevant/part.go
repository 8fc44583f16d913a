package relevant

import (
	"strings"

	"github.com/cueline-go/cueline/internal/outline"
)

// Sizes of parts, in bytes.
const (
	maxWholeType     = 1500 // a larger class is divided into its methods
	maxWholeFunction = 9000 // a larger function is divided too, or it might never fit
	windowSize       = 1500 // for text with no definitions to divide it by
	minPart          = 160  // smaller neighbours, such as constants, are joined
)

// A part is the unit of choice: a function, a small type, or the lines between
// them. A file's parts cover it without overlap.
type part struct {
	span
	file  *file
	index int      // in the file's parts
	names []string // of the definitions that it holds or is a piece of, as in "Type.Method"

	defines, uses []nameKey
	signals       signals
	asked         bool    // the request clearly names it
	lead          float64 // how much its definitions and users matter, if it is one of the best
	chance        float64 // that the task needs it
	worth         float64 // its chance for its size
	chosen        bool
}

// neighbours returns the parts directly before and after p.
func (p *part) neighbours() (near []*part) {
	for _, i := range []int{p.index - 1, p.index + 1} {
		if i >= 0 && i < len(p.file.parts) {
			near = append(near, p.file.parts[i])
		}
	}
	return near
}

func (p *part) text() string { return p.file.text.lines(p.first, p.last) }

// divide cuts a loaded file into parts.
func (f *file) divide() {
	f.divideSpan(span{1, f.text.total()}, nil, outline.Definitions(f.path, f.text.content))
}

// divideSpan adds the parts of some lines, given the definitions inside them.
func (f *file) divideSpan(s span, outer []string, inside []outline.Definition) {
	next := s.first
	for len(inside) > 0 {
		d, n := inside[0], 1
		for n < len(inside) && inside[n].First <= d.Last {
			n++
		}
		nested := inside[1:n]
		inside = inside[n:]
		own := span{max(d.First, next), min(d.Last, s.last)}
		if own.first > own.last {
			continue
		}
		f.addWindows(span{next, own.first - 1}, outer)
		next = own.last + 1
		body := f.text.lines(own.first, own.last)
		if len(body) > maxWholeFunction || len(body) > maxWholeType && isMostlyDefinitions(own, nested) {
			f.divideSpan(own, []string{d.Name}, nested)
		} else {
			names := []string{d.Name}
			for _, inner := range nested {
				names = append(names, inner.Name)
			}
			f.addPart(own, names)
		}
	}
	f.addWindows(span{next, s.last}, outer)
}

// isMostlyDefinitions tells a class from a function that holds a closure or two.
func isMostlyDefinitions(s span, nested []outline.Definition) bool {
	lines, end := 0, 0
	for _, d := range nested {
		if d.First > end {
			lines, end = lines+d.Last-d.First+1, d.Last
		}
	}
	return len(nested) > 1 && 3*lines > s.last-s.first
}

// addWindows adds lines in pieces that end at blank lines where they can.
func (f *file) addWindows(s span, names []string) {
	for first := s.first; first <= s.last; {
		last := first
		for ; last < s.last; last++ {
			size := len(f.text.lines(first, last))
			if size >= 2*windowSize || size >= windowSize && strings.TrimSpace(f.text.lines(last, last)) == "" {
				break
			}
		}
		f.addPart(span{first, last}, names)
		first = last + 1
	}
}

func (f *file) addPart(s span, names []string) {
	body := f.text.lines(s.first, s.last)
	if n := len(f.parts); n > 0 {
		before := f.parts[n-1]
		if strings.Trim(body, " \t\n})];") == "" {
			before.last = s.last
			return
		}
		if len(body) < minPart && len(before.text()) < minPart {
			before.last, before.names = s.last, append(before.names[:len(before.names):len(before.names)], names...)
			return
		}
	}
	f.parts = append(f.parts, &part{span: s, file: f, index: len(f.parts), names: names})
}

// splitName gives "Type" and "Method" for "pkg.Type.Method".
func splitName(name string) (outer, own string) {
	if strings.HasSuffix(name, `")`) { // a JavaScript test
		return "", name
	}
	dot := strings.LastIndexByte(name, '.')
	outer, own = name[:max(dot, 0)], name[dot+1:]
	return outer[strings.LastIndexByte(outer, '.')+1:], own
}
