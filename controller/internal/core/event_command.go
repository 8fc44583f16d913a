package core

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/controller/runstate"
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
	// Unsandboxed says that the job is meant for a sandbox, and that there is none.
	Unsandboxed bool `json:"unsandboxed,omitempty"`
}

type commandAccepted struct {
	Command envelope.Command `json:"command"`
	Hash    string           `json:"command_hash"`
	// Routes has one entry for each new job, with predecessors first.
	Routes []route `json:"routes,omitempty"`
}

func (*commandAccepted) eventType() string { return runstate.EventCommandAccepted }

func (e *commandAccepted) check(r *run) error {
	routed := !slices.ContainsFunc(e.Routes, func(rt route) bool { return specOf(e.Command, rt.Key) == nil })
	return cmp.Or(
		unless(r.Conversation.Reply != nil && e.Command.Identity == r.identity(), "the command does not have the pending identity"),
		unless(routed, "a route is for no job of the command"))
}

func (e *commandAccepted) apply(r *run) {
	r.Conversation.Reply, r.Conversation.RoundOpen = nil, false
	r.Active = &activeCommand{Command: e.Command, Hash: e.Hash, At: r.UpdatedAt, Routes: e.Routes}
	r.countRepeat(e.Command)
	if !r.noteSince(r.Conversation.Asked) { // a note that has come meanwhile may be the answer
		r.Question = e.Command.Question
	}
	r.NoticesSeen = r.Conversation.Asked
	r.Notices = slices.DeleteFunc(r.Notices, func(n notice) bool { return !n.FromUser && n.Sequence < r.NoticesSeen })

	for _, spec := range e.Command.Jobs {
		if j := r.byKey[spec.Key]; j != nil {
			r.notify("Job %s was dispatched before, so it was skipped. To run it again, give it a new job_key.", spec.Key)
			r.showInNextPrompt(j)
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
		r.showInNextPrompt(j)
		if offset := e.Command.EvidenceOffset; offset != nil {
			r.Offsets[j.ID] = *offset
		}
	}
}

func (e *commandAccepted) describe(r *run, view *runstate.Event) {
	names := e.Command.JobIDs
	for _, spec := range e.Command.Jobs {
		names = append(slices.Clip(names), spec.Key)
	}
	view.Summary = strings.TrimSpace(fmt.Sprintf("round %d: %s %s", r.Round, e.Command.Action, strings.Join(names, ", ")))
	view.Command, view.Text = &e.Command, e.Command.Question
}

// countRepeat notes whether the command is the last one over again. Waiting for
// a job that still runs does not count as a repeat.
func (r *run) countRepeat(c envelope.Command) {
	c.Identity, c.FinalDeliveryText = envelope.Identity{}, ""
	shape := hashJSON(c)
	running := r.activeJob(func(j *job) bool { return j.Status == runner.Running }) != nil
	if shape == r.LastCommand && (c.Action != envelope.Wait || !running) {
		r.Repeats++
	} else {
		r.Repeats = 0
	}
	r.LastCommand = shape
}

// resetRepeats is called on new evidence, after which repeating a command is fair.
func (r *run) resetRepeats() { r.LastCommand, r.Repeats = "", 0 }

func (r *run) named(idsOrKeys []string) (jobs []*job) {
	for _, name := range idsOrKeys {
		if j := r.find(name); j != nil {
			jobs = append(jobs, j)
		}
	}
	return jobs
}

func (r *run) latestJobs() []*job { return r.AllJobs[max(0, len(r.AllJobs)-maxShown):] }

func specOf(c envelope.Command, key string) *envelope.JobSpec {
	if i := slices.IndexFunc(c.Jobs, func(s envelope.JobSpec) bool { return s.Key == key }); i >= 0 {
		return &c.Jobs[i]
	}
	return nil
}

// newJobs returns the dispatch's jobs that are still to be registered.
func (o *activeCommand) newJobs() []envelope.JobSpec {
	specs := make([]envelope.JobSpec, len(o.Routes))
	for i, rt := range o.Routes {
		specs[i] = *specOf(o.Command, rt.Key)
	}
	return specs
}

// needsApproval says whether the command is held until a person decides.
func (r *run) needsApproval() bool {
	if r.Active == nil || r.Active.Approved {
		return false
	}
	changesFiles := slices.ContainsFunc(r.Active.newJobs(), func(s envelope.JobSpec) bool { return s.Mode == envelope.Work })
	return r.Policy.Work == runstate.WorkAsk && changesFiles || slices.ContainsFunc(r.Active.Routes, func(rt route) bool {
		return rt.Unsandboxed || r.Policy.Network != runstate.NetworkAllow && r.wantsNetwork(rt)
	})
}

func (r *run) wantsNetwork(rt route) bool {
	spec := specOf(r.Active.Command, rt.Key)
	candidate, _ := r.Routing.Candidate(spec.Lane, rt.Candidate)
	return spec.Network && candidate.UseSandbox
}

func (r *run) approval() *runstate.Approval {
	a := &runstate.Approval{CommandHash: r.Active.Hash, Jobs: r.Active.newJobs()}
	for _, rt := range r.Active.Routes {
		if rt.Unsandboxed {
			a.Risks = append(a.Risks, fmt.Sprintf("job %s would run outside any sandbox, where it can read your files and credentials and use the network, because %s", rt.Key, r.Driver.NoSandbox))
		} else if r.wantsNetwork(rt) {
			a.Risks = append(a.Risks, fmt.Sprintf("job %s would share this machine's network, loopback included, so it can reach the internet and your local servers", rt.Key))
		}
	}
	return a
}

type approvalRequested struct {
	Hash string `json:"command_hash"`
}

func (*approvalRequested) eventType() string { return runstate.EventApprovalRequested }

func (e *approvalRequested) check(r *run) error {
	return unless(r.needsApproval() && r.Active.Hash == e.Hash, "no such command needs approval")
}

func (e *approvalRequested) apply(r *run) {
	r.Approval = r.approval()
}

func (e *approvalRequested) describe(r *run, view *runstate.Event) {
	view.Summary = fmt.Sprintf("round %d: the dispatch awaits approval", r.Round)
	view.Approval = r.approval()
}

// completionRequested turns a dispatch with a final text into a "complete" command.
type completionRequested struct{}

func (*completionRequested) eventType() string { return runstate.EventCompletionRequested }

func (*completionRequested) check(r *run) error {
	return unless(r.meansToComplete() && len(r.unfinishedJobs()) == 0, "no dispatch with a final text has succeeded")
}

func (*completionRequested) apply(r *run) {
	c := &r.Active.Command
	c.Action, c.Jobs, r.FinalTextEarly = envelope.Complete, nil, true
}

func (*completionRequested) describe(r *run, view *runstate.Event) {
	view.Summary = fmt.Sprintf("round %d: every job succeeded, so the run is to complete", r.Round)
}

func (r *run) meansToComplete() bool {
	return r.commandIs(envelope.Dispatch) && r.Active.Command.FinalDeliveryText != "" && len(r.Active.Routes) == 0
}

// unfinishedJobs returns the jobs of the active dispatch that have not succeeded.
// One in the background that is not required, such as a server, may still run.
func (r *run) unfinishedJobs() (jobs []*job) {
	for _, spec := range r.Active.Command.Jobs {
		j := r.byKey[spec.Key]
		if status := r.settled(j); status != runner.Succeeded && (!status.Active() || spec.IsRequired() || !spec.Background) {
			jobs = append(jobs, j)
		}
	}
	return jobs
}

type completionRefused struct {
	Reasons []string `json:"reasons"`
}

func (*completionRefused) eventType() string { return runstate.EventCompletionRefused }

func (*completionRefused) check(r *run) error {
	return unless(r.commandIs(envelope.Complete), "nobody asked to complete")
}

func (e *completionRefused) apply(r *run) {
	r.Active, r.Gate.GitRefused = nil, r.Gate.GitRefused || len(r.unacceptedPrograms()) > 0 && len(r.Gate.Touched) == 0
	r.FinalTextEarly = false
	for _, reason := range e.Reasons {
		r.notify("complete was refused: %s.", reason)
	}
	// A rejection that stands is shown again, since no new job carries it.
	if j := r.byID[r.Gate.Reviews[r.Files.Source]]; j != nil && verdictOf(j.Job) == runstate.GateFailed {
		r.showInNextPrompt(j)
	}
}

func (e *completionRefused) describe(_ *run, view *runstate.Event) {
	view.Summary = "complete refused: " + strings.Join(e.Reasons, "; ")
}
