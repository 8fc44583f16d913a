package cli

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/internal/git"
)

const branchLabel = labelPrefix + "branch"

// A worktree is a run's own checkout. It lies beside the user's: inside, their
// tools would find it, and in cueline's home no confined worker could write.
type worktree struct {
	checkout, root, branch string
	// workdir is the folder in root that stands for the user's workdir.
	workdir string
}

func addWorktree(ctx context.Context, dir, runID string) (worktree, error) {
	if err := eventlog.CheckRunID(runID); err != nil {
		return worktree{}, failure(controller.CodeRunIDInvalid, "", "%w", err)
	}
	place, err := git.Command{Dir: dir}.Output(ctx, "rev-parse", "--show-toplevel", "--show-prefix", "HEAD")
	if err != nil {
		return worktree{}, failure(codeWorktree, "use --worktree in a git repository that has a commit", "%w", err)
	}
	lines := strings.Split(place, "\n")
	w := worktree{checkout: filepath.Clean(lines[0]), branch: "cueline/" + runID}
	w.root = filepath.Join(w.checkout+"-cueline", runID)
	w.workdir = filepath.Join(w.root, lines[1])
	if _, err := (git.Command{Dir: w.checkout}).Output(ctx, "worktree", "add", "--quiet", "-b", w.branch, w.root, "HEAD"); err != nil {
		return worktree{}, failure(codeWorktree, "mend that, or choose another --run-id", "%w", err)
	}
	return w, nil
}

func (w worktree) remove(ctx context.Context) error {
	_, err := git.Command{Dir: w.checkout}.Output(ctx, "worktree", "remove", "--force", w.root)
	if err == nil {
		_, err = git.Command{Dir: w.checkout}.Output(ctx, "branch", "--delete", "--force", w.branch)
	}
	_ = os.Remove(filepath.Dir(w.root)) // only if no other run has a worktree there
	return err
}
