package core

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"github.com/cueline-go/cueline/controller/runstate"
)

// isSignal says whether anyone may append the event, driver or not.
func isSignal(p Payload) bool {
	switch p := p.(type) {
	case *noteAdded, *cancelRequested, *approvalDecided, *gitAccepted, *turnRevised, *jobInterrupted:
		return true
	case *responseReceived:
		return p.Signalled
	}
	return false
}

const notePrefix = "Note from the user: "

type noteAdded struct {
	Text string `json:"text"`
}

func (*noteAdded) eventType() string { return runstate.EventNoteAdded }
func (*noteAdded) check(*run) error  { return nil }

func (e *noteAdded) apply(r *run) {
	r.Notices = append(r.Notices, notice{Text: notePrefix + e.Text, Sequence: r.Head.Sequence, FromUser: true})
	r.Question = ""
	r.answered(runstate.CodeQuestion)
	r.resetRepeats()
}

func (e *noteAdded) describe(_ *run, view *runstate.Event) {
	view.Summary, view.Text = "note: "+e.Text, e.Text
}

type cancelRequested struct {
	// JobID is empty to cancel the whole run.
	JobID  string `json:"job_id,omitempty"`
	Reason string `json:"reason"`
}

func (*cancelRequested) eventType() string { return runstate.EventCancelRequested }

func (e *cancelRequested) check(r *run) error {
	j := r.byID[e.JobID]
	return unless(e.JobID == "" || j != nil && (j.Status.Active() || j.Held), "the job has ended already")
}

func (e *cancelRequested) apply(r *run) {
	if e.JobID == "" {
		r.Cancel = cmp.Or(r.Cancel, e)
	} else {
		j := r.byID[e.JobID]
		j.StopAsked, j.Held, j.Direction = e.Reason, false, ""
		r.showInNextPrompt(j)
		r.answered(runstate.CodeJobHeld)
	}
}

func (e *cancelRequested) describe(r *run, view *runstate.Event) {
	what := "the run"
	if e.JobID != "" {
		what = "job " + r.byID[e.JobID].Spec.Key
	}
	view.Summary = fmt.Sprintf("asked to cancel %s: %s", what, e.Reason)
}

type approvalDecided struct {
	Hash     string `json:"command_hash"`
	Approved bool   `json:"approved"`
	Reason   string `json:"reason,omitempty"`
}

func (*approvalDecided) eventType() string { return runstate.EventApprovalDecided }

func (e *approvalDecided) check(r *run) error {
	return unless(r.Approval != nil && r.Approval.CommandHash == e.Hash, "no dispatch with that hash awaits approval")
}

func (e *approvalDecided) apply(r *run) {
	r.Approval = nil
	r.answered(runstate.CodeApprovalRequired)
	if e.Approved {
		r.Active.Approved = true
		return
	}
	r.Active = nil
	r.notify("The user denied your dispatch, and none of its jobs ran. Reason: %s", cmp.Or(e.Reason, "none given."))
}

func (e *approvalDecided) describe(_ *run, view *runstate.Event) {
	view.Summary = "dispatch approved"
	if !e.Approved {
		view.Summary = "dispatch denied"
	}
	if e.Reason != "" {
		view.Summary += ": " + e.Reason
	}
}

// gitAccepted is the user's consent to the programs that a job has set up in git.
type gitAccepted struct {
	Programs map[string]string `json:"programs"`
}

func (*gitAccepted) eventType() string { return runstate.EventGitAccepted }

func (e *gitAccepted) check(*run) error {
	return unless(len(e.Programs) > 0, "no change to git's settings or hooks waits to be accepted")
}

func (e *gitAccepted) apply(r *run) {
	maps.Copy(r.Gate.Accepted, e.Programs)
	r.answered(runstate.CodeGitChanged)
	r.notify("The user has accepted the change to %s.", namesOf(e.Programs))
	r.resetRepeats()
}

func (e *gitAccepted) describe(_ *run, view *runstate.Event) {
	view.Summary = "accepted the change to " + namesOf(e.Programs)
}

// AcceptGit builds the event that accepts those programs as they are now.
func (r *Run) AcceptGit() Payload { return &gitAccepted{Programs: r.run.unacceptedPrograms()} }

// answered updates the message of a pause once the person has answered it.
func (r *run) answered(code runstate.Code) {
	if r.pausedBy(code) {
		r.Pause = Failure(code, "continue the run", "the answer is on record")
	}
}

// maxNote is the most bytes in a note or a reason.
const maxNote = 16 << 10

// Cancel builds the event that ends a job or, if job is empty, the whole run.
func (r *Run) Cancel(job, reason string) (Payload, error) {
	e := &cancelRequested{Reason: cmp.Or(strings.TrimSpace(ValidText(reason)), "cancelled by the user")}
	if job != "" {
		j := r.run.find(job)
		if j == nil {
			return nil, NoSuchJob(r.ID(), job)
		}
		e.JobID = j.ID
	}
	return e, checkLength(reason, maxNote)
}

// Note builds the event that gives the controller a message from the user.
func Note(text string) (Payload, error) {
	return &noteAdded{Text: ValidText(text)}, checkText("note", text, maxNote)
}

// Decision builds the event that approves or denies a held dispatch.
func Decision(commandHash string, approve bool, reason string) (Payload, error) {
	return &approvalDecided{Hash: commandHash, Approved: approve, Reason: strings.TrimSpace(ValidText(reason))}, checkLength(reason, maxNote)
}

// Answer builds the event for a reply that a person or a program has carried.
func (r *Run) Answer(turnID, text string) (Payload, error) {
	e := &responseReceived{TurnID: turnID, Round: r.run.Round, RequestID: r.run.Conversation.RequestID, Reply: Reply{Text: ValidText(text)}, Signalled: true}
	return e, checkText("reply", text, maxReply)
}

func checkText(what, text string, limit int) error {
	if strings.TrimSpace(text) == "" {
		return Failure(runstate.CodeSignalRefused, "give its text", "the %s is empty", what)
	}
	return checkLength(text, limit)
}

func checkLength(text string, limit int) error {
	if len(text) > limit {
		return Failure(runstate.CodeSignalRefused, "shorten it", "the text has %d bytes, and the limit is %d", len(text), limit)
	}
	return nil
}

// NoSuchJob reports a name that is no job's id or key.
func NoSuchJob(runID, name string) *runstate.Error {
	return Failure(runstate.CodeJobNotFound, "see the run's status for its jobs", "run %s has no job %q", runID, name)
}
