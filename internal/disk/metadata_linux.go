package disk

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// copyMetadata gives temp the owner, attributes and mode of the file at name. It
// reports whether temp can now take that file's place with nothing lost.
func copyMetadata(root *os.Root, name string, old fs.FileInfo, temp *os.File) bool {
	stat, ok := old.Sys().(*syscall.Stat_t)
	if !ok || stat.Nlink > 1 {
		return false
	}
	f, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer f.Close()
	// In this order, because a new owner clears setgid and an ACL changes the mode.
	if temp.Chown(int(stat.Uid), int(stat.Gid)) != nil || copyAttributes(int(f.Fd()), int(temp.Fd())) != nil || temp.Chmod(old.Mode()) != nil {
		return false
	}
	now, err := temp.Stat()
	// A file on another device is a mount point, which cannot be renamed over.
	return err == nil && now.Mode() == old.Mode() && now.Sys().(*syscall.Stat_t).Dev == stat.Dev
}

// copyAttributes copies extended attributes, of which the ACL is one.
func copyAttributes(from, to int) error {
	want, err := attributes(from)
	if err != nil {
		return err
	}
	have, err := attributes(to)
	for name := range have {
		if _, ok := want[name]; !ok { // such as the folder's default ACL
			err = errors.Join(err, unix.Fremovexattr(to, name))
		}
	}
	// Backwards, so that user.* is set before an ACL (system.*) takes away the right to.
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(want))) {
		if value, ok := have[name]; !ok || !bytes.Equal(value, want[name]) {
			err = errors.Join(err, unix.Fsetxattr(to, name, want[name], 0))
		}
	}
	return err
}

func attributes(fd int) (map[string][]byte, error) {
	size, err := unix.Flistxattr(fd, nil)
	if errors.Is(err, unix.ENOTSUP) || err == nil && size == 0 {
		return nil, nil
	}
	buf := make([]byte, 64<<10) // Linux's limit for the list, and for a value
	if size, err = unix.Flistxattr(fd, buf); err != nil {
		return nil, err
	}
	all := map[string][]byte{}
	for name := range strings.SplitSeq(string(buf[:size]), "\x00") {
		if name == "" || name == "security.ima" || name == "security.evm" { // checksums of the old content
			continue
		}
		n, err := unix.Fgetxattr(fd, name, buf)
		if err != nil {
			return nil, err
		}
		all[name] = bytes.Clone(buf[:n])
	}
	return all, nil
}
