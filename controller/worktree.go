package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/cueline-go/cueline/controller/internal/core"
	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/internal/checkpoint"
	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/internal/git"
	"github.com/cueline-go/cueline/internal/realpath"
	"github.com/cueline-go/cueline/internal/workspace"
)

// WorktreeOptions starts a run in a new git worktree of HEAD, on the branch
// cueline/RUN, so that the user can go on working in their own checkout.
type WorktreeOptions struct {
	// Uncommitted brings the checkout's uncommitted changes along. Otherwise the
	// run has a warning that names them.
	Uncommitted bool
	// Setup is a command, such as npm ci, that runs in the new workdir before the
	// run starts. It is the user's own, and so is not confined.
	Setup []string
}

// addWorktree makes the worktree for a run, and returns the folder in it that stands
// for the workdir. It lies beside the user's checkout: inside, their tools would
// find it, and in cueline's home no confined job could write.
func (c Config) addWorktree(ctx context.Context, runID string) (w git.Worktree, workdir string, warnings []string, _ *Error) {
	if err := eventlog.CheckRunID(runID); err != nil {
		return w, "", nil, storeFailure(runID, err)
	}
	dir := realpath.Of(c.Workdir)
	repo, _ := git.Around(dir)
	if _, err := (git.Command{Dir: dir}).Output(ctx, "rev-parse", "--verify", "HEAD"); err != nil || repo.Top == "" {
		return w, "", nil, core.Failure(CodeWorktreeFailed, "use a worktree only in a git repository that has a commit", "%s has no HEAD: %w", dir, err)
	}
	w = git.Worktree{Checkout: repo.Top, Root: filepath.Join(repo.Top+"-cueline", runID), Branch: "cueline/" + runID}
	warnings, err := w.Add(ctx)
	if err != nil {
		return w, "", nil, core.Failure(CodeWorktreeFailed, "fix that, or choose another run id", "%w", err)
	}
	workdir = filepath.Join(w.Root, repo.Prefix(dir))
	more, err := c.fillWorktree(ctx, w, workdir)
	if err != nil {
		c.warn("cannot remove an unused worktree", w.Remove(context.WithoutCancel(ctx)))
		return w, "", nil, core.Failure(CodeWorktreeFailed, "fix that, then try again", "%w", err)
	}
	return w, workdir, append(warnings, more...), nil
}

func (c Config) fillWorktree(ctx context.Context, w git.Worktree, workdir string) (warnings []string, _ error) {
	left, err := git.Uncommitted(ctx, w.Checkout, false)
	if err == nil && c.Worktree.Uncommitted {
		left, err = w.Bring(left)
	}
	if err != nil {
		return nil, err
	} else if len(left) > 0 {
		warnings = append(warnings, "these uncommitted changes were left behind, and are not in the worktree: "+filetree.Names(left))
	}
	if _, err := os.Stat(workdir); err != nil {
		return nil, fmt.Errorf("%s holds no committed file, so a worktree does not have it; bring the uncommitted changes along", realpath.Of(c.Workdir))
	}
	if argv := c.Worktree.Setup; len(argv) > 0 {
		setup := exec.CommandContext(ctx, argv[0], argv[1:]...)
		setup.Dir, setup.WaitDelay = workdir, time.Second
		if out, err := setup.CombinedOutput(); err != nil {
			text := strings.TrimSpace(c.masker(nil, nil, nil)(string(out)))
			return nil, fmt.Errorf("the set-up command %q failed: %w: %s", strings.Join(argv, " "), err, core.ValidText(text[max(0, len(text)-2000):]))
		}
	}
	return warnings, nil
}

// worktreeOf returns a run's worktree. Release 1.0 did not record it, but put it in
// the same place.
func worktreeOf(s *State) (git.Worktree, *Error) {
	if s.Worktree != nil {
		return git.Worktree(*s.Worktree), nil
	}
	if w, ok := git.WorktreeAround(s.Workdir, s.Labels["cli.branch"]); ok {
		return w, nil
	}
	return git.Worktree{}, core.Failure(CodeWorktreeFailed, "", "run %s has no worktree: it worked in %s itself", s.RunID, s.Workdir)
}

