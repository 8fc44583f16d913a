package mcpserver

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/steer"
	"github.com/cueline-go/cueline/internal/git"
	"github.com/cueline-go/cueline/internal/realpath"
	"github.com/cueline-go/cueline/routing"
)

// defaultRounds is the budget of a policy that names none.
const defaultRounds = 12

// bounds refuses the tool calls that would go beyond what the user allowed.
type bounds struct {
	root   string
	policy cueline.Policy
	// routing is as a run records it, or nil if it is left to the drivers.
	routing  *routing.Config
	worktree bool
	saved    func(dir string) (Saved, error)
}

func newBounds(config Config) (bounds, error) {
	b := bounds{root: realpath.Of(config.Root), policy: config.Runs.Options.Policy, worktree: config.Worktree, saved: config.Saved}
	if info, err := os.Stat(b.root); err != nil || !info.IsDir() {
		return b, refusal(controller.CodeWorkdirInvalid, "give --root a project's folder", "the root %s is not a folder", b.root)
	}
	if given := config.Runs.Options.Routing; given != nil {
		b.routing = given.Anchored(realpath.Of("."))
	}
	if b.saved == nil {
		b.saved = func(string) (Saved, error) { return Saved{}, nil }
	}
	return b, nil
}

// resolve says where path leads, from dir if it is relative.
func resolve(dir, path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	return realpath.Of(path)
}

// folder resolves a folder that the client names.
func (b bounds) folder(asked string) (string, error) {
	dir := resolve(b.root, asked)
	if !realpath.Contains(b.root, dir) {
		return "", refusal(codeOutsideRoot, "name a folder inside it", "%q leads outside the server's root, %s", asked, b.root)
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", refusal(controller.CodeWorkdirInvalid, "name a folder that exists", "%q is not a folder", asked)
	}
	return dir, nil
}

// policyIn returns the policy of a run in dir: the server's, with all that the
// project's saved settings demand besides. What they would allow is left out.
//
// It refuses a folder in which the gates would mean less. For example, `go test ./...`
// tests only part of a project from one of its subfolders.
func (b bounds) policyIn(dir string) (cueline.Policy, error) {
	saved, err := b.saved(dir)
	if err != nil {
		return cueline.Policy{}, err
	}
	p := b.policy
	if len(p.Checks)+len(p.Protect) > 0 && dir != b.root {
		return p, refusal(codeBeyondLimit, "leave workdir out", "the server's checks and protected paths are those of %s", b.root)
	}
	if len(saved.Policy.Checks) > 0 && dir != b.root && !saved.checksAreFor(dir) {
		return p, refusal(codeBeyondLimit, "name the project's own folder as the workdir", "the saved checks are for a whole project, and %s is only part of one", dir)
	}
	p.Checks = union(saved.Policy.Checks, p.Checks, sameCheck(dir))
	p.Protect = union(saved.Policy.Protect, p.Protect, samePattern(dir))
	p.SandboxChecks = p.SandboxChecks || saved.Policy.SandboxChecks
	if saved.Policy.Work != "" && workFreedom(saved.Policy) < workFreedom(p) {
		p.Work = saved.Policy.Work
	}
	if saved.Policy.Network != "" && networkFreedom(saved.Policy) < networkFreedom(p) {
		p.Network = saved.Policy.Network
	}
	return p, nil
}

// checksAreFor reports whether dir is the folder that the checks were saved for, or a
// whole repository for which the user saved them together with others.
func (s Saved) checksAreFor(dir string) bool {
	_, isRepo := git.At(dir)
	_, savedInRepo := git.Around(s.Project)
	return dir == s.Project || isRepo && (s.Project == "" || !savedInRepo)
}

func union[T any](first, second []T, same func(T, T) bool) []T {
	return append(slices.Clone(first), slices.DeleteFunc(slices.Clone(second), func(v T) bool { return subset([]T{v}, first, same) })...)
}

func (b bounds) checkRounds(asked int) error {
	if limit := cmp.Or(b.policy.MaxRounds, defaultRounds); asked < 0 || asked > limit {
		return refusal(codeBeyondLimit, "ask within that, or leave it out", "max_rounds is %d, and the server allows 1 to %d", asked, limit)
	}
	return nil
}

// holds looks at a recorded folder as it was and as it is, since a link may have
// taken its place.
func (b bounds) holds(dir string) bool {
	return realpath.Contains(b.root, dir) && realpath.Contains(b.root, realpath.Of(dir))
}

// folderOf returns the folder inside the root that a run belongs to: its workdir, or
// the one that its worktree stands for.
func (b bounds) folderOf(run *cueline.State) (string, error) {
	switch project := steer.Project(run); {
	case b.holds(run.Workdir):
		return run.Workdir, nil
	case b.holds(project) && realpath.Of(run.Workdir) == run.Workdir:
		return project, nil
	}
	return "", refusal(codeOutsideRoot, "the user can reach it with the cueline command", "run %s is not inside the server's root, %s", run.RunID, b.root)
}

// checkSteerable refuses a run that somebody started with more freedom than the
// server has. To direct it would be to borrow that freedom.
func (b bounds) checkSteerable(run *cueline.State) error {
	dir, err := b.folderOf(run)
	if err != nil {
		return err
	}
	ours, err := b.policyIn(dir)
	if err != nil && !hasCode(err, codeBeyondLimit) {
		return err
	}
	setting := widerSetting(ours, run)
	switch {
	case err != nil:
		setting = "checks and protected paths"
	case b.worktree && run.Worktree == nil:
		setting = "worktree setting"
	case b.routing != nil && !withinRouting(b.routing, run):
		setting = "routing"
	}
	if setting != "" {
		return refusal(codeBeyondLimit, "start a new run, or leave this one to the user", "run %s does not keep to the server's %s", run.RunID, setting)
	}
	return nil
}
