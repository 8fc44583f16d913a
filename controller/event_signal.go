package controller

import (
	"cmp"
	"fmt"
)

// isSignal says whether anyone may append the event, driver or not.
func isSignal(p payload) bool {
	switch p := p.(type) {
	case *noteAdded, *cancelRequested, *approvalDecided:
		return true
	case *responseReceived:
		return p.Signalled
	}
	return false
}

type noteAdded struct {
	Text string `json:"text"`
}

func (*noteAdded) eventType() string { return EventNoteAdded }
func (*noteAdded) check(*run) error  { return nil }

func (e *noteAdded) apply(r *run) {
	r.Notices = append(r.Notices, notice{Text: "Note from the user: " + e.Text, Sequence: r.Head.Sequence, FromUser: true})
	r.progress()
}

func (e *noteAdded) describe(_ *run, view *Event) { view.Summary, view.Text = "note: "+e.Text, e.Text }

type cancelRequested struct {
	// JobID is empty to cancel the whole run.
	JobID  string `json:"job_id,omitempty"`
	Reason string `json:"reason"`
}

func (*cancelRequested) eventType() string { return EventCancelRequested }

func (e *cancelRequested) check(r *run) error {
	j := r.byID[e.JobID]
	return unless(e.JobID == "" || j != nil && j.Status.Active(), "the job has ended already")
}

func (e *cancelRequested) apply(r *run) {
	if e.JobID == "" {
		r.Cancel = cmp.Or(r.Cancel, e)
	} else {
		r.byID[e.JobID].StopAsked = e.Reason
	}
}

func (e *cancelRequested) describe(r *run, view *Event) {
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

func (*approvalDecided) eventType() string { return EventApprovalDecided }

func (e *approvalDecided) check(r *run) error {
	return unless(r.Approval != nil && r.Approval.CommandHash == e.Hash, "no dispatch with that hash awaits approval")
}

func (e *approvalDecided) apply(r *run) {
	r.Approval = nil
	r.answered(CodeApprovalRequired)
	if e.Approved {
		r.Order.Approved = true
		return
	}
	r.Order = nil
	r.notify("The user denied your dispatch, and none of its jobs ran. Reason: %s", cmp.Or(e.Reason, "none given."))
}

func (e *approvalDecided) describe(_ *run, view *Event) {
	view.Summary = "dispatch approved"
	if !e.Approved {
		view.Summary = "dispatch denied"
	}
	if e.Reason != "" {
		view.Summary += ": " + e.Reason
	}
}

// answered rewords a pause that has been given what it asked for.
func (r *run) answered(code Code) {
	if r.pausedBy(code) {
		r.Pause = failure(code, "continue the run", "the answer is on record")
	}
}
