package failures

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"
)

// maxLocations bounds the result of Locations.
const maxLocations = 1000

// A Location is a line of source that output points at.
type Location struct {
	Path string // as printed, with forward slashes
	Line int
	// Function is the function at that line, if a stack trace says so.
	Function string
	// Package is the Go or Java package of a Path that is only a file's name.
	Package string
}

// Locations lists the source lines that the failures in output point at, the
// most useful first: the innermost line of each failure, then the next of each,
// and so on. Warnings come after failures, and dependencies last. The output may
// be any text that quotes a stack trace, such as a bug report.
func Locations(output string) []Location {
	type ranked struct {
		Location
		rank int
	}
	var all []ranked
	unplaced := 0 // the first location whose Go package has not been printed yet
	p := newParser(func(f *failure) {
		if rest, ok := strings.CutPrefix(f.title.plain, "FAIL\t"); ok {
			name, _, _ := strings.Cut(strings.ReplaceAll(rest, "\t", " "), " ")
			for ; unplaced < len(all); unplaced++ {
				if at := &all[unplaced]; path.Ext(at.Path) == ".go" && !holds(at.Path, "/") {
					at.Package = name
				}
			}
		}
		if len(all) > 20*maxLocations && f.severity != reported || len(all) > 40*maxLocations {
			return
		}
		own := 0
		for i, at := range f.locations() {
			rank := 3*maxDetailLines + i
			if !isLibrary(at.Path) {
				rank = own
				own++
			}
			all = append(all, ranked{at, rank + maxDetailLines*int(f.severity)})
		}
	})
	number := 0
	for text := range strings.Lines(output) {
		number++
		p.read(newLine(number, text[:min(len(text), 2000)]))
	}
	p.close()
	slices.SortStableFunc(all, func(a, b ranked) int { return cmp.Compare(a.rank, b.rank) })
	locations := make([]Location, len(all))
	for i, at := range all {
		locations[i] = at.Location
	}
	locations = distinct(locations)
	return locations[:min(len(locations), maxLocations)]
}

func distinct(locations []Location) []Location {
	seen := map[Location]bool{}
	return slices.DeleteFunc(locations, func(at Location) bool {
		at.Function = ""
		repeated := seen[at]
		seen[at] = true
		return repeated
	})
}

// locations lists where a failure points, the innermost frame first.
func (f *failure) locations() []Location {
	if n, _, ok := lintMessage(f.title.plain); ok && f.file.plain != "" {
		return []Location{{Path: cleanPath(f.file.plain), Line: n}}
	}
	var found, declared []Location
	for _, l := range append([]line{f.title}, f.detail...) {
		switch at, _, _ := findLocation(l.plain); {
		case at.Line == 0, holds(l.plain, "race detected during execution"):
		case startsWith(l.plain, "location: "), f.printed > 0 && l.number >= f.printed:
			declared = append(declared, at) // where a TAP test starts, or where something was logged
		default:
			found = append(found, at)
		}
	}
	if len(found) > 0 && path.Ext(found[0].Path) == ".py" {
		slices.Reverse(found)
	}
	return append(found, declared...)
}

// findLocation returns the first location in text, where its path starts and
// where its line number ends. It finds none if Line is 0.
func findLocation(text string) (at Location, start, end int) {
	if before, rest, ok := strings.Cut(text, `File "`); ok { // Python
		name, rest, _ := strings.Cut(rest, `", line `)
		if n, rest, ok := cutNumber(rest); ok && holds(name, ".") {
			return Location{Path: cleanPath(name), Line: n, Function: functionAfter(rest, ", in ")}, len(before) + 1, len(text) - len(rest)
		}
	}
	for dot := 0; ; {
		n := strings.IndexByte(text[dot:], '.')
		if n < 0 {
			return Location{}, 0, 0
		}
		dot += n + 1
		afterName := strings.TrimLeft(text[dot:], "abcdefghijklmnopqrstuvwxyz")
		nameEnd := len(text) - len(afterName)
		number, rest := lineNumber(afterName)
		if number == 0 || !isSourceExtension(text[dot:nameEnd]) {
			continue
		}
		start = pathStart(text[:dot])
		if startsWith(text[start:], "http://", "https://") {
			dot = nameEnd
			continue
		}
		at = Location{Path: cleanPath(text[start:nameEnd]), Line: number, Function: functionAfter(rest, ": in ")}
		if frame, ok := strings.CutPrefix(text[:start], "at "); ok && endsWith(frame, "(") {
			name := strings.TrimSpace(strings.TrimSuffix(frame, "("))
			at.Function = functionAfter(name[strings.LastIndexAny(name, ". ")+1:], "")
			if !holds(at.Path, "/") && !endsWith(frame, " (") { // Java: at shop.Cart.first(Cart.java:3)
				at.Package = path.Dir(path.Dir(strings.ReplaceAll(name, ".", "/")))
			}
		}
		return at, start, len(text) - len(rest)
	}
}

// lineNumber reads what follows a path: ":12", "(12,3)", ":[12,3]" or ", line 12".
func lineNumber(text string) (n int, rest string) {
	for _, separator := range []string{":[", ":", "(", ", line ", " line ", ":line "} {
		if after, ok := strings.CutPrefix(text, separator); ok {
			if n, rest, ok := cutNumber(after); ok && (separator != "(" || startsWith(rest, ",", "):")) {
				return n, rest
			}
		}
	}
	return 0, ""
}

// isSourceExtension tells "cart.py:80" from "example.com:80".
func isSourceExtension(extension string) bool {
	switch extension {
	case "", "com", "org", "net", "io", "dev", "local", "localhost", "internal", "test", "example", "invalid":
		return false
	}
	return len(extension) <= 7
}

// pathStart finds where the path at the end of text starts. A path may hold
// spaces if it is absolute and starts the line or follows a parenthesis.
func pathStart(text string) int {
	start := strings.LastIndexAny(text, " \t(\"'`<=") + 1
	if start > 0 && text[start-1] == ' ' && !startsWith(text[start:], "/", ".") {
		wide := strings.LastIndexByte(text, '(') + 1
		if startsWith(text[wide:], "/") && !holds(text[wide:], ":") {
			return wide
		}
	}
	return start
}

func functionAfter(text, separator string) string {
	if name, ok := strings.CutPrefix(text, separator); ok && !holds(name, " ", "<") {
		return name
	}
	return ""
}

func cleanPath(name string) string {
	if rest, ok := strings.CutPrefix(name, "file://"); ok {
		if name = rest; holds(rest, "%") {
			unescaped, _ := url.PathUnescape(rest)
			name = cmp.Or(unescaped, rest)
		}
	}
	return path.Clean(strings.ReplaceAll(name, `\`, "/"))
}
