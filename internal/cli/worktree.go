package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/steer"
	"github.com/cueline-go/cueline/internal/display"
	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/internal/git"
)

// worktreeOf returns a run's worktree, or nil. Release 1.0 recorded only its branch.
func worktreeOf(run *cueline.State) *controller.Worktree {
	if w, ok := git.WorktreeAround(run.Workdir, run.Labels[labelPrefix+"branch"]); ok && run.Worktree == nil {
		return new(controller.Worktree(w))
	}
	return run.Worktree
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// describeWorktree says where a run's worktree is, and how it stands now.
func describeWorktree(ctx context.Context, w controller.Worktree, run *cueline.State) string {
	if !exists(w.Root) {
		return w.Root + ", which has been removed"
	}
	if hasUncommittedChanges(ctx, run) {
		return run.Workdir + ", uncommitted on branch " + w.Branch
	}
	return run.Workdir + ", on branch " + w.Branch
}

func (a *app) applyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply RUN",
		Short: "Bring what a run changed in its worktree into your own checkout",
		Long: `Bring what a run changed in its worktree into your own checkout, together with
the runs that it follows up. It merges with your edits, and commits nothing. If
there is a conflict it changes nothing, and names the files.`,
		Args: cobra.ExactArgs(1),
	}
	return a.onProject(a.withJSON(cmd), func(ctx context.Context, state *cueline.State, _ []string) error {
		changes, err := cueline.Apply(ctx, state.RunID, a.options)
		if err != nil {
			return err
		} else if a.json {
			return a.out.PrintJSON(changes)
		}
		if state.Status != cueline.Complete {
			a.warn("run " + state.RunID + " is " + string(state.Status) + ", so its changes have not passed its checks")
		}
		a.printApplied(changes, "Applied to "+display.Line(steer.Project(state))+", uncommitted:", "Your checkout has the run's changes already.")
		return nil
	})
}

// pruneWorktrees removes the runs' worktrees that are merged and clean, and returns their paths.
func (a *app) pruneWorktrees(ctx context.Context, runs []*cueline.State, how pruning) (removed []string, failed error) {
	removed, seen := []string{}, map[string]bool{}
	for _, run := range runs {
		w := worktreeOf(run)
		if w == nil || seen[w.Root] || !exists(w.Root) {
			continue
		}
		seen[w.Root] = true
		var err error
		if how.dryRun {
			err = wouldRemove(ctx, git.Worktree(*w), how.yes)
		} else {
			err = a.removeWorktree(ctx, run.RunID, how.yes)
		}
		switch {
		case err == nil:
			removed = append(removed, w.Root)
		case coded(err).Code == controller.CodeWorktreeUnconfirmed:
			a.err.Println("kept: " + display.Line(coded(err).Message) + "; add --yes if they can go")
		case coded(err).Code == controller.CodeWorktreeKept:
			a.err.Println(display.Line(coded(err).Message + "; " + coded(err).Next))
		default:
			a.complain(err)
			failed = exitError
		}
	}
	return removed, failed
}

func (a *app) removeWorktree(ctx context.Context, runID string, withIgnored bool) error {
	err := cueline.RemoveWorktree(ctx, runID, withIgnored, a.options)
	if err != nil && coded(err).Code == controller.CodeWorktreeUnconfirmed && a.interactive() &&
		a.confirm(ctx, display.Line(coded(err).Message)+".\nDelete them with the worktree, with no way back?") {
		return cueline.RemoveWorktree(ctx, runID, true, a.options)
	}
	return err
}

func wouldRemove(ctx context.Context, w git.Worktree, withIgnored bool) error {
	switch reason, ignored, err := w.Unsaved(ctx); {
	case err != nil:
		return err
	case reason != "":
		return failure(controller.CodeWorktreeKept, "commit and merge its work first", "%s would be kept, since %s", w.Root, reason)
	case len(ignored) > 0 && !withIgnored:
		return failure(controller.CodeWorktreeUnconfirmed, "", "%s holds ignored files: %s", w.Root, filetree.Names(ignored))
	}
	return nil
}
