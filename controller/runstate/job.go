package runstate

import (
	"fmt"
	"strings"
	"time"

	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/runner"
)

// A Job is one piece of work in a run.
type Job struct {
	ID   string           `json:"job_id"`
	Spec envelope.JobSpec `json:"spec"`
	Kind JobKind          `json:"kind"`
	// Gate says that cueline registered the job, not the controller. Those of round
	// 0 are the checks that ran for the first prompt.
	Gate bool `json:"gate,omitempty"`
	// For is the key of the isolated job that this one merges or checks, or of the
	// job that it continues after the user interrupted that.
	For string `json:"for,omitempty"`
	// Merged says that an isolated job's changes are in the workspace. NotMerged
	// says why they never will be. Its patch can be read either way.
	Merged    bool   `json:"merged,omitempty"`
	NotMerged string `json:"not_merged,omitempty"`
	// Held says that the user has paused the job, which waits for their direction.
	Held bool `json:"held,omitempty"`
	// Round is the round in which the job was registered.
	Round int `json:"round"`
	// Candidate is who in the lane was chosen for it.
	Candidate string    `json:"candidate,omitempty"`
	StartedAt time.Time `json:"started_at,omitzero"`
	Result
}

// A JobKind says what a job is for.
type JobKind string

// The kinds of job.
const (
	WorkerJob JobKind = "worker"
	CheckJob  JobKind = "check"
	ReviewJob JobKind = "review"
	MergeJob  JobKind = "merge"
)

// A Result is a job's status and, once it has ended, its evidence.
type Result struct {
	Status     runner.Status `json:"status"`
	FinishedAt time.Time     `json:"finished_at,omitzero"`
	// ExitCode is nil if no program exited by itself.
	ExitCode *int   `json:"exit_code,omitempty"`
	Error    string `json:"error,omitempty"`
	// Output is valid UTF-8 with its secrets masked, and at most 256 KiB: the
	// head and tail of a longer one. It is untrusted, and may hold terminal
	// escapes. OutputSize and OutputSHA256 describe the whole, raw output.
	Output       string `json:"output,omitempty"`
	OutputSize   int64  `json:"output_size,omitempty"`
	OutputSHA256 string `json:"output_sha256,omitempty"`

	// Source holds the lines of the workspace that a failure in the output points at.
	Source string `json:"source,omitempty"`

	// Model and the token counts are what an agent reported, if anything.
	Model        string `json:"model,omitempty"`
	InputTokens  int64  `json:"input_tokens,omitempty"`
	OutputTokens int64  `json:"output_tokens,omitempty"`
	// Session names the agent's conversation, if a later job can resume it.
	Session string `json:"session,omitempty"`
	// Confinement is empty if the job never ran or its outcome was lost.
	Confinement Confinement `json:"confinement,omitempty"`

	// TreeBefore and TreeAfter are the checkpoints around a work job or a check;
	// a review has the tree that it judged as TreeBefore.
	TreeBefore string  `json:"tree_before,omitempty"`
	TreeAfter  string  `json:"tree_after,omitempty"`
	Changes    Changes `json:"changes,omitzero"`
	// Late says that a checkpoint is from well before or after the job, as after a
	// restart, so that Changes may hold somebody else's edits.
	Late bool `json:"late,omitempty"`
	// GitActivity says what happened to branches, tags and stashes while the job
	// ran, as in "deleted branch old, which was at commit 4b825dc642cb".
	GitActivity []string `json:"git_activity,omitempty"`
	// UnknownEffects flags a work job that started and did not succeed: beyond
	// what Changes shows, nobody knows how far it got.
	UnknownEffects bool `json:"unknown_effects,omitempty"`
}

// A Confinement says what limited a job's writes.
type Confinement string

