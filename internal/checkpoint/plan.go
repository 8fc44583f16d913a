package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/internal/checkpoint/objects"
	"github.com/cueline-go/cueline/internal/filetree"
)

// ErrEditedSince says that going on would overwrite somebody else's edit.
var ErrEditedSince = errors.New("edited since")

// A Step is one job's way from a checkpoint to the next.
type Step struct {
	Before, After filetree.Checkpoint
	// MovedIn is that of the step's report.
	MovedIn string
	// Doubt says why a change to a path may be somebody else's, if it may. It can be nil.
	Doubt func(path string) string
}

// A Plan takes steps back. Nothing has been changed yet.
type Plan struct {
	// Changes is what Apply will do to files.
	Changes []filetree.Change
	// Doubts holds, by path, what the steps' Doubt functions said.
	Doubts map[string]string
	// Limits says what cannot be restored as it was.
	Limits []string
	// MovedIn lists the added files that stay, because they existed elsewhere before.
	MovedIn []string

	moves []move
}

// Leave takes the paths that match out of the plan.
func (p *Plan) Leave(match func(path string) bool) {
	p.Changes = slices.DeleteFunc(p.Changes, func(c filetree.Change) bool { return match(c.Path) })
	p.moves = slices.DeleteFunc(p.moves, func(m move) bool { return match(m.Path) })
	maps.DeleteFunc(p.Doubts, func(path, _ string) bool { return match(path) })
}

// A history is what the steps did to one path.
type history struct {
	// versions is empty if only attributes changed. The first is the one to restore.
	versions              []objects.Version
	index                 map[objects.Version]int
	insertions, deletions []int // totals on reaching each version
	interrupted           bool  // somebody else edited it between two steps
	// first and last are the tables from before the first step and after the last.
	first, last *attributeTable
	doubt       string
	movedIn     bool
}

func (h *history) add(d objects.Delta) {
	if len(h.versions) == 0 {
		h.versions, h.insertions, h.deletions, h.index = []objects.Version{d.Old}, []int{0}, []int{0}, map[objects.Version]int{d.Old: 0}
	}
	// Starting from an earlier version is no stranger's edit: a step was undone.
	from, known := h.index[d.Old]
	h.interrupted = h.interrupted || !known && !d.IsFolder()
	if _, ok := h.index[d.New]; !ok {
		h.index[d.New] = len(h.versions)
	}
	h.versions = append(h.versions, d.New)
	h.insertions = append(h.insertions, h.insertions[from]+d.Insertions)
	h.deletions = append(h.deletions, h.deletions[from]+d.Deletions)
}

// PlanUndo works out how to take back steps, which are given oldest first. If
// somebody else has edited one of the files between or after them, the error
// wraps ErrEditedSince. Files that are already back are skipped. The caller holds
// the workspace's lock until the plan is applied.
func (w *Folder) PlanUndo(ctx context.Context, steps []Step) (*Plan, error) {
	histories, err := w.histories(ctx, steps)
	if err != nil {
		return nil, unavailable(ctx, err)
	}
	return w.plan(ctx, histories)
}

func (w *Folder) histories(ctx context.Context, steps []Step) (map[string]*history, error) {
	var spans []filetree.Span
	var names []string
	for _, s := range steps {
		spans, names = append(spans, filetree.Span{From: s.Before.Tree, To: s.After.Tree}), append(names, s.Before.Attributes, s.After.Attributes)
	}
	diffs, err := w.store.Diffs(ctx, spans...)
	if err != nil {
		return nil, err
	}
	tables, err := w.attributeTables(ctx, names...)
	if err != nil {
		return nil, err
	}
	histories := map[string]*history{}
	for i, s := range steps {
		var movedIn map[string]bool
		if s.MovedIn != "" {
			list, err := w.store.Bytes(ctx, s.MovedIn)
			if err != nil {
				return nil, err
			}
			movedIn = setOf(strings.Split(string(list), "\x00"))
		}
		before, after := tables[s.Before.Attributes], tables[s.After.Attributes]
		for rel, d := range deltasByPath(diffs[i], before, after) {
			h := histories[rel]
			if h == nil {
				h = &history{first: before}
				histories[rel] = h
			}
			if h.last, h.movedIn = after, h.movedIn || movedIn[rel]; d.Old != d.New {
				h.add(d)
			}
			if s.Doubt != nil && h.doubt == "" && d.Old.Mode|d.New.Mode != objects.Folder {
				h.doubt = s.Doubt(rel)
			}
		}
		// A file that was moved in may be moved again, with its content the same.
		followMoves(diffs[i], histories)
	}
	return histories, nil
}

