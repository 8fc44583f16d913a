package checkpoint

import (
	"os"

	"github.com/cueline-go/cueline/internal/checkpoint/objects"
	"github.com/cueline-go/cueline/internal/disk"
)

// statDir lists the files, links and folders in dir.
func statDir(dir string) ([]entry, error) {
	list, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	entries := make([]entry, 0, len(list))
	for _, d := range list {
		info, err := d.Info()
		if disk.Absent(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		entries = append(entries, entryOf(info))
	}
	return entries, nil
}

// statPath describes one path, following no link at its end.
func statPath(name string) (entry, error) {
	info, err := os.Lstat(name)
	if err != nil {
		return entry{}, err
	}
	return entryOf(info), nil
}

func entryOf(info os.FileInfo) entry {
	at := info.ModTime().UnixNano()
	e := entry{name: info.Name(), stamp: stamp{size: info.Size(), modified: at, changed: at}}
	e.Mode, e.attrs.Perm = gitMode(info.Mode()), uint32(info.Mode().Perm())
	return e
}

func setOwnerAndMode(name string, mode objects.Mode, _, want attributes) error {
	if mode == objects.Symlink {
		return nil
	}
	return os.Chmod(name, os.FileMode(want.Perm))
}

func mayOwn(attributes) bool { return true }
