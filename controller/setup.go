package controller

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/cueline-go/cueline/controller/internal/core"
	"github.com/cueline-go/cueline/internal/checkpoint"
	"github.com/cueline-go/cueline/internal/git"
	"github.com/cueline-go/cueline/internal/realpath"
	"github.com/cueline-go/cueline/internal/workspace"
	"github.com/cueline-go/cueline/routing"
)

// setUp fixes all that a run's first event records.
func (c Config) setUp(ctx context.Context) (_ *core.Setup, refused *Error) {
	s := &core.Setup{Format: core.Format, Facts: core.Facts{Nonce: core.Digest(rand.Text())[:32]}}
	if s.Workdir, refused = c.workdir(); refused != nil {
		return nil, refused
	}
	s.Temp = realpath.Of(os.TempDir())
	s.Project = core.Digest(s.Workdir)[:32]
	if repo, ok := git.Around(s.Workdir); ok {
		// Worktrees of one repository hold mostly the same files.
		s.Project, s.Prefix = core.Digest(realpath.Of(repo.Common))[:32], core.ValidText(repo.Prefix(s.Workdir))
	}
	if s.Routing, refused = c.anchoredRouting(); refused != nil {
		return nil, refused
	}
	if s.Policy, refused = settlePolicy(c.Policy, *s, c.open(*s)); refused != nil {
		return nil, refused
	}
	if cache, err := os.UserCacheDir(); err == nil && len(s.Policy.Checks) > 0 && !realpath.Contains(realpath.Of(cache), realpath.Of(c.Home)) {
		s.Cache = cache
	}
	if refused = cmp.Or(c.checkUploads(), c.checksCanRun(ctx, s), c.chooseReviewer(ctx, s)); refused != nil {
		return nil, refused
	}

	if c.simulated == nil {
		rules, err := workspace.ReadRules(ctx, s.Workdir)
		if err == nil {
			s.Ignore, err = json.Marshal(rules)
		}
		if ctx.Err() != nil {
			return nil, notStarted(ctx)
		} else if err != nil {
			return nil, core.Failure(CodeWorkdirInvalid, "choose a project's own folder", "cannot read the workdir: %w", err)
		}
	}
	s.Environment = c.environment(ctx, s)
	s.Patterns = patternsOf(s.Policy.Protect, s.Workdir)
	files := c.open(*s)
	s.Overview = c.masker(nil, nil, nil)(files.Describe(ctx))
	if c.isSimulator() && !core.Gated(s.Policy) {
		s.NoCheckpoints = "the runner only pretends"
		return s, nil
	}
	matched, err := files.MatchPatterns(ctx)
	if err == nil {
		s.Patterns = matched[:len(s.Patterns)]
		s.Start, err = c.open(*s).Take(ctx, checkpoint.Options{})
	}
	switch {
	case ctx.Err() != nil:
		refused = notStarted(ctx)
	case err != nil && core.Gated(s.Policy):
		refused = core.Failure(CodeCheckpointFailed, "fix that, or run without checks, protected paths and review", "the gates need checkpoints: %w", err)
	case err != nil:
		s.NoCheckpoints = core.ValidText(err.Error())
	}
	if s.BaseTree = s.Start.Tree; refused != nil {
		c.warn("cannot remove unused checkpoints", c.removeFiles(ctx, *s))
		return nil, refused
	}
	return s, nil
}

func (c Config) workdir() (string, *Error) {
	dir := realpath.Of(c.Workdir)
	if err := workspace.CheckRoot(dir); err != nil {
		return "", core.Failure(CodeWorkdirInvalid, "choose a project's own folder as the workdir", "%w", err)
	}
	if realpath.Contains(dir, realpath.Of(c.Home)) {
		return "", core.Failure(CodeWorkdirInvalid, "move CUELINE_HOME out of the workdir", "%s contains cueline's home, whose records jobs could then change", dir)
	}
	return dir, nil
}

