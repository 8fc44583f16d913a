package builtin

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/workspace"
)

// The kinds of content. Journals hold these numbers, which are git's.
const (
	modeFile       = 0o100644
	modeExecutable = 0o100755
	modeSymlink    = 0o120000
	modeFolder     = 0o040000
)

// content is what a path holds. The zero value is nothing.
type content struct {
	Mode uint32
	Perm fs.FileMode // for a file that must be created; zero leaves it to the umask
	Data []byte
}

func (c content) exists() bool { return c.Mode != 0 }

func (c content) isFile() bool { return c.Mode == modeFile || c.Mode == modeExecutable }

func (c content) equal(o content) bool { return c.Mode == o.Mode && bytes.Equal(c.Data, o.Data) }

func (c content) version() string {
	if !c.exists() {
		return ""
	}
	return Version(c.Data)
}

// look returns what is at rel, following no link. If a parent is not a folder,
// nothing is there, and that parent is returned as the obstacle.
func look(root *os.Root, rel string) (c content, obstacle string, err error) {
	var info fs.FileInfo
	at := ""
	for name := range strings.SplitSeq(rel, "/") {
		if info != nil && !info.IsDir() {
			return content{}, at, nil
		}
		at = path.Join(at, name)
		if info, err = root.Lstat(at); disk.Absent(err) {
			return content{}, "", nil
		} else if err != nil {
			return content{}, "", err
		}
	}
	switch {
	case info.IsDir():
		return content{Mode: modeFolder}, "", nil
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := root.Readlink(rel)
		return content{Mode: modeSymlink, Data: []byte(filepath.ToSlash(target))}, "", err
	}
	if c = (content{Mode: modeFile, Perm: info.Mode().Perm()}); c.Perm&0o100 != 0 {
		c.Mode = modeExecutable
	}
	c.Data, err = disk.Read(root.OpenFile, rel, maxFileBytes)
	return c, "", err
}

// A writer carries out a journal, and can take back what it has done.
type writer struct {
	root *os.Root
	undo []func() error
}

// apply goes on from whatever an earlier apply of the same journal had done.
func (w *writer) apply(j journal) error {
	renamed := w.renameAll(j)
	// Deletions go last: taking one back cannot restore the file's owner.
	for _, writing := range []bool{true, false} {
		for _, s := range j.Swaps {
			// Where case does not matter, A.go is still there after its move to a.go.
			if s.New.exists() != writing || !writing && strings.EqualFold(renamed[s.Path], s.Path) {
				continue
			}
			before, _, err := look(w.root, s.Path)
			if err == nil && writing {
				err = w.makeFolder(path.Dir(s.Path))
			}
			if err == nil {
				w.undo = append(w.undo, func() error { return w.put(s.Path, before) })
				err = w.put(s.Path, s.New)
			}
			if err != nil {
				return workspace.PathError(s.Path, err)
			}
		}
	}
	return w.syncFolders(j.Swaps)
}

// renameAll moves files, each before another takes its place, and returns where each went.
func (w *writer) renameAll(j journal) map[string]string {
	pending, renamed := map[string]swap{}, map[string]string{}
	for _, s := range j.Swaps {
		if s.From != "" {
			pending[s.From] = s
		}
	}
	var moveAway func(from string)
	moveAway = func(from string) {
		if to, ok := pending[from]; ok {
			delete(pending, from)
			if moveAway(to.Path); w.rename(j.swap(from), to) {
				renamed[from] = to.Path
			}
		}
	}
	for _, s := range j.Swaps {
		moveAway(s.Path)
	}
	return renamed
}

// rename moves a file with its owner, attributes and links. If it cannot, as
// across devices, apply writes a copy.
func (w *writer) rename(from, to swap) bool {
	source, _, err1 := look(w.root, from.Path)
	replaced, _, err2 := look(w.root, to.Path)
	if err1 != nil || err2 != nil || !source.equal(from.Old) || w.makeFolder(path.Dir(to.Path)) != nil || w.root.Rename(from.Path, to.Path) != nil {
		return false
	}
	w.undo = append(w.undo, func() error {
		if err := w.root.Rename(to.Path, from.Path); err != nil {
			return err
		}
		return w.put(to.Path, replaced)
	})
	return true
}

func (w *writer) put(rel string, c content) error {
	now, _, err := look(w.root, rel)
	switch {
	case err != nil, now.equal(c):
		return err
	case !c.exists():
		return w.root.Remove(rel)
	case c.Mode == modeSymlink:
		_ = w.root.Remove(rel) // Symlink reports what is still in the way
		return w.root.Symlink(filepath.FromSlash(string(c.Data)), rel)
	}
	if !now.isFile() || !bytes.Equal(now.Data, c.Data) {
		if err := disk.Replace(w.root, rel, bytes.NewReader(c.Data), cmp.Or(c.Perm, 0o666)); err != nil {
			return err
		}
	}
	info, err := w.root.Lstat(rel)
	if err != nil {
		return err
	}
	mode := info.Mode()
	if !now.isFile() && c.Perm != 0 {
		mode = c.Perm
	}
	if executable := mode&0o100 != 0; c.Mode == modeExecutable && !executable {
		mode |= mode & 0o444 >> 2 // whoever may read it may run it
	} else if c.Mode == modeFile && executable {
		mode &^= 0o111
	}
	if mode == info.Mode() {
		return nil
	}
	return w.root.Chmod(rel, mode)
}

func (w *writer) makeFolder(dir string) error {
	if _, err := w.root.Lstat(dir); dir == "." || !disk.Absent(err) {
		return err
	}
	if err := w.makeFolder(path.Dir(dir)); err != nil {
		return err
	}
	w.undo = append(w.undo, func() error {
		_ = w.root.Remove(dir) // unless someone has put a file in it
		return nil
	})
	return w.root.Mkdir(dir, 0o777)
}

func (w *writer) syncFolders(swaps []swap) error {
	synced := map[string]bool{}
	for _, s := range swaps {
		for dir := path.Dir(s.Path); !synced[dir]; dir = path.Dir(dir) {
			synced[dir] = true
			if err := disk.SyncDir(w.root.OpenFile, dir); err != nil && !disk.Absent(err) {
				return workspace.PathError(dir, err)
			}
		}
	}
	return nil
}

func (w *writer) rollBack() (stuck error) {
	for _, undo := range slices.Backward(w.undo) {
		stuck = errors.Join(stuck, undo())
	}
	return stuck
}
