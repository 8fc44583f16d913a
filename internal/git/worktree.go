package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/internal/disk"
)

// A Worktree is a second checkout of a repository, on a branch of its own.
type Worktree struct {
	// Checkout is the top of the user's own, and Root that of the worktree.
	Checkout, Root, Branch string
}

// WorktreeAround returns the worktree of that branch which holds dir, going by its
// path alone: CHECKOUT-cueline/NAME is on the branch cueline/NAME.
func WorktreeAround(dir, branch string) (Worktree, bool) {
	for root := dir; branch != "" && root != filepath.Dir(root); root = filepath.Dir(root) {
		if checkout, ok := strings.CutSuffix(filepath.Dir(root), "-cueline"); ok && "cueline/"+filepath.Base(root) == branch {
			return Worktree{Checkout: checkout, Root: root, Branch: branch}, true
		}
	}
	return Worktree{}, false
}

// Add checks HEAD out, submodules included. It returns what it could not do for a
// submodule. After an error nothing is left.
func (w Worktree) Add(ctx context.Context) (warnings []string, _ error) {
	git := Command{Dir: w.Checkout, Config: []string{"core.longpaths=true"}}
	if _, err := os.Lstat(w.Root); err == nil {
		return nil, fmt.Errorf("%s exists already", w.Root)
	}
	if _, err := git.Output(ctx, "branch", "--no-track", w.Branch, "HEAD"); err != nil {
		return nil, err
	}
	// The files come in a step of their own, which runs no hook in any version of git.
	_, err := git.Output(ctx, "worktree", "add", "--quiet", "--no-checkout", w.Root, w.Branch)
	if git.Dir = w.Root; err == nil {
		_, err = git.Output(ctx, "reset", "--quiet", "--hard", "--no-recurse-submodules")
	}
	if err != nil {
		_ = w.Remove(context.WithoutCancel(ctx))
		return nil, err
	}
	return fillSubmodules(ctx, w.Checkout, w.Root), nil
}

// submodules returns the path of each of a checkout's submodules, by its name.
func submodules(ctx context.Context, dir string) map[string]string {
	paths := map[string]string{}
	records, _ := Command{Dir: dir}.Records(ctx, "config", "-z", "--file", ".gitmodules", "--get-regexp", `^submodule\..*\.path$`) // it fails if there is none
	for _, record := range records {
		if key, path, _ := strings.Cut(record, "\n"); filepath.IsLocal(path) {
			paths[strings.TrimSuffix(strings.TrimPrefix(key, "submodule."), ".path")] = path
		}
	}
	return paths
}

// fillSubmodules clones each from the user's own copy, if they have one, which takes
// no network and has their unpushed commits.
func fillSubmodules(ctx context.Context, from, to string) (warnings []string) {
	for name, path := range submodules(ctx, to) {
		git := Command{Dir: to, Env: []string{"GIT_TERMINAL_PROMPT=0"}}
		if _, local := At(filepath.Join(from, path)); local {
			git.Config = []string{"protocol.file.allow=always", "submodule." + name + ".url=" + filepath.Join(from, path)}
		}
		if _, err := git.Output(ctx, "submodule", "--quiet", "update", "--init", "--checkout", "--", path); err != nil {
			warnings = append(warnings, fmt.Sprintf("the worktree lacks the submodule %s: %v", path, err))
			continue
		}
		warnings = append(warnings, fillSubmodules(ctx, filepath.Join(from, path), filepath.Join(to, path))...)
	}
	return warnings
}

// Uncommitted lists the paths that differ from HEAD in a checkout, untracked ones
// included. With ignored, it lists those that git ignores instead.
func Uncommitted(ctx context.Context, dir string, ignored bool) (paths []string, _ error) {
	args := []string{"status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=none", "--untracked-files=all"}
	if ignored {
		args = append(args, "--ignored=matching")
	}
	records, err := Command{Dir: dir, Env: []string{"GIT_OPTIONAL_LOCKS=0"}}.Records(ctx, args...)
	for _, record := range records {
		if strings.HasPrefix(record, "!!") == ignored {
			paths = append(paths, record[len("XY "):])
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(paths))), err
}

