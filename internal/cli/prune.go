package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/display"
)

func (a *app) pruneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prune [RUN...]",
		Short: "Delete runs that have ended, with their output and checkpoints",
		Long: `Delete the named runs, or else all that have ended, with their output and
checkpoints. A run that can be continued is never deleted, nor is a worktree.`,
		Example:           "  cueline prune --older-than 30d --dry-run",
		ValidArgsFunction: a.complete,
	}
	age := cmd.Flags().String("older-than", "0s", "only runs that ended at least this `TIME` ago, such as 12h or 30d")
	dryRun := cmd.Flags().Bool("dry-run", false, "list the runs, and delete nothing")
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask, even on a terminal")
	cmd.RunE = a.action(func(ctx context.Context, names []string) error {
		minAge, err := parseDuration(*age)
		if err != nil {
			return misusef("--older-than: %w", err)
		}
		ids, err := a.prunable(ctx, names, minAge)
		if err != nil {
			return err
		}
		if len(ids) > 0 && len(names) == 0 && !*dryRun && !*yes && a.interactive() &&
			!a.confirm(ctx, "Delete "+display.Count(len(ids), "run")+", with no way back?") {
			return exitError
		}
		verb, deleted := "would delete", ids
		if !*dryRun {
			verb = "deleted"
			deleted, err = a.deleteAll(ctx, ids)
		}
		if a.json {
			return errors.Join(err, a.out.PrintJSON(deleted))
		}
		if len(ids) == 0 {
			a.out.Println("There is nothing to delete.")
		}
		for _, id := range deleted {
			a.out.Println(verb + " " + id)
		}
		return err
	})
	return a.withJSON(cmd)
}

func (a *app) prunable(ctx context.Context, names []string, minAge time.Duration) (ids []string, err error) {
	var runs []cueline.Listing
	if len(names) == 0 {
		runs, err = a.newestFirst(ctx)
	}
	for _, name := range names {
		state, err := a.loadRun(ctx, name)
		if err != nil {
			return nil, err
		}
		if !state.Status.Final() {
			return nil, failure(controller.CodeRunNotFinal, "cancel it first", "run %s is %s", state.RunID, state.Status)
		}
		runs = append(runs, cueline.Listing{State: state})
	}
	ids, seen := []string{}, map[string]bool{}
	for _, run := range runs {
		if s := run.State; s != nil && s.Status.Final() && time.Since(s.UpdatedAt) >= minAge && !seen[s.RunID] {
			ids, seen[s.RunID] = append(ids, s.RunID), true
		}
	}
	return ids, err
}

// deleteAll goes on past a run that cannot be deleted.
func (a *app) deleteAll(ctx context.Context, ids []string) (deleted []string, failed error) {
	deleted = []string{}
	for _, id := range ids {
		if ctx.Err() != nil {
			return deleted, ctx.Err()
		}
		if err := cueline.Delete(ctx, id, a.options); err != nil {
			a.complain(err)
			failed = exitError
		} else {
			deleted = append(deleted, id)
		}
	}
	return deleted, failed
}
