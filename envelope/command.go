// Package envelope is the wire protocol cueline/0.1: the prompts that go to a
// controller and the commands that come back. It does no I/O.
package envelope

import (
	"cmp"
	"strings"
	"time"
)

// Protocol is the name that every observation and command carries.
const Protocol = "cueline/0.1"

// An Identity ties a command to the observation that it answers.
type Identity struct {
	Protocol  string `json:"protocol"`
	RunID     string `json:"run_id"`
	Round     int    `json:"round"`
	RequestID string `json:"request_id"`
}

// An Action is what a command asks for.
type Action string

// The actions.
const (
	Dispatch Action = "dispatch"
	Wait     Action = "wait"
	Inspect  Action = "inspect"
	Complete Action = "complete"
	Blocked  Action = "blocked"
	Ask      Action = "ask"
)

// A Command is the controller's decision for one round. Each action uses only
// its own fields.
type Command struct {
	Identity
	Action Action `json:"action"`

	// Jobs belongs to dispatch.
	Jobs []JobSpec `json:"jobs,omitempty"`
	// JobIDs belongs to wait and inspect, and takes ids or keys.
	JobIDs []string `json:"job_ids,omitempty"`
	// WaitMS belongs to wait. Nil means no limit.
	WaitMS *int `json:"wait_ms,omitempty"`
	// EvidenceOffset and EvidenceHash belong to inspect. A nil offset asks for
	// the head and tail.
	EvidenceOffset *int   `json:"evidence_offset,omitempty"`
	EvidenceHash   string `json:"evidence_hash,omitempty"`
	// Reason belongs to blocked.
	Reason string `json:"reason,omitempty"`
	// Question belongs to ask.
	Question string `json:"question,omitempty"`
	// FinalDeliveryText belongs to complete and blocked. A dispatch that has it
	// becomes a complete if all its jobs succeed.
	FinalDeliveryText string `json:"final_delivery_text,omitempty"`
}

// A Mode says whether a job may change the workspace.
type Mode string

// An Advise job only reads; a Work job may write.
const (
	Advise Mode = "advise"
	Work   Mode = "work"
)

// A JobSpec is a job as the controller asked for it.
type JobSpec struct {
	// A controller may leave out Key, and Mode if the lane has only one. An
	// accepted command has both.
	Key  string `json:"job_key"`
	Lane string `json:"lane"`
	Mode Mode   `json:"mode"`
	Task string `json:"task"`
	// Required is true when nil.
	Required *bool `json:"required,omitempty"`
	// TimeoutMS is ten minutes when zero.
	TimeoutMS int `json:"timeout_ms,omitempty"`
	// Runner pins one of the lane's candidates.
	Runner string `json:"runner,omitempty"`
	// Workdir is a folder inside the run's.
	Workdir string `json:"workdir,omitempty"`
	// Background lets the next prompt go out before the job has ended.
	Background bool `json:"background,omitempty"`
	// After names the jobs, by key, that must succeed first.
	After []string `json:"after,omitempty"`
	// Owns names the only paths that a work job may change.
	Owns []string `json:"owns,omitempty"`
	// Network asks for the network, which a sandboxed job otherwise lacks.
	Network bool `json:"network,omitempty"`
	// Isolated runs a work job in a private copy of the workspace, beside other
	// jobs, and merges its changes afterwards.
	Isolated bool `json:"isolated,omitempty"`
	// OneOf makes rivals of the dispatch's jobs that have the same value. They are
	// isolated, and the first that passes the checks is merged.
	OneOf string `json:"one_of,omitempty"`
	// Resume is the key of an earlier agent job whose conversation this one continues.
	Resume string `json:"resume,omitempty"`
}

// IsRequired says whether the run may not complete while the job is active.
func (j JobSpec) IsRequired() bool { return j.Required == nil || *j.Required }

// IsIsolated says whether the job runs in a private copy, as every rival does.
func (j JobSpec) IsIsolated() bool { return j.Isolated || j.OneOf != "" }

// Timeout returns how long the job may run.
func (j JobSpec) Timeout() time.Duration {
	if j.TimeoutMS == 0 {
		return 10 * time.Minute
	}
	return time.Duration(j.TimeoutMS) * time.Millisecond
}

// Envelope returns the command as a controller should write it: between its
// tags, inside a code fence. An empty Protocol is filled in.
func (c Command) Envelope() string {
	c.Protocol = cmp.Or(c.Protocol, Protocol)
	// A job's key and mode are optional. Quotes inside a text are escaped, so no text matches.
	object := strings.NewReplacer(`"job_key":"",`, "", `"mode":"",`, "").Replace(encode(c))
	return "```json\n" + openControl + object + closeControl + "\n```"
}
