package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cueline-go/cueline/controller/internal/core"
	"github.com/cueline-go/cueline/internal/checkpoint"
	"github.com/cueline-go/cueline/internal/filetree"
)

// UndoScope says what to take back.
type UndoScope struct {
	// Job is an id or a key. Empty means every job of the run.
	Job string
	// AcceptLate permits undoing a job whose checkpoint is [Result.Late].
	AcceptLate bool
	// Confirmed permits that and all else that needs a confirmation: undoing what
	// changed during a check or outside a job's owns, which may be the user's own
	// edits, and restoring what cannot be restored exactly. Without it, the untracked
	// files that checks wrote stay where they are.
	Confirmed bool
}

// Undo takes back what jobs changed, and returns the changes that it made.
func (c Config) Undo(ctx context.Context, runID string, scope UndoScope) (Changes, error) {
	return c.changeWorkspace(ctx, runID, "undid", func(r *core.Run, files diskTree) (Changes, error) {
		steps, refused := r.UndoSteps(scope.Job)
		if refused != nil {
			return Changes{}, refused
		}
		plan, err := planUndo(ctx, files, r.History(), steps, scope)
		if err != nil {
			return Changes{}, err
		}
		var notes []string
		if len(plan.MovedIn) > 0 {
			notes = append(notes, "left in place, since a job only moved them here from where checkpoints do not look: "+filetree.Names(plan.MovedIn))
		}
		if !scope.Confirmed {
			left, err := leaveOutputs(ctx, files, r.History(), plan)
			if err != nil {
				return Changes{}, err
			} else if len(left) > 0 {
				notes = append(notes, "left in place unless you confirm, since they appeared during a check: "+filetree.Names(left))
			}
			if refused := needsConfirmation(plan); refused != nil {
				return Changes{}, refused
			}
		}
		changes := core.Listed(plan.Changes, core.ValidText)
		changes.Notes = slices.Concat(notes, plan.Limits)
		return changes, files.Undo(ctx, plan)
	})
}

func planUndo(ctx context.Context, files diskTree, history filetree.History, jobs []core.UndoStep, scope UndoScope) (*checkpoint.Plan, error) {
	var steps []checkpoint.Step
	for _, job := range jobs {
		step := checkpoint.Step{Before: job.Before, After: job.After, MovedIn: job.MovedIn, Doubt: doubtsAbout(job, scope)}
		if job.After.Tree == "" {
			now, err := files.Observe(ctx, checkpoint.Look{History: history, Author: filetree.WorkJob, JobBegan: job.Began})
			if err != nil {
				return nil, fmt.Errorf("what job %s changed is not known, and there is still no checkpoint after it: %w", job.Job, err)
			}
			step.After, step.MovedIn = now.Latest, now.MovedIn
		}
		steps = append(steps, step)
	}
	return files.PlanUndo(ctx, steps)
}

// doubtsAbout says why a change that was seen around a job may be the user's own.
func doubtsAbout(job core.UndoStep, scope UndoScope) func(path string) string {
	return func(path string) string {
		switch {
		case job.Late && !scope.AcceptLate:
			return fmt.Sprintf("were not seen until well after job %s, as happens after a restart", job.Job)
		case job.Check:
			return "changed during a check"
		case len(job.Owns) > 0 && !filetree.Within(path, job.Owns):
			return fmt.Sprintf("changed during job %s, which does not own them", job.Job)
		}
		return ""
	}
}

// leaveOutputs takes the untracked files that checks wrote out of the plan.
func leaveOutputs(ctx context.Context, files diskTree, history filetree.History, plan *checkpoint.Plan) (left []string, _ error) {
	outputs, err := files.Changes(ctx, filetree.Span{From: history.Source, To: history.Latest.Tree})
	if err != nil {
		return nil, err
	}
	leave := map[string]bool{}
	for _, path := range filetree.Paths(outputs[0]) {
		if leave[path] = plan.Doubts[path] != ""; leave[path] {
			left = append(left, path)
		}
	}
	plan.Leave(func(path string) bool { return leave[path] })
	return left, nil
}

