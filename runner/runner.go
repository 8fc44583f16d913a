// Package runner runs one resolved job, once. [Runner] is the interface and
// [Process] the runner of local programs.
package runner

import (
	"context"
	"errors"
	"os"
	"time"
)

// A Runner runs jobs. It reports what happened and never retries. Its methods
// are safe for concurrent use.
//
// The interface never gains a method. See [Reattacher], [Remover], [Sandboxer]
// and [Simulator] for optional ones.
type Runner interface {
	// Available returns nil if the job could start now, or says why it could
	// not. It starts nothing. The job may have no id and no task yet.
	Available(ctx context.Context, job Job) error

	// Run starts the job and blocks until it has ended. A job that fails, times
	// out or cannot start is an Outcome. Once ctx is done, Run ends the job and
	// returns its Outcome, normally Cancelled. An error means that the job's
	// fate is unknown, and settles it as lost.
	Run(ctx context.Context, job Job) (Outcome, error)
}

// A Reattacher is a [Runner] whose jobs, or their outcomes, can outlive the
// process that started them. It claims a job's id atomically before it starts
// the job, and Run on a claimed id acts as Reattach.
type Reattacher interface {
	// Reattach acts as Run does for a job that an earlier process may have
	// started, but starts nothing. It returns ErrNotStarted if the job certainly
	// never started, and ErrLost, having ended whatever is left of the job, if
	// its outcome cannot be had. It does so even if ctx is already done.
	Reattach(ctx context.Context, job Job) (Outcome, error)

	// Origin names the place whose claims the runner sees, such as a host and
	// its boot. It is recorded before a job starts and comes back in
	// [Job.Origin]: a missing claim proves nothing about another origin.
	Origin() string

	// Detachable says whether the job goes on without this process. If so, Run
	// and Reattach leave it running and return ErrDetached when ctx is cancelled
	// with that cause. Run starts it first, even if that has already happened.
	Detachable(job Job) bool
}

// A Remover is a [Runner] that keeps files for its jobs, and can delete them.
type Remover interface {
	// Remove deletes what is kept of a job that has ended. A job that it does not
	// know is no error. It is safe for concurrent use.
	Remove(jobID string) error
}

// A Sandboxer is a [Runner] that enforces [Job.Sandbox]. Any other Runner would
// ignore that field, so ask [CanSandbox] before giving a runner such a job.
type Sandboxer interface {
	// CanSandbox returns nil if the runner can sandbox jobs now, or says what to
	// install or repair. While it cannot, Available refuses a job with a Sandbox,
	// and Run fails it without starting it.
	CanSandbox(ctx context.Context) error
}

// CanSandbox returns nil if r is a [Sandboxer] that can sandbox jobs now, or
// says why not.
func CanSandbox(ctx context.Context, r Runner) error {
	if sandboxer, ok := r.(Sandboxer); ok {
		return sandboxer.CanSandbox(ctx)
	}
	return errors.New("this runner has no sandbox")
}

// A Simulator is a [Runner] that only pretends to run jobs. Its jobs need no
// writer lock and no checkpoints, so the run writes nothing to disk for them.
type Simulator interface {
	// Simulated marks the runner. It is never called.
	Simulated()
}

// Errors of a [Reattacher].
var (
	ErrNotStarted = errors.New("the job never started")
	ErrLost       = errors.New("the job's outcome was lost")
	ErrDetached   = errors.New("the job was left running")
)

