package cli

import (
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/terminal"
	"github.com/cueline-go/cueline/internal/cli/view"
	"github.com/cueline-go/cueline/internal/display"
)

func (a *app) diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "diff RUN [JOB]",
		Short:   "Print what a run, or one job, changed",
		Example: "  cueline diff last\n  cueline diff last fix > fix.patch",
		Args:    cobra.RangeArgs(1, 2),
	}
	return a.onRun(a.withJSON(cmd), func(ctx context.Context, state *cueline.State, args []string) error {
		name := strings.Join(args, "")
		diff := func(out io.Writer) error { return cueline.Diff(ctx, out, state.RunID, name, a.options) }
		switch {
		case a.json:
			var patch strings.Builder
			if err := diff(&patch); err != nil {
				return err
			}
			changes := state.Changes
			if job, ok := state.Job(name); ok {
				changes = job.Changes
			}
			return a.out.PrintJSON(struct {
				Changes cueline.Changes `json:"changes"`
				Patch   string          `json:"patch"`
			}{changes, patch.String()})
		case !a.out.IsTerminal:
			return diff(a.out)
		}
		patch, writer := io.Pipe()
		defer patch.Close()
		go func() { writer.CloseWithError(diff(writer)) }()
		return a.printLines(patch, a.patchLine)
	})
}

func (a *app) patchLine(line string) string {
	if line == "" {
		return ""
	}
	look := map[byte]terminal.Style{'+': terminal.Green, '-': terminal.Red, '@': terminal.Cyan, 'd': terminal.Bold}[line[0]]
	return a.out.Paint(look, strings.TrimSuffix(display.Reveal(line), "\n")) + "\n"
}

func (a *app) undoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "undo RUN [JOB]",
		Short: "Take back what a run, or one job, changed",
		Long:  "Take back what a run, or one job, changed: all of it or nothing, and never over\na later edit.",
		Args:  cobra.RangeArgs(1, 2),
	}
	yes := cmd.Flags().BoolP("yes", "y", false, "undo even a checkpoint that was taken late, and may hold somebody else's edits")
	return a.onRun(a.withJSON(cmd), func(ctx context.Context, state *cueline.State, args []string) error {
		scope := cueline.UndoScope{Job: strings.Join(args, ""), AcceptLate: *yes}
		if len(args) > 0 && scope.Job == "" {
			return misusef("the job's name is empty")
		}
		changes, err := cueline.Undo(ctx, state.RunID, scope, a.options)
		if err != nil && coded(err).Code == controller.CodeUndoUnconfirmed {
			doubt := coded(err)
			if !a.interactive() || !a.confirm(ctx, display.Line(doubt.Message)+".\nUndo it all the same?") {
				return failure(doubt.Code, "read its diff, then add --yes", "%s", doubt.Message)
			}
			scope.AcceptLate = true
			changes, err = cueline.Undo(ctx, state.RunID, scope, a.options)
		}
		switch {
		case err != nil:
			return err
		case a.json:
			return a.out.PrintJSON(changes)
		case changes.Total == 0:
			a.out.Println("There is nothing to undo.")
		default:
			a.out.Println("Undone, with these changes:")
			view.PrintChanges(a.out, changes)
		}
		return nil
	})
}
