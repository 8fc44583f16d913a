package core

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/controller/runstate"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/runner"
)

// Verify replays a whole log, and lists the rules that it breaks. If head is not
// empty, it must be the hash of one of the events.
//
// Replay itself enforces the rules that hold for each event: a command answers
// the open turn, a job starts once, one job writes at a time, and none is active
// at the end.
func Verify(runID string, events []eventlog.Event, head string) (_ *Run, broken []string, _ error) {
	replayed := NewRun(runID)
	r := replayed.run
	anchored := head == ""
	for _, e := range events {
		var said envelope.Command
		if e.Type == runstate.EventCommandAccepted && r.Conversation.Reply != nil {
			said, _ = r.parseReply()
		}
		entry := &Entry{Event: e}
		if err := replayed.Apply(entry); err != nil {
			return nil, nil, err
		}
		anchored = anchored || r.Head.Hash == head
		switch p := entry.payload.(type) {
		case *commandAccepted:
			if !SameJSON(said, p.Command) {
				broken = append(broken, fmt.Sprintf("the command at line %d is not the one in the reply", e.Sequence))
			}
		case *runEnded:
			if p.status == runstate.Complete {
				broken = append(broken, r.unproven(p.Tree)...)
			}
		}
	}
	if !anchored {
		broken = append(broken, fmt.Sprintf("no event has the hash %.64s", head))
	}
	if r.RunID != runID {
		return nil, nil, fmt.Errorf("%w at line 1: it is the log of run %q", eventlog.ErrDamaged, r.RunID)
	}
	return replayed, broken, nil
}

// unproven lists what a completion lacks. It goes back to the jobs themselves,
// so that it would also catch a fault in the gate.
func (r *run) unproven(tree string) (lacks []string) {
	if tree != r.Tree {
		lacks = append(lacks, "the run completed on another tree than the last one seen")
	}
	lacks = append(lacks, r.protectionViolations()...)
	passed := func(kind runstate.JobKind, match func(*job) bool) bool {
		return slices.ContainsFunc(r.AllJobs, func(j *job) bool {
			return j.Kind == kind && j.For == "" && j.Status == runner.Succeeded && j.SourceBefore == r.Files.Source && match(j)
		})
	}
	for _, check := range r.Policy.Checks {
		if !passed(runstate.CheckJob, func(j *job) bool { return strings.TrimSpace(j.Spec.Task) == check.Name && j.Started > r.Gate.LastWork }) {
			lacks = append(lacks, fmt.Sprintf("the check %q did not pass on the final tree", check.Name))
		}
	}
	if r.Policy.Review == "" {
		return lacks
	}
	if !passed(runstate.ReviewJob, func(j *job) bool { return j.Candidate == r.Facts.Reviewer && verdictOf(j.Job) == runstate.GatePassed }) {
		lacks = append(lacks, "the reviewer did not approve the final tree")
	}
	if slices.ContainsFunc(r.AllJobs, func(j *job) bool { return j.Spec.Mode == envelope.Work && j.Candidate == r.Facts.Reviewer }) {
		lacks = append(lacks, "the reviewer was also an author")
	}
	return lacks
}
