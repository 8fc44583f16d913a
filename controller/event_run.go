package controller

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/workspace"
	"github.com/cueline-go/cueline/routing"
)

// setup is all that is fixed for a run, since a job could edit the files that
// it came from.
type setup struct {
	Format  int             `json:"format"`
	Workdir string          `json:"workdir"`
	Policy  Policy          `json:"policy"`
	Routing *routing.Config `json:"routing"`
	ground
	BaseTree      string `json:"base_tree,omitempty"`
	NoCheckpoints string `json:"no_checkpoints,omitempty"`
}

// ground is the part of a setup that only the core needs.
type ground struct {
	Nonce    string          `json:"nonce"`
	Ignore   workspace.Rules `json:"ignore"`
	Overview string          `json:"overview,omitempty"`
	// Cache is the user's cache folder, which checks may write.
	Cache string `json:"cache,omitempty"`
	// Reviewer is the reviewing candidate in the lane Policy.Review.
	Reviewer string `json:"reviewer,omitempty"`
}

func (s setup) applyTo(r *run) {
	r.Format, r.Workdir, r.Policy, r.Routing, r.Ground = s.Format, s.Workdir, s.Policy, s.Routing, s.ground
	r.BaseTree, r.Tree, r.NoCheckpoints = s.BaseTree, s.BaseTree, s.NoCheckpoints
	r.RoundLimit, r.TimeLimit = r.Round+s.Policy.MaxRounds, s.Policy.MaxDuration
	r.Proof.Checks, r.Proof.Reviews = map[string]string{}, map[string]string{}
	r.Elapsed = 0
}

// A host is what one driver brings to a run.
type host struct {
	Adapter string `json:"adapter"`
	// Withhold names the secrets of every adapter that the run has had.
	Withhold []string `json:"withhold,omitempty"`
	// RunnerOrigin and BuiltinOrigin name where claims on jobs are kept.
	RunnerOrigin  string `json:"runner_origin,omitempty"`
	BuiltinOrigin string `json:"builtin_origin,omitempty"`
	// Usable lists, by lane and mode, the candidates that could take a job.
	Usable map[string]map[envelope.Mode][]string `json:"usable,omitempty"`
}

type runCreated struct {
	RunID   string            `json:"run_id"`
	Request string            `json:"request"`
	Labels  map[string]string `json:"labels,omitempty"`
	setup
	Host host `json:"host"`
}

func (*runCreated) eventType() string { return EventRunCreated }

func (e *runCreated) check(*run) error {
	return unless(e.Routing != nil && e.Nonce != "", "the run has no routing or no nonce")
}

func (e *runCreated) apply(r *run) {
	r.Request, r.Labels, r.Status, r.CreatedAt = e.Request, maps.Clone(e.Labels), Running, r.UpdatedAt
	r.RunID, r.Host, r.Adapter = e.RunID, e.Host, e.Host.Adapter
	e.applyTo(r)
}

func (e *runCreated) describe(_ *run, view *Event) {
	view.Summary, view.Text = "run started in "+e.Workdir, e.Request
	if e.NoCheckpoints != "" {
		view.Summary += "; no checkpoints: " + e.NoCheckpoints
	}
}

type runResumed struct {
	PreviousStatus Status            `json:"previous_status"`
	Host           host              `json:"host"`
	Labels         map[string]string `json:"labels,omitempty"`
	// The limits are set when they are raised, and the routing when it is replaced.
	RoundLimit      int             `json:"round_limit,omitempty"`
	TimeLimit       time.Duration   `json:"time_limit,omitempty"`
	Routing         *routing.Config `json:"routing,omitempty"`
	NewConversation bool            `json:"new_conversation,omitempty"`
	// Setup supplies what a run of CueLine for Node lacks.
	Setup *setup `json:"setup,omitempty"`
}

func (*runResumed) eventType() string { return EventRunResumed }

func (e *runResumed) check(r *run) error {
	return unless(e.Setup == nil || r.Format == 0 && e.Setup.Routing != nil, "a run is set up once, with its routing")
}

func (e *runResumed) apply(r *run) {
	if e.Setup != nil {
		e.Setup.applyTo(r)
	}
	if e.NewConversation {
		r.leaveConversation()
	}
	if e.Routing != nil {
		r.Routing = e.Routing
	}
	if r.Talk.Briefed && (e.Routing != nil || !sameJSON(e.Host.Usable, r.Host.Usable)) {
		r.Talk.Rebrief = true
	}
	if r.Stuck != nil || e.NewConversation {
		r.Talk.Effort = effort{}
	}
	r.Talk.Effort.Sends = 0 // a turn that a crash kept from being sent is no failed send
	if r.pausedBy(CodeStagnant) {
		r.Repeats = 0
	}
	if r.Order != nil {
		r.Order.Observed = false // anyone may have edited the tree meanwhile
	}
	if e.Labels != nil {
		r.Labels = maps.Clone(e.Labels)
	}
	r.Host, r.Adapter = e.Host, e.Host.Adapter
	r.RoundLimit, r.TimeLimit = cmp.Or(e.RoundLimit, r.RoundLimit), cmp.Or(e.TimeLimit, r.TimeLimit)
	r.Status, r.Pause, r.Stuck = Running, nil, nil
	r.Epoch++
}

func (e *runResumed) describe(_ *run, view *Event) {
	view.Summary = "run continued"
	if e.NewConversation {
		view.Summary += " in a new conversation on " + e.Host.Adapter
	}
	if e.Routing != nil {
		view.Summary += ", with new routing"
	}
	if e.RoundLimit > 0 {
		view.Summary += fmt.Sprintf(", up to round %d", e.RoundLimit)
	}
}

type runPaused struct{ Error }

func (*runPaused) eventType() string { return EventRunPaused }

func (*runPaused) check(r *run) error { return unless(r.Status == Running, "the run is not running") }

func (e *runPaused) apply(r *run) {
	r.Status, r.Pause = Paused, &Error{Code: e.Code, Message: e.Message, Next: e.Next}
}

func (e *runPaused) describe(_ *run, view *Event) {
	view.Summary = fmt.Sprintf("run paused: %s: %s", e.Code, e.Message)
}

type runEnded struct {
	status            Status
	Reason            string `json:"reason,omitempty"`
	FinalDeliveryText string `json:"final_delivery_text,omitempty"`
	// Tree is what the gates passed on.
	Tree string `json:"tree,omitempty"`
}

func (e *runEnded) eventType() string {
	switch e.status {
	case Complete:
		return EventRunCompleted
	case Blocked:
		return EventRunBlocked
	}
	return EventRunCancelled
}

func (e *runEnded) check(r *run) error {
	if j := r.activeJob(anyJob); j != nil {
		return fmt.Errorf("job %s is still %s", j.Spec.Key, j.Status)
	}
	asked := map[Status]bool{Complete: r.ordered(envelope.Complete), Blocked: r.ordered(envelope.Blocked), Cancelled: r.Cancel != nil}
	return unless(asked[e.status], "nobody asked for the run to end so")
}

func (e *runEnded) apply(r *run) {
	r.Status, r.Reason, r.FinalDeliveryText = e.status, e.Reason, e.FinalDeliveryText
	r.Turn, r.Approval, r.Order = nil, nil, nil
}

func (e *runEnded) describe(_ *run, view *Event) {
	view.Summary, view.Text = "run "+string(e.status), e.FinalDeliveryText
	if e.Reason != "" {
		view.Summary += ": " + e.Reason
	}
}

func (r *run) ordered(actions ...envelope.Action) bool {
	return r.Order != nil && slices.Contains(actions, r.Order.Command.Action)
}
