package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/internal/checkpoint/objects"
	"github.com/cueline-go/cueline/internal/disk"
)

// A state is what a path holds. The zero value is nothing.
type state struct {
	objects.Version
	// Attributes is nil where they are not known.
	Attributes *attributes
	// Inode is that of the file on disk, if the state was read from there.
	Inode uint64
}

func (s state) isFile() bool { return s.Mode != 0 && s.Mode != objects.Folder && s.Mode != special }

func (s state) equal(now state) bool {
	return s.Version == now.Version && (s.Attributes == nil || s.Attributes.same(*now.Attributes) && !(move{From: now, To: s}).needsLink())
}

// A move takes one path from a state to another. The content of both is stored.
type move struct {
	Path     string
	From, To state
	// LinkTo is a path to make this one a hard link of.
	LinkTo string
}

func (m move) needsLink() bool {
	return m.To.isFile() && m.To.Attributes != nil && m.To.Attributes.Inode != 0 && m.From.Inode != m.To.Attributes.Inode
}

func reversed(moves []move) (back []move) {
	for _, m := range moves {
		back = append(back, move{Path: m.Path, From: m.To, To: m.From})
	}
	return back
}

var errRolledBack = errors.New("nothing was changed")

// Apply carries a plan out. If it cannot, it puts back what it has changed.
func (w *Folder) Apply(ctx context.Context, p *Plan) error {
	ctx = context.WithoutCancel(ctx)
	err := w.apply(ctx, p.moves)
	if err == nil {
		return nil
	}
	if stuck := w.apply(ctx, reversed(p.moves)); stuck != nil {
		return fmt.Errorf("%w; some files could not be put back: %w", err, stuck)
	}
	return fmt.Errorf("%w; %w", err, errRolledBack)
}

// apply brings each path to its new state, whatever state it is in. The moves are
// in the order of their paths, so a folder comes before what it holds.
func (w *Folder) apply(ctx context.Context, moves []move) error {
	t, err := w.openTarget()
	if err != nil {
		return err
	}
	defer t.close()
	for _, m := range slices.Backward(moves) {
		if err := t.clear(m); err != nil {
			return err
		}
	}
	var toWrite []move
	var ids []objects.ID
	for _, m := range moves {
		now, _, err := t.look(m.Path)
		switch {
		case err != nil:
			return err
		case m.To.Mode == objects.Folder:
			err = t.root.MkdirAll(m.Path, 0o777)
		case m.To.isFile() && m.LinkTo == "" && (now.ID != m.To.ID || !now.isFile()):
			toWrite, ids = append(toWrite, m), append(ids, m.To.ID)
		}
		if err != nil {
			return err
		}
	}
	if err := w.store.Read(ctx, ids, func(i int, content io.Reader) error { return t.write(toWrite[i], content) }); err != nil {
		return err
	}
	for _, m := range moves {
		if m.LinkTo != "" {
			if err := t.root.Link(m.LinkTo, m.Path); err != nil {
				return err
			}
		}
	}
	for _, m := range slices.Backward(moves) {
		if err := t.setAttributes(m); err != nil {
			return err
		}
	}
	return t.sync(moves)
}

// A target is the workspace while it is read or written for a plan.
type target struct {
	*Folder
	root *os.Root
	// opened holds the permissions of the paths that had to be made accessible.
	opened map[string]fs.FileMode
}

func (w *Folder) openTarget() (*target, error) {
	root, err := os.OpenRoot(w.cfg.Root)
	return &target{Folder: w, root: root, opened: map[string]fs.FileMode{}}, err
}

// open lets the owner into a path that a job has made read-only or unreadable.
func (t *target) open(rel string, e entry) {
	need := uint32(0o600)
	if e.Mode == objects.Folder {
		need = 0o700
	}
	if e.attrs.Perm&need == need || e.Mode == objects.Symlink || e.Mode == special {
		return
	}
	if info, err := t.root.Lstat(rel); err == nil && t.root.Chmod(rel, info.Mode()|fs.FileMode(need)) == nil {
		t.opened[rel] = info.Mode()
	}
}

func (t *target) close() {
	for _, rel := range slices.Backward(slices.Sorted(maps.Keys(t.opened))) {
		if info, err := t.root.Lstat(rel); err == nil && info.Mode().Type() == t.opened[rel].Type() {
			_ = t.root.Chmod(rel, t.opened[rel])
		}
	}
	t.root.Close()
}

