package controller

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/cueline-go/cueline/controller/internal/core"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/internal/realpath"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

// probe says why a candidate could not take a job now.
func (c Config) probe(ctx context.Context, s *core.Setup, lane, candidate string, mode envelope.Mode) error {
	_, err := s.Routing.Choose(ctx, s.Request(envelope.JobSpec{Lane: lane, Runner: candidate, Mode: mode, Task: "probe"}), c.available(*s))
	return err
}

// usable asks about all candidates at once, since a remote runner may take seconds.
func (c Config) usable(ctx context.Context, s *core.Setup) map[string]map[envelope.Mode][]string {
	type question struct {
		lane, candidate string
		mode            envelope.Mode
		usable          bool
	}
	var questions []*question
	var asking sync.WaitGroup
	for name, lane := range s.Routing.Lanes {
		for _, candidate := range lane.Candidates {
			for _, mode := range []envelope.Mode{envelope.Advise, envelope.Work} {
				q := &question{lane: name, candidate: candidate.ID, mode: mode}
				questions = append(questions, q)
				asking.Go(func() { q.usable = c.probe(ctx, s, q.lane, q.candidate, q.mode) == nil })
			}
		}
	}
	asking.Wait()
	usable := map[string]map[envelope.Mode][]string{}
	for _, q := range questions {
		if !q.usable || q.lane == core.CheckLane && len(s.Policy.Checks) > 0 {
			continue
		}
		if usable[q.lane] == nil {
			usable[q.lane] = map[envelope.Mode][]string{}
		}
		usable[q.lane][q.mode] = append(usable[q.lane][q.mode], q.candidate)
	}
	return usable
}

// driverInfo describes what this driver brings.
func (c Config) driverInfo(ctx context.Context, s *core.Setup, withheld []string) core.DriverInfo {
	adapter := c.adapter()
	var noSandbox string
	if sandboxer, ok := c.Runner.(runner.Sandboxer); ok && hasCandidate(s.Routing, func(c routing.Candidate) bool { return c.UseSandbox }) {
		if err := sandboxer.CanSandbox(ctx); err != nil {
			noSandbox = core.ValidText(err.Error())
		}
	}
	s.NoSandbox = noSandbox != ""
	secrets := slices.Concat(withheld, adapter.SecretEnv)
	if _, local := c.Store.(*eventlog.Dir); !local { // or else a check may need them for its own database
		secrets = append(secrets, s.StoreCredentials()...)
	}
	slices.Sort(secrets)
	h := core.DriverInfo{
		Adapter: adapter.Name, PromptBudget: adapter.PromptBudget, PlainEvidence: adapter.PlainEvidence, ByHand: adapter.ByHand,
		NoSandbox: noSandbox, Withhold: slices.Compact(secrets), Usable: c.usable(ctx, s), BuiltinOrigin: c.builtinOrigin(),
	}
	if reattacher, ok := c.Runner.(runner.Reattacher); ok {
		h.RunnerOrigin = reattacher.Origin()
	}
	return h
}

// builtinOrigin names the disk on which edits keep their journals.
func (c Config) builtinOrigin() string {
	machine, _ := os.Hostname()
	return core.Digest(machine + " " + c.Home)[:16]
}

// chooseReviewer fixes the lane's first candidate that can review and leaves
// somebody else to do the work.
func (c Config) chooseReviewer(ctx context.Context, s *core.Setup) *Error {
	lane := s.Policy.Review
	if lane == "" {
		return nil
	}
	canWork := func() bool {
		for _, modes := range c.usable(ctx, s) {
			if len(modes[envelope.Work]) > 0 {
				return true
			}
		}
		return false
	}
	couldWork := canWork()
	why := c.probe(ctx, s, lane, "", envelope.Advise)
	for _, candidate := range s.Routing.Lanes[lane].Candidates {
		if c.probe(ctx, s, lane, candidate.ID, envelope.Advise) != nil {
			continue
		}
		if s.Reviewer = candidate.ID; candidate.Builtin != "" {
			why = errors.New("a built-in cannot review")
		} else if couldWork && !canWork() {
			why = errors.New(candidate.ID + " would take no work, and no other candidate can")
		} else {
			return nil
		}
	}
	return core.Failure(CodeNoReviewer, "name a lane with an available agent that the work does not need", "lane %q has no independent reviewer: %w", lane, why)
}

// checksCanRun refuses a check whose program is not installed, which no job
// could fix. One inside the workspace may be yet to come.
func (c Config) checksCanRun(ctx context.Context, s *core.Setup) *Error {
	if err := c.canSandboxChecks(ctx, s); err != nil {
		return err
	}
	for _, check := range s.Policy.Checks {
		if len(check.Argv) == 0 {
			continue
		}
		if job := s.CheckJob(check, s.Workdir); !realpath.Contains(s.Workdir, job.Argv[0]) {
			if err := c.available(*s)(ctx, job); err != nil {
				return core.Failure(CodePolicyInvalid, "install the program, or fix the check", "the check %q cannot run: %w", check.Name, err)
			}
		}
	}
	return nil
}

func (c Config) canSandboxChecks(ctx context.Context, s *core.Setup) *Error {
	if !s.Policy.SandboxChecks || len(s.Policy.Checks) == 0 {
		return nil
	}
	if err := runner.CanSandbox(ctx, c.Runner); err != nil {
		return core.Failure(CodeNoSandbox, "fix that, or start a run whose checks are not sandboxed", "the checks are to run in a sandbox, but %w", err)
	}
	return nil
}

func hasCandidate(config *routing.Config, match func(routing.Candidate) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(config.Lanes)), func(lane routing.Lane) bool { return slices.ContainsFunc(lane.Candidates, match) })
}
