package controller

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/controller/internal/core"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/secret"
	"github.com/cueline-go/cueline/runner"
)

// environment returns what a run keeps of this process's environment.
func (c Config) environment(ctx context.Context, s *core.Setup) core.Environment {
	needed := slices.Concat(s.Policy.Env, c.adapter().SecretEnv)
	for name, lane := range s.Routing.Lanes {
		for _, candidate := range lane.Candidates {
			if len(missing(candidate.PassEnv)) < len(candidate.PassEnv) && c.probe(ctx, s, name, candidate.ID, envelope.Advise) == nil {
				needed = append(needed, candidate.PassEnv...)
			}
		}
	}
	e := core.Environment{Toolchain: runner.Toolchain(os.Environ()), Values: map[string]string{}}
	for _, name := range s.Policy.Env {
		e.Values[name] = os.Getenv(name)
	}
	declared := slices.Concat(c.adapter().SecretEnv, s.Routing.PassedEnv())
	masker := secret.NewMasker(os.Environ(), declared)
	for _, pair := range slices.Sorted(slices.Values(os.Environ())) {
		name, value, _ := strings.Cut(pair, "=")
		named := secret.LooksSecret(name) || slices.Contains(declared, name)
		_, kept := e.Values[name]
		if value == "" || !named && !kept {
			continue
		}
		// A value such as a proxy's URL may hold a password.
		masked := masker.Mask(value) != value
		if masked && named {
			e.Masked = append(e.Masked, name)
		}
		if masked || named || value != core.ValidText(value) {
			if delete(e.Values, name); slices.Contains(needed, name) {
				e.Needed = append(e.Needed, name)
			}
		}
	}
	return e
}

// missing returns those of the variables that this process lacks.
func missing(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return os.Getenv(name) != "" })
}

// resumeEnvironment refuses to continue a run without a secret that it needs, and
// notes those that it can no longer mask.
func (c Config) resumeEnvironment(ctx context.Context, r *core.Run, s *core.Setup, with *core.Resumption) *Error {
	const next = "set that and continue the run, or go on without by continuing with --refresh-env"
	needed := missing(s.Environment.Needed)
	// The last controller's key is of no use to another, nor to one that was given a key in code.
	if holder, ok := c.Browser.(SecretHolder); ok && len(holder.Secrets()) > 0 || c.adapter().Name != r.Driver().Adapter {
		needed = slices.DeleteFunc(needed, func(name string) bool { return slices.Contains(r.Driver().Withhold, name) })
	}
	with.Unmasked = missing(s.Environment.Masked)
	switch {
	case c.RefreshEnv:
		with.Environment = new(c.environment(ctx, s))
		s.Environment = *with.Environment
	case len(needed) > 0:
		return core.Failure(CodeSecretMissing, next, "the run needs %s, which was set when it started and is not set here", strings.Join(needed, ", "))
	case len(with.Unmasked) > 0 && c.RequireSecrets:
		return core.Failure(CodeSecretMissing, "continue the run with `cueline continue "+r.ID()+"` from the shell in which it started",
			"%s was set when the run started and is not set here, so its value could reach the controller unmasked", strings.Join(with.Unmasked, ", "))
	}
	// Each is warned of once.
	with.Unmasked = slices.DeleteFunc(with.Unmasked, r.WarnedOf)
	return nil
}

// inEnvironment gives a job the values of the variables that the user named, where this process has others.
func inEnvironment(job runner.Job, e core.Environment) runner.Job {
	var set, unset []string
	for _, name := range slices.Sorted(maps.Keys(e.Values)) {
		switch value := e.Values[name]; {
		case value == os.Getenv(name):
		case value == "":
			unset = append(unset, name)
		default:
			set = append(set, name+"="+value)
		}
	}
	// The job's own come last, and so win.
	job.Env, job.Withhold = append(set, job.Env...), append(unset, job.Withhold...)
	return job
}

// available is the runner's Available, in the run's environment.
func (c Config) available(s core.Setup) func(context.Context, runner.Job) error {
	return func(ctx context.Context, job runner.Job) error {
		if job.Sandbox != nil { // any other runner would ignore that field
			if err := runner.CanSandbox(ctx, c.Runner); err != nil {
				return err
			}
		}
		return c.Runner.Available(ctx, inEnvironment(job, s.Environment))
	}
}
