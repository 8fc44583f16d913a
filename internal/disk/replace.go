package disk

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"
)

// Replace makes content the whole of the file at name, a slash-separated path
// whose folder exists, and syncs it. It holds little of content in memory.
//
// An existing file keeps its owner, mode, ACL, extended attributes and hard
// links. Where there is no file, or a symbolic link, a new file is made with
// perm less the umask.
//
// Replace renames a finished copy over the file, so that a crash leaves the old
// content or the new. It overwrites the file in place when a copy would lose
// something: if the file has hard links, if the caller may not give the copy the
// same owner or attributes, and on systems other than Linux. A crash can then
// leave a mixture, which [Mixed] recognises. Either way, the file is not touched
// until content has been read to its end.
func Replace(root *os.Root, name string, content io.Reader, perm fs.FileMode) error {
	old, err := root.Lstat(name)
	switch {
	case Absent(err), err == nil && old.Mode()&fs.ModeSymlink != 0:
		old = nil
	case err != nil:
		return err
	case !old.Mode().IsRegular():
		return ErrNotRegular
	default:
		perm = 0o600 // private until it has the file's own permissions
	}

	tempName := TempName(name)
	_ = root.Remove(tempName)
	temp, err := root.OpenFile(tempName, os.O_RDWR|os.O_CREATE|os.O_EXCL, perm)
	if old != nil && errors.Is(err, fs.ErrPermission) {
		return replaceInReadOnlyFolder(root, name, old, content)
	} else if err != nil {
		return err
	}
	defer func() {
		temp.Close()
		_ = root.Remove(tempName)
	}()
	size, err := io.Copy(temp, content)
	if err != nil {
		return err
	}
	if old != nil && !copyMetadata(root, name, old, temp) {
		return overwrite(root, name, old, temp, size)
	}
	if err := errors.Join(temp.Sync(), temp.Close()); err != nil {
		return err
	}
	if err := root.Rename(tempName, name); err != nil {
		return err
	}
	return SyncDir(root.OpenFile, path.Dir(name))
}

// TempName returns where [Replace] prepares the content for name. It is the same
// every time, so that whoever recovers from a crash can remove it.
func TempName(name string) string {
	sum := sha256.Sum256([]byte(name))
	return path.Join(path.Dir(name), fmt.Sprintf(".cueline-%x.tmp", sum[:8]))
}

// Mixed reports whether now could be what a crash left while [Replace] was
// overwriting before with after: each byte is from one or the other.
func Mixed(now, before, after []byte) bool {
	if len(now) < min(len(before), len(after)) {
		return false
	}
	for i, b := range now {
		if (i >= len(before) || b != before[i]) && (i >= len(after) || b != after[i]) {
			return false
		}
	}
	return true
}

func replaceInReadOnlyFolder(root *os.Root, name string, old fs.FileInfo, content io.Reader) error {
	temp, err := os.CreateTemp("", "cueline-")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	defer temp.Close()
	size, err := io.Copy(temp, content)
	if err != nil {
		return err
	}
	return overwrite(root, name, old, temp, size)
}

// overwrite copies size bytes of content into the existing file.
func overwrite(root *os.Root, name string, old fs.FileInfo, content io.ReaderAt, size int64) (err error) {
	// The mode may change on the way: here, or because a write clears setgid.
	defer func() {
		if now, statErr := root.Lstat(name); statErr == nil && now.Mode() != old.Mode() {
			err = errors.Join(err, root.Chmod(name, old.Mode()))
		}
	}()
	if old.Mode()&0o200 == 0 {
		_ = root.Chmod(name, old.Mode()|0o200) // if this fails, opening says why
	}
	f, err := root.OpenFile(name, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	write := func(from, to int64) error {
		_, err := io.Copy(io.NewOffsetWriter(f, from), io.NewSectionReader(content, from, to-from))
		return err
	}
	// The file grows first, so that a full disk is met before any old byte is lost.
	overlap := min(old.Size(), size)
	if err := write(overlap, size); err != nil {
		return errors.Join(err, f.Truncate(old.Size()))
	}
	if err := write(0, overlap); err != nil {
		return err
	}
	return errors.Join(f.Truncate(size), f.Sync())
}
