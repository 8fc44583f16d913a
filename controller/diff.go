package controller

import (
	"context"
	"errors"
	"io"

	"github.com/cueline-go/cueline/internal/workspace"
)

// Diff writes the patch of one job, or of the whole run if job is empty.
func (c Config) Diff(ctx context.Context, out io.Writer, runID, job string) error {
	r, err := c.load(ctx, runID, noViews, nil)
	if err != nil {
		return storeFailure(runID, err)
	}
	jobs, refused := r.checkpointed(job)
	if refused != nil {
		return refused
	}
	span := workspace.Span{From: r.BaseTree, To: r.Tree}
	if job != "" {
		span = jobs[0].span()
	}
	if err := c.workspaceOf(r).Patch(ctx, out, span); err != nil {
		return failure(CodeCheckpointFailed, "try on the machine that ran the jobs", "%w", err)
	}
	return nil
}

func (j *job) span() workspace.Span { return workspace.Span{From: j.TreeBefore, To: j.TreeAfter} }

// checkpointed returns the named job, or else all that changed something, in
// the order in which they ran.
func (r *run) checkpointed(name string) (jobs []*job, _ *Error) {
	const next = "use the workspace's own version control"
	if r.BaseTree == "" {
		return nil, failure(CodeCheckpointFailed, next, "run %s has no checkpoints: %s", r.RunID, r.NoCheckpoints)
	}
	if name == "" {
		for _, j := range r.All {
			if j.Changes.Total > 0 {
				jobs = append(jobs, j)
			}
		}
		return jobs, nil
	}
	j := r.find(name)
	if j == nil {
		return nil, noSuchJob(r, name)
	}
	if j.TreeAfter == "" {
		return nil, failure(CodeCheckpointFailed, "name a work job that has ended", "job %s has no checkpoints", j.Spec.Key)
	}
	return []*job{j}, nil
}

// UndoScope says what to take back.
type UndoScope struct {
	// Job is an id or a key. Empty means every job of the run.
	Job string
	// AcceptLate permits undoing a job whose checkpoint is [Result.Late].
	AcceptLate bool
}

// Undo takes back what jobs changed, and returns the changes that it made.
func (c Config) Undo(ctx context.Context, runID string, scope UndoScope) (Changes, error) {
	r, unlock, refused := c.hold(ctx, runID)
	if refused != nil {
		return Changes{}, refused
	}
	defer unlock()
	if j := r.activeJob(func(j *job) bool { return j.writes() && j.Started > 0 }); j != nil {
		return Changes{}, failure(CodeUndoConflict, "continue or cancel the run first", "job %s has not been settled", j.Spec.Key)
	}
	jobs, refused := r.checkpointed(scope.Job)
	if refused != nil {
		return Changes{}, refused
	}
	var spans []workspace.Span
	for _, j := range jobs {
		if j.Late && j.Changes.Total > 0 && !scope.AcceptLate {
			return Changes{}, failure(CodeUndoUnconfirmed, "read its diff, then confirm",
				"the checkpoint of job %s was taken after a restart, and may hold somebody else's edits", j.Spec.Key)
		}
		spans = append(spans, j.span())
	}

	files := c.workspaceOf(r)
	held, err := files.Lock(ctx)
	if err != nil {
		return Changes{}, failure(CodeCheckpointFailed, "try again", "%w", err)
	}
	defer held.Release()
	changes, err := files.Undo(ctx, spans)
	if errors.Is(err, workspace.ErrEditedSince) {
		return Changes{}, failure(CodeUndoConflict, "take that edit back first, or apply the diff in reverse by hand", "%w", err)
	} else if err != nil {
		return Changes{}, failure(CodeCheckpointFailed, "mend that, then try again", "%w", err)
	}
	return tools{mask: validText}.listed(changes), nil
}
