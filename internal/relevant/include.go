package relevant

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// maxGlobGroups bounds a glob's groups in braces, since each multiplies the cost of a match.
const maxGlobGroups = 3

func (s *selection) addIncludes(ctx context.Context) {
	for _, pattern := range s.Include {
		var left []*file
		for _, f := range s.matchInclude(pattern) {
			if !s.addWhole(ctx, f, "included by "+quote(pattern)) {
				left = append(left, f)
			}
		}
		s.warnLeftOut("--include "+quote(pattern), left)
	}
}

func (p *project) matchInclude(pattern string) []*file {
	rel := p.relative(pattern)
	if f := p.byPath[rel]; f != nil {
		return []*file{f}
	}
	files := p.under(rel)
	if len(files) == 0 {
		if !doublestar.ValidatePattern(rel) || strings.Count(rel, "{") > maxGlobGroups {
			p.warn("--include %s is not a valid glob; write it as in *.go or src/**/*.{js,ts}, with at most %d groups in braces", quote(pattern), maxGlobGroups)
			return nil
		}
		if !strings.ContainsAny(pattern, `/\`) {
			rel = "**/" + rel
		}
		files = slices.DeleteFunc(slices.Clone(p.files), func(f *file) bool { return !doublestar.MatchUnvalidated(rel, f.path) })
	}
	if len(files) == 0 || pattern == "" {
		p.warn("--include %q matches no file; paths start from the top of the workspace, and files that git ignores are left out", pattern)
		return nil
	}
	return withoutSkipped(files)
}

// withoutSkipped drops vendored files and the like, unless there are no others:
// "*.go" does not mean those under vendor/, but "vendor/**" does.
func withoutSkipped(files []*file) []*file {
	if own := slices.DeleteFunc(slices.Clone(files), func(f *file) bool { return f.role == skipped }); len(own) > 0 {
		return own
	}
	return files
}

func (s *selection) addNamed(ctx context.Context, n named) {
	var left []*file
	for _, f := range n.files {
		if !s.addWhole(ctx, f, "named in the request") {
			left = append(left, f)
		}
	}
	s.warnLeftOut("the request", left)
	// A large folder only says where to look.
	for _, files := range n.folders {
		files = withoutSkipped(files)
		size := 0
		for _, f := range files {
			if size <= s.room/3 {
				size += s.sizeOnDisk(f) + len(f.path)
			}
		}
		if size <= s.room/3 {
			for _, f := range files {
				s.addWhole(ctx, f, "in a folder that the request names")
			}
		}
	}
}

// warnLeftOut explains the files that were asked for and are not shown whole.
func (p *project) warnLeftOut(askedBy string, files []*file) {
	var tooLarge, unreadable []*file
	for _, f := range files {
		if f.failed != nil {
			unreadable = append(unreadable, f)
		} else {
			tooLarge = append(tooLarge, f)
		}
	}
	if len(unreadable) > 0 {
		p.warn("%s: cannot show %s: %v", askedBy, listed(unreadable), unreadable[0].failed)
	}
	if len(tooLarge) > 0 {
		p.warn("%s: no room for the whole of %s, so at most the best parts are shown; name fewer files or raise the prompt budget", askedBy, listed(tooLarge))
	}
}

func listed(files []*file) string {
	const most = 3
	var paths []string
	for _, f := range files[:min(len(files), most)] {
		paths = append(paths, quote(f.path))
	}
	if len(files) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(paths, ", "), len(files)-most)
	}
	return strings.Join(paths, ", ")
}
