package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/cueline-go/cueline/controller/runstate"
	"github.com/cueline-go/cueline/internal/filetree"
)

// History returns where the run's checkpoints stand.
func (r *Run) History() filetree.History { return r.run.Files.History }

// An UndoStep is one job's way from a checkpoint to the next.
type UndoStep struct {
	// Job is the job's key.
	Job           string
	Before, After filetree.Checkpoint
	MovedIn       string
	// Late and Check say that every change may be somebody else's. Otherwise only
	// those outside Owns may be, if the job named any.
	Late, Check bool
	Owns        []string
	Began       time.Time
}

// UndoSteps returns the steps of the named job or, if name is empty, of all jobs,
// in the order in which they ran. If the last has no After, the checkpoint after
// it failed, and the caller must take one now.
func (r *Run) UndoSteps(name string) (steps []UndoStep, _ *runstate.Error) {
	run := r.run
	jobs := slices.SortedFunc(slices.Values(run.AllJobs), func(a, b *job) int { return cmp.Compare(a.Started, b.Started) })
	if name != "" {
		j, refused := run.checkpointed(name)
		if refused != nil {
			return nil, refused
		}
		if j.Copy != "" && !r.run.public(j).Merged {
			return nil, nil // it never touched the workspace
		}
		jobs = []*job{cmp.Or(run.byID[j.MergeID], j)}
	}
	for _, j := range jobs {
		if j.After.Tree != "" && !SameJSON(j.Before, j.After) {
			steps = append(steps, UndoStep{j.Spec.Key, j.Before, j.After, j.MovedIn, j.Late, j.Kind == runstate.CheckJob, j.Route.Owns, j.StartedAt})
		}
	}
	if j := run.byID[run.Files.Unseen]; j != nil && name == "" {
		steps = append(steps, UndoStep{Job: j.Spec.Key, Before: run.Files.Latest, Late: true, Began: j.StartedAt})
	}
	// Format 1 does not give a lost job's changes to the next checkpoint.
	if i := slices.IndexFunc(jobs, func(j *job) bool { return j.Changes.Unknown != "" }); i >= 0 && run.Format == 1 && run.Files.Unseen == "" {
		return nil, Failure(runstate.CodeCheckpointFailed, "undo the other jobs one at a time", "what job %s changed is not known", jobs[i].Spec.Key)
	}
	return steps, nil
}

// Span returns the trees around the named job or, if name is empty, around the
// run's own changes.
func (r *Run) Span(name string) (filetree.Span, *runstate.Error) {
	if name == "" {
		return filetree.Span{From: r.run.Files.OwnBase, To: r.run.Tree}, nil
	}
	j, refused := r.run.checkpointed(name)
	if refused != nil {
		return filetree.Span{}, refused
	}
	return filetree.Span{From: j.TreeBefore, To: j.TreeAfter}, nil
}

func (r *run) checkpointed(name string) (*job, *runstate.Error) {
	switch j := r.find(name); {
	case j == nil:
		return nil, NoSuchJob(r.RunID, name)
	case j.Changes.Unknown != "":
		return nil, Failure(runstate.CodeCheckpointFailed, "name the whole run instead", "what job %s changed is not known: %s", j.Spec.Key, j.Changes.Unknown)
	case j.TreeAfter == "":
		return nil, Failure(runstate.CodeCheckpointFailed, "name a work job that has ended", "job %s has no checkpoints", j.Spec.Key)
	default:
		return j, nil
	}
}

// HasGap reports whether a checkpoint has failed, with none taken since.
func (r *Run) HasGap() bool { return r.run.Changes.Unknown != "" }

// NoRunningWriter refuses to let the workspace be changed under a job.
func (r *Run) NoRunningWriter() *runstate.Error {
	if j := r.run.runningWriter(); j != nil {
		return Failure(runstate.CodeUndoConflict, "continue or cancel the run first", "job %s has not ended", j.Spec.Key)
	}
	return nil
}

// Mixed lists the files in which others' edits overlap the run's.
func (r *Run) Mixed() []string { return r.run.Files.Mixed }
