package core

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cueline-go/cueline/controller/runstate"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/routing"
)

// Setup is what is fixed when a run starts. It is recorded because a job could
// edit the files that it came from.
type Setup struct {
	Format  int             `json:"format"`
	Workdir string          `json:"workdir"`
	Policy  runstate.Policy `json:"policy"`
	Routing *routing.Config `json:"routing"`
	Facts
	BaseTree      string `json:"base_tree,omitempty"`
	NoCheckpoints string `json:"no_checkpoints,omitempty"`
	// NoSandbox is not fixed: it says that the present driver's sandbox does not work.
	NoSandbox bool `json:"-"`
}

// Facts is the part of a Setup that a State does not show.
type Facts struct {
	Nonce string `json:"nonce"`
	// Ignore holds the ignore rules, which only the driver reads.
	Ignore   json.RawMessage `json:"ignore"`
	Overview string          `json:"overview,omitempty"`
	// Cache is the user's cache folder, which checks may write.
	Cache string `json:"cache,omitempty"`
	// Project names the repository of checkpoints, and Prefix is the way from the
	// top of the user's own repository to the workdir.
	Project string `json:"project,omitempty"`
	Prefix  string `json:"prefix,omitempty"`
	// Patterns is Policy.Protect, as it applied to the workspace at the start.
	Patterns []filetree.Pattern `json:"patterns,omitempty"`
	// Start is the whole checkpoint of BaseTree.
	Start filetree.Checkpoint `json:"start,omitzero"`
	// Temp is the folder in which isolated jobs get their copies.
	Temp string `json:"temp,omitempty"`
	// Environment is what jobs keep of the environment at the start.
	Environment Environment `json:"environment,omitzero"`
	// Uploads go with each conversation's first prompt. The first Inherited of them
	// are the parent run's.
	Uploads          []runstate.Upload `json:"uploads,omitempty"`
	InheritedUploads int               `json:"inherited_uploads,omitempty"`
	// Worktree and Warnings are those of the State.
	Worktree *runstate.Worktree `json:"worktree,omitempty"`
	Warnings []string           `json:"warnings,omitempty"`
	// Origin is set for a follow-up.
	Origin *Origin `json:"parent,omitempty"`
	// Reviewer is the reviewing candidate in the lane Policy.Review.
	Reviewer string `json:"reviewer,omitempty"`
}

func (s Setup) applyTo(r *run) {
	r.Format, r.Workdir, r.Policy, r.Routing, r.Facts = s.Format, s.Workdir, s.Policy, s.Routing, s.Facts
	r.BaseTree, r.Tree, r.NoCheckpoints = s.BaseTree, s.BaseTree, s.NoCheckpoints
	r.RoundLimit, r.TimeLimit = r.Round+s.Policy.MaxRounds, s.Policy.MaxDuration
	r.Gate.Checks, r.Gate.Reviews = map[string]string{}, map[string]string{}
	r.Elapsed = 0
	if s.Format == 1 {
		r.Facts.Start.Tree = s.BaseTree
		for _, path := range s.Policy.Protect {
			r.Facts.Patterns = append(r.Facts.Patterns, filetree.Pattern{Text: path})
		}
	}
	r.Files = fileState{Seen: map[string]string{}, ByOthers: map[string]bool{}}
	r.Files.History = filetree.History{Start: r.Facts.Start, Latest: r.Facts.Start, OwnBase: s.BaseTree, Source: s.BaseTree}
	r.Worktree, r.Warnings = s.Worktree, slices.Clone(s.Warnings)
	r.Copies = map[string]int64{}
	r.Uploads, r.Gate.Before = s.Uploads, map[string]runstate.GateStatus{}
	r.Gate.Accepted, r.Gate.Rewrote = map[string]string{}, map[string]bool{}
	maps.Copy(r.Gate.Accepted, s.Start.Programs)
	if s.NoCheckpoints != "" {
		r.Changes.Unknown = "there are no checkpoints: " + s.NoCheckpoints
	}
	for _, p := range s.Patterns {
		if p.Unmatched {
			r.Warnings = append(r.Warnings, fmt.Sprintf("the protected pattern %q matches nothing, so it guards no existing file", p.Text))
		}
	}
}

// DriverInfo is what can differ from one driver of a run to the next.
type DriverInfo struct {
	Adapter string `json:"adapter"`
	// PromptBudget, PlainEvidence and ByHand are what the adapter says of itself.
	PromptBudget  int  `json:"prompt_budget,omitempty"`
	PlainEvidence bool `json:"plain_evidence,omitempty"`
	ByHand        bool `json:"by_hand,omitempty"`
	// NoSandbox says why the runner's sandbox does not work, if it has one that does
	// not. A job that needs it then runs without, once the user has approved it.
	NoSandbox string `json:"no_sandbox,omitempty"`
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

// Environment is what a run keeps of the environment in which it started.
type Environment struct {
	// Toolchain holds PATH and its kin, as NAME=VALUE. Values holds the variables
	// that the user named, in which an empty value stands for one that was not set.
	Toolchain []string          `json:"toolchain,omitempty"`
	Values    map[string]string `json:"values,omitempty"`
	// Masked names the secrets that were set, and Needed those that the run cannot
	// do without. Their values are never stored.
	Masked []string `json:"masked,omitempty"`
	Needed []string `json:"needed,omitempty"`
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
