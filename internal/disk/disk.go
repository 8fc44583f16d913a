// Package disk reads files without hanging and writes them to last.
package disk

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
)

// Why Read refuses a file.
var (
	ErrNotRegular = errors.New("not a regular file")
	ErrTooLarge   = errors.New("too large")
)

// An Opener is os.OpenFile, or that method of an os.Root.
type Opener func(name string, flag int, perm fs.FileMode) (*os.File, error)

// Open opens a regular file for reading. It does not wait for a FIFO.
func Open(open Opener, name string) (_ *os.File, size int64, _ error) {
	f, err := open(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, 0, err
	}
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		f.Close()
		return nil, 0, cmp.Or(err, ErrNotRegular)
	}
	return f, info.Size(), nil
}

// Read returns the content of a regular file of at most limit bytes. It does not
// chase a file that keeps growing.
func Read(open Opener, name string, limit int64) ([]byte, error) {
	f, size, err := Open(open, name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if size > limit {
		return nil, fmt.Errorf("%w: %d bytes, and the limit is %d MiB", ErrTooLarge, size, limit>>20)
	}
	buf := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	_, err = buf.ReadFrom(io.LimitReader(f, size))
	return buf.Bytes(), err
}

// Absent reports whether err says that there is nothing at a path.
func Absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Write replaces an owner-only file in one step that survives a power cut.
func Write(name string, data []byte) error {
	f, err := os.CreateTemp(filepath.Dir(name), "tmp-")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(data)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), name); err != nil {
		return err
	}
	return SyncDir(os.OpenFile, filepath.Dir(name))
}

// MkdirAll makes an owner-only folder and its parents, and syncs what it made.
func MkdirAll(dir string) error {
	existing := dir
	for ; existing != filepath.Dir(existing); existing = filepath.Dir(existing) {
		if _, err := os.Stat(existing); err == nil {
			break
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for ; dir != existing; dir = filepath.Dir(dir) {
		if err := SyncDir(os.OpenFile, filepath.Dir(dir)); err != nil {
			return err
		}
	}
	return nil
}

// SyncDir makes the names in a folder last. Windows has no such call.
func SyncDir(open Opener, dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	f, err := open(dir, os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// RemoveAll is os.RemoveAll that also gets past read-only folders, such as Go's
// module cache leaves.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
