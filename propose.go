package cueline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/controller/runstate"
	"github.com/cueline-go/cueline/internal/failures"
	"github.com/cueline-go/cueline/internal/project"
	"github.com/cueline-go/cueline/internal/realpath"
	"github.com/cueline-go/cueline/internal/workspace"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

// A Proposal is how runs in a project could prove their results.
type Proposal struct {
	// Policy has Checks, Protect and SandboxChecks filled in.
	Policy Policy `json:"policy"`
	// Setup installs the project's dependencies, for [WorktreeOptions]. It has not been run.
	Setup []string `json:"setup,omitempty"`
	// Trials holds how each of the policy's checks ended today, in the same order.
	Trials []Job `json:"trials,omitempty"`
	// Notes says what was left out and why, and what else a person should know.
	Notes []string `json:"notes,omitempty"`
}

// Propose looks at the project in the workdir (Go, npm, Python, Cargo or make) and
// proposes checks, patterns that protect its tests, and a set-up command. It saves nothing.
//
// It runs each check as [Preview] does, and then again in the sandbox, which it proposes
// if every check ends the same there. Tests that fail today are still proposed; a linter
// that fails is not. Each trial may take Policy.MaxCheckWait, five minutes by default.
// If Policy.Checks is set, those checks are tried in place of any that it finds.
func Propose(ctx context.Context, opts Options) (Proposal, error) {
	dir := realpath.Of(opts.Workdir)
	if err := workspace.CheckRoot(dir); err != nil {
		return Proposal{}, &Error{Code: controller.CodeWorkdirInvalid, Message: err.Error(), Next: "choose a project's own folder", Err: err}
	}
	var guess project.Guess
	rules, err := workspace.ReadRules(ctx, dir)
	if err == nil {
		guess, err = project.Inspect(ctx, dir, rules.Root(dir))
	}
	if err != nil {
		return Proposal{}, &Error{Code: controller.CodeWorkdirInvalid, Message: "cannot read the project: " + err.Error(), Next: "choose a project's own folder", Err: err}
	}

	p := &proposer{Proposal: Proposal{Policy: opts.Policy, Setup: guess.Setup, Notes: guess.Notes}, opts: opts}
	p.Policy.Checks, p.Policy.Protect, p.Policy.SandboxChecks = nil, slices.Concat(opts.Policy.Protect, guess.Protect), false
	if len(opts.Policy.Checks) > 0 {
		guess.Checks = nil
	}
	for _, check := range opts.Policy.Checks {
		if err := p.consider(ctx, check, project.Check{}); err != nil {
			return Proposal{}, err
		}
	}
	for _, found := range guess.Checks {
		if err := p.consider(ctx, Check{Argv: found.Argv}, found); err != nil {
			return Proposal{}, err
		}
	}
	if len(p.Trials) > 0 && !opts.Policy.UnconfinedChecks {
		p.Policy.SandboxChecks, err = p.sandboxWorks(ctx)
	}
	return p.Proposal, err
}

// A proposer builds a Proposal.
type proposer struct {
	Proposal
	opts Options
}

func (p *proposer) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(p.Notes, note) {
		p.Notes = append(p.Notes, note)
	}
}

// consider tries a check, and proposes it unless it is of no use.
func (p *proposer) consider(ctx context.Context, check Check, found project.Check) error {
	trial, err := p.try(ctx, check, false)
	refused, _ := errors.AsType[*Error](err)
	missing := found.Missing != "" && strings.Contains(trial.Output, found.Missing)
	switch {
	case refused != nil && refused.Code == controller.CodePolicyInvalid && found.Argv != nil:
		p.note("left out: %s", refused.Message)
	case err != nil:
		return err
	case missing && found.Fallback != nil:
		return p.consider(ctx, Check{Argv: found.Fallback}, project.Check{Argv: found.Fallback})
	case missing:
		p.note("left out: `%s` says %q", check, found.Missing)
	case found.Optional && trial.Status != runner.Succeeded:
		p.note("left out: `%s` does not pass today, so it would hold up every run", check)
	default:
		p.Policy.Checks, p.Trials = append(p.Policy.Checks, check), append(p.Trials, trial)
	}
	return nil
}

// sandboxWorks reports whether each proposed check ends in the sandbox as it did outside.
func (p *proposer) sandboxWorks(ctx context.Context) (bool, error) {
	for i, check := range p.Policy.Checks {
		outside := p.Trials[i]
		if outside.Status != runner.Succeeded && len(failures.Locations(outside.Output)) == 0 {
			p.note("the sandbox was not tried, since `%s` did not pass outside it; try again once it does", check)
			return false, nil
		}
		inside, err := p.try(ctx, check, true)
		if refused, ok := errors.AsType[*Error](err); ok && refused.Code == controller.CodeNoSandbox {
			p.note("checks cannot be sandboxed here: %s", cmp.Or(refused.Err, err))
			return false, nil
		} else if err != nil {
			return false, err
		}
		if inside.Status != outside.Status || inside.Status != runner.Succeeded && !sameFailures(inside.Output, outside.Output) {
			p.note("checks are not sandboxed, since `%s` ends differently there (%s)", check, cmp.Or(inside.Error, string(inside.Status)))
			return false, nil
		}
	}
	return true, nil
}

// sameFailures reports whether two outputs point at the same lines of source.
func sameFailures(a, b string) bool {
	places := func(output string) (list []string) {
		for _, at := range failures.Locations(output) {
			list = append(list, fmt.Sprint(at.Path, ":", at.Line))
		}
		return slices.Compact(slices.Sorted(slices.Values(list)))
	}
	return slices.Equal(places(a), places(b))
}

// try runs one check as a run's first prompt would, and returns its job.
func (p *proposer) try(ctx context.Context, check Check, sandboxed bool) (Job, error) {
	opts := p.opts
	opts.Policy.Checks, opts.Policy.SandboxChecks, opts.Policy.Context = []Check{check}, sandboxed, runstate.ContextAuto
	opts.Policy.MaxCheckWait = cmp.Or(opts.Policy.MaxCheckWait, 5*time.Minute)
	// With no agent among the lanes, none is started to see whether it works.
	bundled := routing.Default()
	opts.Routing = &routing.Config{Version: bundled.Version, Lanes: map[string]routing.Lane{"read": bundled.Lanes["read"]}}
	state, err := Preview(ctx, "Run the project's tests.", opts)
	if err != nil {
		return Job{}, err
	}
	if state.Changes.Total > 0 {
		p.note("trying `%s` changed the project: %s", check, state.Changes)
	}
	return state.Jobs[len(state.Jobs)-1], nil
}
