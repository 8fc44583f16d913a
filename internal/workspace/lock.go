package workspace

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/cueline-go/cueline/internal/filelock"
)

// A Lease is the held writer lock. Of Release and Leave, only the first
// call counts. A nil Lease holds nothing.
type Lease struct {
	files []*os.File
	once  sync.Once
	turn  chan struct{}
}

// Lock waits until no one else writes in the workspace, in a folder above it or
// in one below it.
//
// It locks the root alone and shares a lock on each folder above. Everyone takes
// these from the top down, so no two can wait for each other.
func (w *Workspace) Lock(ctx context.Context) (*Lease, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case w.writing <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	l := &Lease{turn: w.writing}
	if err := l.acquire(ctx, filepath.Join(w.cfg.Home, "locks"), w.cfg.Root); err != nil {
		l.Release()
		return nil, fmt.Errorf("lock the workspace: %w", err)
	}
	return l, nil
}

func (l *Lease) acquire(ctx context.Context, locks, root string) error {
	if err := os.MkdirAll(locks, 0o700); err != nil {
		return err
	}
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		root = strings.ToLower(root)
	}
	dirs := []string{root}
	for dir := root; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		dirs = append(dirs, filepath.Dir(dir))
	}
	for _, dir := range slices.Backward(dirs) {
		f, err := filelock.Open(ctx, filepath.Join(locks, fmt.Sprintf("%x", sha256.Sum256([]byte(dir)))), dir == root)
		if err != nil {
			return err
		}
		l.files = append(l.files, f)
	}
	return nil
}

// Files returns the files that carry the lock. On Unix a process that inherits
// them keeps the lock for as long as it lives, even if this one is killed.
func (l *Lease) Files() []*os.File {
	if l == nil {
		return nil
	}
	return slices.Clone(l.files)
}

// Release ends the lock, also for processes that inherited it.
func (l *Lease) Release() { l.end(filelock.Unlock) }

// Leave lets go of the lock, which lasts while a process that inherited it lives.
func (l *Lease) Leave() { l.end(func(*os.File) {}) }

func (l *Lease) end(beforeClose func(*os.File)) {
	if l == nil {
		return
	}
	l.once.Do(func() {
		for _, f := range slices.Backward(l.files) {
			beforeClose(f)
			f.Close()
		}
		<-l.turn
	})
}
