package core

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cueline-go/cueline/controller/runstate"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/runner"
)

// A Run is the state that a log describes. It shows no field, so only
// [Run.Apply] can change it. It is not safe for concurrent use.
type Run struct{ run *run }

// NewRun returns a run that has had no event yet.
func NewRun(id string) *Run { return &Run{(&run{State: runstate.State{RunID: id}}).index()} }

// ID returns the run's id.
func (r *Run) ID() string { return r.run.RunID }

// Head names the run's last event.
func (r *Run) Head() eventlog.Head { return r.run.Head }

// Status returns the run's status.
func (r *Run) Status() runstate.Status { return r.run.Status }

// Epoch counts how often the run has been continued.
func (r *Run) Epoch() int { return r.run.Epoch }

// Setup returns what was fixed when the run started.
func (r *Run) Setup() Setup { return r.run.setup() }

// Driver returns what the latest driver recorded about itself.
func (r *Run) Driver() DriverInfo { return r.run.Driver }

// State returns the run for a caller. It shares memory with the run, so no
// event may be applied while it is in use.
func (r *Run) State() *runstate.State {
	s := r.run.State
	s.Gates = r.run.gates()
	if j := r.run.runningWriter(); j != nil && s.Changes.Unknown == "" {
		s.Changes.Unknown = "job " + j.Spec.Key + " has not ended"
	}
	for _, n := range r.run.Notices {
		if n.FromUser && n.Sequence > r.run.NoticesSeen {
			s.UnseenNotes = append(s.UnseenNotes, strings.TrimPrefix(n.Text, notePrefix))
		}
	}
	s.Jobs = make([]runstate.Job, len(r.run.AllJobs))
	for i, j := range r.run.AllJobs {
		s.Jobs[i] = r.run.public(j)
	}
	return &s
}

// run is the public State and what Next needs besides. Its exported fields are
// saved in snapshots, and index rebuilds the rest.
type run struct {
	runstate.State
	// Format is zero for a run of CueLine for Node until it is continued.
	Format int
	Facts  Facts
	Driver DriverInfo
	// Epoch counts the resume events. It tells a driver that it has a successor.
	Epoch int
	// DrivenAt is the time of the driver's last event.
	DrivenAt  time.Time
	TimeLimit time.Duration

	Conversation conversation
	// Active is the accepted command, until the next turn is asked.
	Active *activeCommand
	// Cancel is the request to cancel the run, once there is one.
	Cancel *cancelRequested
	// MustPause is why the conversation cannot go on until the run is continued.
	MustPause *runstate.Error

	// Notices holds what the controller has not seen, and all the user's notes.
	Notices []notice
	// SeenThrough is the sequence of the last turn that got a reply.
	SeenThrough int64
	// Unmasked names the secrets that the run has gone on without.
	Unmasked []string
	// LoweredBudget replaces the prompt budget once a prompt has been too long.
	LoweredBudget int
	// NoticesSeen is the sequence of the last turn that got a valid command. Any
	// other reply may come from a chat that never saw the prompt.
	NoticesSeen int64
	// Offsets holds the windows that the last inspect asked for.
	Offsets map[string]int
	// Repeats counts the commands since the last new evidence that were the same
	// as LastCommand, which is a hash.
	LastCommand string
	Repeats     int

	AllJobs []*job
	Gate    gateState
	Files   fileState

	// Copies holds, for each private copy, the sequence at which it was last used.
	Copies map[string]int64

	byID, byKey map[string]*job
	// rivals holds the jobs of each contest, by its key.
	rivals map[string][]*job
	// watched holds the jobs that are active or whose change is unseen, in
	// order, so that a round costs the same however many came before it.
	watched []*job
}

