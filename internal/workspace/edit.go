package workspace

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/internal/workspace/objects"
)

// maxFaults is how many faulty blocks one error describes.
const maxFaults = 10

// An editPlan is an edit worked out in memory.
type editPlan struct {
	w     *Workspace
	root  *os.Root
	dir   string
	owns  []string
	swaps []*swap
	notes map[*swap][]string
}

// Edit serves the edit lane. It applies every block of the task or none, and
// only to paths within owns, if there are any. It keeps a journal under the
// job's id for FinishEdit. The caller holds the lock.
func (w *Workspace) Edit(ctx context.Context, jobID, dir, task string, owns []string) (string, error) {
	if result, err := w.FinishEdit(ctx, jobID); !errors.Is(err, ErrNotStarted) {
		return result, err
	}
	root, err := os.OpenRoot(w.cfg.Root)
	if err != nil {
		return "", about(".", err)
	}
	defer root.Close()
	j, err := w.planEdit(ctx, root, dir, task, owns)
	if err == nil {
		err = w.saveJournal(jobID, j)
	}
	if err != nil {
		return "", fmt.Errorf("no file was changed: %w", err)
	}
	if err := swapAll(root, j.Swaps); errors.Is(err, errTorn) {
		return "", err
	} else if err != nil {
		return "", errors.Join(fmt.Errorf("no file was changed: %w", err), w.dropJournal(jobID))
	}
	return w.closeJournal(jobID, j), nil
}

func (w *Workspace) planEdit(ctx context.Context, root *os.Root, dir, task string, owns []string) (journal, error) {
	blocks, err := parseEdit(task)
	if err != nil {
		return journal{}, err
	}
	p := &editPlan{w: w, root: root, dir: dir, owns: owns, notes: map[*swap][]string{}}
	var faults []error
	for _, b := range blocks {
		if err := ctx.Err(); err != nil {
			return journal{}, err
		}
		if err := p.add(b); err != nil {
			if faults = append(faults, b.fault(w.explain(root, dir, b.path, err))); len(faults) == maxFaults {
				faults = append(faults, errors.New("any later blocks were not tried"))
				break
			}
		}
	}
	var j journal
	for _, s := range p.swaps {
		if s.Old.equal(s.New) {
			j.Result += fmt.Sprintf("unchanged %s\n", shown(dir, s.Path))
			continue
		}
		j.Swaps = append(j.Swaps, *s)
		j.Result += fmt.Sprintf("%s %s", kindOf(s.Old.exists(), s.New.exists()), shown(dir, s.Path))
		if s.New.exists() {
			j.Result += ": " + listed(p.notes[s])
		}
		j.Result += "\n"
	}
	return j, errors.Join(faults...)
}

// add applies a block to the plan, on top of the blocks before it.
func (p *editPlan) add(b block) error {
	s, err := p.target(b)
	if err != nil {
		return err
	}
	next, note, err := b.apply(s.New)
	if err != nil {
		return err
	}
	for _, other := range p.swaps {
		if other != s && next.exists() && other.New.exists() && (Within(s.Path, []string{other.Path}) || Within(other.Path, []string{s.Path})) {
			return fmt.Errorf("clashes with %s: a path cannot be both a file and a folder", shown(p.dir, other.Path))
		}
	}
	s.New, p.notes[s] = next, append(p.notes[s], note)
	return nil
}

// target returns the swap for a block's file.
func (p *editPlan) target(b block) (*swap, error) {
	rel, err := p.locate(b)
	if err != nil {
		return nil, err
	}
	if len(p.owns) > 0 && !Within(rel, p.owns) {
		return nil, fmt.Errorf("not among the paths that the job owns (%s); add it to owns", listed(p.owns))
	}
	if i := slices.IndexFunc(p.swaps, func(s *swap) bool { return s.Path == rel }); i >= 0 {
		return p.swaps[i], nil
	}
	now, obstacle, err := look(p.root, rel, maxTextBytes)
	switch {
	case err != nil:
		return nil, err
	case obstacle != "":
		return nil, fmt.Errorf("%s is not a folder; delete it in an earlier job", shown(p.dir, obstacle))
	case now.Mode == objects.Folder || strings.HasSuffix(b.path, "/"):
		return nil, errors.New("a folder; name each file")
	}
	s := &swap{Path: rel, Old: now, New: now}
	p.swaps = append(p.swaps, s)
	return s, nil
}

// locate follows a link to its file, unless the link itself is to be deleted.
func (p *editPlan) locate(b block) (string, error) {
	parent, base := filepath.Split(b.path)
	if b.verb != verbDelete || !filepath.IsLocal(base) {
		return p.w.admit(p.dir, b.path)
	}
	rel, err := p.w.admit(p.dir, parent)
	if err != nil {
		return "", err
	}
	rel = path.Join(rel, base)
	return rel, p.w.allowed(rel)
}

// apply returns what the block makes of a file, and a note for the result. A
// file keeps its encoding, its kind of line end and its permissions.
func (b block) apply(c content) (next content, note string, err error) {
	switch {
	case !c.exists() && b.verb == verbSearch && len(b.search) == 0:
		b.verb = verbWrite // how many tools spell a new file
	case !c.exists() && (b.verb == verbSearch || b.verb == verbDelete):
		return c, "", fs.ErrNotExist
	case b.verb == verbDelete:
		return content{}, "deleted", nil
	}
	set, mode := charsetOf(c.Data), cmp.Or(c.Mode, objects.File)
	text, err := set.decode(c.Data)
	if b.verb == verbSearch {
		if again, _ := set.encode(text); err != nil || !bytes.Equal(again, c.Data) {
			return c, "", errBinary
		}
		var line int
		if text, line, err = replace(text, b.search, b.text); err != nil {
			return c, "", err
		}
		note = fmt.Sprintf("%s replaced by %d at line %d", plural(len(b.search), "line"), len(b.text), line)
	} else {
		if err != nil {
			set, text = charsetOf(nil), ""
		}
		end := lineEnd(text)
		if text = strings.Join(b.text, end); len(b.text) > 0 && !b.noNewline {
			text += end
		}
		if b.verb == verbExecutable {
			mode = objects.Executable
		}
		note = plural(len(b.text), "line") + " written"
	}
	data, err := set.encode(text)
	return c.become(mode, data), note, err
}
