package controller

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/realpath"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

// request puts the run's limits on a job.
func (s *setup) request(spec envelope.JobSpec) routing.Request {
	req := routing.Request{Spec: spec, Workspace: s.Workdir, ReadOnly: s.Policy.Work == WorkDeny, RequireConfinement: s.Policy.RequireConfinement}
	if spec.Mode == envelope.Work {
		req.Exclude = s.Reviewer
	}
	return req
}

func (r *run) setup() *setup {
	return &setup{Workdir: r.Workdir, Policy: r.Policy, Routing: r.Routing, ground: r.Ground}
}

// probe says why a candidate could not take a job now.
func (c Config) probe(ctx context.Context, s *setup, lane, candidate string, mode envelope.Mode) error {
	_, err := s.Routing.Choose(ctx, s.request(envelope.JobSpec{Lane: lane, Runner: candidate, Mode: mode, Task: "probe"}), c.Runner.Available)
	return err
}

func (c Config) usable(ctx context.Context, s *setup) map[string]map[envelope.Mode][]string {
	usable := map[string]map[envelope.Mode][]string{}
	for name, lane := range s.Routing.Lanes {
		modes := map[envelope.Mode][]string{}
		for _, candidate := range lane.Candidates {
			for _, mode := range []envelope.Mode{envelope.Advise, envelope.Work} {
				if c.probe(ctx, s, name, candidate.ID, mode) == nil {
					modes[mode] = append(modes[mode], candidate.ID)
				}
			}
		}
		if len(modes) > 0 && (name != checkLane || len(s.Policy.Checks) == 0) {
			usable[name] = modes
		}
	}
	return usable
}

// host records what this driver brings.
func (c Config) host(ctx context.Context, s *setup, withheld []string) host {
	adapter := c.adapter()
	secrets := slices.Concat(withheld, adapter.SecretEnv)
	slices.Sort(secrets)
	h := host{Adapter: adapter.Name, Withhold: slices.Compact(secrets), Usable: c.usable(ctx, s), BuiltinOrigin: c.builtinOrigin()}
	if reattacher, ok := c.Runner.(runner.Reattacher); ok {
		h.RunnerOrigin = reattacher.Origin()
	}
	return h
}

// builtinOrigin names the disk on which edits keep their journals.
func (c Config) builtinOrigin() string {
	machine, _ := os.Hostname()
	return digest(machine + " " + c.Home)[:16]
}

// chooseReviewer fixes the lane's first candidate that can review and leaves
// somebody else to do the work.
func (c Config) chooseReviewer(ctx context.Context, s *setup) *Error {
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
	return failure(CodeNoReviewer, "name a lane with an available agent that the work does not need", "lane %q has no independent reviewer: %w", lane, why)
}

// checksCanRun refuses a check whose program is not installed, which no job
// could mend. One inside the workspace may be yet to come.
func (c Config) checksCanRun(ctx context.Context, s *setup) *Error {
	for _, check := range s.Policy.Checks {
		if len(check.Argv) == 0 {
			continue
		}
		if job := s.checkJob(check); !realpath.Contains(s.Workdir, job.Argv[0]) {
			if err := c.Runner.Available(ctx, job); err != nil {
				return failure(CodePolicyInvalid, "install the program, or mend the check", "the check %q cannot run: %w", check.Name, err)
			}
		}
	}
	return nil
}

func (s *setup) checkJob(check Check) runner.Job {
	job := runner.Job{
		Lane: checkLane, Candidate: checkLane, Task: check.Name, Writes: true,
		Argv: check.program(s.Workdir), Workspace: s.Workdir, Dir: s.Workdir, Timeout: check.Timeout,
	}
	if !s.Policy.UnconfinedChecks {
		job.Confine = &runner.WriteRules{Writable: slices.Clone(s.Policy.CheckWritable), Required: s.Policy.RequireConfinement}
		if s.Cache != "" {
			job.Confine.Writable = append(job.Confine.Writable, s.Cache)
		}
	}
	return job
}

// resolve builds what the runner is given. With an error the job cannot start,
// but what is returned still serves to reattach it.
func (r *run) resolve(j *job) (resolved runner.Job, err error) {
	check, _ := r.Policy.check(j.Spec.Task)
	switch {
	case j.FromNode:
	case j.Kind == CheckJob && len(check.Argv) > 0:
		resolved = r.setup().checkJob(check)
		resolved.Withhold = r.Host.Withhold
	case j.Kind == CheckJob:
		resolved.Timeout = check.Timeout
	default:
		req := r.setup().request(j.Spec)
		req.Spec.Runner, req.Spec.Owns = j.Candidate, j.Route.Owns
		req.JobID, req.Dir = j.ID, filepath.Join(r.Workdir, filepath.FromSlash(j.Route.Dir))
		req.Withhold, req.Verbatim = r.Host.Withhold, j.Kind == ReviewJob
		resolved, err = r.Routing.Resolve(req)
	}
	resolved.ID, resolved.Key, resolved.Origin, resolved.Writes = j.ID, j.Spec.Key, j.Origin, j.writes()
	return resolved, err
}
