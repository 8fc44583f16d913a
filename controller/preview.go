package controller

import (
	"context"
	"errors"
	"os"

	"github.com/cueline-go/cueline/controller/internal/core"
	"github.com/cueline-go/cueline/eventlog"
)

// Preview takes a run as far as its first prompt, in a log that is then thrown away.
func (c Config) Preview(ctx context.Context, request string) (*State, error) {
	dir, err := os.MkdirTemp("", "cueline-preview-")
	if err != nil {
		return nil, storeFailure("preview", err)
	}
	defer os.RemoveAll(dir)
	info := AdapterInfo{Name: "preview"}
	if c.Browser != nil {
		info = c.adapter()
	}
	c.Browser, c.Store, c.RunID, c.Uploads, c.Worktree, c.OnEvent = unsent{info}, eventlog.NewDir(dir), "preview", nil, nil, nil
	state, err := c.Start(ctx, request)
	if state == nil {
		return nil, err
	}
	_, cleaning := c.Signal(context.WithoutCancel(ctx), c.RunID, Cancel{})
	c.warn("cannot remove a preview's files", errors.Join(cleaning, c.Delete(context.WithoutCancel(ctx), c.RunID)))
	if state.Turn == nil {
		return nil, err
	}
	return state, nil
}

// unsent stands in for an adapter, and pauses the run at its first prompt.
type unsent struct{ info AdapterInfo }

func (u unsent) Describe() AdapterInfo { return u.info }

func (unsent) Send(context.Context, Turn) (Delivery, error) {
	return Delivery{}, core.Failure(CodeInterrupted, "", "this is a preview: %w", ErrNeedsPerson)
}

func (unsent) Await(context.Context, Turn) (Reply, error) { return Reply{}, ErrNotThere }
