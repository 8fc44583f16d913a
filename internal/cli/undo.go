package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/argv"
	"github.com/cueline-go/cueline/internal/cli/view"
	"github.com/cueline-go/cueline/internal/display"
	"github.com/cueline-go/cueline/internal/git"
)

// An undone is what undo --json prints.
type undone struct {
	cueline.Changes
	// Redo is the command that brings back what the undo removed.
	Redo string `json:"redo,omitempty"`
}

func (a *app) undoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "undo RUN [JOB]",
		Short: "Take back what a run, or one job, changed",
		Long: `Take back what a run, or one job, changed: all of it or nothing, and never over a
later edit. "cueline redo" brings back all that it overwrites or deletes.

It asks first about a change that may be yours, such as one made during a check.`,
		Args: cobra.RangeArgs(1, 2),
	}
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask: also undo what may be your own edits, and remove the files that checks wrote")
	return a.onProject(a.withJSON(cmd), func(ctx context.Context, state *cueline.State, args []string) error {
		scope := cueline.UndoScope{Job: strings.Join(args, ""), Confirmed: *yes}
		if len(args) > 0 && scope.Job == "" {
			return misusef("the job's name is empty")
		}
		_, inRepo := git.Around(state.Workdir)
		wasCommitted := inRepo && state.Status == cueline.Complete && !hasUncommittedChanges(ctx, state)
		changes, err := cueline.Undo(ctx, state.RunID, scope, a.options)
		if err != nil && coded(err).Code == controller.CodeUndoUnconfirmed {
			doubt := coded(err)
			if !a.interactive() || !a.confirm(ctx, "Careful: "+display.Line(doubt.Message)+".\nUndo them too? `cueline redo` can bring them back.") {
				return failure(doubt.Code, "nothing was changed; read `"+a.commandOn("diff", state.RunID)+"`, then add --yes to undo them too", "%s", doubt.Message)
			}
			scope.Confirmed = true
			changes, err = cueline.Undo(ctx, state.RunID, scope, a.options)
		}
		if err != nil {
			return err
		}
		done := undone{Changes: changes}
		if changes.Total > 0 {
			done.Redo = a.commandOn("redo", state.RunID)
		}
		if a.json {
			return a.out.PrintJSON(done)
		}
		a.printApplied(changes, "Undone, with these changes:", "There is nothing to undo.")
		if wasCommitted && hasUncommittedChanges(ctx, state) {
			a.out.Println("The commit that holds the run's work stays; git now sees the undo as an edit.")
		}
		if staged := stagedOtherwise(ctx, state.Workdir, changes.Files); len(staged) > 0 {
			printCommands(a.out, "Undo leaves git's index alone, and that has other versions. If a job staged them",
				[]string{"git -C " + argv.Quote(state.Workdir) + " restore --staged -- " + argv.Join(staged)})
		}
		if done.Redo != "" {
			printCommands(a.out, "To bring all of that back", []string{done.Redo})
		}
		return nil
	})
}

func (a *app) redoCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "redo RUN", Short: "Bring back what the run's latest undo took away", Args: cobra.ExactArgs(1)}
	return a.onProject(a.withJSON(cmd), func(ctx context.Context, state *cueline.State, _ []string) error {
		changes, err := cueline.Redo(ctx, state.RunID, a.options)
		if err != nil {
			return err
		} else if a.json {
			return a.out.PrintJSON(changes)
		}
		a.printApplied(changes, "Brought back, with these changes:", "There is nothing to bring back.")
		return nil
	})
}

// undoneFiles returns what undo has changed since the run's work. It is only for a hint.
func (a *app) undoneFiles(ctx context.Context, state *cueline.State) cueline.Changes {
	changes, _, _ := cueline.Undone(ctx, state.RunID, a.options)
	return changes
}

// printApplied lists what a command has just changed in the user's files.
func (a *app) printApplied(changes cueline.Changes, some, none string) {
	if changes.Total == 0 {
		some = none
	}
	a.out.Println(some)
	view.PrintChanges(a.out, changes, view.FewFiles)
}
