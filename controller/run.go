package controller

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/workspace"
)

// A run is the fold of a log: the public State, and what next needs besides.
// Its exported fields are the snapshot; the rest is rebuilt by index.
type run struct {
	State
	// Format is zero for a run of CueLine for Node until it is continued.
	Format int
	Ground ground
	Host   host
	// Epoch counts the resume events. It tells a driver that it has a successor.
	Epoch int
	// DrivenAt is the time of the driver's last event.
	DrivenAt  time.Time
	TimeLimit time.Duration

	Talk talk
	// Order is the accepted command, until the next turn is asked.
	Order *order
	// Cancel is the request to cancel the run, once there is one.
	Cancel *cancelRequested
	// Stuck is why the conversation cannot go on until the run is continued.
	Stuck *Error

	// Notices holds what the controller has not seen, and all the user's notes.
	Notices []notice
	// SeenThrough is the sequence of the last turn that got a reply.
	SeenThrough int64
	// Offsets holds the windows that the last inspect asked for.
	Offsets map[string]int
	// Repeats counts the commands since the last new evidence that had Shape.
	Shape   string
	Repeats int

	All   []*job
	Proof proof

	byID, byKey map[string]*job
	// watched holds the jobs that are active or whose change is unseen, in
	// order, so that a round costs the same however many came before it.
	watched []*job
}

// A job is a Job and the core's bookkeeping for it.
type job struct {
	Job
	Route route
	// Origin and Epoch say where and under which driver the job was started.
	Origin string `json:",omitempty"`
	Epoch  int    `json:",omitempty"`
	// Builtin is the built-in that serves the job, if any.
	Builtin string `json:",omitempty"`
	// GitBefore goes with TreeBefore.
	GitBefore string `json:",omitempty"`
	// These are sequences of events.
	Registered, Started, Changed int64
	// StopAsked is the reason of a signal that cancels the job.
	StopAsked string `json:",omitempty"`
	// Interrupted says that a pause or a crash ended the job.
	Interrupted bool `json:",omitempty"`
	// FromNode marks a job that CueLine for Node registered.
	FromNode bool `json:",omitempty"`
}

// talk is the state of the conversation.
type talk struct {
	// Began is the sequence after which the conversation's turns lie.
	Began int64
	// Briefed says that the conversation has answered its briefing.
	Briefed bool
	// Rebrief says that the lanes have changed since.
	Rebrief bool
	// RoundOpen says that the round has been asked and has no command yet.
	RoundOpen bool
	RequestID string
	// Asked is the sequence of the latest turn.
	Asked int64
	// Reply awaits its verdict; Faults is the verdict on a rejected one.
	Reply  *string
	Faults []envelope.Fault
	Effort effort
}

// effort counts what a round has cost, so that every kind of retry is bounded.
type effort struct {
	Repairs, Failures, Sends, Rollovers, Waits int
	Waited                                     time.Duration
}

// An order is an accepted command that is being carried out.
type order struct {
	Command envelope.Command
	Hash    string
	At      time.Time
	// Routes holds the dispatch's new jobs that are still to be registered.
	Routes   []route
	Approved bool
	// Observed says that the gate has seen the tree since the last job started.
	Observed bool
}

// proof is what the gate knows.
type proof struct {
	// Leftovers spans the files that checks created.
	Leftovers workspace.Span
	// Touched lists the protected paths that differ from the start.
	Touched []string
	// GitWas is the git config and hooks before a job changed them, until that
	// is undone.
	GitWas *string
	// LastWork is the sequence at which the latest work job started.
	LastWork int64
	// Checks holds each check's latest job, and Reviews each tree's.
	Checks, Reviews map[string]string
}

type notice struct {
	Text     string
	Sequence int64
	FromUser bool `json:",omitempty"`
}

// index rebuilds what a snapshot leaves out.
func (r *run) index() *run {
	r.byID, r.byKey, r.watched = map[string]*job{}, map[string]*job{}, nil
	for _, j := range r.All {
		r.byID[j.ID], r.byKey[j.Spec.Key] = j, j
		if r.isWatched(j) {
			r.watched = append(r.watched, j)
		}
	}
	return r
}

func (r *run) isWatched(j *job) bool { return j.Status.Active() || j.Changed > r.SeenThrough }

func (r *run) find(idOrKey string) *job { return cmp.Or(r.byID[idOrKey], r.byKey[idOrKey]) }

// touch puts the job in the next prompt.
func (r *run) touch(j *job) {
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

func anyJob(*job) bool { return true }

// noteSince says whether the user added a note after the given sequence.
func (r *run) noteSince(sequence int64) bool {
	return slices.ContainsFunc(r.Notices, func(n notice) bool { return n.FromUser && n.Sequence > sequence })
}

// mint derives an id from the run's nonce, so that replay finds it again and a
// reused run id does not.
func (r *run) mint(prefix string, digits int, parts ...any) string {
	return prefix + "_" + digest(fmt.Sprintln(r.Ground.Nonce, prefix, parts))[:digits]
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// state hands the run over to a caller. The run must not be used afterwards.
func (r *run) state() *State {
	s := r.State
	s.Gates = r.gates()
	s.Jobs = make([]Job, len(r.All))
	for i, j := range r.All {
		s.Jobs[i] = j.Job
	}
	return &s
}
