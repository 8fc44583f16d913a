package core

import (
	"fmt"
	"maps"
	"slices"

	"github.com/cueline-go/cueline/controller/runstate"
	"github.com/cueline-go/cueline/envelope"
)

type runCreated struct {
	RunID   string            `json:"run_id"`
	Request string            `json:"request"`
	Labels  map[string]string `json:"labels,omitempty"`
	Setup
	Driver DriverInfo `json:"host"`
}

// Created returns a run's first event.
func Created(runID, request string, labels map[string]string, setup Setup, driver DriverInfo) Payload {
	return &runCreated{RunID: runID, Request: ValidText(request), Labels: labels, Setup: setup, Driver: driver}
}

func (r *run) setup() Setup {
	return Setup{Format: r.Format, Workdir: r.Workdir, Policy: r.Policy, Routing: r.Routing, Facts: r.Facts, BaseTree: r.BaseTree, NoSandbox: r.Driver.NoSandbox != ""}
}

func (*runCreated) eventType() string { return runstate.EventRunCreated }

func (e *runCreated) check(*run) error {
	return unless(e.Routing != nil && e.Nonce != "", "the run has no routing or no nonce")
}

func (e *runCreated) apply(r *run) {
	r.Request, r.Labels, r.Status, r.CreatedAt = e.Request, maps.Clone(e.Labels), runstate.Running, r.UpdatedAt
	r.RunID, r.Driver, r.Adapter = e.RunID, e.Driver, e.Driver.Adapter
	e.applyTo(r)
	if e.Origin != nil {
		e.Origin.applyTo(r)
	}
}

func (e *runCreated) describe(r *run, view *runstate.Event) {
	view.Summary, view.Text, view.Warnings = "run started in "+e.Workdir, e.Request, slices.Clone(r.Warnings)
	if e.NoCheckpoints != "" {
		view.Summary += "; no checkpoints: " + e.NoCheckpoints
	}
}

type runPaused struct{ runstate.Error }

func (*runPaused) eventType() string { return runstate.EventRunPaused }

func (*runPaused) check(r *run) error {
	return unless(r.Status == runstate.Running, "the run is not running")
}

func (e *runPaused) apply(r *run) {
	r.Status, r.Pause = runstate.Paused, &runstate.Error{Code: e.Code, Message: e.Message, Next: e.Next}
}

func (e *runPaused) describe(_ *run, view *runstate.Event) {
	view.Summary = fmt.Sprintf("run paused: %s: %s", e.Code, e.Message)
}

type runEnded struct {
	status            runstate.Status
	Reason            string `json:"reason,omitempty"`
	FinalDeliveryText string `json:"final_delivery_text,omitempty"`
	// Tree is what the gates passed on.
	Tree string `json:"tree,omitempty"`
}

func (e *runEnded) eventType() string {
	switch e.status {
	case runstate.Complete:
		return runstate.EventRunCompleted
	case runstate.Blocked:
		return runstate.EventRunBlocked
	}
	return runstate.EventRunCancelled
}

func (e *runEnded) check(r *run) error {
	if j := r.activeJob(anyJob); j != nil {
		return fmt.Errorf("job %s is still %s", j.Spec.Key, j.Status)
	}
	asked := map[runstate.Status]bool{runstate.Complete: r.commandIs(envelope.Complete), runstate.Blocked: r.commandIs(envelope.Blocked), runstate.Cancelled: r.Cancel != nil}
	return unless(asked[e.status], "nobody asked for the run to end so")
}

func (e *runEnded) apply(r *run) {
	r.Status, r.Reason, r.FinalDeliveryText = e.status, e.Reason, e.FinalDeliveryText
	r.Turn, r.Approval, r.Active, r.Question = nil, nil, nil, ""
	r.FinalTextEarly = r.FinalTextEarly && e.status == runstate.Complete
}

func (e *runEnded) describe(_ *run, view *runstate.Event) {
	view.Summary, view.Text = "run "+string(e.status), e.FinalDeliveryText
	if e.Reason != "" {
		view.Summary += ": " + e.Reason
	}
}

func (r *run) commandIs(actions ...envelope.Action) bool {
	return r.Active != nil && slices.Contains(actions, r.Active.Command.Action)
}
