package core

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/cueline-go/cueline/controller/runstate"
	"github.com/cueline-go/cueline/internal/filetree"
)

// maxListed is how many changed files an event lists.
const maxListed = 200

// A Baseline is what a new checkpoint is compared with.
type Baseline struct {
	// History has no trees in a run without checkpoints.
	filetree.History
	// Author is who may have written since the latest checkpoint, jobs to come aside.
	Author filetree.Author

	format   int
	gated    bool
	patterns []filetree.Pattern
	// last is the latest report, and unknown says that there is a gap since.
	last    treeReport
	unknown bool
	// unseen is the key of the job whose changes no checkpoint has caught.
	unseen       string
	accepted     map[string]string
	trustsOthers bool
}

func (r *run) baseline() Baseline {
	b := Baseline{
		History: r.Files.History, format: r.Format, gated: Gated(r.Policy), patterns: r.Facts.Patterns, unknown: r.Changes.Unknown != "",
		last:     treeReport{Changes: r.Changes, Others: r.OtherChanges, Touched: r.Gate.Touched, TouchedFiles: r.Gate.TouchedFiles, Mixed: r.Files.Mixed},
		accepted: maps.Clone(r.Gate.Accepted), trustsOthers: r.trustsOthers(),
	}
	if j := r.byID[r.Files.Unseen]; j != nil {
		b.Author, b.unseen = filetree.WorkJob, j.Spec.Key
	}
	return b
}

// PauseFor says why the run must pause if a checkpoint has failed, or returns nil
// if it can go on without, as one with no check, protected path or review can.
func (b Baseline) PauseFor(f TreeFacts) *runstate.Error {
	if err := f.failure(b.gated); err != nil && b.gated {
		return CheckpointFailure(err)
	}
	return nil
}

// CheckpointFailure pauses a run whose workspace cannot be locked or read.
func CheckpointFailure(err error) *runstate.Error {
	return Failure(runstate.CodeCheckpointFailed, "fix that, then continue the run", "cannot lock or checkpoint the workspace: %w", err)
}

// TreeFacts is what one checkpoint shows.
type TreeFacts struct {
	filetree.Report
	// Err says why there is no checkpoint.
	Err error
}

// failure says why the checkpoint is of no use. A gate needs the whole history.
func (f TreeFacts) failure(gated bool) error {
	if f.Err == nil && gated && f.Incomplete != "" {
		return errors.New(f.Incomplete)
	}
	return f.Err
}

// Observed records the gate's checkpoint.
func (c Checkpoint) Observed(f TreeFacts, mask Mask) Payload {
	e := &treeObserved{ForGate: c.format > 1}
	if f.Err != nil {
		e.Failed = mask.brief(f.Err.Error())
	} else if e.Seen = c.betweenJobs(f, mask); e.Seen == nil {
		e.Seen = c.report(f, runstate.Change{}, mask)
	}
	return e
}

// Observed records what a glance found, or returns nil if nothing is new.
func (g Glance) Observed(f TreeFacts, mask Mask) Payload {
	if err := f.failure(g.gated); err != nil && !g.unknown {
		return &treeObserved{Failed: mask.brief(err.Error())}
	} else if err != nil {
		return nil
	}
	seen := g.betweenJobs(f, mask)
	if seen == nil {
		return nil
	}
	seen.FilesOnly = true
	return &treeObserved{Seen: seen}
}

// betweenJobs reports a checkpoint that follows no job, or returns nil if it shows
// nothing new. Format 1 does not record what others change.
func (b Baseline) betweenJobs(f TreeFacts, mask Mask) *treeReport {
	if b.format == 1 || SameJSON(f.Latest, b.Latest) && !b.unknown {
		return nil
	}
	seen := b.report(f, runstate.Change{Job: b.unseen}, mask)
	seen.Step, seen.GitActivity = Listed(f.Step, mask), maskAll(f.GitActivity, mask)
	return seen
}

