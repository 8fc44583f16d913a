//go:build unix

package checkpoint

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/cueline-go/cueline/internal/checkpoint/objects"
	"github.com/cueline-go/cueline/internal/disk"
)

// statDir lists the files, links and folders in dir. Asking by descriptor
// spares the kernel a walk down the whole path for every file.
func statDir(dir string) ([]entry, error) {
	f, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	names, err := f.Readdirnames(-1)
	if err != nil {
		return nil, err
	}
	entries := make([]entry, 0, len(names))
	fd := int(f.Fd())
	for _, name := range names {
		var st unix.Stat_t
		var err error = unix.EINTR
		for errors.Is(err, unix.EINTR) {
			err = unix.Fstatat(fd, name, &st, unix.AT_SYMLINK_NOFOLLOW)
		}
		if disk.Absent(err) {
			continue
		} else if err != nil {
			return nil, &fs.PathError{Op: "stat", Path: name, Err: err}
		}
		entries = append(entries, entryOf(name, &st))
	}
	return entries, nil
}

// statPath describes one path, following no link at its end.
func statPath(name string) (entry, error) {
	var st unix.Stat_t
	if err := unix.Lstat(name, &st); err != nil {
		return entry{}, &fs.PathError{Op: "stat", Path: name, Err: err}
	}
	return entryOf(filepath.Base(name), &st), nil
}

func entryOf(name string, st *unix.Stat_t) entry {
	e := entry{name: name, inode: st.Ino, stamp: stamp{size: st.Size, modified: st.Mtim.Nano(), changed: st.Ctim.Nano(), inode: st.Ino}}
	e.attrs = attributes{Perm: uint32(st.Mode) & 0o7777, UID: st.Uid, GID: st.Gid} //nolint:unconvert // it is 16 bits on macOS
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		e.Mode = objects.Folder
	case unix.S_IFLNK:
		e.Mode = objects.Symlink
	case unix.S_IFREG:
		if e.Mode = gitMode(fs.FileMode(st.Mode).Perm()); st.Nlink > 1 {
			e.attrs.Inode = st.Ino
		}
	default:
		e.Mode = special
	}
	return e
}

// setOwnerAndMode sets the owner first, since that clears the setuid bit.
func setOwnerAndMode(name string, mode objects.Mode, now, want attributes) error {
	if now.UID != want.UID || now.GID != want.GID {
		if err := os.Lchown(name, int(want.UID), int(want.GID)); err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	if mode == objects.Symlink {
		return nil
	}
	return os.NewSyscallError("chmod", unix.Chmod(name, want.Perm))
}

// mayOwn reports whether this process can give a file to that owner and group.
func mayOwn(a attributes) bool {
	groups, _ := os.Getgroups()
	return os.Geteuid() == 0 || int(a.UID) == os.Geteuid() && slices.Contains(append(groups, os.Getegid()), int(a.GID))
}
