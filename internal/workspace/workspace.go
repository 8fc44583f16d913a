// Package workspace is the folder that a run works in: paths that stay inside it,
// its ignore rules and its writer lock.
package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/cueline-go/cueline/internal/workspace/ignore"
)

var (
	// ErrEditedSince says that going on would overwrite somebody else's edit.
	ErrEditedSince = errors.New("edited since")
	// ErrNotStarted says that an edit changed nothing, and so may be run.
	ErrNotStarted = errors.New("the edit had not started")
)

// Rules are the ignore rules as they stood at one moment. They survive JSON.
// The zero value ignores nothing.
type Rules = ignore.Rules

// ReadRules reads the rules that git would apply in root. It needs neither git
// nor a repository, and gives up on the deeper levels of a huge folder.
func ReadRules(ctx context.Context, root string) (Rules, error) {
	rules, err := ignore.Read(ctx, filepath.Clean(root), ignore.MaxEntries)
	if err != nil {
		return Rules{}, fmt.Errorf("read the ignore rules of %s: %w", root, err)
	}
	return rules, nil
}

// Config says which workspace to open, and for which run.
type Config struct {
	Root  string // absolute, with links resolved
	Home  string // holds the locks and each run's folder
	Key   string // names the run's own folder under Home
	Rules Rules  // as they stood when the run started
}

// A Workspace is safe for concurrent use, also by other processes.
type Workspace struct {
	cfg     Config
	rules   func() ignore.Dir
	writing chan struct{} // hands the lock from one goroutine to the next without polling
}

// Open returns a workspace without touching the disk.
func Open(cfg Config) *Workspace {
	cfg.Root = filepath.Clean(cfg.Root)
	return &Workspace{
		cfg:     cfg,
		rules:   sync.OnceValue(func() ignore.Dir { return cfg.Rules.Root(cfg.Root) }),
		writing: make(chan struct{}, 1),
	}
}

// Root returns the workspace's folder: absolute, with links resolved.
func (w *Workspace) Root() string { return w.cfg.Root }

// IgnoreRules returns the ignore rules of the root, as they stood when the run started.
func (w *Workspace) IgnoreRules() ignore.Dir { return w.rules() }

// Remove deletes the run's folder under Home, with its journals.
func (w *Workspace) Remove() error {
	dir, err := w.RunFile("")
	if err != nil {
		return err
	}
	return os.RemoveAll(dir)
}

// RunFile returns the path of name in the run's own folder under Home.
func (w *Workspace) RunFile(name string) (string, error) {
	if key := w.cfg.Key; w.cfg.Home == "" || !filepath.IsLocal(key) || filepath.Clean(key) == "." {
		return "", fmt.Errorf("home %q and key %q name no folder for the run", w.cfg.Home, key)
	}
	return filepath.Abs(filepath.Join(w.cfg.Home, "workspaces", w.cfg.Key, name))
}
