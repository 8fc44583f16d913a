// Package checkpoint records what a workspace holds, says how two records differ,
// and takes a workspace back to an earlier one.
//
// Checkpoints are git trees, in a repository under cueline's home that all runs of
// one project share. The user's own repository is only read.
package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/cueline-go/cueline/internal/checkpoint/objects"
	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/filelock"
	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/internal/workspace/ignore"
)

// ErrUnavailable says that checkpoints cannot be taken or read here.
var ErrUnavailable = errors.New("checkpoints are unavailable")

// Config says which folder to record, and for which run.
type Config struct {
	// Root is absolute, with links resolved.
	Root string
	Home string
	// Run and Project are plain names, unique to the run and to its project.
	Run, Project string
	// Rules are the ignore rules as they stood when the run started.
	Rules ignore.Rules
	// Protect names what checkpoints hold even if it is ignored.
	Protect []filetree.Pattern
	// Format1 selects the behaviour of runs in that format: each has a repository
	// of its own, caches are files like any other, and git's settings are one digest.
	Format1 bool
}

// A Folder is safe for concurrent use, also by other processes. Keep one for as
// long as a run is driven: it remembers which files it has already read.
type Folder struct {
	cfg   Config
	rules func() ignore.Dir
	store objects.Store

	mu     sync.Mutex
	writer *objects.Writer
	// kept holds the objects that are in the run's list of roots.
	kept map[string]bool
	// latest and previous are the last two scans.
	latest, previous snapshot
	usual            map[objects.Mode]attributes
}

// Open returns a folder without touching the disk.
func Open(cfg Config) *Folder {
	cfg.Home, _ = filepath.Abs(cfg.Home)
	w := &Folder{cfg: cfg, rules: sync.OnceValue(func() ignore.Dir { return cfg.Rules.Root(cfg.Root) }), kept: map[string]bool{}}
	w.store = objects.Store(filepath.Join(cfg.Home, "checkpoints", cfg.Project))
	if cfg.Format1 {
		w.store = objects.Store(w.runFile("git"))
	}
	w.writer = w.store.NewWriter()
	return w
}

func (w *Folder) abs(rel string) string { return filepath.Join(w.cfg.Root, filepath.FromSlash(rel)) }

func (w *Folder) runFile(name string) string {
	return filepath.Join(w.cfg.Home, "workspaces", w.cfg.Run, name)
}

// rootsDir holds a file for each run, which lists the objects that the run needs.
func (w *Folder) rootsDir() string { return filepath.Join(string(w.store), "runs") }

// lock is held shared to add objects, and exclusive to delete any.
func (w *Folder) lock(ctx context.Context, mode filelock.Mode) (*os.File, error) {
	for _, name := range []string{w.cfg.Run, w.cfg.Project} {
		if name != "" && (!filepath.IsLocal(name) || filepath.Base(name) != name || name == ".") {
			return nil, fmt.Errorf("%q is not a plain name", name)
		}
	}
	f, err := filelock.Open(ctx, string(w.store)+".lock", mode)
	if disk.Absent(err) {
		if err = disk.MkdirAll(filepath.Dir(string(w.store))); err == nil {
			return filelock.Open(ctx, string(w.store)+".lock", mode)
		}
	}
	return f, err
}

// write stores what add gives the writer, and keeps the objects that it returns
// for as long as the run exists. The caller holds w.mu.
func (w *Folder) write(ctx context.Context, mode filelock.Mode, add func() (roots []string, _ error)) error {
	lock, err := w.lock(ctx, mode)
	if err != nil {
		return unavailable(ctx, err)
	}
	defer w.writer.Close()
	var roots []string
	if err = w.writer.Refresh(); err == nil {
		roots, err = add()
	}
	if err == nil {
		err = w.writer.Commit(ctx)
	}
	if err == nil {
		err = w.keep(roots)
	}
	filelock.Release(lock)
	if err != nil {
		return unavailable(ctx, err)
	}
	if w.writer.Crowded() {
		if lock, _ := filelock.TryOpen(lock.Name(), filelock.Exclusive); lock != nil {
			_ = w.store.Compact(ctx) // it only saves time
			filelock.Release(lock)
		}
	}
	return nil
}

func (w *Folder) keep(roots []string) error {
	var lines string
	for _, root := range roots {
		if root != "" && !w.kept[root] {
			lines += "\n" + root // the line break also ends a line that a crash has torn
		}
	}
	if lines == "" {
		return nil
	}
	if err := disk.MkdirAll(w.rootsDir()); err != nil {
		return err
	}
	f, err := os.OpenFile(filepath.Join(w.rootsDir(), w.cfg.Run), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(lines)
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil && len(w.kept) == 0 {
		err = disk.SyncDir(os.OpenFile, w.rootsDir())
	}
	for _, root := range roots {
		w.kept[root] = err == nil
	}
	return err
}

// Remove deletes the run's checkpoints, but for what other runs need too.
func (w *Folder) Remove(ctx context.Context) error {
	if _, err := os.Stat(string(w.store)); disk.Absent(err) {
		return nil
	}
	lock, err := w.lock(ctx, filelock.Exclusive)
	if err != nil {
		return err
	}
	defer filelock.Release(lock)
	runs, err := os.ReadDir(w.rootsDir())
	if err != nil && !disk.Absent(err) {
		return err
	}
	var roots strings.Builder
	for _, run := range runs {
		list, err := os.ReadFile(filepath.Join(w.rootsDir(), run.Name()))
		if err != nil {
			return err
		}
		for name := range strings.FieldsSeq(string(list)) {
			if _, torn := objects.ParseID(name); torn == nil && run.Name() != w.cfg.Run {
				roots.WriteString(name + "\n")
			}
		}
	}
	if roots.Len() == 0 {
		return os.RemoveAll(string(w.store))
	}
	if err := w.store.KeepOnly(ctx, roots.String()); err != nil {
		return err
	}
	return os.RemoveAll(filepath.Join(w.rootsDir(), w.cfg.Run))
}

func unavailable(ctx context.Context, err error) error {
	switch {
	case err == nil || errors.Is(err, ErrUnavailable):
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return fmt.Errorf("%w: git is not installed, or not on PATH", ErrUnavailable)
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}
