package core

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cueline-go/cueline/controller/runstate"
	"github.com/cueline-go/cueline/routing"
)

type runResumed struct {
	PreviousStatus runstate.Status   `json:"previous_status"`
	Driver         DriverInfo        `json:"host"`
	Labels         map[string]string `json:"labels,omitempty"`
	// The limits are set when they are raised, and the routing when it is replaced.
	RoundLimit      int             `json:"round_limit,omitempty"`
	TimeLimit       time.Duration   `json:"time_limit,omitempty"`
	Routing         *routing.Config `json:"routing,omitempty"`
	NewConversation bool            `json:"new_conversation,omitempty"`
	// Setup supplies what a run of CueLine for Node lacks.
	Setup *Setup `json:"setup,omitempty"`
	// PromptBudget and Evidence are set when the policy's are replaced.
	PromptBudget int                     `json:"prompt_budget,omitempty"`
	Evidence     runstate.EvidenceFormat `json:"evidence,omitempty"`
	// Network replaces the policy's, and Allowed adds to its paths.
	Network runstate.NetworkPolicy `json:"network,omitempty"`
	Allowed Allowed                `json:"allowed,omitzero"`
	// Environment replaces the run's, and Unmasked names the secrets of the old one
	// that this driver lacks.
	Environment *Environment `json:"environment,omitempty"`
	Unmasked    []string     `json:"unmasked,omitempty"`
	// ToCancel says that the driver only ends what has been cancelled.
	ToCancel bool `json:"to_cancel,omitempty"`
}

// eventType has a name that release 1.0 does not know for the event that gives a
// run of CueLine for Node a later format, so that 1.0 refuses the run.
func (e *runResumed) eventType() string {
	if e.Setup != nil && e.Setup.Format > 1 {
		return runstate.EventRunUpgraded
	}
	return runstate.EventRunResumed
}

func (e *runResumed) check(r *run) error {
	return unless(e.Setup == nil || r.Format == 0 && e.Setup.Routing != nil, "a run is set up once, with its routing")
}

func (e *runResumed) apply(r *run) {
	r.Epoch++
	r.Conversation.Unsent = 0 // the last driver may have sent the turn before it died
	if e.ToCancel {
		r.Status, r.Pause = runstate.Running, nil
		return
	}
	if e.Setup != nil {
		e.Setup.applyTo(r)
	}
	if e.NewConversation {
		r.leaveConversation()
	}
	if e.Routing != nil {
		r.Routing = e.Routing
	}
	if e.Driver.Adapter != r.Adapter {
		r.Policy.Evidence = "" // it suited the last controller
	}
	if e.Driver.Adapter != r.Adapter || e.PromptBudget > 0 {
		r.LoweredBudget = 0
	}
	r.Policy.PromptBudget, r.Policy.Evidence = cmp.Or(e.PromptBudget, r.Policy.PromptBudget), cmp.Or(e.Evidence, r.Policy.Evidence)
	r.Policy.Network = cmp.Or(e.Network, r.Policy.Network)
	r.Policy.AllowRead = append(slices.Clip(r.Policy.AllowRead), e.Allowed.Read...)
	r.Policy.AllowWrite = append(slices.Clip(r.Policy.AllowWrite), e.Allowed.Write...)
	r.Policy.CheckWritable = append(slices.Clip(r.Policy.CheckWritable), e.Allowed.CheckWrite...)
	if granted := e.granted(); granted != "" {
		r.notify("The user has changed what jobs may do: %s. Run again what was denied.", granted)
		r.resetRepeats()
	}
	r.Facts.Environment = *cmp.Or(e.Environment, &r.Facts.Environment)
	r.Warnings, r.Unmasked = append(r.Warnings, e.warnings()...), append(r.Unmasked, e.Unmasked...)
	if r.Conversation.Briefed && (e.Routing != nil || (e.Driver.NoSandbox == "") != (r.Driver.NoSandbox == "") || !SameJSON(e.Driver.Usable, r.Driver.Usable)) {
		r.Conversation.Rebrief = true
	}
	if r.MustPause != nil || e.NewConversation {
		r.Conversation.Retries = retryCounts{}
	}
	r.Conversation.Retries.Sends = 0 // a turn that a crash kept from being sent is no failed send
	if r.pausedBy(runstate.CodeStagnant) {
		r.Repeats = 0
	}
	if r.pausedBy(runstate.CodeGitChanged) {
		r.Gate.GitRefused = false // if the user has not accepted, the controller is asked to undo it
	}
	if r.Active != nil {
		r.Active.Observed = false // anyone may have edited the tree meanwhile
	}
	if e.Labels != nil {
		r.Labels = maps.Clone(e.Labels)
	}
	r.Driver, r.Adapter = e.Driver, e.Driver.Adapter
	r.RoundLimit, r.TimeLimit = cmp.Or(e.RoundLimit, r.RoundLimit), cmp.Or(e.TimeLimit, r.TimeLimit)
	r.Status, r.Pause, r.MustPause = runstate.Running, nil, nil
}

func (e *runResumed) describe(_ *run, view *runstate.Event) {
	view.Summary = "run continued"
	if e.ToCancel {
		view.Summary += ", only to end what was cancelled"
	}
	if e.NewConversation {
		view.Summary += " in a new conversation on " + e.Driver.Adapter
	}
	if e.Routing != nil {
		view.Summary += ", with new routing"
	}
	if e.RoundLimit > 0 {
		view.Summary += fmt.Sprintf(", up to round %d", e.RoundLimit)
	}
	if granted := e.granted(); granted != "" {
		view.Summary += "; " + granted
	}
	view.Warnings = e.warnings()
}

// Allowed holds paths that the user allows in the middle of a run.
type Allowed struct {
	Read       []string `json:"read,omitempty"`
	Write      []string `json:"write,omitempty"`
	CheckWrite []string `json:"check_write,omitempty"`
}

func (e *runResumed) granted() string {
	var parts []string
	for _, path := range e.Allowed.Read {
		parts = append(parts, "reading "+path+" is allowed")
	}
	for _, path := range slices.Concat(e.Allowed.Write, e.Allowed.CheckWrite) {
		parts = append(parts, "writing "+path+" is allowed")
	}
	if e.Network != "" {
		parts = append(parts, "the network policy is "+string(e.Network))
	}
	return strings.Join(parts, ", ")
}

func (e *runResumed) warnings() []string {
	if len(e.Unmasked) == 0 {
		return nil
	}
	return []string{"the run was continued without these secrets, so their values are no longer masked: " + strings.Join(e.Unmasked, ", ")}
}
