package core

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/controller/runstate"
	"github.com/cueline-go/cueline/runner"
)

// jobInterrupted is the user stopping a live agent. The job ends, and once there is
// a direction, a successor resumes its conversation and stands in for it.
type jobInterrupted struct {
	JobID string `json:"job_id"`
	// Direction is empty to hold the job until another event brings one.
	Direction string `json:"direction,omitempty"`
}

// Interrupt builds that event.
func (r *Run) Interrupt(name, direction string) (Payload, error) {
	j := r.run.find(name)
	if j == nil {
		return nil, NoSuchJob(r.ID(), name)
	}
	return &jobInterrupted{JobID: r.run.latestFor(j).ID, Direction: strings.TrimSpace(ValidText(direction))}, checkLength(direction, maxNote)
}

func (*jobInterrupted) eventType() string { return runstate.EventJobInterrupted }

func (e *jobInterrupted) check(r *run) error {
	j := r.byID[e.JobID]
	if j == nil || !j.Status.Active() && !j.Held || j.StopAsked != "" && !j.Held {
		return errors.New("the job has ended already")
	}
	if !r.isLiveAgent(j) {
		return Failure(runstate.CodeSignalRefused, "cancel the job, and add a note for the controller", "job %s is no live agent, so it cannot be paused or redirected", j.Spec.Key)
	}
	return nil
}

func (e *jobInterrupted) apply(r *run) {
	j := r.byID[e.JobID]
	j.Held, j.StopAsked = true, "the user interrupted it"
	if e.Direction != "" {
		j.Direction = strings.TrimPrefix(j.Direction+"\n"+e.Direction, "\n")
		r.answered(runstate.CodeJobHeld)
	}
}

func (e *jobInterrupted) describe(r *run, view *runstate.Event) {
	key := r.byID[e.JobID].Spec.Key
	if view.Summary, view.Text = "paused job "+key, e.Direction; e.Direction != "" {
		view.Summary = fmt.Sprintf("redirected job %s: %s", key, e.Direction)
	}
}

func (r *run) isLiveAgent(j *job) bool {
	if r.Format < 2 || j.FromNode || j.Kind != runstate.WorkerJob {
		return false
	}
	candidate, _ := r.Routing.Candidate(j.Spec.Lane, j.Candidate)
	return candidate.ACP
}

// latestFor follows a job's successors to the last.
func (r *run) latestFor(j *job) *job {
	for j.Successor != "" {
		j = r.byID[j.Successor]
	}
	return j
}

// heldJob returns a job that waits for the user's direction, or nil.
func (r *run) heldJob() *job {
	if i := slices.IndexFunc(r.watched, func(j *job) bool { return j.Held && !j.Status.Active() }); i >= 0 {
		return r.watched[i]
	}
	return nil
}

func (r *run) pendingSuccessor() *job {
	return r.activeJob(func(j *job) bool { return j.Status == runner.Pending && j.For != "" && Writes(j.Job) })
}

func (r *run) addSuccessor(e *jobRegistered, first *job) {
	spec := first.Spec
	spec.Key, spec.Task, spec.Resume = e.Key, "The user has interrupted you, and says:\n\n"+first.Direction, first.Spec.Key
	if first.Session == "" { // the agent never got its task
		spec.Task, spec.Resume = first.Spec.Task+"\n\nThe user adds:\n\n"+first.Direction, first.Spec.Resume
	}
	j := r.add(runstate.Job{ID: e.JobID, Spec: spec, Kind: runstate.WorkerJob, For: first.Spec.Key, Candidate: first.Candidate})
	j.Route, j.Copy = first.Route, first.Copy
	if j.Copy != "" {
		j.StartTree, j.TreeBefore = cmp.Or(first.TreeAfter, first.StartTree), first.TreeBefore
	}
	r.notify("The user interrupted job %s and told its agent: %s\nJob %s carries on in its place.", first.Spec.Key, first.Direction, e.Key)
	first.Held, first.Direction, first.Successor = false, "", j.ID
}
