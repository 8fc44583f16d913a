//go:build unix

package workspace

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/workspace/objects"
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
		e := entry{name: name, stamp: stamp{size: st.Size, modified: st.Mtim.Nano(), changed: st.Ctim.Nano(), inode: st.Ino}}
		switch st.Mode & unix.S_IFMT {
		case unix.S_IFDIR:
			e.Mode = objects.Folder
		case unix.S_IFLNK:
			e.Mode = objects.Symlink
		case unix.S_IFREG:
			e.Mode = gitMode(fs.FileMode(st.Mode).Perm())
		default:
			continue
		}
		entries = append(entries, e)
	}
	return entries, nil
}
