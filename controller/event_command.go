package controller

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/runner"
)

// maxShown is the most finished jobs that a prompt brings back unasked.
const maxShown = 64

// A route is where and by whom a job runs, as resolved on this machine.
type route struct {
	Key       string `json:"job_key,omitempty"`
	Candidate string `json:"candidate,omitempty"`
	// Dir and Owns are relative to the workdir, with links resolved.
	Dir  string   `json:"dir,omitempty"`
	Owns []string `json:"owns,omitempty"`
}

type commandAccepted struct {
	Command envelope.Command `json:"command"`
	Hash    string           `json:"command_hash"`
	// Routes has one entry for each new job, with predecessors first.
	Routes []route `json:"routes,omitempty"`
}

func (*commandAccepted) eventType() string { return EventCommandAccepted }

func (e *commandAccepted) check(r *run) error {
	routed := !slices.ContainsFunc(e.Routes, func(rt route) bool { return specOf(e.Command, rt.Key) == nil })
	return cmp.Or(
		unless(r.Talk.Reply != nil && e.Command.Identity == r.identity(), "the command does not have the pending identity"),
		unless(routed, "a route is for no job of the command"))
}

func (e *commandAccepted) apply(r *run) {
	r.Talk.Reply, r.Talk.RoundOpen = nil, false
	r.Order = &order{Command: e.Command, Hash: e.Hash, At: r.UpdatedAt, Routes: e.Routes}
	r.countRepeat(e.Command)

	for _, spec := range e.Command.Jobs {
		if j := r.byKey[spec.Key]; j != nil {
			r.notify("Job %s was dispatched before, so it was skipped. To run it again, give it a new job_key.", spec.Key)
			r.touch(j)
		}
	}
	if e.Command.Action != envelope.Inspect {
		return
	}
	shown := r.named(e.Command.JobIDs)
	if len(shown) == 0 {
		shown = r.latestJobs()
	}
	r.Offsets = map[string]int{}
	for _, j := range shown {
		r.touch(j)
		if offset := e.Command.EvidenceOffset; offset != nil {
			r.Offsets[j.ID] = *offset
		}
	}
}

func (e *commandAccepted) describe(r *run, view *Event) {
	names := e.Command.JobIDs
	for _, spec := range e.Command.Jobs {
		names = append(slices.Clip(names), spec.Key)
	}
	view.Summary = strings.TrimSpace(fmt.Sprintf("round %d: %s %s", r.Round, e.Command.Action, strings.Join(names, ", ")))
	view.Command = &e.Command
}

// countRepeat notes whether the command is the last one over again. Waiting for
// a job that still runs is patience, not stagnation.
func (r *run) countRepeat(c envelope.Command) {
	c.Identity, c.FinalDeliveryText = envelope.Identity{}, ""
	shape := hashJSON(c)
	running := r.activeJob(func(j *job) bool { return j.Status == runner.Running }) != nil
	if shape == r.Shape && (c.Action != envelope.Wait || !running) {
		r.Repeats++
	} else {
		r.Repeats = 0
	}
	r.Shape = shape
}

// progress notes new evidence, after which a command is no repeat.
func (r *run) progress() { r.Shape, r.Repeats = "", 0 }

func (r *run) named(idsOrKeys []string) (jobs []*job) {
	for _, name := range idsOrKeys {
		if j := r.find(name); j != nil {
			jobs = append(jobs, j)
		}
	}
	return jobs
}

func (r *run) latestJobs() []*job { return r.All[max(0, len(r.All)-maxShown):] }

func specOf(c envelope.Command, key string) *envelope.JobSpec {
	if i := slices.IndexFunc(c.Jobs, func(s envelope.JobSpec) bool { return s.Key == key }); i >= 0 {
		return &c.Jobs[i]
	}
	return nil
}

// newJobs returns the dispatch's jobs that are still to be registered.
func (o *order) newJobs() []envelope.JobSpec {
	specs := make([]envelope.JobSpec, len(o.Routes))
	for i, rt := range o.Routes {
		specs[i] = *specOf(o.Command, rt.Key)
	}
	return specs
}

// needsApproval says whether the order is held until a person decides.
func (r *run) needsApproval() bool {
	return r.Policy.Work == WorkAsk && r.Order != nil && !r.Order.Approved &&
		slices.ContainsFunc(r.Order.newJobs(), func(s envelope.JobSpec) bool { return s.Mode == envelope.Work })
}

type approvalRequested struct {
	Hash string `json:"command_hash"`
}

func (*approvalRequested) eventType() string { return EventApprovalRequested }

func (e *approvalRequested) check(r *run) error {
	return unless(r.needsApproval() && r.Order.Hash == e.Hash, "no such command needs approval")
}

func (e *approvalRequested) apply(r *run) {
	r.Approval = &Approval{CommandHash: e.Hash, Jobs: r.Order.newJobs()}
}

func (e *approvalRequested) describe(r *run, view *Event) {
	view.Summary = fmt.Sprintf("round %d: the dispatch awaits approval", r.Round)
	view.Approval = &Approval{CommandHash: e.Hash, Jobs: r.Order.newJobs()}
}

type completionRefused struct {
	Reasons []string `json:"reasons"`
}

func (*completionRefused) eventType() string { return EventCompletionRefused }

func (*completionRefused) check(r *run) error {
	return unless(r.ordered(envelope.Complete), "nobody asked to complete")
}

func (e *completionRefused) apply(r *run) {
	r.Order = nil
	for _, reason := range e.Reasons {
		r.notify("complete was refused: %s.", reason)
	}
	// A rejection that stands is shown again, since no new job carries it.
	if j := r.byID[r.Proof.Reviews[r.Tree]]; j != nil && verdictOf(j.Job) == GateFailed {
		r.touch(j)
	}
}

func (e *completionRefused) describe(_ *run, view *Event) {
	view.Summary = "complete refused: " + strings.Join(e.Reasons, "; ")
}
