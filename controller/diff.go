package controller

import (
	"context"
	"io"

	"github.com/cueline-go/cueline/controller/internal/core"
	"github.com/cueline-go/cueline/internal/git"
)

// Diff writes the patch of one job, or of the whole run if job is empty.
func (c Config) Diff(ctx context.Context, out io.Writer, runID, job string) error {
	r, err := c.load(ctx, runID, noViews, nil)
	if err != nil {
		return storeFailure(runID, err)
	}
	if refused := needCheckpoints(r); refused != nil {
		return refused
	}
	span, refused := r.Span(job)
	if refused != nil {
		return refused
	}
	if err := c.open(r.Setup()).Patch(ctx, out, span, prefixOf(r.Setup())); err != nil {
		return core.Failure(CodeCheckpointFailed, "try on the machine that ran the jobs", "%w", err)
	}
	if job == "" && r.HasGap() {
		return core.Failure(CodeCheckpointFailed, "use git diff to see the rest", "the diff is incomplete, since %s", r.State().Changes.Unknown)
	}
	return nil
}

// prefixOf returns the way from the top of the repository to the workdir.
func prefixOf(s core.Setup) string {
	if repo, ok := git.Around(s.Workdir); ok && s.Format == 1 { // which did not record it
		return repo.Prefix(s.Workdir)
	}
	return s.Prefix
}

func needCheckpoints(r *core.Run) *Error {
	if r.History().Start.Tree != "" {
		return nil
	}
	return core.Failure(CodeCheckpointFailed, "use the workspace's own version control", "run %s has no checkpoints: %s", r.ID(), r.State().NoCheckpoints)
}