func (c Config) anchoredRouting() (*routing.Config, *Error) {
	if c.Routing == nil {
		return nil, core.Failure(CodeRoutingInvalid, "set Routing", "there is no routing")
	}
	if err := c.Routing.Validate(); err != nil {
		return nil, routingFailure(err)
	}
	return c.Routing.Anchored(realpath.Of(".")), nil
}

// newRouting returns the routing that this Continue was handed, if it differs.
func (c Config) newRouting(s core.Setup) (*routing.Config, *Error) {
	if c.Routing == nil {
		return nil, nil
	}
	config, refused := c.anchoredRouting()
	if refused != nil {
		return nil, refused
	}
	// The bundled routing has gained this lane, and a program may pass that to any run.
	if s.Format == 1 && core.SameJSON(config.Lanes["live"].Candidates, routing.Default().Lanes["live"].Candidates) {
		delete(config.Lanes, "live")
	}
	if core.SameJSON(config, s.Routing) {
		return nil, nil
	}
	if s.Format == 1 && hasCandidate(config, func(c routing.Candidate) bool { return c.UseSandbox || c.ACP }) {
		return nil, core.Failure(CodePolicyFixed, "leave those lanes out, or start a new run", "a run that release 1.0 started can have no sandboxed lane and no live agent")
	}
	was, _ := s.Routing.Candidate(s.Policy.Review, s.Reviewer)
	if now, _ := config.Candidate(s.Policy.Review, s.Reviewer); !core.SameJSON(now, was) {
		return nil, core.Failure(CodePolicyFixed, "keep that candidate as it was", "the new routing changes the run's reviewer, %s", was.ID)
	}
	return config, nil
}

// changePolicy notes what the caller changes of the policy. It refuses what Continue
// cannot honour, which is safer than to ignore it. The options of the Start always pass.
func (c Config) changePolicy(s core.Setup, with *core.Resumption) *Error {
	const next = "leave it out, or start a new run"
	if !c.isWorkdirOf(s) {
		return core.Failure(CodePolicyFixed, next, "the run's workdir is fixed as %s", s.Workdir)
	}
	asked, refused := settlePolicy(c.Policy, s, c.open(s))
	if refused != nil {
		return refused
	}
	changeable := []string{"max_rounds", "max_duration", "prompt_budget", "evidence"}
	if s.Format > 1 {
		changeable = append(changeable, "network", "allow_read", "allow_write", "check_writable")
		with.PromptBudget, with.Evidence, with.Network = c.Policy.PromptBudget, c.Policy.Evidence, c.Policy.Network
		with.Allowed = core.Allowed{Read: asked.AllowRead, Write: asked.AllowWrite, CheckWrite: asked.CheckWritable}
	}
	for _, path := range slices.Concat(with.Allowed.Read, with.Allowed.Write, with.Allowed.CheckWrite) {
		// It could not be taken back, and every later job would be refused for it.
		if home := realpath.Of(c.Home); realpath.Contains(home, realpath.Of(path)) || !slices.Contains(with.Allowed.Read, path) && realpath.Contains(realpath.Of(path), home) {
			return core.Failure(CodePolicyInvalid, "name a narrower path", "%s overlaps cueline's home, which no job may use", path)
		}
	}
	want, have := fields(asked), fields(s.Policy)
	for _, name := range slices.Sorted(maps.Keys(fields(c.Policy))) {
		if !slices.Contains(changeable, name) && !bytes.Equal(want[name], have[name]) {
			return core.Failure(CodePolicyFixed, next, "the run's policy is fixed, and its %s is not %s", name, want[name])
		}
	}
	return nil
}

// isWorkdirOf reports whether the caller names no workdir, the run's, or the one in
// their own checkout for which the run's worktree stands.
func (c Config) isWorkdirOf(s core.Setup) bool {
	dir := realpath.Of(c.Workdir)
	return c.Workdir == "" || dir == s.Workdir || s.Worktree != nil && dir == filepath.Join(s.Worktree.Checkout, s.Prefix)
}

// fields returns the fields of a policy that are set.
func fields(p Policy) (set map[string]json.RawMessage) {
	data, _ := json.Marshal(p) // a Policy always encodes
	_ = json.Unmarshal(data, &set)
	return set
}
