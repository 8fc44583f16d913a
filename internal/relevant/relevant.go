// Package relevant chooses what a first prompt shows of a project: its
// instructions, the files that the user named, the code that the request is most
// likely about, and a map of the rest. It calls no model, and the same input
// gives the same choice.
package relevant

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/internal/failures"
)

// Input is what a choice is made from.
type Input struct {
	Root    string // the workspace: absolute, with links resolved
	Request string
	// CheckOutput is what the failing checks printed, if any.
	CheckOutput string
	// Include holds files, folders and globs to show whole. A glob without a
	// slash matches at any depth.
	Include []string
	// Budget is the most characters that Render may give for the sections.
	Budget int

	// List returns the files that may be shown, as slash-separated paths from Root.
	List func(ctx context.Context) ([]string, error)
	// Read returns the whole of a file as it may be shown: decoded, masked, and
	// with lines that end in "\n". All text in a section comes from it. It must
	// be safe for concurrent use.
	//
	// Beside the listed files, it is asked for any AGENTS.md or CLAUDE.md that
	// applies. If Root is below the top of a repository, that includes paths
	// such as "../AGENTS.md", which lead to a file inside the repository.
	Read func(ctx context.Context, path string) (string, error)
}

// A Choice is what to show.
type Choice struct {
	Sections []Section
	// Warnings tell the user what they asked for and will not get, such as an
	// include that matches nothing.
	Warnings []string
}

// Choose chooses. It fails only if the files cannot be listed or ctx ends.
func Choose(ctx context.Context, in Input) (Choice, error) {
	paths, err := in.List(ctx)
	if err != nil {
		return Choice{}, fmt.Errorf("list the workspace: %w", err)
	}
	p := newProject(in, paths)
	s := newSelection(p)
	s.addTopInstructions(ctx)
	named := p.namedFiles()
	s.addIncludes(ctx)
	s.addNamed(ctx, named)

	candidates, err := p.rank(ctx, named)
	if err != nil {
		return Choice{}, err
	}
	s.addRanked(ctx, candidates)
	s.warnOfCutInstructions()
	sections := s.sections()
	if text := s.sourceMap(candidates); text != "" {
		sections = append(sections, Section{Kind: Map, Text: text, Reason: "what is not shown"})
	}
	if err := ctx.Err(); err != nil {
		return Choice{}, err
	}
	return Choice{sections, p.warnings}, nil
}

// A project is the workspace as one choice sees it.
type project struct {
	Input
	paths    []string // sorted
	files    []*file  // in the same order
	byPath   map[string]*file
	warnings []string
}

// A file is one of the project's files.
type file struct {
	path string
	role role
	size int // in bytes, once the file has been scanned
	// shownWhole marks a file that was asked for and fits. It is still ranked,
	// to find the code that it uses.
	shownWhole bool

	// Set by scan.
	counts  []termCount
	words   int
	defines []nameKey

	// Set by ranking.
	signals signals
	score   float64

	// Set by load, for the few files that may be shown.
	text           *text
	failed         error
	parts          []*part
	longestHeading int
}

func newProject(in Input, paths []string) *project {
	p := &project{Input: in, paths: slices.Compact(slices.Sorted(slices.Values(paths))), byPath: make(map[string]*file, len(paths))}
	for _, name := range p.paths {
		f := &file{path: name, role: roleOf(name)}
		p.files, p.byPath[name] = append(p.files, f), f
	}
	return p
}

// load reads a file through the caller's reader, once, and reports whether it could.
func (p *project) load(ctx context.Context, f *file) bool {
	if f.text == nil && f.failed == nil {
		var content string
		if content, f.failed = p.Read(ctx, f.path); f.failed == nil {
			f.text = newText(content)
		}
	}
	return f.failed == nil
}

// locations lists the lines of the project that output points at.
func (p *project) locations(output string) []failures.Location {
	return failures.Resolve(failures.Locations(output), p.Root, p.paths)
}

// under lists the files below a folder.
func (p *project) under(folder string) []*file {
	if folder == "." {
		return p.files
	}
	first, _ := slices.BinarySearch(p.paths, folder+"/")
	end, _ := slices.BinarySearch(p.paths, folder+"0") // "0" follows "/"
	return p.files[first:end]
}

func (p *project) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(p.warnings, warning) {
		p.warnings = append(p.warnings, warning)
	}
}

// stem returns a file's name without its folder or extensions.
func (f *file) stem() string {
	name, _, _ := strings.Cut(strings.TrimLeft(path.Base(f.path), "."), ".")
	return name
}