func followMoves(deltas []objects.Delta, histories map[string]*history) {
	gone := map[objects.ID]bool{}
	for _, d := range deltas {
		if !d.IsFolder() && d.New.Mode == 0 && histories[d.Path].movedIn {
			gone[d.Old.ID] = true
		}
	}
	for _, d := range deltas {
		if !d.IsFolder() && d.Old.Mode == 0 && gone[d.New.ID] {
			histories[d.Path].movedIn = true
		}
	}
}

// deltasByPath joins what the trees and the tables say. A folder's version has no
// id here, and a path whose attributes alone differ has two equal versions.
func deltasByPath(deltas []objects.Delta, before, after *attributeTable) map[string]objects.Delta {
	joined := map[string]objects.Delta{}
	for _, d := range deltas {
		if d.IsFolder() {
			d.Old.ID, d.New.ID = objects.ID{}, objects.ID{}
		}
		other := joined[d.Path]
		d.Old, d.New = cmp.Or(d.Old, other.Old), cmp.Or(d.New, other.New)
		d.Insertions, d.Deletions = d.Insertions+other.Insertions, d.Deletions+other.Deletions
		joined[d.Path] = d
	}
	maps.DeleteFunc(joined, func(_ string, d objects.Delta) bool { return d.Old == d.New })
	for _, rel := range before.differing(after) {
		d := joined[rel]
		// An unreadable file is in no tree, and counts as absent.
		if e := before.exceptions[rel]; e.NotInTree && (e.Mode == objects.Folder || e.Mode == special) {
			d.Old.Mode = e.Mode
		}
		if e := after.exceptions[rel]; e.NotInTree && (e.Mode == objects.Folder || e.Mode == special) {
			d.New.Mode = e.Mode
		}
		joined[rel] = d
	}
	return joined
}

func (w *Folder) plan(ctx context.Context, histories map[string]*history) (*Plan, error) {
	t, err := w.openTarget()
	if err != nil {
		return nil, err
	}
	defer t.close()
	goes := func(rel string) bool {
		h := histories[rel]
		return h != nil && len(h.versions) > 0 && h.versions[0].Mode == 0 && !h.movedIn
	}
	p := &Plan{Doubts: map[string]string{}}
	var edited []string
	for _, rel := range slices.Sorted(maps.Keys(histories)) {
		h := histories[rel]
		now, obstacle, err := t.look(rel)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return nil, err
		}
		m, at := move{Path: rel, From: now, To: now}, 0
		if len(h.versions) > 0 {
			m.To.Version = h.versions[0]
			var known bool
			at, known = h.index[now.Version]
			blocked := obstacle != "" && m.To.Mode != 0 && (histories[obstacle] == nil || histories[obstacle].movedIn) ||
				now.Mode == objects.Folder && m.To.Mode != 0 && m.To.Mode != objects.Folder && !t.holdsOnly(rel, goes)
			switch {
			case now.Version == m.To.Version:
			case h.movedIn && m.To.Mode == 0:
				p.MovedIn = append(p.MovedIn, rel)
				continue
			case !known && h.versions[0] == h.versions[len(h.versions)-1]: // the steps left nothing to take back
				continue
			case m.To.Mode == special:
				p.Limits = append(p.Limits, fmt.Sprintf("%q was a special file, such as a FIFO", rel))
				continue
			case !known && (now.Mode|m.To.Mode) != objects.Folder, h.interrupted, blocked:
				edited = append(edited, fmt.Sprintf("%q", rel))
				continue
			}
		}
		if m.To.Attributes = h.attributesToRestore(rel, now, m.To.Mode); m.To.equal(now) {
			continue
		}
		p.addMove(m, h, at)
	}
	if len(edited) > 0 {
		return nil, fmt.Errorf("%w: %s; nothing was changed, so that those edits are kept", ErrEditedSince, filetree.Names(edited))
	}
	return p, w.planLinks(ctx, t, p, histories)
}

