package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cueline-go/cueline/controller/internal/core"
	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/internal/workspace"
	"github.com/cueline-go/cueline/internal/workspace/builtin"
	"github.com/cueline-go/cueline/runner"
)

// runBuiltin serves a job that needs no program, whatever the Runner is.
func (d deps) runBuiltin(ctx context.Context, t core.JobTask) ran {
	ctx, cancel := context.WithTimeout(ctx, t.Resolved.Timeout)
	defer cancel()
	d.env.Refresh()
	dir, task := cmp.Or(t.Dir, "."), t.Job.Spec.Task
	switch t.Builtin {
	case "read":
		return builtinOutcome(d.files.Read(ctx, dir, task))
	case "search":
		return builtinOutcome(d.files.Search(ctx, dir, task))
	case string(MergeJob):
		return d.merge(ctx, t)
	case "edit":
		return builtinOutcome(d.files.Edit(ctx, builtin.EditJob{ID: t.Job.ID, Dir: dir, Task: task, Owns: t.Owns, Seen: t.Seen, ChangedByOthers: t.ByOthers}))
	}
	return builtinOutcome(builtin.Result{}, d.checkFile(ctx, t))
}

// reattachBuiltin finishes an edit from its journal. The others change nothing,
// so one whose answer never reached the log may as well never have started.
func (d deps) reattachBuiltin(ctx context.Context, t core.JobTask) ran {
	if t.Merge != nil && t.Resolved.Origin == d.builtinOrigin() {
		// A merge may be half done, and doing it again skips the files that are.
		lease, _ := d.files.Lock(ctx)
		defer lease.Release()
		return d.merge(ctx, t)
	}
	if t.Builtin != "edit" && t.Merge == nil {
		return ran{err: runner.ErrNotStarted}
	}
	if t.Resolved.Origin != d.builtinOrigin() {
		return ran{err: runner.ErrLost}
	}
	// A half-done edit is finished even for a run that is stopping.
	lease, _ := d.files.Lock(ctx)
	defer lease.Release()
	report, err := d.files.FinishEdit(context.WithoutCancel(ctx), t.Job.ID)
	if errors.Is(err, workspace.ErrNotStarted) {
		return ran{err: runner.ErrNotStarted}
	}
	return builtinOutcome(report, err)
}

func builtinOutcome(result builtin.Result, err error) ran {
	o := runner.Outcome{Status: runner.Succeeded, Output: result.Output}
	switch {
	case err == nil:
		return ran{Outcome: o, shown: result.Versions}
	case errors.Is(err, context.DeadlineExceeded):
		o.Status = runner.TimedOut
	case errors.Is(err, context.Canceled):
		o.Status = runner.Cancelled
	default:
		o.Status = runner.Failed
	}
	o.Error = err.Error()
	return ran{Outcome: o, shown: result.Versions}
}

func (d deps) checkFile(ctx context.Context, t core.JobTask) error {
	c := t.Check
	if !d.files.Exists(c.Path) {
		return fmt.Errorf("%s does not exist", c.Path)
	}
	if c.Contains != "" {
		if found, err := d.files.Contains(c.Path, c.Contains); err != nil || !found {
			return cmp.Or(err, fmt.Errorf("%s does not contain %q", c.Path, c.Contains))
		}
	}
	if !c.Changed {
		return nil
	}
	changes, err := d.original.Changes(ctx, filetree.Span{From: t.OwnBase, To: t.Job.TreeBefore})
	if err != nil || !slices.ContainsFunc(changes[0], filetree.Under(c.Path)) {
		return cmp.Or(err, fmt.Errorf("%s has not changed since the run began", c.Path))
	}
	return nil
}