func needsConfirmation(plan *checkpoint.Plan) *Error {
	paths := map[string][]string{}
	for _, path := range slices.Sorted(maps.Keys(plan.Doubts)) {
		paths[plan.Doubts[path]] = append(paths[plan.Doubts[path]], path)
	}
	var reasons []string
	for _, doubt := range slices.Sorted(maps.Keys(paths)) {
		reasons = append(reasons, fmt.Sprintf("these may hold your own edits, since they %s: %s", doubt, filetree.Names(paths[doubt])))
	}
	if len(plan.Limits) > 0 {
		reasons = append(reasons, "not all can be restored as it was: "+filetree.Names(plan.Limits))
	}
	if len(reasons) == 0 {
		return nil
	}
	return core.Failure(CodeUndoUnconfirmed, "read the diff, then confirm", "%s", strings.Join(reasons, "; "))
}

// Redo takes back the run's latest undo, and returns the changes that it made.
func (c Config) Redo(ctx context.Context, runID string) (Changes, error) {
	return c.changeWorkspace(ctx, runID, "brought back", func(_ *core.Run, files diskTree) (Changes, error) {
		changes, err := files.Redo(ctx)
		return core.Listed(changes, core.ValidText), err
	})
}

// Undone returns what Undo has changed since a job last changed the workspace,
// and whether Redo has anything to bring back.
func (c Config) Undone(ctx context.Context, runID string) (_ Changes, canRedo bool, _ error) {
	r, err := c.load(ctx, runID, noViews, nil)
	if err != nil {
		return Changes{}, false, storeFailure(runID, err)
	}
	var lastWrite time.Time
	for _, job := range r.State().Jobs {
		if job.Changes.Total > 0 && !job.Spec.IsIsolated() && job.StartedAt.After(lastWrite) {
			lastWrite = job.StartedAt
		}
	}
	files := c.openDisk(r.Setup())
	changes, err := files.Undone(lastWrite)
	if err != nil {
		return Changes{}, false, core.Failure(CodeCheckpointFailed, "use git status instead", "cannot read the record of an undo: %w", err)
	}
	return core.Listed(changes, core.ValidText), needCheckpoints(r) == nil && files.Undos() > 0, nil
}

// changeWorkspace calls change while no driver has the run and no job writes. If
// the run can go on, its controller is told what the user did.
func (c Config) changeWorkspace(ctx context.Context, runID, did string, change func(*core.Run, diskTree) (Changes, error)) (Changes, error) {
	r, unlock, refused := c.hold(ctx, runID)
	if refused != nil {
		return Changes{}, refused
	}
	defer unlock()
	if refused := cmp.Or(r.NoRunningWriter(), needCheckpoints(r)); refused != nil {
		return Changes{}, refused
	}
	files := c.openDisk(r.Setup())
	lease, err := files.Lock(ctx)
	if err != nil {
		return Changes{}, core.Failure(CodeCheckpointFailed, "try again", "%w", err)
	}
	defer lease.Release()

	changes, err := change(r, files)
	if known, ok := errors.AsType[*Error](err); ok {
		return Changes{}, known
	} else if errors.Is(err, checkpoint.ErrEditedSince) {
		return Changes{}, core.Failure(CodeUndoConflict, "take that edit back first, or apply the diff by hand", "%w", err)
	} else if err != nil {
		return Changes{}, core.Failure(CodeCheckpointFailed, "fix that, then try again", "%w", err)
	}
	if changes.Total == 0 || r.Status().Final() {
		return changes, nil
	}
	note := Note{Text: c.masker(nil, nil, nil)(fmt.Sprintf("I %s changes that jobs had made. That %.4000s.", did, changes))}
	if err := c.appendMessage(ctx, r, note); err != nil {
		return changes, err
	}
	return changes, nil
}
