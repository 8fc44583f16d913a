package cli

import (
	"context"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/internal/cli/argv"
	"github.com/cueline-go/cueline/internal/cli/settings"
	"github.com/cueline-go/cueline/internal/git"
	"github.com/cueline-go/cueline/internal/realpath"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

// startNotices returns what a person should know of a new run and cannot see in the
// command that they typed. The library's own warnings come with the run's events.
func (a *app) startNotices(ctx context.Context, o runSpec) (notes, warnings []string) {
	for _, name := range []string{"check", "protect"} {
		for _, item := range o.Chosen[name].Items {
			if item.Source != settings.FromFlag {
				notes = append(notes, name+" "+argv.Quote(item.Value)+", "+origin(item))
			}
		}
	}
	if len(o.LeftOut) > 0 && o.Parent != "" {
		warnings = append(warnings, "left out of this follow-up: "+strings.Join(o.LeftOut, ", "))
	} else if len(o.LeftOut) > 0 {
		warnings = append(warnings, "left out of this run, though saved: "+strings.Join(o.LeftOut, ", "))
	}
	if lift := liftsTestProtection(o); lift != "" && asksForTests(o.Request) {
		warnings = append(warnings, "the request seems to ask for tests, but this run can neither add nor change protected ones; to allow that, pass "+lift+" to a new run or a follow-up")
	}
	if _, inRepo := git.Around(realpath.Of(o.Workdir)); !inRepo && o.Parent == "" {
		notes = append(notes, "this folder is in no git repository, so diff and undo will work, but commit will not")
	}
	if len(o.Policy.Checks) == 0 {
		warnings = append(warnings, "this run has no check, so nothing tests its result; add --check, or save the project's checks with `cueline init`")
	}
	if o.Routing != nil {
		warnings = append(warnings, confinementWarnings(o.Policy, o.Routing, runner.CanConfine, func() error { return a.process.CanSandbox(ctx) })...)
	}
	return notes, warnings
}

// liftsTestProtection returns the flags that would unprotect tests, unless this very
// command line protects them.
func liftsTestProtection(o runSpec) string {
	var flags []string
	for _, pattern := range o.Policy.Protect {
		typed := slices.ContainsFunc(o.Chosen["protect"].Items, func(c settings.Choice) bool { return !c.IsSaved() && samePath(c.Value, pattern) })
		if !typed && (strings.Contains(pattern, "test") || strings.Contains(pattern, "spec")) {
			flags = append(flags, "--unprotect", pattern)
		}
	}
	return argv.Join(flags)
}

// asksForTests is a guess: yes for "Add a test", no for "Fix the failing test".
func asksForTests(request string) bool {
	matched, _ := regexp.MatchString(`(?i)\b(add|write|create|update|with) (an? |the |some )?([\w-]+ ){0,2}(tests?|test cases?)\b`, request) // the pattern is valid
	return matched
}

func origin(c settings.Choice) string {
	switch c.Source {
	case settings.FromProject:
		return "saved for " + c.Project
	case settings.FromUser:
		return "saved for all your projects"
	}
	return "from the " + string(c.Source)
}

// confinementWarnings names what is meant to be confined or sandboxed, and on this
// machine cannot be.
func confinementWarnings(policy cueline.Policy, config *routing.Config, canConfine, canSandbox func() error) (warnings []string) {
	var confined, sandboxed []string
	if !policy.SandboxChecks && !policy.UnconfinedChecks && slices.ContainsFunc(policy.Checks, func(c cueline.Check) bool { return len(c.Argv) > 0 }) {
		confined = append(confined, "the checks")
	}
	for _, name := range slices.Sorted(maps.Keys(config.Lanes)) {
		for _, c := range config.Lanes[name].Candidates {
			switch {
			case config.Lanes[name].Disabled || c.Disabled || len(c.Argv) == 0:
			case c.UseSandbox:
				sandboxed = append(sandboxed, name)
			case c.Confine && isInstalled(c.Argv[0]) && !slices.Contains(confined, c.ID):
				confined = append(confined, c.ID)
			}
		}
	}
	if len(confined) > 0 && !policy.RequireConfinement {
		if err := canConfine(); err != nil {
			warnings = append(warnings, strings.Join(confined, ", ")+" can write wherever you can, since this machine cannot confine them: "+err.Error())
		}
	}
	if len(sandboxed) > 0 && canSandbox() != nil {
		warnings = append(warnings, "the sandbox does not work here, so each command of the lane "+strings.Join(slices.Compact(sandboxed), ", ")+
			" needs your approval; `cueline doctor` says what to install")
	}
	return warnings
}

func isInstalled(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}
