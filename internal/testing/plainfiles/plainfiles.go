// Package plainfiles lists and reads a folder through the built-in lanes, for the
// tests and the scorer of package relevant.
package plainfiles

import (
	"context"
	"sync"

	"github.com/cueline-go/cueline/internal/secret"
	"github.com/cueline-go/cueline/internal/workspace"
	"github.com/cueline-go/cueline/internal/workspace/builtin"
)

// Files are those of one folder.
type Files struct {
	lanes func() (*builtin.Lanes, error)
}

// In returns the files below root.
func In(root string) Files {
	return Files{sync.OnceValues(func() (*builtin.Lanes, error) {
		rules, err := workspace.ReadRules(context.Background(), root)
		return builtin.New(workspace.Open(workspace.Config{Root: root, Rules: rules}), secret.NewMasker(nil, nil).Mask), err
	})}
}

// List lists the regular files that git does not ignore.
func (f Files) List(ctx context.Context) ([]string, error) {
	lanes, err := f.lanes()
	if err != nil {
		return nil, err
	}
	return lanes.List(ctx)
}

// Read returns a file's text, decoded and masked.
func (f Files) Read(_ context.Context, name string) (string, error) {
	lanes, err := f.lanes()
	if err != nil {
		return "", err
	}
	file, err := lanes.LoadForContext(name)
	return file.Text, err
}