// A Job is a resolved job: all that is needed to start one program.
type Job struct {
	// ID is unique across runs, and safe as a file name.
	ID string `json:"id"`
	// Key, Lane, Candidate and Task say what the job was resolved from.
	Key       string `json:"key,omitempty"`
	Lane      string `json:"lane,omitempty"`
	Candidate string `json:"candidate,omitempty"`
	Task      string `json:"task,omitempty"`
	// Writes is set for a job that may change Workspace: a work job or a check.
	// Unless CopyOf is set too, it must run on the driver's machine.
	Writes bool `json:"writes,omitempty"`

	// Argv is run directly, never through a shell.
	Argv  []string `json:"argv"`
	Stdin string   `json:"stdin,omitempty"`
	// Files are written to a private folder for the length of the job.
	Files []File `json:"files,omitempty"`
	// Workspace is the run's workdir, and Dir the program's working directory
	// inside it. Both are absolute.
	Workspace string `json:"workspace"`
	Dir       string `json:"dir"`
	// CopyOf is the real workspace, if Workspace is a private copy of it. A
	// confined or sandboxed job can read it, and can never write it.
	//
	// The copy is a git repository whose HEAD holds its first files, less the
	// ignored ones. What it holds when Run or Reattach returns is the job's result,
	// so a runner may run the job elsewhere and bring the changes back. The checks
	// on one rival get the same copy, one after the other.
	CopyOf string `json:"copy_of,omitempty"`
	// Toolchain is what [Toolchain] returned when the job's run started. It takes
	// the place of the runner's own such variables, and the program is looked for
	// on its PATH. Nil leaves the runner's. It describes the driver's machine, and
	// must not be applied on another.
	Toolchain []string `json:"toolchain,omitempty"`
	// The program gets the runner's environment, less the variables named in
	// Withhold, plus the NAME=value pairs of Env.
	Env      []string `json:"env,omitempty"`
	Withhold []string `json:"withhold,omitempty"`
	// ACP says that the program is an agent that speaks the Agent Client Protocol.
	// Stdin is then the prompt of one turn, and the output is the agent's answer. Its
	// requests for permission are answered from Writes and Owns.
	ACP bool `json:"acp,omitempty"`
	// ACPMode is the session's mode. Empty means "default", if the agent has that.
	ACPMode string `json:"acp_mode,omitempty"`
	// ACPAgent does for such a program what KnownAgent does for others. It is
	// "claude", "codex", "gemini", "opencode", "agy" or empty.
	ACPAgent string `json:"acp_agent,omitempty"`
	// Session is the [Outcome.Session] of the job whose conversation this one continues.
	Session string `json:"session,omitempty"`
	// Owns holds the only paths, from Workspace, that the job is meant to change.
	Owns []string `json:"owns,omitempty"`
	// Timeout is how long the job may run. Zero means no limit.
	Timeout time.Duration `json:"timeout,omitempty"`
	// Format says how to read what the program prints.
	Format Format `json:"format,omitempty"`
	// KnownAgent says that the program is the very agent that Format names. It is
	// then unavailable if it is too old or signed out, and is given the user's
	// settings for signing in, although its arguments switch the others off.
	KnownAgent bool `json:"known_agent,omitempty"`
	// Confine limits where the program can write. Nil means no limit.
	Confine *WriteRules `json:"confine,omitempty"`
	// Sandbox takes the place of Confine, and limits far more. A job that has one
	// runs inside it or not at all. It is for a [Sandboxer] only.
	Sandbox *Sandbox `json:"sandbox,omitempty"`

	// Origin is what [Reattacher.Origin] said before the job was first started.
	Origin string `json:"origin,omitempty"`
	// Hold is the workspace's writer lock. A local runner keeps these files open
	// for as long as the worker lives, even if the host dies, and neither
	// unlocks them nor closes the caller's copies.
	Hold []*os.File `json:"-"`
}

// A File is text that a program wants as a file.
type File struct {
	// Arg is the index in [Job.Argv] that the file's path replaces.
	Arg     int    `json:"arg"`
	Name    string `json:"name"`
	Content string `json:"content"`
}

// A Format is a way to read a program's output.
type Format string

// Text takes all that the program prints as its output. The others take an
// agent's final answer from its JSON, and fail the job if there is none.
const (
	Text   Format = ""
	Codex  Format = "codex"
	Claude Format = "claude"
	Gemini Format = "gemini"
)

// A Status is the state of a job.
type Status string

// An [Outcome] has one of the four from Succeeded to Cancelled. Ambiguous is a
// work job whose outcome was lost.
const (
	Pending   Status = "pending"
	Running   Status = "running"
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	TimedOut  Status = "timed_out"
	Cancelled Status = "cancelled"
	Ambiguous Status = "ambiguous"
)

// Active says whether a job in this state has yet to end.
func (s Status) Active() bool { return s == Pending || s == Running }

// KeptBytes is how much of each end of a long output an [Outcome] should keep.
// It is more than the log takes, so that a secret across the final cut is still
// whole when it is masked.
const KeptBytes = 144 << 10

// An Outcome is how a job ended. Only Status is required.
type Outcome struct {
	Status Status `json:"status"`
	// ExitCode is nil if the program did not exit by itself.
	ExitCode *int `json:"exit_code,omitempty"`
	// Error says in words why the job did not succeed. If its output shows that
	// its limits denied it a path, Error names the path, and the command with which
	// a person can allow it. In that command, RUN stands for the run's id.
	Error string `json:"error,omitempty"`

	// Output is the job's output, unmasked. If the middle was dropped, Output is
	// the beginning and Tail the end, and Size and SHA256 describe the whole.
	Output string `json:"output,omitempty"`
	Tail   string `json:"tail,omitempty"`
	Size   int64  `json:"size,omitempty"`
	SHA256 string `json:"sha256,omitempty"`

	// Model and the token counts are what an agent reported, if anything.
	Model        string `json:"model,omitempty"`
	InputTokens  int64  `json:"input_tokens,omitempty"`
	OutputTokens int64  `json:"output_tokens,omitempty"`

	// Session names an ACP agent's conversation, however the job ended, and even
	// beside [ErrLost]. It is empty if the agent never got the job's prompt.
	Session string `json:"session,omitempty"`
	// CopyNotes is for a job that ran in a copy on another machine. It says which
	// files the job lacked there, and which stayed there, one remark to a line.
	CopyNotes string `json:"copy_notes,omitempty"`
	// Confined says that [Job.Confine] was enforced.
	Confined bool `json:"confined,omitempty"`
	// Sandboxed says that [Job.Sandbox] was enforced.
	Sandboxed bool `json:"sandboxed,omitempty"`
	// FinishedAt is when the job ended, which may be long before anyone asked.
	FinishedAt time.Time `json:"finished_at,omitzero"`
}