// The kinds of confinement.
const (
	// Confined: the kernel enforced the limits.
	Confined Confinement = "confined"
	// Sandboxed: the job ran in cueline's sandbox.
	Sandboxed Confinement = "sandboxed"
	// BuiltIn: cueline did the job itself, inside the workspace.
	BuiltIn Confinement = "built-in"
	// SelfSandboxed: the worker is declared to have a sandbox of its own.
	SelfSandboxed Confinement = "self-sandboxed"
	// Unconfined: no limit was asked for.
	Unconfined Confinement = "unconfined"
	// ConfinementUnavailable: a limit was asked for and not to be had.
	ConfinementUnavailable Confinement = "unavailable"
)

// Changes is how one tree differs from another.
type Changes struct {
	// Total counts the changed files, of which Files lists the first 200.
	Total int      `json:"total"`
	Files []Change `json:"files,omitempty"`
	// Unknown, if not empty, says why more may have changed than is listed. A Total
	// of zero then does not mean that nothing changed.
	Unknown string `json:"unknown,omitempty"`
	// Notes says what else a reader must know of the list.
	Notes []string `json:"notes,omitempty"`
}

// A Change is one changed file.
type Change struct {
	// Path is relative to the workdir, with forward slashes.
	Path string     `json:"path"`
	Kind ChangeKind `json:"kind"`
	// Insertions and Deletions count lines, and are zero for a binary file.
	Insertions int `json:"insertions,omitempty"`
	Deletions  int `json:"deletions,omitempty"`

	// In a run's changes, Job is the key of the last work job that wrote the file,
	// and Check the name of the check that has written it since, if one has.
	Job   string `json:"job,omitempty"`
	Check string `json:"check,omitempty"`
	// Output marks an untracked file that only checks have written, such as coverage.out.
	Output bool `json:"output,omitempty"`
}

// A ChangeKind says what happened to a file.
type ChangeKind string

// The kinds of change.
const (
	Added    ChangeKind = "added"
	Modified ChangeKind = "modified"
	Deleted  ChangeKind = "deleted"
)

// String lists the changes on one line.
func (c Changes) String() string {
	if c.Total == 0 && c.Unknown == "" {
		return "changed nothing"
	}
	var parts []string
	if c.Unknown != "" {
		parts = append(parts, "unknown: "+c.Unknown)
	}
	for _, f := range c.Files {
		parts = append(parts, fmt.Sprintf("%s %s (+%d -%d)", f.Kind, f.Path, f.Insertions, f.Deletions))
	}
	if more := c.Total - len(c.Files); more > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(parts, ", ")
}

// Report returns the job as an observation shows it, with its evidence uncut.
func (j Job) Report() envelope.JobReport {
	report := envelope.JobReport{
		ID: j.ID, Key: j.Spec.Key, Required: j.Spec.IsRequired(),
		Status: string(j.Status), Error: j.Error, Output: j.Output, Source: j.Source,
	}
	switch {
	case j.TreeAfter != "" && (j.Kind != CheckJob && j.Spec.Mode == envelope.Work || j.Changes.Total > 0):
		report.Changes = j.Changes.String()
		if j.Late && j.Changes.Total > 0 {
			report.Changes += "; seen after a restart or a failed checkpoint, so this may include somebody else's edits"
		}
	case j.Changes.Unknown != "":
		report.Changes = j.Changes.String()
	case j.UnknownEffects:
		report.Changes = "unknown: the job may have done part of its work"
	}
	if j.Spec.IsIsolated() && report.Changes != "" {
		report.Changes = "in its own copy: " + report.Changes + map[bool]string{true: "; merged"}[j.Merged]
		report.Changes = strings.Join(append([]string{report.Changes}, j.Changes.Notes...), "; ")
	}
	if j.NotMerged != "" {
		report.Changes = strings.TrimPrefix(report.Changes+"; not merged: "+j.NotMerged, "; ")
	}
	if len(j.GitActivity) > 0 {
		report.Changes = strings.TrimPrefix(report.Changes+"; git: "+strings.Join(j.GitActivity, ", "), "; ")
	}
	return report
}
