// Package runstate holds the plain data that describes a run: its [State], its
// jobs, its [Policy] and its events. Packages cueline and controller have the
// same types under the same names, so few programs import this one.
package runstate

import (
	"time"

	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/routing"
)

// A Status is the state of a run.
type Status string

// A run that is Running or Paused can be continued. The others are final.
const (
	Running   Status = "running"
	Paused    Status = "paused"
	Complete  Status = "complete"
	Blocked   Status = "blocked"
	Cancelled Status = "cancelled"
)

// Final says whether a run in this state has ended for good.
func (s Status) Final() bool { return s == Complete || s == Blocked || s == Cancelled }

// A State is a run as its log describes it. It is the caller's own copy.
type State struct {
	RunID   string `json:"run_id"`
	Request string `json:"request"`
	Status  Status `json:"status"`
	// Driven says that a driver held the run when the state was loaded. It is
	// the one field that does not come from the log: a run that is Running and
	// not Driven has lost its driver.
	Driven bool `json:"driven,omitempty"`
	// Pause is why a Paused run stopped.
	Pause *Error `json:"pause,omitempty"`
	// FinalDeliveryText is the controller's last word to the user.
	FinalDeliveryText string `json:"final_delivery_text,omitempty"`
	// FinalTextEarly says that it came with a dispatch, and so was written before
	// the controller could see how those jobs and the checks ended.
	FinalTextEarly bool `json:"final_text_early,omitempty"`
	// Parent names the run that this one follows up, if any.
	Parent *Parent `json:"parent,omitempty"`
	// Reason is why the run is Blocked or Cancelled.
	Reason string `json:"reason,omitempty"`

	// Round is the latest round, and RoundLimit the last that the budget allows.
	Round      int       `json:"round"`
	RoundLimit int       `json:"round_limit"`
	CreatedAt  time.Time `json:"created_at"`
	UpdatedAt  time.Time `json:"updated_at"`
	// Elapsed is the time spent driving the run, up to its driver's last event.
	Elapsed time.Duration `json:"elapsed"`
	// Head is the log's last event.
	Head eventlog.Head `json:"head"`

	// Workdir, Policy and Routing are unset in a run of CueLine for Node that
	// has not been continued.
	Workdir string            `json:"workdir,omitempty"`
	Policy  Policy            `json:"policy"`
	Routing *routing.Config   `json:"routing,omitempty"`
	Labels  map[string]string `json:"labels,omitempty"`

	// Worktree is set if the workdir is in a worktree that cueline made.
	Worktree *Worktree `json:"worktree,omitempty"`

	// Adapter and Address say where the current conversation is.
	Adapter string `json:"adapter,omitempty"`
	Address string `json:"address,omitempty"`
	// Turn is the turn that awaits its reply, if any.
	Turn *OpenTurn `json:"turn,omitempty"`
	// Approval is the dispatch that awaits a decision, if any.
	Approval *Approval `json:"approval,omitempty"`
	// Question is what the controller has asked the user, until a note answers it.
	Question string `json:"question,omitempty"`
	// UnseenNotes holds the user's notes that the controller has not replied to.
	UnseenNotes []string `json:"unseen_notes,omitempty"`
	// Context lists what the conversation's first prompt showed of the workspace.
	Context []ContextPart `json:"context,omitempty"`
	// Uploads are the files that were attached to that prompt.
	Uploads []Upload `json:"uploads,omitempty"`
	// Usage totals the controller's replies, by adapter and model.
	Usage []Usage `json:"usage,omitempty"`

	// Jobs holds every job, in the order of registration.
	Jobs []Job `json:"jobs,omitempty"`
	// Gates holds what stands between the run and completion.
	Gates []Gate `json:"gates,omitempty"`

	// BaseTree names the workspace's content at the start, and Tree at the
	// latest checkpoint. If there are none, NoCheckpoints says why.
	BaseTree      string `json:"base_tree,omitempty"`
	Tree          string `json:"tree,omitempty"`
	NoCheckpoints string `json:"no_checkpoints,omitempty"`
	// Changes is what the run's jobs and checks have changed. OtherChanges is what
	// anybody else changed between them. Together they lead from BaseTree to Tree.
	Changes      Changes `json:"changes,omitzero"`
	OtherChanges Changes `json:"other_changes,omitzero"`
	// Warnings holds what a person should know before relying on the run, such as
	// a protected pattern that matches no file.
	Warnings []string `json:"warnings,omitempty"`
}

