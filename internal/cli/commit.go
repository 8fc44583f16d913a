package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/internal/cli/argv"
	"github.com/cueline-go/cueline/internal/cli/terminal"
	"github.com/cueline-go/cueline/internal/cli/view"
	"github.com/cueline-go/cueline/internal/display"
	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/internal/git"
)

// defaultBranch is the value of a --branch that has no name.
const defaultBranch = "cueline/RUN"

func (a *app) commitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "commit RUN",
		Short: "Commit what a complete run changed, and nothing else",
		Long: `Commit what a complete run changed, together with the runs that it follows up.
Your other staged and unstaged work stays as it is. It refuses files that have
changed since they passed the checks, or that held your uncommitted edits before
the run. No git hook runs, and nothing is pushed.`,
		Example:           "  cueline commit .\n  cueline commit . --branch\n  cueline commit . --branch fix-leak -m \"Fix the leak\"",
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: a.complete,
	}
	var how cueline.CommitOptions
	cmd.Flags().StringVar(&how.Branch, "branch", "", "commit on a new branch, with this `NAME` if you give one, and switch to it")
	cmd.Flags().Lookup("branch").NoOptDefVal = defaultBranch
	cmd.Flags().StringVarP(&how.Message, "message", "m", "", "use this `TEXT` in place of the controller's final text")
	cmd.Flags().BoolVar(&how.Outputs, "outputs", false, "also commit the untracked files that checks wrote")
	cmd.RunE = a.action(func(ctx context.Context, args []string) error {
		// A flag whose value is optional takes it only after "=", so --branch NAME leaves NAME among the arguments.
		for _, use := range a.flagUses(cmd, 0) {
			if use.Name == "branch" && use.Value == defaultBranch && use.Start < use.End && len(args) == 2 {
				how.Branch, args = args[use.Start], []string{args[1-use.Start]}
			}
		}
		if len(args) > 1 {
			return misusef("commit takes one run; give a message with -m, and a branch with --branch")
		} else if cmd.Flags().Changed("branch") && how.Branch == "" {
			return misusef("the branch's name is empty")
		}
		state, err := a.loadRun(ctx, args[0])
		if err == nil {
			err = a.confirmProject(ctx, cmd, args[0], state)
		}
		if err != nil {
			return err
		}
		if how.Branch == defaultBranch {
			how.Branch = branchFor(state)
		}
		if how.Branch == currentBranch(ctx, state.Workdir) {
			how.Branch = "" // as in a worktree, or when the command is repeated
		}
		commit, err := cueline.Commit(ctx, state.RunID, how, a.options)
		switch {
		case err != nil && a.undoneFiles(ctx, state).Total > 0:
			return failure(coded(err).Code, "the run's work was undone, so first bring it back with `"+a.commandOn("redo", state.RunID)+"`", "%s", coded(err).Message)
		case err != nil:
			return err
		case a.json:
			return a.out.PrintJSON(commit)
		}
		a.printCommit(a.out, state, commit)
		return nil
	})
	return a.withJSON(cmd)
}

// branchFor returns the name of a run's own branch.
func branchFor(run *cueline.State) string {
	if w := worktreeOf(run); w != nil {
		return w.Branch
	}
	return "cueline/" + run.RunID
}

func currentBranch(ctx context.Context, dir string) string {
	branch, _ := git.Command{Dir: dir}.Output(ctx, "branch", "--show-current") // Commit reports a failure
	return branch
}

func (a *app) printCommit(out *terminal.Stream, run *cueline.State, c cueline.Committed) {
	verb, place := "Committed", "on branch "+display.Line(c.Branch)
	if c.Existed {
		verb = "Committed already,"
	}
	if c.Branch == "" {
		place = "on no branch"
	}
	out.Printf("%s as %.12s %s\n", verb, c.Commit, place)
	view.PrintChanges(out, c.Changes, view.FewFiles)
	if len(c.Outputs) > 0 {
		out.Printf("Not committed, since checks wrote them: %s\n  To commit them too: %s\n", display.Line(filetree.Names(c.Outputs)), a.commandOn("commit --outputs", run.RunID))
	}
	if len(c.Ignored) > 0 {
		out.Println("Not committed, since git ignores them: " + display.Line(filetree.Names(c.Ignored)))
	}

	var steps []string
	branch, receipt := argv.Quote(c.Branch), "receipt"
	if slices.Contains([]string{"", "main", "master"}, c.Branch) { // a pull request needs a branch of its own
		branch = branchFor(run)
		steps = append(steps, "git branch "+branch+" "+c.Commit[:12])
	}
	if run.Parent != nil {
		receipt += " --chain"
	}
	printCommands(out, "To open a pull request, with the receipt as its body", append(steps,
		"git push -u origin "+branch, a.commandOn(receipt, run.RunID)+" | gh pr create --head "+branch+" --fill --body-file -"))
	if worktreeOf(run) != nil && c.Branch != "" {
		printCommands(out, "Or, in your own checkout", []string{"git merge " + argv.Quote(c.Branch), "cueline prune --worktrees"})
	}
}