// A job is a Job and the core's bookkeeping for it.
type job struct {
	runstate.Job
	Route route
	// Origin and Epoch say where and under which driver the job was started.
	Origin string `json:",omitempty"`
	Epoch  int    `json:",omitempty"`
	// Builtin is the built-in that serves the job, if any.
	Builtin string `json:",omitempty"`
	// GitBefore goes with TreeBefore.
	GitBefore string `json:",omitempty"`
	// Before and After are the checkpoints around a job that writes, SourceBefore
	// the source tree that it started on, and MovedIn that of its report.
	Before, After         filetree.Checkpoint `json:",omitzero"`
	SourceBefore, MovedIn string              `json:",omitempty"`
	// Shown holds the file versions in the job's output, until the controller has seen it.
	Shown map[string]string `json:",omitempty"`
	// Copy names an isolated job's private copy, and StartTree what that is made from.
	Copy, StartTree string `json:",omitempty"`
	// Trials holds the latest job of each check on a rival's tree, and MergeID the
	// job that merges an isolated one.
	Trials  map[string]string `json:",omitempty"`
	MergeID string            `json:",omitempty"`
	// Direction is what the user told a job that they interrupted, and Successor
	// the job that carries on with it.
	Direction, Successor string `json:",omitempty"`
	// These are sequences of events.
	Registered, Started, Changed int64
	// StopAsked is the reason of a signal that cancels the job.
	StopAsked string `json:",omitempty"`
	// Interrupted says that a pause or a crash ended the job.
	Interrupted bool `json:",omitempty"`
	// FromNode marks a job that CueLine for Node registered.
	FromNode bool `json:",omitempty"`
}

// conversation is the state of the conversation.
type conversation struct {
	// Began is the sequence after which the conversation's turns lie.
	Began int64
	// Briefed says that the conversation has answered its briefing.
	Briefed bool
	// Answered says that it has answered a turn of this run, and Inherited that it
	// began in the parent run.
	Answered, Inherited bool
	// Context is for its first prompt. It is nil until it has been gathered.
	Context *string
	// Replaced holds, by request id, the sequences of the round's prompts that were
	// revised. One of them may have been carried to the chat all the same.
	Replaced map[string]int64
	// Rebrief says that the lanes have changed since.
	Rebrief bool
	// RoundOpen says that the round has been asked and has no command yet.
	RoundOpen bool
	RequestID string
	// Asked is the sequence of the latest turn.
	Asked int64
	// Unsent is the sequence of the event which showed that the open turn has not
	// been sent. It is zero once the turn may have been.
	Unsent int64
	// Reply is still to be validated. Faults is why the last one was rejected.
	Reply   *string
	Faults  []envelope.Fault
	Retries retryCounts
}

// retryCounts counts what a round has cost, so that every kind of retry is bounded.
type retryCounts struct {
	Repairs, Failures, Sends, Rollovers, Waits int
	Waited                                     time.Duration
}

// An activeCommand is an accepted command that is being carried out.
type activeCommand struct {
	Command envelope.Command
	Hash    string
	At      time.Time
	// Routes holds the dispatch's new jobs that are still to be registered.
	Routes   []route
	Approved bool
	// Observed says that the gate has seen the tree since the last job started.
	Observed bool
	// ChecksRun counts the checks that the gate has registered for the command.
	ChecksRun int
}

// gateState is what the gate knows.
type gateState struct {
	// Touched lists the protected patterns under which something differs from the
	// start, and TouchedFiles the first of those files.
	Touched, TouchedFiles []string
	// Accepted holds the programs that git may run: those from the start, and those
	// that the user has set up or accepted since.
	Accepted map[string]string
	// UnconfinedRan says that a job which could have changed git's settings has run
	// since they were last read.
	UnconfinedRan bool
	// GitRefused says that the controller has been refused over such a change.
	GitRefused bool
	// GitWas is, in format 1, the digest of git's config and hooks before a job
	// changed them, until that is undone.
	GitWas *string
	// LastWork is the sequence at which the latest work job started.
	LastWork int64
	// Checks holds each check's latest job, and Reviews each source tree's.
	Checks, Reviews map[string]string
	// Before holds how each check ended on the starting tree.
	Before map[string]runstate.GateStatus
	// ChecksBegan is when the checks for the first prompt were registered.
	ChecksBegan time.Time
	// Rewrote holds the checks that have passed while changing tracked files, since
	// anybody else last changed one.
	Rewrote map[string]bool
}

