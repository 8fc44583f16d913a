package cli

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/argv"
	"github.com/cueline-go/cueline/internal/cli/settings"
	"github.com/cueline-go/cueline/internal/display"
)

// pruning holds the choices of a prune.
type pruning struct {
	// named says that the person has named the runs.
	named, dryRun, yes bool
}

func (a *app) pruneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prune [RUN...]",
		Short: "Delete runs that have ended, or their merged worktrees",
		Long: `Delete the named runs, or else all that have ended, with their output and
checkpoints. A run that holds the only copy of what an undo took away, or that a
remaining follow-up builds on, is deleted only if you name it and confirm.

With --worktrees, delete no run. Remove instead those of their worktrees, and
branches, that are merged and have nothing uncommitted.`,
		Example:           "  cueline prune --worktrees\n  cueline prune --older-than 30d --dry-run",
		ValidArgsFunction: a.complete,
	}
	var how pruning
	age := cmd.Flags().String("older-than", "0s", "only runs that ended at least this `TIME` ago, such as 12h or 30d")
	worktrees := cmd.Flags().Bool("worktrees", false, "remove merged worktrees, and keep the runs")
	cmd.Flags().BoolVar(&how.dryRun, "dry-run", false, "list what would go, and delete nothing")
	cmd.Flags().BoolVarP(&how.yes, "yes", "y", false, "answer yes to every question")
	cmd.RunE = a.action(func(ctx context.Context, names []string) error {
		minAge, err := settings.Duration(*age)
		if err != nil {
			return misusef("--older-than: %w", err)
		}
		runs, err := a.endedRuns(ctx, names, minAge)
		if err != nil {
			return err
		}
		how.named = len(names) > 0
		prune, verb := a.pruneRuns, "deleted "
		if *worktrees {
			prune = a.pruneWorktrees
		}
		if how.dryRun {
			verb = "would delete "
		}
		gone, err := prune(ctx, runs, how)
		if a.json && gone != nil {
			return errors.Join(err, a.out.PrintJSON(gone))
		}
		if len(gone) == 0 && err == nil {
			a.out.Println("There is nothing to delete.")
		}
		for _, name := range gone {
			a.out.Println(verb + display.Line(name))
		}
		return err
	})
	return a.withJSON(cmd)
}

// endedRuns returns the named runs, or else all, that ended at least minAge ago.
func (a *app) endedRuns(ctx context.Context, names []string, minAge time.Duration) (ended []*cueline.State, _ error) {
	runs, err := a.namedOrAll(ctx, names)
	for _, run := range runs {
		switch s := run.State; {
		case s == nil:
		case !s.Status.Final() && len(names) > 0:
			return nil, failure(controller.CodeRunNotFinal, "cancel it first", "run %s is %s", s.RunID, s.Status)
		case s.Status.Final() && time.Since(s.UpdatedAt) >= minAge:
			ended = append(ended, s)
		}
	}
	return ended, err
}

// pruneRuns deletes the runs that can go, and returns their ids.
func (a *app) pruneRuns(ctx context.Context, runs []*cueline.State, how pruning) (deleted []string, failed error) {
	runs, err := a.withoutNeeded(ctx, runs, how)
	if err != nil {
		return nil, err
	}
	if len(runs) > 0 && !how.named && !how.dryRun && !how.yes && a.interactive() &&
		!a.confirm(ctx, "Delete "+display.Count(len(runs), "run")+", with no way back?") {
		return nil, exitError
	}
	deleted = []string{}
	for _, run := range runs {
		if !how.dryRun {
			err = cueline.Delete(ctx, run.RunID, a.options)
		}
		if ctx.Err() != nil {
			return deleted, ctx.Err()
		} else if err != nil {
			a.complain(err) // one run that cannot be deleted stops no other
			failed = exitError
			continue
		}
		deleted = append(deleted, run.RunID)
		if w := worktreeOf(run); w != nil && run.Parent == nil && exists(w.Root) {
			a.err.Println("The worktree of " + run.RunID + " stays. To remove it: git worktree remove " + display.Line(argv.Quote(w.Root)))
		}
	}
	return deleted, failed
}

// withoutNeeded leaves out the runs whose loss would cost more than their own record.
func (a *app) withoutNeeded(ctx context.Context, runs []*cueline.State, how pruning) ([]*cueline.State, error) {
	needed, err := a.whyNeeded(ctx, runs, !how.named)
	if err != nil {
		return nil, err
	}
	var rest []*cueline.State
	for _, run := range runs {
		switch why := needed[run.RunID]; {
		case why == "":
		case !how.named:
			a.err.Printf("kept %s, since %s; to delete it: %s\n", run.RunID, why, a.commandOn("prune --yes", run.RunID))
			continue
		case how.yes, !how.dryRun && a.interactive() && a.confirm(ctx, "Delete "+run.RunID+", although "+why+"?"):
		default:
			return nil, failure(codeRunKept, "add --yes to delete it anyway", "nothing was deleted, since run %s is still needed: %s", run.RunID, why)
		}
		rest = append(rest, run)
	}
	return rest, nil
}

// whyNeeded says, for each of the runs that should not go, why. With keepUndone, those
// that hold an undo are taken to stay, and so need the runs before them.
func (a *app) whyNeeded(ctx context.Context, runs []*cueline.State, keepUndone bool) (map[string]string, error) {
	needed, going := map[string]string{}, map[string]bool{}
	for _, run := range runs {
		_, undone, err := cueline.Undone(ctx, run.RunID, a.options)
		if err != nil {
			return nil, err
		}
		if going[run.RunID] = !undone || !keepUndone; undone {
			needed[run.RunID] = "it holds the only copy of what an undo took away"
		}
	}
	all, err := a.newestFirst(ctx)
	for _, run := range all { // a follow-up comes before its parent
		if s := run.State; s != nil && s.Parent != nil && (!going[s.RunID] || keepUndone && needed[s.RunID] != "") {
			needed[s.Parent.RunID] = cmp.Or(needed[s.Parent.RunID], "its follow-up "+s.RunID+" builds on it")
		}
	}
	return needed, err
}
