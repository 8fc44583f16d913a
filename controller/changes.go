package controller

import (
	"context"
	"errors"
	"io"

	"github.com/cueline-go/cueline/controller/internal/core"
	"github.com/cueline-go/cueline/internal/workspace"
	"github.com/cueline-go/cueline/runner"
)

// Diff writes the patch of one job, or of the whole run if job is empty.
func (c Config) Diff(ctx context.Context, out io.Writer, runID, job string) error {
	r, err := c.load(ctx, runID, noViews, nil)
	if err != nil {
		return storeFailure(runID, err)
	}
	jobs, refused := checkpointed(r.State(), job)
	if refused != nil {
		return refused
	}
	span := workspace.Span{From: r.State().BaseTree, To: r.State().Tree}
	if job != "" {
		span = spanOf(jobs[0])
	}
	if err := c.open(r.Setup()).Patch(ctx, out, span); err != nil {
		return core.Failure(CodeCheckpointFailed, "try on the machine that ran the jobs", "%w", err)
	}
	return nil
}

func spanOf(j Job) workspace.Span { return workspace.Span{From: j.TreeBefore, To: j.TreeAfter} }

// checkpointed returns the named job, or else all that changed something, in
// the order in which they ran.
func checkpointed(s *State, name string) (jobs []Job, _ *Error) {
	const next = "use the workspace's own version control"
	if s.BaseTree == "" {
		return nil, core.Failure(CodeCheckpointFailed, next, "run %s has no checkpoints: %s", s.RunID, s.NoCheckpoints)
	}
	if name == "" {
		for _, j := range s.Jobs {
			if j.Changes.Total > 0 {
				jobs = append(jobs, j)
			}
		}
		return jobs, nil
	}
	j, ok := s.Job(name)
	if !ok {
		return nil, core.NoSuchJob(s.RunID, name)
	}
	if j.TreeAfter == "" {
		return nil, core.Failure(CodeCheckpointFailed, "name a work job that has ended", "job %s has no checkpoints", j.Spec.Key)
	}
	return []Job{j}, nil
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
	for _, j := range r.State().Jobs {
		if core.Writes(j) && j.Status == runner.Running {
			return Changes{}, core.Failure(CodeUndoConflict, "continue or cancel the run first", "job %s has not been settled", j.Spec.Key)
		}
	}
	jobs, refused := checkpointed(r.State(), scope.Job)
	if refused != nil {
		return Changes{}, refused
	}
	var spans []workspace.Span
	for _, j := range jobs {
		if j.Late && j.Changes.Total > 0 && !scope.AcceptLate {
			return Changes{}, core.Failure(CodeUndoUnconfirmed, "read its diff, then confirm",
				"the checkpoint of job %s was taken after a restart, and may hold somebody else's edits", j.Spec.Key)
		}
		spans = append(spans, spanOf(j))
	}

	files := c.open(r.Setup())
	held, err := files.Lock(ctx)
	if err != nil {
		return Changes{}, core.Failure(CodeCheckpointFailed, "try again", "%w", err)
	}
	defer held.Release()
	changes, err := files.Undo(ctx, spans)
	if errors.Is(err, workspace.ErrEditedSince) {
		return Changes{}, core.Failure(CodeUndoConflict, "take that edit back first, or apply the diff in reverse by hand", "%w", err)
	} else if err != nil {
		return Changes{}, core.Failure(CodeCheckpointFailed, "fix that, then try again", "%w", err)
	}
	return core.Listed(changes, core.ValidText), nil
}
