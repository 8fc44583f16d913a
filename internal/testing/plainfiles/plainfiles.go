// Package plainfiles lists and reads a folder as the built-in lanes would, for
// the tests and the scorer of package relevant.
package plainfiles

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/secret"
	"github.com/cueline-go/cueline/internal/workspace"
	"github.com/cueline-go/cueline/internal/workspace/ignore"
)

// Files are those of one folder.
type Files struct {
	root   string
	masker *secret.Masker
}

// In returns the files below root.
func In(root string) Files { return Files{root, secret.NewMasker(nil, nil)} }

// List lists the regular files that git does not ignore.
func (f Files) List(ctx context.Context) (paths []string, err error) {
	rules, err := workspace.ReadRules(ctx, f.root)
	if err != nil {
		return nil, err
	}
	var walk func(folder string, rules ignore.Dir) error
	walk = func(folder string, rules ignore.Dir) error {
		entries, err := os.ReadDir(filepath.Join(f.root, folder))
		for _, e := range entries {
			switch name := e.Name(); {
			case name == ".git" || rules.Ignores(name, e.IsDir()):
			case e.IsDir():
				err = errors.Join(err, walk(path.Join(folder, name), rules.Enter(name)))
			case e.Type().IsRegular():
				paths = append(paths, path.Join(folder, name))
			}
		}
		return err
	}
	err = walk(".", rules.Root(f.root))
	return paths, err
}

// Read returns a file's text, decoded and masked.
func (f Files) Read(_ context.Context, name string) (string, error) {
	data, err := disk.Read(os.OpenFile, filepath.Join(f.root, name), 32<<20)
	if err != nil {
		return "", err
	}
	text, _, err := transform.String(unicode.BOMOverride(encoding.Nop.NewDecoder()), string(data))
	if err != nil || strings.Contains(text, "\x00") {
		return "", errors.New("a binary file, not text")
	}
	return f.masker.Mask(strings.ReplaceAll(text, "\r\n", "\n")), nil
}
