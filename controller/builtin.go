package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cueline-go/cueline/internal/workspace"
	"github.com/cueline-go/cueline/internal/workspace/builtin"
	"github.com/cueline-go/cueline/runner"
)

// runBuiltin serves a job that needs no program, whatever the Runner is.
func (a *assignment) runBuiltin(ctx context.Context) runner.Outcome {
	ctx, cancel := context.WithTimeout(ctx, a.resolved.Timeout)
	defer cancel()
	a.env.Refresh()
	dir, task := cmp.Or(a.job.Route.Dir, "."), a.job.Spec.Task
	switch a.job.Builtin {
	case "read":
		return builtinOutcome(a.files.Read(ctx, dir, task))
	case "search":
		return builtinOutcome(a.files.Search(ctx, dir, task))
	case "edit":
		return builtinOutcome(a.files.Edit(ctx, builtin.EditJob{ID: a.job.ID, Dir: dir, Task: task, Owns: a.job.Route.Owns}))
	}
	return builtinOutcome(builtin.Result{}, a.checkFile(ctx))
}

// reattachBuiltin finishes an edit from its journal. The others change nothing,
// so one whose answer never reached the log may as well never have started.
func (a *assignment) reattachBuiltin(ctx context.Context) (_ runner.Outcome, err error) {
	if a.job.Builtin != "edit" {
		return runner.Outcome{}, runner.ErrNotStarted
	}
	if a.job.Origin != a.builtinOrigin() {
		return runner.Outcome{}, runner.ErrLost
	}
	// A half-done edit is finished even for a run that is stopping.
	var held lease
	held.Lease, _ = a.files.Lock(ctx)
	defer held.release()
	report, err := a.files.FinishEdit(context.WithoutCancel(ctx), a.job.ID)
	if errors.Is(err, workspace.ErrNotStarted) {
		return runner.Outcome{}, runner.ErrNotStarted
	}
	return builtinOutcome(report, err), nil
}

func builtinOutcome(result builtin.Result, err error) runner.Outcome {
	o := runner.Outcome{Status: runner.Succeeded, Output: result.Output}
	switch {
	case err == nil:
		return o
	case errors.Is(err, context.DeadlineExceeded):
		o.Status = runner.TimedOut
	case errors.Is(err, context.Canceled):
		o.Status = runner.Cancelled
	default:
		o.Status = runner.Failed
	}
	o.Error = err.Error()
	return o
}

func (a *assignment) checkFile(ctx context.Context) error {
	c := a.check
	if !a.files.Exists(c.Path) {
		return fmt.Errorf("%s does not exist", c.Path)
	}
	if c.Contains != "" {
		if found, err := a.files.Contains(c.Path, c.Contains); err != nil || !found {
			return cmp.Or(err, fmt.Errorf("%s does not contain %q", c.Path, c.Contains))
		}
	}
	if !c.Changed {
		return nil
	}
	changes, err := a.files.Changes(ctx, workspace.Span{From: a.base, To: a.job.TreeBefore})
	if err != nil || !slices.ContainsFunc(changes, under(c.Path)) {
		return cmp.Or(err, fmt.Errorf("%s has not changed since the run began", c.Path))
	}
	return nil
}

func under(roots ...string) func(workspace.Change) bool {
	return func(c workspace.Change) bool { return workspace.Within(c.Path, roots) }
}
