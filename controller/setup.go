package controller

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"os"
	"slices"

	"github.com/cueline-go/cueline/internal/realpath"
	"github.com/cueline-go/cueline/internal/workspace"
	"github.com/cueline-go/cueline/routing"
)

// setUp fixes all that a run's first event records.
func (c Config) setUp(ctx context.Context) (_ *setup, refused *Error) {
	s := &setup{Format: format, ground: ground{Nonce: digest(rand.Text())[:32]}}
	if s.Workdir, refused = c.workdir(); refused != nil {
		return nil, refused
	}
	if s.Routing, refused = c.anchoredRouting(); refused != nil {
		return nil, refused
	}
	if s.Policy, refused = c.Policy.settled(c.open(s.Workdir, s.ground, Policy{})); refused != nil {
		return nil, refused
	}
	if cache, err := os.UserCacheDir(); err == nil && len(s.Policy.Checks) > 0 && !realpath.Contains(realpath.Of(cache), realpath.Of(c.Home)) {
		s.Cache = cache
	}
	if refused = cmp.Or(c.checksCanRun(ctx, s), c.chooseReviewer(ctx, s)); refused != nil {
		return nil, refused
	}

	if c.simulated == nil {
		var err error
		if s.Ignore, err = workspace.ReadRules(ctx, s.Workdir); ctx.Err() != nil {
			return nil, interrupted(ctx.Err())
		} else if err != nil {
			return nil, failure(CodeWorkdirInvalid, "choose a project's own folder", "cannot read the workdir: %w", err)
		}
	}
	files := c.open(s.Workdir, s.ground, s.Policy)
	s.Overview = c.masker(nil, nil)(files.Describe(ctx))
	if c.pretends() && !s.Policy.gated() {
		s.NoCheckpoints = "the runner only pretends"
		return s, nil
	}
	base, err := files.Checkpoint(ctx, workspace.Span{})
	switch {
	case ctx.Err() != nil:
		return nil, interrupted(ctx.Err())
	case err != nil && s.Policy.gated():
		return nil, failure(CodeCheckpointFailed, "mend that, or run without checks, protected paths and review", "the gates need checkpoints: %w", err)
	case err != nil:
		s.NoCheckpoints = validText(err.Error())
	}
	s.BaseTree = base.Tree
	return s, nil
}

func (c Config) workdir() (string, *Error) {
	const next = "choose a project's own folder as the workdir"
	dir := realpath.Of(c.Workdir)
	if info, err := os.Stat(dir); err != nil {
		return "", failure(CodeWorkdirInvalid, next, "%w", err)
	} else if !info.IsDir() || dir != validText(dir) {
		return "", failure(CodeWorkdirInvalid, next, "%q is not a folder with a name in UTF-8", dir)
	}
	if user, err := os.UserHomeDir(); err == nil && realpath.Contains(dir, realpath.Of(user)) {
		return "", failure(CodeWorkdirInvalid, next, "%s contains your home folder, which jobs could then change", dir)
	}
	if realpath.Contains(dir, realpath.Of(c.Home)) {
		return "", failure(CodeWorkdirInvalid, "move CUELINE_HOME out of the workdir", "%s contains cueline's home, whose records jobs could then change", dir)
	}
	return dir, nil
}

func (c Config) anchoredRouting() (*routing.Config, *Error) {
	if c.Routing == nil {
		return nil, failure(CodeRoutingInvalid, "set Routing", "there is no routing")
	}
	if err := c.Routing.Validate(); err != nil {
		return nil, routingFailure(err)
	}
	return c.Routing.Anchored(realpath.Of(".")), nil
}

// newRouting returns the routing that this Continue was handed, if it differs.
func (c Config) newRouting(r *run) (*routing.Config, *Error) {
	if c.Routing == nil {
		return nil, nil
	}
	config, refused := c.anchoredRouting()
	if refused != nil || sameJSON(config, r.Routing) {
		return nil, refused
	}
	was, _ := r.Routing.Candidate(r.Policy.Review, r.Ground.Reviewer)
	if now, _ := config.Candidate(r.Policy.Review, r.Ground.Reviewer); !sameJSON(now, was) {
		return nil, failure(CodePolicyFixed, "keep that candidate as it was", "the new routing changes the run's reviewer, %s", was.ID)
	}
	return config, nil
}

// checkUnchanged refuses what Continue cannot honour, which is safer than to
// ignore it. The options of the Start always pass.
func (c Config) checkUnchanged(r *run) *Error {
	const next = "leave it out, or start a new run"
	if c.Workdir != "" && realpath.Of(c.Workdir) != r.Workdir {
		return failure(CodePolicyFixed, next, "the run's workdir is fixed as %s", r.Workdir)
	}
	asked, refused := c.Policy.settled(c.workspaceOf(r))
	if refused != nil {
		return refused
	}
	want, have := fields(asked), fields(r.Policy)
	for _, name := range slices.Sorted(maps.Keys(fields(c.Policy))) {
		if name != "max_rounds" && name != "max_duration" && !bytes.Equal(want[name], have[name]) {
			return failure(CodePolicyFixed, next, "the run's policy is fixed, and its %s is not %s", name, want[name])
		}
	}
	return nil
}

// fields returns the fields of a policy that are set.
func fields(p Policy) (set map[string]json.RawMessage) {
	_ = json.Unmarshal(plainJSON(p), &set)
	return set
}

// plainJSON encodes a value of our own plain types, which cannot fail.
func plainJSON(v any) []byte {
	data, _ := json.Marshal(v)
	return data
}

func sameJSON(a, b any) bool { return bytes.Equal(plainJSON(a), plainJSON(b)) }

func hashJSON(v any) string { return digest(string(plainJSON(v))) }
