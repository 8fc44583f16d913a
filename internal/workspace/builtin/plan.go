package builtin

import (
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

	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/internal/workspace"
)

// maxFaults is how many faulty blocks one error describes.
const maxFaults = 10

// A plan is an edit worked out in memory.
type plan struct {
	EditJob
	lanes *Lanes
	root  *os.Root

	files    []*plannedFile
	byPath   map[string]*plannedFile
	evidence evidence
}

// A plannedFile is what the blocks so far have made of one path.
type plannedFile struct {
	rel      string
	old, now content
	doc      *document // if not nil, it has the data in place of now
	from     string    // the path that the file was moved from
	known    bool      // the controller knows all of what the path now holds
	notes    []string
}

func newPlan(l *Lanes, root *os.Root, job EditJob) *plan {
	return &plan{EditJob: job, lanes: l, root: root, byPath: map[string]*plannedFile{}}
}

func (p *plan) build(ctx context.Context) (journal, error) {
	blocks, err := parseEdit(p.Task)
	if err != nil {
		return journal{}, err
	}
	p.learnPlaceholders(ctx)
	var faults []error
	var name string
	var exact bool
	for i, b := range blocks {
		if err := ctx.Err(); err != nil {
			return journal{}, err
		}
		if b.path != "" {
			name, exact = p.lanes.pathIn(p.Dir, b.path)
		}
		if err := p.add(b, name, exact, i == len(blocks)-1); err != nil {
			if faults = append(faults, b.fault(p.lanes.explain(p.Dir, name, err))); len(faults) == maxFaults {
				faults = append(faults, errors.New("any later blocks were not tried"))
				break
			}
		}
		if b.verb == verbMove { // the blocks after it are for the file under its new name
			name, exact = p.lanes.pathIn(p.Dir, b.to)
		}
	}
	if len(faults) > 0 {
		return journal{}, errors.Join(faults...)
	}
	return p.journal()
}

// learnPlaceholders masks the files that the controller has seen, since an earlier
// process may have shown them and the edit may copy from them.
func (p *plan) learnPlaceholders(ctx context.Context) {
	for rel := range p.Seen {
		if ctx.Err() == nil {
			_, _ = p.lanes.Load(rel) // what cannot be read has no placeholders
		}
	}
}

// add applies a block to the plan, on top of the blocks before it.
func (p *plan) add(b block, name string, exact, last bool) error {
	f, err := p.target(name, b.verb == verbDelete || b.verb == verbMove)
	if err != nil {
		return err
	}
	if !f.now.exists() && b.verb == verbSearch && len(b.search) == 0 {
		b.verb = verbWrite // how many tools spell a new file
	}
	switch {
	case b.verb == verbWrite:
		err = p.write(f, b, name, exact, last)
	case !f.now.exists():
		return fs.ErrNotExist
	case b.verb == verbDelete:
		if err = p.checkCurrent(f); err == nil {
			f.clear()
		}
	case b.verb == verbMove:
		to, exact := p.lanes.pathIn(p.Dir, b.to)
		err = p.move(f, to, exact)
	default:
		err = p.replace(f, b)
	}
	return err
}

func (f *plannedFile) clear() { *f = plannedFile{rel: f.rel, old: f.old, known: true} }

// target returns the plan's file for a name. It follows a link, unless the link
// itself is meant or the plan has already removed it.
func (p *plan) target(name string, link bool) (*plannedFile, error) {
	rel, err := p.lanes.editable(p.Dir, name)
	if parent, base := filepath.Split(name); filepath.IsLocal(base) {
		folder, refused := p.lanes.editable(p.Dir, parent)
		own := path.Join(folder, base)
		if f := p.byPath[own]; refused == nil && (link || f != nil && f.now.Mode != modeSymlink) {
			rel, err = own, p.lanes.allowed(own)
		} else if link {
			err = refused
		}
	}
	if err != nil {
		return nil, err
	} else if len(p.Owns) > 0 && !filetree.Within(rel, p.Owns) {
		return nil, fmt.Errorf("not among the paths that the job owns (%s); add it to owns", workspace.ListNames(p.Owns))
	} else if f := p.byPath[rel]; f != nil {
		return f, nil
	}
	now, obstacle, err := look(p.root, rel)
	switch {
	case err != nil:
		return nil, err
	case obstacle != "":
		return nil, fmt.Errorf("%s is not a folder; delete it in an earlier job", nameFrom(p.Dir, obstacle))
	case now.Mode == modeFolder || strings.HasSuffix(name, "/"):
		return nil, errors.New("a folder; name each file")
	}
	seen, ok := p.Seen[rel]
	f := &plannedFile{rel: rel, old: now, now: now, known: ok && seen == now.version()}
	p.files, p.byPath[rel] = append(p.files, f), f
	return f, nil
}