// Job returns the job with the given id or key.
func (s *State) Job(idOrKey string) (Job, bool) {
	for i := len(s.Jobs) - 1; i >= 0; i-- {
		if j := s.Jobs[i]; j.ID == idOrKey || j.Spec.Key == idOrKey {
			return j, true
		}
	}
	return Job{}, false
}

// A Worktree is a run's own checkout of the user's repository.
type Worktree struct {
	// Checkout is the top of the user's own checkout, and Root that of the worktree.
	Checkout string `json:"checkout"`
	Root     string `json:"root"`
	Branch   string `json:"branch"`
}

// A Parent is a finished run, as of its last event.
type Parent struct {
	RunID string `json:"run_id"`
	// Head is the hash of that event.
	Head string `json:"head"`
}

// A ContextPart is one piece of a first prompt's context.
type ContextPart struct {
	// Kind is "instructions", "named", "checks", "code" or "map".
	Kind string `json:"kind"`
	// Path and the lines, which count from 1, are set for a part of a file.
	Path       string `json:"path,omitempty"`
	FirstLine  int    `json:"first_line,omitempty"`
	LastLine   int    `json:"last_line,omitempty"`
	TotalLines int    `json:"total_lines,omitempty"`
	Characters int    `json:"characters"`
	// Reason says why it was chosen.
	Reason string `json:"reason,omitempty"`
}

// An OpenTurn is a turn that has no reply yet.
type OpenTurn struct {
	ID      string    `json:"id"`
	Prompt  string    `json:"prompt"`
	AskedAt time.Time `json:"asked_at"`
	// RetryAt is when the latest wait for a rate limit ends.
	RetryAt time.Time `json:"retry_at,omitzero"`
}

// An Approval is a question to the user: may these jobs run?
type Approval struct {
	CommandHash string             `json:"command_hash"`
	Jobs        []envelope.JobSpec `json:"jobs"`
	// Risks says what approving would allow beyond changing the workspace, such as
	// the use of the network. Show it with the jobs.
	Risks []string `json:"risks,omitempty"`
}

// Usage totals the replies of one controller. An empty model is unknown.
type Usage struct {
	Adapter        string `json:"adapter"`
	ModelRequested string `json:"model_requested,omitempty"`
	ModelConfirmed string `json:"model_confirmed,omitempty"`
	// Signalled says that the replies came through cueline.Signal.
	Signalled    bool  `json:"signalled,omitempty"`
	Replies      int   `json:"replies"`
	InputTokens  int64 `json:"input_tokens,omitempty"`
	OutputTokens int64 `json:"output_tokens,omitempty"`
}

// A Gate is one condition of completion, as of the latest checkpoint.
type Gate struct {
	Kind GateKind `json:"kind"`
	// Name is the check's name, the protected pattern, the reviewing candidate, or
	// the git settings and hooks that were changed.
	Name   string     `json:"name"`
	Status GateStatus `json:"status"`
	// JobID is the job whose evidence decides the gate, if any.
	JobID string `json:"job_id,omitempty"`
	// Before is how a check ended on the starting tree, if it was run there.
	Before GateStatus `json:"before,omitempty"`
	// Unmatched says that a protected pattern matched nothing at the start. It then
	// guards no file, and only keeps one from being added.
	Unmatched bool `json:"unmatched,omitempty"`
}

// A GateKind says what a [Gate] guards.
type GateKind string

// The kinds of gate. A GateGit appears only while git would run a program that a
// job has set up, and the user has not accepted that.
const (
	GateCheck   GateKind = "check"
	GateProtect GateKind = "protect"
	GateReview  GateKind = "review"
	GateGit     GateKind = "git"
)

// A GateStatus says whether a [Gate] is met.
type GateStatus string

// A gate is GateOpen until it has been decided on the tree as it stands.
const (
	GateOpen   GateStatus = "open"
	GatePassed GateStatus = "passed"
	GateFailed GateStatus = "failed"
)

// An Upload is a file of the user's for the controller to see, such as a
// screenshot.
type Upload struct {
	// Name is the file's name without its folder.
	Name string `json:"name"`
	// MediaType is, for example, "image/png", "application/pdf" or "text/plain".
	MediaType string `json:"media_type"`
	Size      int64  `json:"size"`
	SHA256    string `json:"sha256"`
	// Path is where the run keeps its own copy. It is set in a turn.
	Path string `json:"-"`
}
