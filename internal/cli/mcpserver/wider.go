package mcpserver

import (
	"bytes"
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/home"
	"github.com/cueline-go/cueline/internal/realpath"
	"github.com/cueline-go/cueline/routing"
)

// widerSetting names a setting in which a run is freer than a policy, or returns "".
func widerSetting(ours cueline.Policy, run *cueline.State) string {
	theirs, dir := run.Policy, run.Workdir
	sameProtected := samePattern(dir)
	if fromRelease1(run) { // which recorded where a link leads
		sameProtected = func(a, b string) bool { return resolve(dir, a) == resolve(dir, b) }
	}
	sameAllowed := func(recorded, given string) bool {
		expanded, err := home.Expand(given)
		return err == nil && expanded == recorded
	}
	switch {
	case workFreedom(theirs) > workFreedom(ours):
		return "work policy"
	case !fromRelease1(run) && networkFreedom(theirs) > networkFreedom(ours):
		return "network policy"
	case !subset(ours.Checks, theirs.Checks, sameCheck(dir)), !subset(ours.Protect, theirs.Protect, sameProtected):
		return "checks and protected paths"
	case ours.Review != "" && theirs.Review != ours.Review:
		return "review"
	case ours.RequireConfinement && !theirs.RequireConfinement, theirs.UnconfinedChecks && !ours.UnconfinedChecks,
		ours.SandboxChecks && !theirs.SandboxChecks:
		return "confinement"
	case !subset(theirs.CheckWritable, ours.CheckWritable, sameAllowed), !subset(theirs.AllowRead, ours.AllowRead, sameAllowed),
		!subset(theirs.AllowWrite, ours.AllowWrite, sameAllowed):
		return "allowed paths"
	case !subset(theirs.Env, ours.Env, func(a, b string) bool { return a == b }):
		return "environment variables"
	}
	return ""
}

// fromRelease1 relies on every later run recording a network policy.
func fromRelease1(run *cueline.State) bool { return run.Policy.Network == "" }

func workFreedom(p cueline.Policy) int {
	return slices.Index([]controller.WorkPolicy{cueline.WorkDeny, cueline.WorkAsk, cueline.WorkAllow}, cmp.Or(p.Work, cueline.WorkAllow))
}

func networkFreedom(p cueline.Policy) int {
	return slices.Index([]controller.NetworkPolicy{cueline.NetworkDeny, cueline.NetworkAsk, cueline.NetworkAllow}, cmp.Or(p.Network, cueline.NetworkAsk))
}

// sameCheck compares checks as a run in dir records them.
func sameCheck(dir string) func(a, b cueline.Check) bool {
	argv := func(c cueline.Check) []string {
		if len(c.Argv) == 0 || filepath.Dir(c.Argv[0])[0] != '~' {
			return c.Argv
		}
		program, _ := home.Expand(c.Argv[0]) // without a home, no run has this check
		return append([]string{program}, c.Argv[1:]...)
	}
	return func(a, b cueline.Check) bool {
		return slices.Equal(argv(a), argv(b)) && resolve(dir, a.Path) == resolve(dir, b.Path) && a.Changed == b.Changed && a.Contains == b.Contains
	}
}

// samePattern compares protected paths and globs as a run in dir records them. A link
// differs from its target, since protecting the target leaves the link free.
func samePattern(dir string) func(a, b string) bool {
	absolute := func(pattern string) string {
		if pattern = filepath.Clean(pattern); filepath.IsAbs(pattern) {
			return filepath.Join(realpath.Of(filepath.Dir(pattern)), filepath.Base(pattern))
		}
		return filepath.Join(dir, pattern)
	}
	return func(a, b string) bool { return absolute(a) == absolute(b) }
}

func subset[T any](part, whole []T, same func(T, T) bool) bool {
	for _, p := range part {
		if !slices.ContainsFunc(whole, func(w T) bool { return same(p, w) }) {
			return false
		}
	}
	return true
}

// withinRouting reports whether each lane of a run is one of ours. The bundled agents
// had other arguments in release 1.0, so its runs are compared by their names.
func withinRouting(ours *routing.Config, run *cueline.State) bool {
	if run.Routing == nil {
		return false
	}
	for name, lane := range run.Routing.Lanes {
		own, found := ours.Lanes[name]
		sameName := func(a, b routing.Candidate) bool { return a.ID == b.ID }
		if !found || !sameJSON(lane, own) && (!fromRelease1(run) || !subset(lane.Candidates, own.Candidates, sameName)) {
			return false
		}
	}
	return true
}

// sameJSON compares what the log keeps.
func sameJSON(a, b routing.Lane) bool {
	first, errFirst := json.Marshal(a)
	second, errSecond := json.Marshal(b)
	return errFirst == nil && errSecond == nil && bytes.Equal(first, second)
}
