// Package filelock takes the system's lock on a file. Such a lock ends with the
// processes that hold the file open, so a crash never leaves one behind, and on
// Unix a child that inherits the file inherits the lock.
package filelock

import (
	"context"
	"os"
	"time"
)

// A Mode says whether others may hold the lock at the same time.
type Mode bool

// Any number may hold a Shared lock, and only one an Exclusive lock.
const (
	Shared    Mode = false
	Exclusive Mode = true
)

// Open opens the file at path, creating it if need be, and waits for its lock.
// The file is read-only, so a child that inherits it can write nothing.
func Open(ctx context.Context, path string, mode Mode) (*os.File, error) {
	// It polls, because a blocked system call cannot be cancelled.
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		if f, err := TryOpen(path, mode); f != nil || err != nil {
			return f, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// TryOpen is Open without the wait: it returns nil if another holds the lock.
func TryOpen(path string, mode Mode) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if locked, err := Try(f, mode); !locked {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Release unlocks and closes a file, which may be nil. Closing alone would not
// do: a child process that is just being started shares the file for a moment.
func Release(f *os.File) {
	if f != nil {
		Unlock(f)
		f.Close()
	}
}