// Apply merges the changes of a run in a worktree into the user's own checkout.
func (c Config) Apply(ctx context.Context, runID string) (Changes, error) {
	runs, refused := c.chain(ctx, runID, true)
	if refused != nil {
		return Changes{}, refused
	}
	last := runs[len(runs)-1]
	w, refused := worktreeOf(last.State())
	if refused != nil {
		return Changes{}, refused
	} else if !last.Status().Final() {
		return Changes{}, core.Failure(CodeRunNotFinal, "let it end first", "run %s is %s", runID, last.Status())
	}
	joined, refused := c.join(ctx, runs)
	if refused != nil {
		return Changes{}, refused
	}
	setup := last.Setup()
	setup.Workdir = filepath.Join(w.Checkout, git.Repo{Top: w.Root}.Prefix(setup.Workdir))
	changes, err := c.mergeInto(ctx, setup, joined.History)
	if conflict, ok := errors.AsType[*checkpoint.Conflict](err); ok {
		return Changes{}, core.Failure(CodeApplyConflict, "commit the run and merge its branch "+w.Branch+" with git",
			"your checkout and the run have both changed %s, so nothing was changed", filetree.Names(conflict.Paths))
	} else if errors.Is(err, checkpoint.ErrEditedSince) {
		return Changes{}, core.Failure(CodeApplyConflict, "move that away, then try again", "%w", err)
	} else if err != nil {
		return Changes{}, core.Failure(CodeCheckpointFailed, "fix that, then try again", "%w", err)
	}
	list := core.Listed(changes, core.ValidText)
	if len(joined.Outputs) > 0 {
		list.Notes = []string{"left in the worktree, since checks wrote them: " + filetree.Names(filetree.Paths(joined.Outputs))}
	}
	return list, nil
}

// mergeInto merges a run's own changes into the workdir of another setup.
func (c Config) mergeInto(ctx context.Context, s core.Setup, history filetree.History) ([]filetree.Change, error) {
	rules, err := workspace.ReadRules(ctx, s.Workdir)
	if err == nil {
		s.Ignore, err = json.Marshal(rules)
	}
	if err != nil {
		return nil, err
	}
	files := c.openDisk(s)
	lease, err := files.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer lease.Release()
	before, err := files.Take(ctx, checkpoint.Options{FilesOnly: true})
	if err != nil {
		return nil, err
	}
	return files.Merge(ctx, history.OwnBase, before.Tree, history.Source)
}

// RemoveWorktree removes a run's worktree and its branch, if they are merged and clean.
func (c Config) RemoveWorktree(ctx context.Context, runID string, withIgnored bool) error {
	state, err := c.LoadState(ctx, runID)
	if err != nil {
		return err
	}
	w, refused := worktreeOf(state)
	if refused != nil {
		return refused
	}
	runs, err := c.List(ctx)
	if err != nil {
		return err
	}
	for _, run := range runs {
		if run.State != nil && !run.State.Status.Final() && realpath.Contains(w.Root, run.State.Workdir) {
			return core.Failure(CodeWorktreeKept, "let it end, or cancel it", "run %s still works in %s", run.RunID, w.Root)
		}
	}
	switch reason, ignored, err := w.Unsaved(ctx); {
	case err != nil:
		return core.Failure(CodeWorktreeFailed, "fix that, then try again", "%w", err)
	case reason != "":
		return core.Failure(CodeWorktreeKept, "commit and merge its work, or remove it with git worktree remove", "%s was kept, since %s", w.Root, reason)
	case len(ignored) > 0 && !withIgnored:
		return core.Failure(CodeWorktreeUnconfirmed, "confirm that they can go", "%s holds ignored files: %s", w.Root, filetree.Names(ignored))
	}
	if err := w.Remove(ctx); err != nil {
		return core.Failure(CodeWorktreeFailed, "fix that, then try again", "%w", err)
	}
	return nil
}
