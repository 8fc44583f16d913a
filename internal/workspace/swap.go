package workspace

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/workspace/objects"
)

// content is what a path holds. The zero value is nothing.
type content struct {
	Mode objects.Mode
	Perm fs.FileMode // zero leaves it to the umask
	Data []byte
}

func (c content) exists() bool { return c.Mode != 0 }

// become returns new content for the same path, with its permissions kept.
func (c content) become(mode objects.Mode, data []byte) content {
	next := content{Mode: mode, Data: data}
	switch {
	case c.Mode == objects.Symlink || mode == objects.Symlink:
	case mode == c.Mode:
		next.Perm = c.Perm
	case mode == objects.Executable:
		next.Perm = c.Perm | c.Perm&0o444>>2
	case mode == objects.File:
		next.Perm = c.Perm &^ 0o111
	}
	return next
}

// look returns what is at rel, following no link. If a parent is not a folder,
// nothing is there, and that parent is returned as the obstacle.
func look(root *os.Root, rel string, limit int64) (c content, obstacle string, err error) {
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
	switch c = (content{Mode: gitMode(info.Mode()), Perm: info.Mode().Perm()}); c.Mode {
	case 0:
		err = disk.ErrNotRegular
	case objects.Symlink:
		c.Data, err = readContent(root, rel, c.Mode)
	case objects.File, objects.Executable:
		c.Data, err = disk.Read(root.OpenFile, rel, limit)
	}
	return c, "", err
}

// A swap replaces what one path holds.
type swap struct {
	Path     string
	Old, New content
}

// tempName is the same every time, so that finishing an interrupted swap also
// clears away what it left.
func tempName(rel string) string {
	sum := sha256.Sum256([]byte(rel))
	return path.Join(path.Dir(rel), fmt.Sprintf(".cueline-%x.tmp", sum[:8]))
}

// A batch makes swaps, all or none.
type batch struct {
	root *os.Root
	done []swap
	made []string // folders
}

// errTorn marks a batch that failed and could not be taken back either.
var errTorn = errors.New("some files could not be put back")

func swapAll(root *os.Root, swaps []swap) error {
	b := &batch{root: root}
	err := b.forward(swaps)
	if err == nil {
		return nil
	}
	if stuck := b.back(); stuck != nil {
		return fmt.Errorf("%w; %w: %w", err, errTorn, stuck)
	}
	return err
}

func (b *batch) forward(swaps []swap) error {
	// Deletions go first: they may clear the way for a file or a folder.
	for _, writing := range []bool{false, true} {
		for _, s := range swaps {
			if s.New.exists() != writing {
				continue
			}
			if err := b.put(s.Path, s.New); err != nil {
				return about(s.Path, err)
			}
			b.done = append(b.done, s)
		}
	}
	synced := map[string]bool{}
	for _, s := range swaps {
		for dir := path.Dir(s.Path); !synced[dir]; dir = path.Dir(dir) {
			synced[dir] = true
			if err := disk.SyncDir(b.root.OpenFile, dir); err != nil && !disk.Absent(err) {
				return about(dir, err)
			}
		}
	}
	return nil
}

func (b *batch) back() (stuck error) {
	made := b.made
	for _, s := range slices.Backward(b.done) {
		if err := b.put(s.Path, s.Old); err != nil {
			stuck = errors.Join(stuck, about(s.Path, err))
		}
	}
	for _, dir := range slices.Backward(made) {
		if info, err := b.root.Lstat(dir); err == nil && info.IsDir() {
			_ = b.root.Remove(dir) // unless someone has put a file in it
		}
	}
	return stuck
}

// put changes one path in one step.
func (b *batch) put(rel string, c content) error {
	if !c.exists() {
		return b.root.Remove(rel)
	}
	if err := b.mkdirs(path.Dir(rel)); err != nil {
		return err
	}
	temp := tempName(rel)
	_ = b.root.Remove(temp)
	err := b.create(temp, c)
	if err == nil {
		err = b.removeHollow(rel)
	}
	if err == nil {
		err = b.root.Rename(temp, rel)
	}
	if err != nil {
		_ = b.root.Remove(temp)
	}
	return err
}

func (b *batch) create(name string, c content) error {
	if c.Mode == objects.Symlink {
		return b.root.Symlink(filepath.FromSlash(string(c.Data)), name)
	}
	perm := c.Perm
	if perm == 0 {
		perm = 0o666 | fs.FileMode(c.Mode)&0o111
	}
	f, err := b.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	if _, err = f.Write(c.Data); err == nil && c.Perm != 0 {
		err = f.Chmod(c.Perm)
	}
	return errors.Join(err, f.Sync(), f.Close())
}

func (b *batch) mkdirs(dir string) error {
	if _, err := b.root.Lstat(dir); dir == "." || !disk.Absent(err) {
		return err
	}
	if err := b.mkdirs(path.Dir(dir)); err != nil {
		return err
	}
	b.made = append(b.made, dir)
	return b.root.Mkdir(dir, 0o777)
}

// removeHollow removes rel if it is a folder, and fails if a file is in it.
func (b *batch) removeHollow(rel string) error {
	if info, err := b.root.Lstat(rel); err != nil || !info.IsDir() {
		return nil
	}
	entries, _ := readDir(b.root, rel) // Remove reports a folder that is not empty
	for _, e := range entries {
		if err := b.removeHollow(path.Join(rel, e.Name())); err != nil {
			return err
		}
	}
	return b.root.Remove(rel)
}
