package controller

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/cueline-go/cueline/controller/internal/core"
	"github.com/cueline-go/cueline/internal/checkpoint"
	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/internal/workspace"
	"github.com/cueline-go/cueline/internal/workspace/builtin"
)

// A tree is the workspace, as the driver uses it.
type tree interface {
	Describe(ctx context.Context) string
	Resolve(dir, path string) (string, error)
	Lock(ctx context.Context) (*workspace.Lease, error)
	Exists(path string) bool
	Contains(path, text string) (bool, error)
	Read(ctx context.Context, dir, task string) (builtin.Result, error)
	Search(ctx context.Context, dir, task string) (builtin.Result, error)
	Edit(ctx context.Context, job builtin.EditJob) (builtin.Result, error)
	FinishEdit(ctx context.Context, jobID string) (builtin.Result, error)
	Walk(ctx context.Context, visit func(builtin.Entry) error) error
	Load(name string) (builtin.File, error)
	LoadInstructions(name string) (builtin.File, error)

	MatchPatterns(ctx context.Context) ([]filetree.Pattern, error)
	Take(ctx context.Context, opts checkpoint.Options) (filetree.Checkpoint, error)
	Observe(ctx context.Context, look checkpoint.Look) (filetree.Report, error)
	RemoveCaches(ctx context.Context) error
	Changes(ctx context.Context, spans ...filetree.Span) ([][]filetree.Change, error)
	Patch(ctx context.Context, out io.Writer, span filetree.Span, prefix string) error

	MakeCopy(ctx context.Context, opts checkpoint.CopyOptions) (checkpoint.Dependencies, error)
	RemoveCopy(path string) error
	Merge(ctx context.Context, base, ours, theirs string) ([]filetree.Change, error)
}

// diskTree is the real workspace.
type diskTree struct {
	*workspace.Workspace
	*builtin.Lanes
	*checkpoint.Folder
}

// open returns a run's workspace, for anything but showing its files.
func (c Config) open(s core.Setup) tree { return c.openMasked(s, c.masker(nil, nil, nil)) }

func (c Config) openMasked(s core.Setup, mask core.Mask) tree {
	if c.simulated != nil {
		return c.simulated(s.Workdir)
	}
	return c.openDiskMasked(s, mask)
}

func (c Config) openDisk(s core.Setup) diskTree { return c.openDiskMasked(s, c.masker(nil, nil, nil)) }

func (c Config) openDiskMasked(s core.Setup, mask core.Mask) diskTree {
	var rules workspace.Rules
	_ = json.Unmarshal(s.Ignore, &rules) // no rules ignore nothing, which is the safe side
	w := workspace.Open(workspace.Config{Root: s.Workdir, Home: c.Home, Key: s.Nonce, Rules: rules})
	return diskTree{
		w, builtin.New(w, mask),
		checkpoint.Open(checkpoint.Config{
			Root: s.Workdir, Home: c.Home, Run: s.Nonce, Project: s.Project, Rules: rules, Protect: s.Watched(), Format1: s.Format == 1,
		}),
	}
}

// removeFiles deletes what the home holds of a run's workspace.
func (c Config) removeFiles(ctx context.Context, s core.Setup) error {
	if c.simulated != nil {
		return nil
	}
	files := c.openDisk(s)
	return errors.Join(files.RemoveCopy(s.CopyPath("")), files.Folder.Remove(context.WithoutCancel(ctx)), files.Workspace.Remove())
}