// report describes a checkpoint for the log. by names the job or the check that
// made the latest step, if one did.
func (b Baseline) report(f TreeFacts, by runstate.Change, mask Mask) *treeReport {
	seen := b.last
	seen.Checkpoint, seen.MovedIn, seen.Step, seen.GitActivity = f.Latest, f.MovedIn, runstate.Changes{}, nil
	if b.format > 1 {
		seen.OwnBase, seen.Source = f.OwnBase, f.Source
	}
	if seen.Changes.Unknown = f.Incomplete; f.Same || f.Incomplete != "" {
		return &seen
	}
	seen.Changes, seen.Others = b.attributed(f, by, mask), Listed(f.Others, mask)

	own := filetree.Paths(f.Own)
	seen.Mixed = slices.DeleteFunc(slices.Concat(seen.Mixed, maskAll(f.Mixed, mask)), func(path string) bool { return !slices.Contains(own, path) })
	seen.Mixed = slices.Compact(slices.Sorted(slices.Values(seen.Mixed)))
	seen.Changes.Notes = mixedNotes(seen.Mixed)

	seen.Touched, seen.TouchedFiles = nil, nil
	for _, p := range b.patterns {
		files := slices.DeleteFunc(filetree.Paths(f.All), func(path string) bool { return !p.Matches(path) })
		// An empty folder holds no test, unless it stands where nothing may be.
		if p.Unmatched && slices.Contains(f.NewFolders, p.Text) {
			files = append(files, p.Text)
		}
		if len(files) > 0 {
			seen.Touched, seen.TouchedFiles = append(seen.Touched, p.Text), append(seen.TouchedFiles, files[:min(len(files), 20)]...)
		}
	}
	seen.TouchedFiles = maskAll(slices.Compact(slices.Sorted(slices.Values(seen.TouchedFiles))), mask)
	return &seen
}

// attributed lists the run's own changes, each with who made it.
func (b Baseline) attributed(f TreeFacts, by runstate.Change, mask Mask) runstate.Changes {
	earlier, inStep := map[string]runstate.Change{}, pathSet(f.Step)
	for _, c := range b.last.Changes.Files {
		earlier[c.Path] = c
	}
	return listWithOutputs(f.Own, f.Outputs, mask, func(path string, c *runstate.Change) {
		c.Job, c.Check = earlier[c.Path].Job, earlier[c.Path].Check
		if inStep[path] && by != (runstate.Change{}) {
			c.Job, c.Check = cmp.Or(by.Job, c.Job), by.Check
		}
	})
}

// Listed returns changes as the log keeps them.
func Listed(changes []filetree.Change, mask Mask) runstate.Changes {
	return listWithOutputs(changes, nil, mask, func(string, *runstate.Change) {})
}

// ListedWithOutputs returns the run's own changes in a report, with checks' output marked.
func ListedWithOutputs(r filetree.Report, mask Mask) runstate.Changes {
	list := listWithOutputs(r.Own, r.Outputs, mask, func(string, *runstate.Change) {})
	list.Notes = mixedNotes(r.Mixed)
	return list
}

func mixedNotes(mixed []string) []string {
	if len(mixed) == 0 {
		return nil
	}
	return []string{"these also hold somebody else's edits, which overlap the run's: " + filetree.Names(mixed)}
}

// listWithOutputs lists checks' output last, so that it crowds nothing out.
func listWithOutputs(changes, outputs []filetree.Change, mask Mask, annotate func(path string, c *runstate.Change)) runstate.Changes {
	list, isOutput := runstate.Changes{Total: len(changes)}, pathSet(outputs)
	for _, output := range []bool{false, true} {
		for _, c := range changes {
			if isOutput[c.Path] == output && len(list.Files) < maxListed {
				listed := runstate.Change{Path: mask(c.Path), Kind: runstate.ChangeKind(c.Kind), Insertions: c.Insertions, Deletions: c.Deletions, Output: output}
				annotate(c.Path, &listed)
				list.Files = append(list.Files, listed)
			}
		}
	}
	return list
}

func pathSet(changes []filetree.Change) map[string]bool {
	set := make(map[string]bool, len(changes))
	for _, c := range changes {
		set[c.Path] = true
	}
	return set
}

func maskAll(texts []string, mask Mask) (masked []string) {
	for _, text := range texts {
		masked = append(masked, mask(text))
	}
	return masked
}
