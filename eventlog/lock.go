package eventlog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/cueline-go/cueline/internal/filelock"
)

// Lock implements [Store], with the system's lock on a file beside the log.
func (d *Dir) Lock(ctx context.Context, runID string) (unlock func(), err error) {
	folder, err := d.folder(ctx, runID)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(folder, lockFile)
	f, err := openWhen(ctx, path, os.O_RDWR|os.O_CREATE, func(f *os.File) (bool, error) {
		if ok, err := filelock.Try(f, filelock.Exclusive); ok || err != nil {
			return ok, err
		}
		// What is in the way may be only a call of Locked, which is soon gone.
		held, err := heldByDriver(f)
		if held {
			err = fmt.Errorf("%w: %s", ErrLocked, runID)
		}
		return false, err
	})
	if err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() {
		if !hasLog(folder) {
			// A run that never began, or was deleted, leaves no folder.
			_ = os.Remove(path)
			_ = os.Remove(folder)
		}
		filelock.Release(f)
	}), nil
}

// Locked implements [Store].
func (d *Dir) Locked(ctx context.Context, runID string) (bool, error) {
	folder, err := d.folder(ctx, runID)
	if err != nil {
		return false, err
	}
	f, err := os.Open(filepath.Join(folder, lockFile))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer f.Close()
	return heldByDriver(f)
}

// heldByDriver probes with a shared lock, which only a driver's lock excludes.
func heldByDriver(f *os.File) (bool, error) {
	free, err := filelock.Try(f, filelock.Shared)
	if free {
		filelock.Unlock(f)
	}
	return !free && err == nil, err
}

// openLocked opens a file and waits for its lock. The caller releases it.
func openLocked(ctx context.Context, path string, flag int, mode filelock.Mode) (*os.File, error) {
	return openWhen(ctx, path, flag, func(f *os.File) (bool, error) { return filelock.Try(f, mode) })
}

// openWhen opens a file again and again until take locks it or fails. It polls
// because a blocking lock call cannot be cancelled.
func openWhen(ctx context.Context, path string, flag int, take func(*os.File) (bool, error)) (*os.File, error) {
	for pause := 50 * time.Microsecond; ; pause = min(2*pause, 5*time.Millisecond) {
		f, err := open(path, flag)
		if err != nil {
			return nil, err
		}
		taken, err := take(f)
		// The last holder may have removed the file, and its lock with it.
		if taken && stillAt(path, f) {
			return f, nil
		}
		filelock.Release(f)
		if err != nil {
			return nil, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// open creates the file's folder along with the file. It tries a few times,
// since an unlock may remove the folder while it is empty.
func open(path string, flag int) (*os.File, error) {
	f, err := os.OpenFile(path, flag, 0o600)
	for try := 0; try < 100 && flag&os.O_CREATE != 0 && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist)); try++ {
		if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
			f, err = os.OpenFile(path, flag, 0o600)
		}
	}
	return f, err
}

func stillAt(path string, f *os.File) bool {
	opened, openedErr := f.Stat()
	named, namedErr := os.Stat(path)
	return openedErr == nil && namedErr == nil && os.SameFile(opened, named)
}