// attributesToRestore returns the old attributes, unless somebody has set others
// since the last step. Nil leaves them to the file that is there, or to the umask.
func (h *history) attributesToRestore(rel string, now state, mode objects.Mode) *attributes {
	was, left := h.first.of(rel, mode), h.last.of(rel, now.Mode)
	if now.Mode == mode && left != nil && !left.same(*now.Attributes) {
		return now.Attributes
	}
	return was
}

func (p *Plan) addMove(m move, h *history, at int) {
	p.moves = append(p.moves, m)
	if h.doubt != "" {
		p.Doubts[m.Path] = h.doubt
	}
	if a := m.To.Attributes; a != nil && !mayOwn(*a) && (m.From.Mode == 0 || m.From.Attributes.UID != a.UID || m.From.Attributes.GID != a.GID) {
		p.Limits = append(p.Limits, fmt.Sprintf("%q belonged to user %d and group %d, and only root can give it back", m.Path, a.UID, a.GID))
	}
	c := filetree.Change{Path: m.Path, Kind: filetree.Modified}
	switch {
	case !m.From.isFile() && !m.To.isFile():
		return
	case !m.From.isFile():
		c.Kind = filetree.Added
	case !m.To.isFile():
		c.Kind = filetree.Deleted
	}
	if len(h.versions) > 0 {
		c.Insertions, c.Deletions = h.deletions[at], h.insertions[at]
	}
	p.Changes = append(p.Changes, c)
}

// planLinks finds, for each file that has lost a hard link, a path to link it to.
func (w *Folder) planLinks(ctx context.Context, t *target, p *Plan, histories map[string]*history) error {
	planned := map[string]*move{}
	for i := range p.moves {
		planned[p.moves[i].Path] = &p.moves[i]
	}
	groups := map[*attributeTable]map[uint64][]string{}
	for i := range p.moves {
		m := &p.moves[i]
		if !m.needsLink() {
			continue
		}
		table := histories[m.Path].first
		if groups[table] == nil {
			groups[table] = table.hardLinks()
		}
		others := slices.DeleteFunc(slices.Clone(groups[table][m.To.Attributes.Inode]), func(rel string) bool { return rel == m.Path })
		if len(others) == 0 {
			p.Limits = append(p.Limits, fmt.Sprintf("%q was a hard link to a file that checkpoints do not hold, and comes back as a copy", m.Path))
		}
		for _, rel := range others {
			// The other path must end up with the same content, and be there first.
			other, _, _ := t.look(rel)
			if o := planned[rel]; o != nil && (!o.needsLink() || rel < m.Path && o.LinkTo == "") {
				other = o.To
			} else if o != nil {
				continue
			}
			if other.Version == m.To.Version {
				m.LinkTo = rel
				break
			}
		}
	}
	return ctx.Err()
}

// holdsOnly reports whether every file below dir passes the test.
func (t *target) holdsOnly(dir string, test func(rel string) bool) bool {
	entries, err := os.ReadDir(t.abs(dir))
	for _, e := range entries {
		if rel := path.Join(dir, e.Name()); !test(rel) || e.IsDir() && !t.holdsOnly(rel, test) {
			return false
		}
	}
	return err == nil
}
