package core

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"github.com/cueline-go/cueline/controller/runstate"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/runner"
)

// A treeReport is a checkpoint, and how it differs from the start of the run.
type treeReport struct {
	filetree.Checkpoint
	Changes runstate.Changes `json:"changes,omitzero"`
	// Touched lists the protected patterns under which something differs.
	Touched []string `json:"touched,omitempty"`

	// Format 1 has none of the rest. See filetree.Report for their meaning.
	TouchedFiles []string         `json:"touched_files,omitempty"`
	OwnBase      string           `json:"own_base,omitempty"`
	Source       string           `json:"source,omitempty"`
	Others       runstate.Changes `json:"others,omitzero"`
	Mixed        []string         `json:"mixed,omitempty"`
	MovedIn      string           `json:"moved_in,omitempty"`
	// Step and GitActivity are set between jobs. A job has its own in its result.
	Step        runstate.Changes `json:"step,omitzero"`
	GitActivity []string         `json:"git_activity,omitempty"`
	// FilesOnly says that git's settings were not read again.
	FilesOnly bool `json:"files_only,omitempty"`
}

func (s *treeReport) applyTo(r *run) {
	r.Files.Latest, r.Files.OwnBase, r.Files.Source = s.Checkpoint, cmp.Or(s.OwnBase, r.BaseTree), cmp.Or(s.Source, s.Tree)
	r.Files.Mixed, r.Files.Unseen = s.Mixed, ""
	r.Tree, r.Changes, r.OtherChanges = s.Tree, s.Changes, s.Others
	r.Gate.Touched, r.Gate.TouchedFiles = s.Touched, s.TouchedFiles
	r.Gate.UnconfinedRan = r.Gate.UnconfinedRan && s.FilesOnly
	r.Gate.GitRefused = r.Gate.GitRefused && len(r.unacceptedPrograms()) > 0
	if was := r.Gate.GitWas; was != nil && *was == s.Git {
		r.Gate.GitWas = nil
	}
}

// applyBetweenJobs applies a checkpoint whose changes no running job has made.
func (s *treeReport) applyBetweenJobs(r *run) {
	maps.Copy(r.Gate.Accepted, s.acceptable(r.Files.Latest, r.trustsOthers()))
	if j := r.byID[r.Files.Unseen]; j != nil && r.Format > 1 {
		// This is the first checkpoint since that job, so it has the job's changes.
		j.Before, j.After, j.MovedIn = r.Files.Latest, s.Checkpoint, s.MovedIn
		j.TreeBefore, j.TreeAfter, j.Changes, j.GitActivity, j.Late = r.Tree, s.Tree, s.Step, s.GitActivity, true
		r.showInNextPrompt(j)
	} else if s.Step.Total > 0 {
		r.notify("Between jobs, somebody else (usually the user) changed the workspace: %.2000s. Read those files again before you rewrite them.", s.Step)
		r.noteOthers(s.Step)
		r.resetRepeats()
		clear(r.Gate.Rewrote)
	}
	s.applyTo(r)
}

// markSeen notes that the controller knows the files as the job showed them.
func (r *run) markSeen(j *job) {
	if r.Files.Seen != nil {
		maps.Copy(r.Files.Seen, j.Shown)
	}
	j.Shown = nil
}

func (r *run) noteOthers(changes runstate.Changes) {
	for _, c := range changes.Files {
		r.Files.ByOthers[c.Path] = r.Files.ByOthers[c.Path] || !c.Output
	}
}

// trustsOthers says whether a change to git's settings that is found between jobs
// must be the user's own.
func (r *run) trustsOthers() bool {
	return r.Files.Unseen == "" && !r.Gate.UnconfinedRan &&
		r.activeJob(func(j *job) bool {
			return j.Status == runner.Running && j.Builtin == "" && !Writes(j.Job) && j.Started < r.Head.Sequence
		}) == nil
}

// acceptable returns the programs that are new since last, if they are the user's.
func (s *treeReport) acceptable(last filetree.Checkpoint, trusted bool) map[string]string {
	if !trusted {
		return nil
	}
	return programsBeyond(s.Programs, last.Programs)
}

// applyChanges applies the checkpoint after a job that writes.
func (e *jobStatus) applyChanges(r *run, j *job) {
	if e.Seen == nil {
		j.Changes.Unknown = cmp.Or(j.Changes.Unknown, "the checkpoint after the job failed")
		r.Changes.Unknown = fmt.Sprintf("what job %s changed is not known: %s", j.Spec.Key, j.Changes.Unknown)
		r.Files.Unseen = cmp.Or(r.Files.Unseen, j.ID)
		return
	}
	j.Before, j.After, j.MovedIn, j.SourceBefore = r.Files.Latest, e.Seen.Checkpoint, e.Seen.MovedIn, r.Files.Source
	if r.Format == 1 {
		j.Before, j.SourceBefore = filetree.Checkpoint{Tree: j.TreeBefore}, j.TreeBefore
		r.Files.Leftovers = *cmp.Or(e.Leftovers, &r.Files.Leftovers)
		if e.Seen.Git != j.GitBefore && r.Gate.GitWas == nil {
			r.Gate.GitWas = new(j.GitBefore)
		}
	}
	e.Seen.applyTo(r)
	if check, _ := findCheck(r.Policy, j.Spec.Task); j.Kind == runstate.CheckJob && j.SourceBefore != r.Files.Source {
		r.Gate.Rewrote[check.Name] = r.Gate.Rewrote[check.Name] || j.Status == runner.Succeeded
		r.noteOthers(j.Changes) // it may have been the user who saved a file meanwhile
	}
}

// treeObserved is a look at the workspace between jobs.
type treeObserved struct {
	// Seen is nil if there is no checkpoint. Failed then says why.
	Seen   *treeReport `json:"seen"`
	Failed string      `json:"failed,omitempty"`
	// ForGate says that the look was taken for a "complete" command, as every one
	// in format 1 is.
	ForGate bool `json:"for_gate,omitempty"`
}

func (*treeObserved) eventType() string { return runstate.EventTreeObserved }

func (e *treeObserved) check(r *run) error {
	return unless(r.commandIs(envelope.Complete) || r.Format > 1 && !e.ForGate, "nobody asked to complete")
}

func (e *treeObserved) apply(r *run) {
	if e.ForGate || r.Format == 1 {
		r.Active.Observed = true
	}
	if e.Seen != nil {
		e.Seen.applyBetweenJobs(r)
	} else {
		r.Changes.Unknown = cmp.Or(r.Changes.Unknown, e.Failed, "the last checkpoint failed")
	}
}

func (e *treeObserved) describe(r *run, view *runstate.Event) {
	switch {
	case e.Seen == nil:
		view.Summary = strings.TrimSuffix("no checkpoint could be taken: "+e.Failed, ": ")
	case e.ForGate || r.Format == 1:
		view.Summary = fmt.Sprintf("gate: tree %.12s; files changed since the start: %d", e.Seen.Tree, e.Seen.Changes.Total)
	default:
		view.Summary = "between jobs: " + e.Seen.Step.String()
	}
}