// checkCreatable guards a path at which a file is about to appear.
func (p *plan) checkCreatable(f *plannedFile, name string, exact bool) error {
	if f.old.exists() || f.now.exists() {
		return nil
	}
	for _, other := range p.files {
		if other.now.exists() && (strings.HasPrefix(f.rel, other.rel+"/") || strings.HasPrefix(other.rel, f.rel+"/")) {
			return fmt.Errorf("clashes with %s: a path cannot be both a file and a folder", nameFrom(p.Dir, other.rel))
		}
	}
	if exact {
		return nil
	}
	// Folders that exist have their names already.
	name = filepath.ToSlash(name)
	known := strings.LastIndexByte(name, '/')
	for known > 0 && !p.lanes.named(p.Dir, name[:known]) {
		known = strings.LastIndexByte(name[:known], '/')
	}
	return checkNewName(name[known+1:])
}

func (p *plan) document(f *plannedFile) (err error) {
	if f.now.Mode == modeSymlink {
		return errors.New("a link that this edit has moved; name the file that it leads to")
	} else if f.doc == nil {
		f.doc, err = p.lanes.newDocument(cmp.Or(f.from, f.rel), f.now.Data)
	}
	return err
}

// write serves WRITE, and a patch's Add File.
func (p *plan) write(f *plannedFile, b block, name string, exact, last bool) error {
	if err := cmp.Or(p.checkCurrent(f), p.checkCreatable(f, name, exact)); err != nil {
		return err
	}
	err := p.document(f)
	if errors.Is(err, errBrokenUTF16) && !b.verbatim {
		return fmt.Errorf("%w. %s", err, b.howToInsist())
	} else if errors.Is(err, errBrokenUTF16) || errors.Is(err, errBinary) { // nothing of it can be kept
		f.doc, err = p.lanes.newDocument(f.rel, nil)
	}
	if err != nil {
		return err
	}
	d, text := f.doc, b.text
	if !b.verbatim {
		text = d.restoreTags(text)
	}
	if b.marker > 0 && !last && slices.ContainsFunc(d.lines, func(l line) bool { _, ok := closes(l.shown, b.marker); return ok }) {
		return fmt.Errorf("the file holds a line that would end this block early; %s", useLonger)
	}
	// Read does not show that a last line lacks its newline, so that stays as it is.
	keepsEnd := d.unterminated && !b.verbatim && len(text) > 0 && len(d.lines) > 0 && text[len(text)-1] == d.lines[len(d.lines)-1].shown
	if err := d.replace(p.lanes, span{0, len(d.lines)}, text, b); err != nil {
		return err
	}
	note := plural(len(text), "line") + " written"
	if d.unterminated = keepsEnd || b.noNewline; !keepsEnd {
		d.lastEnd = ""
	} else if !b.noNewline {
		note += ", still without a final newline (WRITE VERBATIM adds one)"
	}
	if f.now.Mode = cmp.Or(f.now.Mode, modeFile); b.executable {
		f.now.Mode = modeExecutable
	}
	f.known, f.notes = true, append(f.notes, note)
	return nil
}

// replace serves SEARCH and a patch's hunks.
func (p *plan) replace(f *plannedFile, b block) error {
	if err := p.document(f); err != nil {
		return err
	}
	d, text := f.doc, b.text
	if !b.verbatim {
		text = d.restoreTags(text)
	}
	var m match
	var err error
	if b.verb == verbSearch {
		m, err = d.findSearch(d.restoreTags(b.search), text)
	} else {
		if b.path != "" {
			d.afterHunk = 0
		}
		m, err = d.findHunk(b, d.restoreTags(b.search), text)
	}
	if unfit, ok := errors.AsType[*mismatch](err); ok && p.isStale(f) {
		// Showing a part would count as having seen all of the other changes.
		p.showWhole(f)
		return fmt.Errorf("%w. The file has changes that you have not seen", err)
	} else if ok && d.original.Version == p.byPath[d.original.Path].old.version() {
		p.evidence.add(d.original, unfit.show...)
	}
	if err != nil {
		return err
	}
	if err := d.replace(p.lanes, m.at, m.text, b); err != nil {
		return err
	}
	d.afterHunk = m.at.first + len(m.text)
	f.notes = append(f.notes, strings.TrimSpace(fmt.Sprintf("%s replaced by %d at line %d %s", plural(len(b.search), "line"), len(b.text), m.at.first+1, m.note)))
	return nil
}

func (p *plan) move(f *plannedFile, name string, exact bool) error {
	if err := p.checkCurrent(f); err != nil {
		return err
	}
	to, err := p.target(name, true)
	if to == f {
		return nil
	}
	if err == nil {
		err = cmp.Or(p.checkCurrent(to), p.checkCreatable(to, name, exact))
	}
	if err == nil && to.now.exists() && !to.known {
		err = fmt.Errorf("it exists and would be replaced; %s", p.showWhole(to))
	}
	if err != nil {
		return fmt.Errorf("the new path %v", workspace.PathError(name, err)) //nolint:errorlint // its cause is not about the old path
	}
	to.now, to.doc, to.from, to.known, to.notes = f.now, f.doc, cmp.Or(f.from, f.rel), f.known, f.notes
	f.clear()
	return nil
}
