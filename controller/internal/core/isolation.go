package core

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/cueline-go/cueline/controller/runstate"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/runner"
)

// An isolated job works in a private copy, and its result is a tree. A merge job,
// which is an ordinary writer, then applies that tree to the workspace.
//
// Rivals are isolated jobs of one dispatch with the same one_of. Once a rival has
// succeeded, each check runs on its tree, in a trial. When all are done, the first
// rival in the order of the dispatch that has passed every trial is merged. If that
// conflicts, the next is.

// isolate names the copy of a new job, if it needs one. A resumed agent gets the
// same folder again, since agents file their conversations by folder.
func (r *run) isolate(j *job) {
	if !j.Spec.IsIsolated() {
		return
	}
	j.Copy = j.ID
	if earlier := r.find(j.Spec.Resume); earlier != nil && earlier.Copy != "" {
		j.Copy = earlier.Copy
	}
}

func contestKey(j *job) string { return fmt.Sprint(j.Round, " ", j.Spec.OneOf) }

func (r *run) indexRival(j *job) {
	if j.Spec.OneOf != "" && j.For == "" {
		r.rivals[contestKey(j)] = append(r.rivals[contestKey(j)], j)
	}
}

// contestants returns the job with its rivals, each as the job that last stood for it.
func (r *run) contestants(j *job) (jobs []*job) {
	for j.For != "" {
		j = r.byKey[j.For]
	}
	all := []*job{j}
	if j.Spec.OneOf != "" {
		all = r.rivals[contestKey(j)]
	}
	for _, rival := range all {
		jobs = append(jobs, r.latestFor(rival))
	}
	return jobs
}

// settled returns the status that counts for whoever waits for j. An isolated job
// has succeeded only once it, or one of its rivals, has been merged.
func (r *run) settled(j *job) runner.Status {
	if j = r.latestFor(j); j.Held {
		return runner.Running
	} else if j.Copy == "" || j.Kind == runstate.CheckJob {
		return j.Status
	}
	status, _ := r.contest(j)
	return status
}

// contest says how things stand for an isolated job and its rivals, and which
// trials or which merge must be registered to take them further.
func (r *run) contest(j *job) (_ runner.Status, next []gateJob) {
	jobs, open := r.contestants(j), r.Active != nil && len(r.Active.Routes) > 0 && r.Round == j.Round
	var passed []*job
	for _, j := range jobs {
		if j.Status.Active() || j.Held {
			open = true
		} else if j.Status == runner.Succeeded {
			status, trial := r.trials(j)
			next, open = append(next, trial...), open || status.Active()
			if status == runner.Succeeded {
				passed = append(passed, j)
			}
		}
	}
	if open {
		return runner.Running, next
	}
	for _, winner := range passed {
		merge := r.byID[winner.MergeID]
		if r.mustRunAgain(merge) {
			return runner.Running, []gateJob{{Kind: runstate.MergeJob, For: winner.ID}}
		} else if merge.Status != runner.Failed {
			return merge.Status, nil
		}
	}
	return runner.Failed, nil
}

// trials says whether a rival passes the checks. They run one after the other in one
// copy, commands first, since those may build what a later check needs.
func (r *run) trials(j *job) (_ runner.Status, next []gateJob) {
	for _, commands := range []bool{true, false} {
		for _, check := range r.Policy.Checks {
			switch trial := r.byID[j.Trials[check.Name]]; {
			case j.Spec.OneOf == "" || (len(check.Argv) > 0) != commands:
			case r.mustRunAgain(trial):
				return runner.Running, []gateJob{{Kind: runstate.CheckJob, Task: check.Name, For: j.ID}}
			case trial.Status != runner.Succeeded:
				return trial.Status, nil
			}
		}
	}
	return runner.Succeeded, nil
}

// followsPassedTrial reports whether a trial comes right after another that passed,
// under the same driver.
func (r *run) followsPassedTrial(trial *job) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(r.byKey[trial.For].Trials)), func(id string) bool {
		return r.byID[id].Status == runner.Succeeded && r.byID[id].Epoch == r.Epoch
	})
}

// mustRunAgain reports whether a job of cueline's own is missing, or was cut short
// by a crash or a pause.
func (r *run) mustRunAgain(j *job) bool {
	return j == nil || j.Interrupted && j.Epoch != r.Epoch
}

// registerFollowing registers the trials, merges and successors that are due.
func (r *run) registerFollowing(p *planner) {
	if r.commandIs(envelope.Complete) {
		return // what is not required is dropped
	}
	seen := map[*job]bool{}
	for _, j := range r.watched {
		var due []gateJob
		if j.Held && j.Direction != "" && !j.Status.Active() {
			due = []gateJob{{Kind: runstate.WorkerJob, Task: j.Direction, For: j.ID}}
		} else if j.Copy != "" || j.Kind == runstate.MergeJob {
			if first := r.contestants(j)[0]; !seen[first] {
				seen[first] = true
				_, due = r.contest(first)
			}
		}
		for _, job := range due {
			p.record(r.register(job, len(p.Record)))
		}
	}
}