// fileState is what the run knows of the workspace.
type fileState struct {
	filetree.History
	// Mixed lists the files in which others' edits overlap the run's.
	Mixed []string
	// Unseen is the job whose changes no checkpoint has caught yet, if any.
	Unseen string
	// Seen holds the version of each file that the controller has been shown, and
	// ByOthers the files that somebody else has changed.
	Seen     map[string]string
	ByOthers map[string]bool
}

type notice struct {
	Text     string
	Sequence int64
	FromUser bool `json:",omitempty"`
}

// index rebuilds what a snapshot leaves out.
func (r *run) index() *run {
	r.byID, r.byKey, r.watched = map[string]*job{}, map[string]*job{}, nil
	r.rivals = map[string][]*job{}
	for _, j := range r.AllJobs {
		r.indexRival(j)
		r.byID[j.ID], r.byKey[j.Spec.Key] = j, j
		if r.isWatched(j) {
			r.watched = append(r.watched, j)
		}
	}
	return r
}

func (r *run) isWatched(j *job) bool { return j.Status.Active() || j.Held || j.Changed > r.SeenThrough }

func (r *run) find(idOrKey string) *job { return cmp.Or(r.byID[idOrKey], r.byKey[idOrKey]) }

// showInNextPrompt puts the job in the next prompt.
func (r *run) showInNextPrompt(j *job) {
	j.Changed = r.Head.Sequence
	at, found := slices.BinarySearchFunc(r.watched, j, func(a, b *job) int { return cmp.Compare(a.Registered, b.Registered) })
	if !found {
		r.watched = slices.Insert(r.watched, at, j)
	}
}

func (r *run) notify(format string, args ...any) {
	r.Notices = append(r.Notices, notice{Text: fmt.Sprintf(format, args...), Sequence: r.Head.Sequence})
}

// activeJob returns the first pending or running job that matches, or nil.
func (r *run) activeJob(match func(*job) bool) *job {
	for _, j := range r.watched {
		if j.Status.Active() && match(j) {
			return j
		}
	}
	return nil
}

func (r *run) runningWriter() *job {
	return r.activeJob(func(j *job) bool { return j.Status == runner.Running && Writes(j.Job) })
}

func anyJob(*job) bool { return true }

// noteSince says whether the user added a note after the given sequence.
func (r *run) noteSince(sequence int64) bool {
	return slices.ContainsFunc(r.Notices, func(n notice) bool { return n.FromUser && n.Sequence > sequence })
}

// deriveID derives an id from the run's nonce, so that replay finds it again and a
// reused run id does not.
func (r *run) deriveID(prefix string, digits int, parts ...any) string {
	return prefix + "_" + Digest(fmt.Sprintln(r.Facts.Nonce, prefix, parts))[:digits]
}

// Digest returns a text's SHA-256 in hexadecimal.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// plainJSON encodes a value of our own plain types, which cannot fail.
func plainJSON(v any) []byte {
	data, _ := json.Marshal(v)
	return data
}

// SameJSON reports whether two values would be recorded alike.
func SameJSON(a, b any) bool { return bytes.Equal(plainJSON(a), plainJSON(b)) }

func hashJSON(v any) string { return Digest(string(plainJSON(v))) }

// isWork reports whether a job is meant to change the workspace itself.
func isWork(j runstate.Job) bool {
	return j.Kind != runstate.CheckJob && j.Spec.Mode == envelope.Work && !j.Spec.IsIsolated()
}

// Writes reports whether a job needs the workspace to itself.
func Writes(j runstate.Job) bool {
	return isWork(j) || j.Kind == runstate.CheckJob && !j.Spec.IsIsolated()
}

// Failure makes an error with a code, the next step and a formatted message, in
// which %w sets the cause.
func Failure(code runstate.Code, next, format string, args ...any) *runstate.Error {
	err := fmt.Errorf(format, args...)
	return &runstate.Error{Code: code, Message: err.Error(), Next: next, Err: errors.Unwrap(err)}
}
