package filelock

import (
	"errors"
	"io/fs"
	"math"
	"os"

	"golang.org/x/sys/windows"
)

// farByte is the byte that is locked. Windows keeps other programs from reading
// locked bytes, so it lies past the end of any file.
func farByte() *windows.Overlapped { return &windows.Overlapped{OffsetHigh: math.MaxInt32} }

// Try takes the lock of an open file, unless another holds it.
func Try(f *os.File, mode Mode) (bool, error) {
	flags := uint32(windows.LOCKFILE_FAIL_IMMEDIATELY)
	if mode == Exclusive {
		flags |= windows.LOCKFILE_EXCLUSIVE_LOCK
	}
	err := windows.LockFileEx(windows.Handle(f.Fd()), flags, 0, 1, 0, farByte())
	if err != nil && !errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return false, &fs.PathError{Op: "lock", Path: f.Name(), Err: err}
	}
	return err == nil, nil
}

// Unlock ends the lock.
func Unlock(f *os.File) { _ = windows.UnlockFileEx(windows.Handle(f.Fd()), 0, 1, 0, farByte()) }