// Bring makes paths in the worktree what they are in the checkout. It returns those
// that it cannot: changed submodules and other repositories.
func (w Worktree) Bring(paths []string) (left []string, _ error) {
	from, err := os.OpenRoot(w.Checkout)
	if err != nil {
		return nil, err
	}
	defer from.Close()
	to, err := os.OpenRoot(w.Root)
	if err != nil {
		return nil, err
	}
	defer to.Close()
	for _, path := range paths {
		if _, nested := At(filepath.Join(w.Checkout, path)); nested {
			left = append(left, path)
		} else if err := bring(from, to, path); err != nil {
			return nil, fmt.Errorf("cannot bring %s along: %w", path, err)
		}
	}
	return left, nil
}

func bring(from, to *os.Root, path string) error {
	if err := to.RemoveAll(path); err != nil && !disk.Absent(err) {
		return err
	}
	info, err := from.Lstat(path)
	if disk.Absent(err) || err == nil && info.IsDir() {
		return nil // the files of a folder have their own entries
	} else if err = errors.Join(err, to.MkdirAll(filepath.Dir(path), 0o777)); err != nil {
		return err
	}
	if target, err := from.Readlink(path); err == nil {
		return to.Symlink(target, path)
	}
	f, _, err := disk.Open(from.OpenFile, path)
	if err != nil {
		return err
	}
	defer f.Close()
	return disk.Replace(to, path, f, info.Mode().Perm())
}

// Unsaved says what would be lost with the worktree, if anything but ignored files
// would, and lists those.
func (w Worktree) Unsaved(ctx context.Context) (reason string, ignored []string, _ error) {
	if _, ok := At(w.Root); ok {
		var err error
		if reason, ignored, err = unsaved(ctx, w.Checkout, w.Root, false); reason != "" || err != nil {
			return reason, nil, err
		}
	}
	tip, _ := Command{Dir: w.Checkout}.Output(ctx, "rev-parse", "--quiet", "--verify", "refs/heads/"+w.Branch)
	if tip != "" && !isMerged(ctx, w.Checkout, tip) {
		return "its branch " + w.Branch + " is not merged", nil, nil
	}
	return "", ignored, nil
}

func unsaved(ctx context.Context, checkout, root string, submodule bool) (reason string, ignored []string, _ error) {
	changed, err := Uncommitted(ctx, root, false)
	if err != nil || len(changed) > 0 {
		return "it has uncommitted changes", nil, err
	}
	// A submodule's commits and stashes are in the worktree's own copy of it.
	list := []string{"rev-parse", "HEAD"}
	if submodule {
		list = []string{"rev-list", "HEAD", "--all", "--not", "--remotes", "--tags"}
	}
	commits, err := Command{Dir: root}.Output(ctx, list...)
	for commit := range strings.FieldsSeq(commits) {
		if _, missing := (Command{Dir: checkout}).Output(ctx, "cat-file", "-e", commit); missing != nil || !submodule && !isMerged(ctx, checkout, commit) {
			return "it has commits that are not merged", nil, nil
		}
	}
	if err != nil {
		return "", nil, err
	}
	if ignored, err = Uncommitted(ctx, root, true); err != nil {
		return "", nil, err
	}
	for _, path := range submodules(ctx, root) {
		if _, ok := At(filepath.Join(root, path)); !ok {
			continue
		}
		reason, more, err := unsaved(ctx, filepath.Join(checkout, path), filepath.Join(root, path), true)
		if reason != "" || err != nil {
			return reason, nil, err
		}
		for _, name := range more {
			ignored = append(ignored, path+"/"+name)
		}
	}
	return "", ignored, nil
}

func isMerged(ctx context.Context, checkout, commit string) bool {
	_, err := Command{Dir: checkout}.Output(ctx, "merge-base", "--is-ancestor", commit, "HEAD")
	return err == nil
}

// Remove deletes the worktree and its branch, whatever they hold.
func (w Worktree) Remove(ctx context.Context) (err error) {
	git := Command{Dir: w.Checkout}
	if _, err = git.Output(ctx, "worktree", "remove", "--force", "--force", w.Root); err != nil {
		if _, missing := os.Lstat(w.Root); disk.Absent(missing) {
			err = nil
		}
	}
	if tip, _ := git.Output(ctx, "rev-parse", "--quiet", "--verify", "refs/heads/"+w.Branch); tip != "" && err == nil {
		_, err = git.Output(ctx, "branch", "--delete", "--force", w.Branch)
	}
	_ = os.Remove(filepath.Dir(w.Root)) // only if no other run has a worktree there
	return err
}
