package core

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/controller/runstate"
	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/runner"
)

// maxListed is how many changed files an event lists.
const maxListed = 200

// A Baseline is what a new checkpoint is compared with.
type Baseline struct {
	// BaseTree is empty in a run without checkpoints.
	BaseTree string
	// Leftovers is a span whose added files the checkpoint leaves out.
	Leftovers filetree.Span

	gated   bool
	protect []string
}

func (r *run) baseline() Baseline {
	return Baseline{BaseTree: r.BaseTree, Leftovers: r.Gate.Leftovers, gated: Gated(r.Policy), protect: r.Policy.Protect}
}

// PauseFor says why the run must pause after a checkpoint has failed, or returns
// nil if it can go on without, as one with no check, protected path or review can.
func (b Baseline) PauseFor(err error) *runstate.Error {
	if err == nil || !b.gated {
		return nil
	}
	return CheckpointFailure(err)
}

// CheckpointFailure pauses a run whose workspace cannot be locked or read.
func CheckpointFailure(err error) *runstate.Error {
	return Failure(runstate.CodeCheckpointFailed, "fix that, then continue the run", "cannot lock or checkpoint the workspace: %w", err)
}

// TreeFacts is what one checkpoint shows.
type TreeFacts struct {
	// Err says why there is no checkpoint. The other fields are then empty.
	Err error
	filetree.Checkpoint
	// SinceStart is how it differs from the start of the run, and SinceJob from
	// the start of the job.
	SinceStart, SinceJob []filetree.Change
	// Leftovers replaces the baseline's, after a check.
	Leftovers *filetree.Span
}

// Observed records the gate's checkpoint.
func (c Checkpoint) Observed(f TreeFacts, mask Mask) Payload {
	if f.Err != nil {
		return &treeObserved{}
	}
	return &treeObserved{Seen: c.report(f, mask)}
}

func (b Baseline) report(f TreeFacts, mask Mask) *treeReport {
	seen := &treeReport{Checkpoint: f.Checkpoint, Changes: Listed(f.SinceStart, mask)}
	for _, path := range b.protect {
		if slices.ContainsFunc(f.SinceStart, filetree.Under(path)) {
			seen.Touched = append(seen.Touched, path)
		}
	}
	return seen
}

// Listed returns changes as the log keeps them.
func Listed(changes []filetree.Change, mask Mask) runstate.Changes {
	list := runstate.Changes{Total: len(changes)}
	for _, c := range changes[:min(len(changes), maxListed)] {
		list.Files = append(list.Files, runstate.Change{Path: mask(c.Path), Kind: runstate.ChangeKind(c.Kind), Insertions: c.Insertions, Deletions: c.Deletions})
	}
	return list
}

// checkChanges adds to a job's last event what the job really changed, and fails
// the job for what it should have left alone.
func (t JobTask) checkChanges(e *jobStatus, f JobFacts, mask Mask) {
	isCheck, changes := t.Job.Kind == runstate.CheckJob, f.Tree.SinceJob
	if f.Tree.Err != nil {
		if isCheck || len(t.Owns) > 0 || t.gated {
			e.fail("what it changed could not be checked: %v", f.Tree.Err)
		}
		return
	}
	e.Seen, e.Leftovers, e.Late = t.report(*f.Tree, mask), f.Tree.Leftovers, f.Late
	e.TreeAfter, e.Changes = e.Seen.Tree, Listed(changes, mask)

	if isCheck && len(changes) > 0 {
		e.fail("a check must not change existing files, and this one changed %s", names(changes))
	}
	if strays := slices.DeleteFunc(slices.Clone(changes), filetree.Under(t.Owns...)); len(t.Owns) > 0 && len(strays) > 0 {
		e.fail("it changed what it does not own: %s", names(strays))
	}
	if e.Seen.Git != t.gitBefore && e.Seen.Git != t.gitWas {
		e.fail("it changed the workspace's git config or hooks")
	}
	if e.Status == runner.Ambiguous && f.Patch != "" {
		e.Output = mask(f.Patch)
	}
}

func (e *jobStatus) fail(format string, args ...any) {
	if e.Status == runner.Succeeded {
		e.Status = runner.Failed
	}
	e.Error = strings.TrimPrefix(e.Error+"; "+fmt.Sprintf(format, args...), "; ")
}

func names(changes []filetree.Change) string {
	var paths []string
	for _, c := range changes[:min(len(changes), 10)] {
		paths = append(paths, c.Path)
	}
	if more := len(changes) - len(paths); more > 0 {
		paths = append(paths, fmt.Sprintf("%d more", more))
	}
	return strings.Join(paths, ", ")
}
