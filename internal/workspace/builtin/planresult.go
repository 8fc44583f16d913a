package builtin

import (
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/cueline-go/cueline/internal/workspace"
)

// journal turns the plan into what must happen on disk.
func (p *plan) journal() (journal, error) {
	j := journal{Versions: map[string]string{}}
	for _, f := range p.files {
		if f.doc != nil && f.now.exists() {
			var err error
			if f.now.Data, err = f.doc.encode(p.lanes); err != nil {
				return journal{}, workspace.PathError(nameFrom(p.Dir, f.rel), err)
			}
		}
	}
	movedAway := map[string]bool{}
	for _, f := range p.files {
		// A file is renamed only if that leaves its old path to be dealt with.
		if source := p.byPath[f.from]; source == nil || source == f || !source.old.exists() || source.old.equal(source.now) {
			f.from = ""
		}
		movedAway[f.from] = true
	}
	var report strings.Builder
	for _, f := range p.files {
		if f.known {
			j.Versions[f.rel] = f.now.version()
		}
		if f.from != "" || !f.old.equal(f.now) {
			j.Swaps = append(j.Swaps, swap{Path: f.rel, Old: f.old, New: f.now, From: f.from})
		}
		if f.now.exists() || f.old.exists() && !movedAway[f.rel] {
			report.WriteString(p.describe(f) + "\n")
		}
	}
	j.Result = report.String()
	return j, p.checkHardLinks(j.Swaps)
}

func (p *plan) describe(f *plannedFile) string {
	what := "modified " + nameFrom(p.Dir, f.rel)
	switch {
	case f.from != "":
		what = fmt.Sprintf("moved %s to %s", nameFrom(p.Dir, f.from), nameFrom(p.Dir, f.rel))
	case f.old.equal(f.now) && (f.doc == nil || !f.doc.unterminated):
		return "unchanged " + nameFrom(p.Dir, f.rel)
	case f.old.equal(f.now):
		what = "unchanged " + nameFrom(p.Dir, f.rel)
	case !f.old.exists():
		what = "added " + nameFrom(p.Dir, f.rel)
	case !f.now.exists():
		what = "deleted " + nameFrom(p.Dir, f.rel)
	}
	if len(f.notes) > 0 {
		what += ": " + workspace.ListNames(f.notes)
	}
	return what
}

// checkHardLinks refuses different changes to two names of one file, since the
// second would overwrite the first.
func (p *plan) checkHardLinks(swaps []swap) error {
	type written struct {
		swap
		info fs.FileInfo
	}
	byVersion := map[string][]written{}
	for _, s := range swaps {
		info, err := p.root.Lstat(s.Path)
		if err != nil || !s.Old.isFile() || !s.New.isFile() || s.From != "" {
			continue
		}
		version := s.Old.version()
		for _, other := range byVersion[version] {
			if os.SameFile(info, other.info) && !s.New.equal(other.New) {
				return fmt.Errorf("%s and %s are the same file; edit it under one name", nameFrom(p.Dir, other.Path), nameFrom(p.Dir, s.Path))
			}
		}
		byVersion[version] = append(byVersion[version], written{s, info})
	}
	return nil
}