// stat finds what is at rel, following no link. If a parent is not a folder,
// nothing is there, and that parent is the obstacle.
func (t *target) stat(rel string) (e entry, obstacle string, err error) {
	at := ""
	for name := range strings.SplitSeq(rel, "/") {
		if at != "" && e.Mode != objects.Folder {
			return entry{}, at, nil
		}
		at = path.Join(at, name)
		if e, err = statPath(t.abs(at)); disk.Absent(err) {
			return entry{}, "", nil
		} else if err != nil {
			return entry{}, "", err
		}
		if perm, ok := t.opened[at]; ok {
			e.attrs.Perm = e.attrs.Perm&^0o777 | uint32(perm.Perm())
		} else {
			t.open(at, e)
		}
	}
	return e, "", nil
}

// look is stat with the content's id.
func (t *target) look(rel string) (_ state, obstacle string, err error) {
	e, obstacle, err := t.stat(rel)
	if e.Mode == 0 {
		return state{}, obstacle, err
	}
	e.attrs.Extended = readExtended(t.abs(rel))
	s := state{Version: objects.Version{Mode: e.Mode}, Attributes: &e.attrs, Inode: e.inode}
	if s.isFile() {
		s.ID, err = readContent(t.root, rel, e.Mode,
			func(link []byte) (objects.ID, error) { return objects.FileID(bytes.NewReader(link), int64(len(link))) },
			func(f *os.File, size int64) (objects.ID, error) { return objects.FileID(f, size) })
	}
	return s, "", err
}

// clear removes what is at a path, unless the new state can be written over it.
func (t *target) clear(m move) error {
	e, _, err := t.stat(m.Path)
	isPlain := func(mode objects.Mode) bool { return mode == objects.File || mode == objects.Executable }
	// A job may have made the path a hard link to another file, which must not change.
	strayLink := e.attrs.Inode != 0 && m.From.ID != m.To.ID && m.To.Attributes != nil && m.To.Attributes.Inode != e.attrs.Inode
	switch {
	case e.Mode == 0, m.LinkTo == "" && !strayLink && (e.Mode == m.To.Mode || isPlain(e.Mode) && isPlain(m.To.Mode)):
		return err
	case e.Mode == objects.Folder && m.To.Mode == 0:
		t.removeIfEmpty(m.Path)
		return nil
	}
	delete(t.opened, m.Path)
	return t.root.Remove(m.Path)
}

// removeIfEmpty leaves a folder in which something else lives, caches aside.
func (t *target) removeIfEmpty(dir string) {
	entries, _ := statDir(t.abs(dir))
	for _, e := range entries {
		if rel := path.Join(dir, e.name); isCache(dir, e) {
			_ = t.root.RemoveAll(rel)
		} else if e.name == "__pycache__" {
			t.removeIfEmpty(rel)
		}
	}
	_ = t.root.Remove(dir)
}

func (t *target) write(m move, content io.Reader) error {
	if err := t.root.MkdirAll(path.Dir(m.Path), 0o777); err != nil {
		return err
	}
	if m.To.Mode != objects.Symlink {
		perm := fs.FileMode(0o666 | m.To.Mode&0o111)
		if m.To.Attributes != nil {
			perm = 0o600 // until its own are set, since it may be a private key
		}
		return disk.Replace(t.root, m.Path, content, perm)
	}
	link, err := io.ReadAll(content)
	if err != nil {
		return err
	}
	temp := disk.TempName(m.Path)
	_ = t.root.Remove(temp)
	if err := t.root.Symlink(filepath.FromSlash(string(link)), temp); err != nil {
		return err
	}
	return t.root.Rename(temp, m.Path)
}

func (t *target) setAttributes(m move) error {
	e, _, err := t.stat(m.Path)
	if e.Mode == 0 || m.To.Mode == 0 {
		return err
	}
	now, want := e.attrs, e.attrs
	now.Extended = readExtended(t.abs(m.Path))
	switch want.Extended = now.Extended; {
	case m.To.Attributes != nil:
		want = *m.To.Attributes
	case m.To.Mode == objects.Executable && e.Mode == objects.File:
		want.Perm |= want.Perm & 0o444 >> 2
	case m.To.Mode == objects.File && e.Mode == objects.Executable:
		want.Perm &^= 0o111
	}
	if want.same(now) {
		return nil
	}
	delete(t.opened, m.Path)
	if want.Extended != now.Extended {
		err = setExtended(t.abs(m.Path), now.Extended, want.Extended)
	}
	if err = errors.Join(err, setOwnerAndMode(t.abs(m.Path), e.Mode, now, want)); err != nil {
		return fmt.Errorf("%q: %w", m.Path, err)
	}
	return nil
}

// sync makes the new names last.
func (t *target) sync(moves []move) error {
	synced := map[string]bool{}
	for _, m := range moves {
		for dir := path.Dir(m.Path); !synced[dir]; dir = path.Dir(dir) {
			synced[dir] = true
			if e, _, _ := t.stat(dir); e.Mode == objects.Folder {
				if err := disk.SyncDir(t.root.OpenFile, dir); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
