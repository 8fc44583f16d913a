package workspace

import (
	"io/fs"
	"os"
)

// Only checkpoints and undo use what is in this file.

func quote(name string) string           { return Quote(name) }
func about(name string, err error) error { return PathError(name, err) }
func listed(names []string) string       { return ListNames(names) }

func readDir(root *os.Root, rel string) ([]fs.DirEntry, error) {
	return fs.ReadDir(root.FS(), rel)
}
