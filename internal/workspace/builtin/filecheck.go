package builtin

import (
	"os"
	"strings"

	"github.com/cueline-go/cueline/internal/workspace"
)

// Exists reports whether a path leads to something inside the workspace,
// ignored or not.
func (l *Lanes) Exists(path string) bool {
	rel, err := l.workspace.Resolve(".", path)
	if err == nil {
		_, err = os.Lstat(l.at(rel).abs())
	}
	return err == nil
}

// Contains reports whether a file inside the workspace, ignored or not, holds
// text before masking. Byte order marks and the kind of line end make no
// difference. For a missing file the error wraps fs.ErrNotExist.
func (l *Lanes) Contains(path, text string) (bool, error) {
	rel, err := l.workspace.Resolve(".", path)
	if err != nil {
		return false, err
	}
	data, err := readFile(l.workspace.Root(), rel)
	if err != nil {
		return false, workspace.PathError(path, err)
	}
	held, _ := charsetOf(data).decode(data) // a binary file may hold the text too
	return strings.Contains(strings.ReplaceAll(held, "\r\n", "\n"), strings.ReplaceAll(text, "\r\n", "\n")), nil
}
