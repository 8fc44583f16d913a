package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cueline-go/cueline/internal/checkpoint/objects"
	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/internal/workspace/ignore"
)

// The most that a checkpoint holds.
const (
	maxEntries   = ignore.MaxEntries
	maxTreeBytes = 2 << 30
	maxBlobBytes = 256 << 20
)

var errTooManyEntries = fmt.Errorf("the workspace has more than %d files and folders that are not ignored", maxEntries)

// An entry is a file, link or folder as a scan found it.
type entry struct {
	objects.Version // the ID is zero until the content has been read
	name            string
	stamp           stamp
	attrs           attributes
	inode           uint64
	children        []entry // in the order of a git tree
}

// A stamp changes whenever a file's content does.
type stamp struct {
	size, modified, changed int64
	inode                   uint64
}

// settled reports whether any write after now must give another stamp. One in
// the same tick of the file system's clock would not.
func (s stamp) settled(now time.Time) bool {
	tick := 50 * time.Millisecond
	if s.changed%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	return s.changed < now.Add(-tick).UnixNano()
}

// special is the mode of a FIFO, socket or device, which no git tree holds.
const special objects.Mode = 0o010000

func gitMode(mode fs.FileMode) objects.Mode {
	switch {
	case mode.IsDir():
		return objects.Folder
	case mode&fs.ModeSymlink != 0:
		return objects.Symlink
	case !mode.IsRegular():
		return special
	case mode&0o100 != 0:
		return objects.Executable
	}
	return objects.File
}

// treeOrder sorts as git does: a folder as if its name ended in a slash.
func treeOrder(a, b *entry) int {
	n := min(len(a.name), len(b.name))
	if c := strings.Compare(a.name[:n], b.name[:n]); c != 0 {
		return c
	}
	return a.byteAt(n) - b.byteAt(n)
}

func (e *entry) byteAt(i int) int {
	switch {
	case i < len(e.name):
		return int(e.name[i])
	case e.Mode == objects.Folder:
		return '/'
	}
	return 0
}

// A scan finds what belongs in a checkpoint without reading any file.
type scan struct {
	w              *Folder
	ctx            context.Context
	group          *errgroup.Group
	started        time.Time
	entries, bytes atomic.Int64

	top []entry

	mu     sync.Mutex
	caches []string
	// dependencies holds the ignored folders of installed packages.
	dependencies []string
	repos        []string // folders below the root that hold a .git
}

// scan lists the workspace. A file whose stamp is as in last keeps its ID.
func (w *Folder) scan(ctx context.Context, last []entry) (*scan, error) {
	s := &scan{w: w, started: time.Now()}
	s.group, s.ctx = errgroup.WithContext(ctx)
	s.group.SetLimit(runtime.GOMAXPROCS(0))
	s.group.Go(func() error { return s.folder(&s.top, ".", w.rules(), last) })
	return s, s.group.Wait()
}

func (s *scan) folder(into *[]entry, rel string, rules ignore.Dir, last []entry) error {
	if err := s.ctx.Err(); err != nil {
		return err
	}
	found, err := statDir(s.w.abs(rel))
	switch {
	case rel != "." && unreadable(err):
		return nil
	case disk.Absent(err):
		return fmt.Errorf("the workspace %s has been moved or deleted", s.w.cfg.Root)
	case err != nil:
		return err
	}
	*into = s.keep(found, rel, rules, last)
	if s.entries.Add(int64(len(*into))) > maxEntries {
		return errTooManyEntries
	}
	var size int64
	for i := range *into {
		e := &(*into)[i]
		if e.Mode != objects.Folder {
			if size += e.stamp.size; e.stamp.size > maxBlobBytes {
				return fmt.Errorf("%q is larger than %d MiB and is not ignored", path.Join(rel, e.name), maxBlobBytes>>20)
			}
			if !e.stamp.settled(s.started) {
				e.stamp = stamp{}
			}
			continue
		}
		before := e.children
		e.children = nil
		visit := func() error { return s.folder(&e.children, path.Join(rel, e.name), rules.Enter(e.name), before) }
		if !s.group.TryGo(visit) {
			if err := visit(); err != nil {
				return err
			}
		}
	}
	if s.bytes.Add(size) > maxTreeBytes {
		return fmt.Errorf("the workspace has more than %d GiB in files that are not ignored", maxTreeBytes>>30)
	}
	return nil
}

// keep sorts a folder's entries, drops the ignored ones, and carries over what
// the last scan knew of the others.
func (s *scan) keep(found []entry, rel string, rules ignore.Dir, last []entry) []entry {
	slices.SortFunc(found, func(a, b entry) int { return treeOrder(&a, &b) })
	kept := found[:0]
	for _, e := range found {
		for len(last) > 0 && treeOrder(&last[0], &e) < 0 {
			last = last[1:]
		}
		switch {
		case len(last) > 0 && treeOrder(&last[0], &e) == 0: // the rules never change, so it is not ignored
			e.children = last[0].children
			if e.stamp == last[0].stamp && e.Mode == last[0].Mode {
				e.ID, e.attrs.Extended = last[0].ID, last[0].attrs.Extended
			}
		case strings.EqualFold(e.name, ".git"):
			if rel != "." {
				s.mu.Lock()
				s.repos = append(s.repos, rel)
				s.mu.Unlock()
			}
			continue
		case !s.w.cfg.Format1 && isCache(rel, e):
			s.mu.Lock()
			s.caches = append(s.caches, path.Join(rel, e.name))
			s.mu.Unlock()
			continue
		case e.name == "__pycache__" && e.Mode == objects.Folder && !s.w.cfg.Format1: // entered even if ignored, to find the caches
		case rules.Ignores(e.name, e.Mode == objects.Folder) && !s.w.protects(path.Join(rel, e.name), e.Mode == objects.Folder):
			if isDependencyFolder(e) {
				s.mu.Lock()
				s.dependencies = append(s.dependencies, path.Join(rel, e.name))
				s.mu.Unlock()
			}
			continue
		}
		kept = append(kept, e)
	}
	return kept
}

// protects reports whether rel is protected, or on the way to something that is.
func (w *Folder) protects(rel string, isDir bool) bool {
	return slices.ContainsFunc(w.cfg.Protect, func(p filetree.Pattern) bool { return p.Matches(rel) || isDir && p.LeadsInto(rel) })
}

// walk visits every entry below a folder, with its path.
func walk(prefix string, entries []entry, visit func(rel string, e *entry)) {
	for i := range entries {
		e := &entries[i]
		visit(prefix+e.name, e)
		if e.Mode == objects.Folder {
			walk(prefix+e.name+"/", e.children, visit)
		}
	}
}

// unreadable recognises what a checkpoint goes on without: a path that has
// just vanished, or one of another user's, such as a container's data folder.
func unreadable(err error) bool {
	return disk.Absent(err) || errors.Is(err, fs.ErrPermission) || errors.Is(err, disk.ErrNotRegular)
}