// checkFollowing allows only the very job that is due, so a log in which a rival
// was merged without its trials does not load.
func (r *run) checkFollowing(g gateJob) error {
	j := r.byID[g.For]
	switch {
	case j == nil:
		return errors.New("the job is for no other")
	case g.Kind == runstate.WorkerJob:
		return unless(j.Held && !j.Status.Active() && g.Task == j.Direction && g.Task != "", "the user has not redirected that job")
	case j.Copy == "":
		return errors.New("that job is not isolated")
	}
	_, due := r.contest(j)
	return unless(slices.Contains(due, g), "no such trial or merge is due")
}

func (r *run) addFollowing(e *jobRegistered) {
	g, first := e.Gate, r.byID[e.Gate.For]
	spec := envelope.JobSpec{Key: e.Key, Lane: string(g.Kind), Task: g.Task, Background: first.Spec.Background, Required: first.Spec.Required}
	registered := runstate.Job{ID: e.JobID, Kind: g.Kind, Gate: true, For: first.Spec.Key}
	switch g.Kind {
	case runstate.MergeJob:
		spec.Mode, spec.Task = envelope.Work, "Merge the changes of "+first.Spec.Key+"."
		registered.Spec, first.MergeID = spec, e.JobID
		r.add(registered)
	case runstate.CheckJob:
		spec.Mode, spec.Isolated = envelope.Advise, true
		registered.Spec = spec
		trial := r.add(registered)
		trial.Copy, trial.StartTree, trial.TreeBefore = first.ID+"-trial", first.TreeAfter, first.TreeAfter
		if first.Trials == nil {
			first.Trials = map[string]string{}
		}
		first.Trials[g.Task] = e.JobID
	default:
		r.addSuccessor(e, first)
	}
}

// public returns a job as a caller sees it.
func (r *run) public(j *job) runstate.Job {
	public := j.Job
	if j.Copy == "" || j.Kind == runstate.CheckJob || j.Status != runner.Succeeded || j.Held || j.Successor != "" {
		return public
	}
	trials, _ := r.trials(j)
	status, _ := r.contest(j)
	switch merge := r.byID[j.MergeID]; {
	case merge != nil && merge.Status == runner.Succeeded:
		public.Merged = true
	case merge != nil && !merge.Status.Active():
		public.NotMerged = fmt.Sprintf("see job %s, which is %s", merge.Spec.Key, merge.Status)
	case !trials.Active() && trials != runner.Succeeded:
		public.NotMerged = "it did not pass the checks"
	case status == runner.Succeeded:
		public.NotMerged = "a rival that comes before it passed too"
	case r.Status.Final():
		public.NotMerged = "the run ended first"
	}
	return public
}

// CopyPath returns the folder of a private copy. With no name it is the folder that
// holds all the run's copies.
func (s Setup) CopyPath(name string) string {
	return filepath.Join(s.Temp, "cueline-copies-"+Digest(s.Nonce)[:16], name)
}

func (r *run) removalID(name string) TaskID {
	return TaskID(fmt.Sprint("remove ", name, " ", r.Copies[name]))
}

// removeCopies removes each copy that no active job uses, and reports whether that
// is still under way. A job's result is on disk by the time that this starts.
func (r *run) removeCopies(p *planner) (busy bool) {
	for _, name := range slices.Sorted(maps.Keys(r.Copies)) {
		id := r.removalID(name)
		if p.in.Active[id] || !p.done(id) && r.activeJob(func(j *job) bool { return j.Copy == name }) == nil {
			p.want(id, func(t task) Effect { return RemoveCopy{t, r.setup().CopyPath(name)} })
			busy = true
		}
	}
	return busy
}

// A Copy says where an isolated job runs.
type Copy struct {
	Path string
	// Tree is what the copy is made from.
	Tree string
	// Reuse says that an earlier trial has left the copy for this one.
	Reuse bool
}

// A Merge names the trees of an isolated job: the one that it began with, and its result.
type Merge struct {
	Job          string
	Base, Result string
}

// checkCopy adds to an isolated job's last event what it changed in its copy.
func (t JobTask) checkCopy(e *jobStatus, f JobFacts, mask Mask) {
	if f.Tree.Err != nil {
		e.Changes.Unknown = mask.brief(f.Tree.Err.Error())
		e.fail("what it changed could not be recorded: %v", f.Tree.Err)
		return
	}
	e.TreeAfter, e.Changes = f.Tree.Latest.Tree, Listed(f.Tree.Step, mask)
	e.Changes.Notes = maskAll(f.CopyNotes, mask)
	t.checkOwns(e, f.Tree.Step)
	if t.Job.Spec.OneOf == "" && t.Job.Kind != runstate.CheckJob {
		return // the gate sees what is merged
	}
	for _, p := range t.patterns {
		if touched := slices.DeleteFunc(filetree.Paths(f.Tree.Step), func(path string) bool { return !p.Matches(path) }); len(touched) > 0 {
			e.fail("it changed the protected %s", filetree.Names(touched))
		}
	}
}
