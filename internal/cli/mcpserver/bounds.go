package mcpserver

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/home"
	"github.com/cueline-go/cueline/internal/realpath"
	"github.com/cueline-go/cueline/routing"
)

// defaultRounds is the budget of a policy that names none.
const defaultRounds = 12

// bounds is all that stands between a tool call and what the user did not allow.
type bounds struct {
	root   string
	policy cueline.Policy
	// routing is as a run records it, or nil if it is left to the drivers.
	routing *routing.Config
}

func newBounds(config Config) (bounds, error) {
	b := bounds{root: realpath.Of(config.Root), policy: config.Options.Policy}
	if info, err := os.Stat(b.root); err != nil || !info.IsDir() {
		return b, refusal(controller.CodeWorkdirInvalid, "give --root a project's folder", "the root %s is not a folder", b.root)
	}
	if config.Options.Routing != nil {
		b.routing = config.Options.Routing.Anchored(realpath.Of("."))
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

// pinned says that every run must work in the root itself. Checks and protected
// paths count from the workdir, so in another folder they would mean less.
func (b bounds) pinned() bool { return len(b.policy.Checks)+len(b.policy.Protect) > 0 }

// workdir resolves the folder that the client asks for.
func (b bounds) workdir(asked string) (string, error) {
	dir := resolve(b.root, asked)
	if !realpath.Contains(b.root, dir) {
		return "", refusal(codeOutsideRoot, "name a folder inside it", "%q leads outside the server's root, %s", asked, b.root)
	}
	if b.pinned() && dir != b.root {
		return "", refusal(codeBeyondLimit, "leave workdir out", "the server's checks and protected paths are those of %s", b.root)
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", refusal(controller.CodeWorkdirInvalid, "name a folder that exists", "%q is not a folder", asked)
	}
	return dir, nil
}

func (b bounds) checkRounds(asked int) error {
	if limit := cmp.Or(b.policy.MaxRounds, defaultRounds); asked < 0 || asked > limit {
		return refusal(codeBeyondLimit, "ask within that, or leave it out", "max_rounds is %d, and the server allows 1 to %d", asked, limit)
	}
	return nil
}

// checkVisible looks at the workdir as it was and as it is, since a link may
// have taken its place.
func (b bounds) checkVisible(run *cueline.State) error {
	if !realpath.Contains(b.root, run.Workdir) || !realpath.Contains(b.root, realpath.Of(run.Workdir)) {
		return refusal(codeOutsideRoot, "the user can reach it with the cueline command", "run %s is not inside the server's root, %s", run.RunID, b.root)
	}
	return nil
}

// checkSteerable refuses a run that somebody started with more freedom than the
// server has. To direct it would be to borrow that freedom.
func (b bounds) checkSteerable(run *cueline.State) error {
	if setting := b.widerSetting(run); setting != "" {
		return refusal(codeBeyondLimit, "start a new run, or leave this one to the user", "run %s does not keep to the server's %s", run.RunID, setting)
	}
	return nil
}

func (b bounds) widerSetting(run *cueline.State) string {
	ours, theirs := b.policy, run.Policy
	samePath := func(a, b string) bool { return resolve(run.Workdir, a) == resolve(run.Workdir, b) }
	sameCheck := func(a, b cueline.Check) bool {
		return slices.Equal(a.Argv, b.Argv) && samePath(a.Path, b.Path) && a.Changed == b.Changed && a.Contains == b.Contains
	}
	sameWritable := func(recorded, given string) bool {
		expanded, err := home.Expand(given)
		return err == nil && expanded == recorded
	}
	switch {
	case freedom(theirs.Work) > freedom(ours.Work):
		return "work policy"
	case b.pinned() && run.Workdir != b.root, !subset(ours.Checks, theirs.Checks, sameCheck), !subset(ours.Protect, theirs.Protect, samePath):
		return "checks and protected paths"
	case ours.Review != "" && theirs.Review != ours.Review:
		return "review"
	case ours.RequireConfinement && !theirs.RequireConfinement, theirs.UnconfinedChecks && !ours.UnconfinedChecks,
		!subset(theirs.CheckWritable, ours.CheckWritable, sameWritable):
		return "confinement"
	case b.routing != nil && !sameRouting(b.routing, run.Routing):
		return "routing"
	}
	return ""
}

func freedom(work controller.WorkPolicy) int {
	return slices.Index([]controller.WorkPolicy{cueline.WorkDeny, cueline.WorkAsk, cueline.WorkAllow}, cmp.Or(work, cueline.WorkAllow))
}

func subset[T any](part, whole []T, same func(T, T) bool) bool {
	for _, p := range part {
		if !slices.ContainsFunc(whole, func(w T) bool { return same(p, w) }) {
			return false
		}
	}
	return true
}

// sameRouting compares what the log keeps, which is the JSON.
func sameRouting(a, b *routing.Config) bool {
	first, errFirst := json.Marshal(a)
	second, errSecond := json.Marshal(b)
	return errFirst == nil && errSecond == nil && bytes.Equal(first, second)
}
