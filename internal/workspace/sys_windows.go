package workspace

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"

	"github.com/cueline-go/cueline/internal/workspace/disk"
)

func tryLock(f *os.File, exclusive bool) (bool, error) {
	flags := uint32(windows.LOCKFILE_FAIL_IMMEDIATELY)
	if exclusive {
		flags |= windows.LOCKFILE_EXCLUSIVE_LOCK
	}
	err := windows.LockFileEx(windows.Handle(f.Fd()), flags, 0, 1, 0, new(windows.Overlapped))
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return false, nil
	}
	return err == nil, err
}

func unlock(f *os.File) {
	_ = windows.UnlockFileEx(windows.Handle(f.Fd()), 0, 1, 0, new(windows.Overlapped))
}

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
		at := info.ModTime().UnixNano()
		e := entry{name: d.Name(), stamp: stamp{size: info.Size(), modified: at, changed: at}}
		if e.Mode = gitMode(info.Mode()); e.Mode != 0 {
			entries = append(entries, e)
		}
	}
	return entries, nil
}
