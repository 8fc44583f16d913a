package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/internal/cli/steer"
	"github.com/cueline-go/cueline/internal/display"
	"github.com/cueline-go/cueline/internal/git"
	"github.com/cueline-go/cueline/internal/realpath"
)

// isOfThisProject reports whether a run worked in the current folder or above it, or
// below it in the same git repository.
func isOfThisProject(run *cueline.State) bool {
	here := realpath.Of(".")
	repo, inRepo := git.Around(here)
	return run.Workdir != "" && slices.ContainsFunc([]string{run.Workdir, steer.Project(run)}, func(dir string) bool {
		if !realpath.Contains(dir, here) && (!inRepo || !realpath.Contains(here, dir)) {
			return false
		}
		around, _ := git.Around(dir)
		return around.Top == repo.Top
	})
}

// confirmProject asks a person who named "last" before a command changes another project.
func (a *app) confirmProject(ctx context.Context, cmd *cobra.Command, name string, run *cueline.State) error {
	yes, _ := cmd.Flags().GetBool("yes") // not every command has it
	if yes || name != latestRun || run.Workdir == "" || isOfThisProject(run) {
		return nil
	}
	where := "the latest run, " + run.RunID + ", is of another project, " + display.Line(steer.Project(run))
	if !a.interactive() {
		a.warn(where)
	} else if !a.confirm(ctx, "Careful: "+where+":\n  "+display.Headline(run.Request)+"\nGo on with that run?") {
		return failure(codeDeclined, "`cueline "+cmd.Name()+" .` takes this project's latest run", "nothing was changed")
	}
	return nil
}

// onProject is onRun for a command that changes the run's project.
func (a *app) onProject(cmd *cobra.Command, do func(ctx context.Context, state *cueline.State, rest []string) error) *cobra.Command {
	return a.onRun(cmd, func(ctx context.Context, state *cueline.State, rest []string) error {
		if err := a.confirmProject(ctx, cmd, cmd.Flags().Arg(0), state); err != nil {
			return err
		}
		return do(ctx, state, rest)
	})
}
