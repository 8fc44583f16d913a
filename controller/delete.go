package controller

import (
	"context"
	"errors"

	"github.com/cueline-go/cueline/controller/internal/core"
	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/runner"
)

// hold loads a run and keeps drivers off it.
func (c Config) hold(ctx context.Context, runID string) (*core.Run, func(), *Error) {
	r, err := c.load(ctx, runID, noViews, nil)
	if err != nil {
		return nil, nil, storeFailure(runID, err)
	}
	unlock, err := c.lock(ctx, r)
	if err != nil {
		return nil, nil, storeFailure(runID, err)
	}
	if err := c.catchUp(ctx, r, nil); err != nil {
		unlock()
		return nil, nil, storeFailure(runID, err)
	}
	return r, func() {
		unlock()
		_, _ = c.finishCancel(ctx, r) // somebody who cancelled meanwhile could not take the lock
	}, nil
}

// Delete removes a final run: its checkpoints, its jobs' files and, last, its log.
func (c Config) Delete(ctx context.Context, runID string) error {
	store, ok := c.Store.(eventlog.Deleter)
	if !ok {
		return core.Failure(CodeStoreFailed, "remove the run with the store's own tools", "this store cannot delete: %w", errors.ErrUnsupported)
	}
	r, unlock, refused := c.hold(ctx, runID)
	if refused != nil {
		return refused
	}
	defer unlock()
	if !r.Status().Final() {
		return core.Failure(CodeRunNotFinal, "cancel it first", "run %s is %s", runID, r.Status())
	}

	var err error
	if r.Setup().Format > 0 {
		err = c.removeFiles(ctx, r.Setup())
	}
	if files, ok := c.Runner.(runner.Remover); ok {
		for _, j := range r.State().Jobs {
			err = errors.Join(err, files.Remove(j.ID))
		}
	}
	if err == nil {
		err = store.Delete(ctx, runID)
	}
	if err != nil {
		return storeFailure(runID, err)
	}
	return nil
}
