package controller

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/cueline-go/cueline/controller/internal/core"
	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/internal/home"
	"github.com/cueline-go/cueline/internal/realpath"
)

// settlePolicy returns the policy with its defaults filled in and its paths made
// relative to the workspace.
func settlePolicy(p Policy, s core.Setup, files tree) (Policy, *Error) {
	invalid := func(format string, args ...any) (Policy, *Error) {
		return Policy{}, core.Failure(CodePolicyInvalid, "fix the policy", format, args...)
	}
	if min(p.MaxRounds, p.MaxStagnantRounds, p.MaxConcurrent) < 0 || min(p.MaxDuration, p.MaxRetryWait, p.MaxCheckWait) < 0 {
		return invalid("a limit is negative")
	}
	p.MaxRounds = cmp.Or(p.MaxRounds, 12)
	p.MaxStagnantRounds = cmp.Or(p.MaxStagnantRounds, 3)
	p.MaxRetryWait = cmp.Or(p.MaxRetryWait, time.Hour)
	p.MaxConcurrent = cmp.Or(p.MaxConcurrent, 4)
	if p.Work = cmp.Or(p.Work, WorkAllow); p.Work != WorkAllow && p.Work != WorkAsk && p.Work != WorkDeny {
		return invalid("work is %q, not allow, ask or deny", p.Work)
	}
	if len(p.Include) > 0 {
		p.Context = cmp.Or(p.Context, ContextAuto)
	}
	if p.Context == ContextAuto {
		p.MaxCheckWait = cmp.Or(p.MaxCheckWait, time.Minute)
	}
	p.Network = cmp.Or(p.Network, NetworkAsk)
	switch {
	case !slices.Contains([]NetworkPolicy{NetworkAllow, NetworkAsk, NetworkDeny}, p.Network):
		return invalid("network is %q, not allow, ask or deny", p.Network)
	case p.SandboxChecks && p.UnconfinedChecks:
		return invalid("checks cannot be both sandboxed and unconfined")
	case !slices.Contains([]ContextPolicy{"", ContextAuto, ContextNone}, p.Context):
		return invalid("context is %q, not auto or none", p.Context)
	case len(p.Include) > 0 && p.Context == ContextNone:
		return invalid("files cannot be included when the context is none")
	case !slices.Contains([]EvidenceFormat{"", EvidenceJSON, EvidencePlain}, p.Evidence):
		return invalid("evidence is %q, not plain or json", p.Evidence)
	case p.PromptBudget != 0 && p.PromptBudget < core.MinPromptBudget:
		return invalid("the prompt budget is %d, and the briefing alone needs %d", p.PromptBudget, core.MinPromptBudget)
	case slices.ContainsFunc(p.Env, func(name string) bool { return name == "" || strings.ContainsAny(name, "= \x00") }):
		return invalid("the environment is given as %q, but takes only names; set each value in your shell", p.Env)
	}
	if p.RequireConfinement && p.UnconfinedChecks {
		return invalid("checks cannot be unconfined when confinement is required")
	}

	var err error
	if p.Protect, err = mapPaths(p.Protect, func(path string) (string, error) { return protectedName(path, s, files) }); err != nil {
		return invalid("cannot protect a path: %w", err)
	}
	for _, paths := range []*[]string{&p.CheckWritable, &p.AllowRead, &p.AllowWrite} {
		if *paths, err = mapPaths(*paths, home.Expand); err != nil {
			return invalid("%w", err)
		}
	}
	checks := p.Checks
	p.Checks = nil
	for _, c := range checks {
		if c, err = settleCheck(c, s.Format, files); err != nil {
			return invalid("%w", err)
		}
		if slices.ContainsFunc(p.Checks, func(other Check) bool { return other.Name == c.Name }) {
			return invalid("two checks are named %q", c.Name)
		}
		p.Checks = append(p.Checks, c)
	}
	return p, nil
}

func settleCheck(c Check, format int, files tree) (_ Check, err error) {
	isCommand := len(c.Argv) > 0 && c.Argv[0] != ""
	if isCommand == (c.Path != "") || isCommand && (c.Changed || c.Contains != "") || c.Timeout < 0 {
		return c, fmt.Errorf("the check %q must be either a command or a path, with no negative timeout", cmp.Or(c.Name, c.String()))
	}
	if !isCommand {
		if c.Path, err = files.Resolve(".", c.Path); err != nil {
			return c, fmt.Errorf("cannot check a path: %w", err)
		}
	}
	if isCommand && format > 1 && strings.HasPrefix(c.Argv[0], "~/") {
		c.Name, c.Argv = cmp.Or(c.Name, c.String()), slices.Clone(c.Argv)
		if c.Argv[0], err = home.Expand(c.Argv[0]); err != nil {
			return c, err
		}
	}
	c.Name = strings.TrimSpace(cmp.Or(c.Name, c.String()))
	c.Timeout = cmp.Or(c.Timeout, 10*time.Minute)
	return c, nil
}

func mapPaths(paths []string, resolve func(string) (string, error)) ([]string, error) {
	var out []string
	for _, path := range paths {
		resolved, err := resolve(path)
		if err != nil {
			return nil, err
		}
		out = append(out, resolved)
	}
	return out, nil
}

// protectedName returns a protected path or glob as it counts from the workdir.
// A link is not followed, since the link itself is protected too.
func protectedName(name string, s core.Setup, files tree) (string, error) {
	if s.Format == 1 {
		return files.Resolve(".", name)
	}
	rel := filepath.Clean(name)
	if filepath.IsAbs(name) {
		rel, _ = filepath.Rel(s.Workdir, filepath.Join(realpath.Of(filepath.Dir(rel)), filepath.Base(rel)))
	}
	if !filepath.IsLocal(rel) || name == "" || rel != core.ValidText(rel) {
		return "", fmt.Errorf("%q is not a path inside the workspace", name)
	}
	rel = filepath.ToSlash(rel)
	if patternsOf([]string{rel}, s.Workdir)[0].Glob && (!doublestar.ValidatePattern(rel) || strings.Count(rel, "{") > 3) {
		return "", fmt.Errorf("%q is neither a path that exists nor a glob such as *_test.go or src/**/*.test.{js,ts}", name)
	}
	return rel, nil
}

// patternsOf takes a name for a glob unless something has that very name.
func patternsOf(names []string, workdir string) (patterns []filetree.Pattern) {
	for _, name := range names {
		_, missing := os.Lstat(filepath.Join(workdir, name))
		patterns = append(patterns, filetree.Pattern{Text: name, Glob: missing != nil && strings.ContainsAny(name, "*?[{")})
	}
	return patterns
}
