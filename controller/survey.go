package controller

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/internal/workspace"
	"github.com/cueline-go/cueline/runner"
)

// maxListed is how many changed files an event lists.
const maxListed = 200

// A surveyor takes checkpoints and says what they show.
type surveyor struct {
	tools
	policy Policy
	// base is empty in a run without checkpoints.
	base      string
	leftovers workspace.Span
}

func (d *driver) surveyor() surveyor {
	return surveyor{tools: d.tools, policy: d.run.Policy, base: d.run.BaseTree, leftovers: d.run.Proof.Leftovers}
}

func checkpointFailure(err error) *Error {
	return failure(CodeCheckpointFailed, "mend that, then continue the run", "cannot lock or checkpoint the workspace: %w", err)
}

// observe takes the gate's checkpoint, while no other run is writing.
func (s surveyor) observe(ctx context.Context) landing {
	var held lease
	var seen *sighting
	var err error
	if held.Lease, err = s.files.Lock(ctx); err == nil {
		defer held.release()
		seen, err = s.sight(ctx, s.leftovers)
	}
	if err != nil && s.policy.gated() {
		return landing{halt: checkpointFailure(err)}
	}
	return landing{news: []payload{&treeObserved{Seen: seen}}}
}

func (s surveyor) sight(ctx context.Context, leftovers workspace.Span) (*sighting, error) {
	now, err := s.files.Checkpoint(ctx, leftovers)
	if err != nil {
		return nil, err
	}
	changes, err := s.files.Changes(ctx, workspace.Span{From: s.base, To: now.Tree})
	if err != nil && s.policy.gated() {
		return nil, err
	}
	// With no gate to serve, a run that has moved away from its first
	// checkpoint can still say what each job changes.
	s.warn("cannot compare with the start of the run", err)
	seen := &sighting{Checkpoint: now, Changes: s.listed(changes)}
	for _, path := range s.policy.Protect {
		if slices.ContainsFunc(changes, under(path)) {
			seen.Touched = append(seen.Touched, path)
		}
	}
	return seen, nil
}

func (t tools) listed(changes []workspace.Change) Changes {
	list := Changes{Total: len(changes)}
	for _, c := range changes[:min(len(changes), maxListed)] {
		list.Files = append(list.Files, Change{t.mask(c.Path), ChangeKind(c.Kind), c.Insertions, c.Deletions})
	}
	return list
}

// account adds to a writer's last event what it really changed, and fails it
// for what it should not have.
func (a *assignment) account(ctx context.Context, e *jobStatus) {
	changes, err := a.changes(ctx, e)
	if err != nil {
		e.Seen, e.Leftovers, e.Late = nil, nil, false
		if a.job.Kind == CheckJob || len(a.job.Route.Owns) > 0 || a.policy.gated() {
			a.fail(e, "what it changed could not be checked: %v", err)
		}
		a.warn("no checkpoint after a job", err)
		return
	}
	e.TreeAfter, e.Changes = e.Seen.Tree, a.listed(changes)

	if a.job.Kind == CheckJob && len(changes) > 0 {
		a.fail(e, "a check must not change existing files, and this one changed %s", names(changes))
	}
	if owns := a.job.Route.Owns; len(owns) > 0 {
		if strays := slices.DeleteFunc(slices.Clone(changes), under(owns...)); len(strays) > 0 {
			a.fail(e, "it changed what it does not own: %s", names(strays))
		}
	}
	if e.Seen.Git != a.job.GitBefore && e.Seen.Git != a.gitWas {
		a.fail(e, "it changed the workspace's git config or hooks")
	}
	if e.Status == runner.Ambiguous && len(changes) > 0 {
		patch := clipper{limit: maxEvidence / 2}
		if a.files.Patch(ctx, &patch, workspace.Span{From: e.TreeBefore, To: e.TreeAfter}) == nil {
			e.Output = a.mask(patch.String())
		}
	}
}

// changes takes the checkpoint after a job. Files that a check adds are its
// leftovers, and no part of the tree.
func (a *assignment) changes(ctx context.Context, e *jobStatus) (_ []workspace.Change, err error) {
	leftovers := a.leftovers
	if a.job.Kind == CheckJob && a.job.Builtin == "" {
		all, err := a.files.Checkpoint(ctx, workspace.Span{})
		if err != nil {
			return nil, err
		}
		leftovers = workspace.Span{From: e.TreeBefore, To: all.Tree}
		e.Leftovers = &leftovers
	}
	if e.Seen, err = a.sight(ctx, leftovers); err != nil {
		return nil, err
	}
	return a.files.Changes(ctx, workspace.Span{From: e.TreeBefore, To: e.Seen.Tree})
}

func (t tools) fail(e *jobStatus, format string, args ...any) {
	if e.Status == runner.Succeeded {
		e.Status = runner.Failed
	}
	e.Error = t.brief(strings.TrimPrefix(e.Error+"; "+fmt.Sprintf(format, args...), "; "))
}

func names(changes []workspace.Change) string {
	var paths []string
	for _, c := range changes[:min(len(changes), 10)] {
		paths = append(paths, c.Path)
	}
	if more := len(changes) - len(paths); more > 0 {
		paths = append(paths, fmt.Sprintf("%d more", more))
	}
	return strings.Join(paths, ", ")
}
