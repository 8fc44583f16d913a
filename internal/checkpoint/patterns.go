package checkpoint

import (
	"context"
	"path"
	"path/filepath"
	"slices"

	"github.com/cueline-go/cueline/internal/checkpoint/objects"
	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/internal/realpath"
)

// MatchPatterns holds the protected patterns against the workspace as it is. It
// marks those that match nothing, and adds where matching links lead, since a
// test that is a link can be changed at its target.
func (w *Folder) MatchPatterns(ctx context.Context) ([]filetree.Pattern, error) {
	patterns := slices.Clone(w.cfg.Protect)
	if len(patterns) == 0 {
		return nil, nil
	}
	found, err := w.scan(ctx, nil)
	if err != nil {
		return nil, unavailable(ctx, err)
	}
	for i := range patterns {
		p := &patterns[i]
		for grown := true; grown; {
			p.Unmatched, grown = true, false
			walk("", found.top, func(rel string, e *entry) {
				matches, target := p.Matches(rel) && !slices.Contains(p.Via, rel), ""
				p.Unmatched = p.Unmatched && !matches
				switch {
				case e.Mode != objects.Symlink:
				case matches:
					target = w.target(rel)
				case !p.Glob && filetree.Within(p.Text, []string{rel}) && !p.Matches(rel):
					p.Via, target = append(p.Via, rel), w.target(p.Text)
				}
				if target != "" && !p.Matches(target) {
					p.Linked, grown = append(p.Linked, target), true
				}
			})
		}
	}
	return patterns, nil
}

// target returns where a path leads, or nothing if that is outside the workspace.
func (w *Folder) target(rel string) string {
	resolved, err := realpath.From(w.cfg.Root, rel)
	if err != nil || !realpath.Contains(w.cfg.Root, resolved) || resolved == w.cfg.Root {
		return ""
	}
	resolved, _ = filepath.Rel(w.cfg.Root, resolved)
	return path.Clean(filepath.ToSlash(resolved))
}
