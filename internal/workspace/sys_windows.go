package workspace

import (
	"os"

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
		at := info.ModTime().UnixNano()
		e := entry{name: d.Name(), stamp: stamp{size: info.Size(), modified: at, changed: at}}
		if e.Mode = gitMode(info.Mode()); e.Mode != 0 {
			entries = append(entries, e)
		}
	}
	return entries, nil
}
