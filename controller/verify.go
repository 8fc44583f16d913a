package controller

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/runner"
)

// Verify checks a run's whole log, using no snapshot, and returns its state. If
// head is not empty, it must be the hash of an event in the log.
func (c Config) Verify(ctx context.Context, runID, head string) (*State, error) {
	events, err := c.Store.Read(ctx, runID, 0)
	if err == nil {
		err = eventlog.Verify(events)
	}
	if err != nil {
		return nil, storeFailure(runID, err)
	}

	// Replay enforces the rules that hold for each event: the pending identity,
	// one start for a job, one writer at a time, no job active at the end.
	r := newRun(runID)
	var broken []string
	anchored := head == ""
	for _, e := range events {
		reply := r.Talk.Reply
		p, err := r.replay(e)
		if err != nil {
			return nil, storeFailure(runID, err)
		}
		anchored = anchored || r.Head.Hash == head
		switch p := p.(type) {
		case *commandAccepted:
			if said, _ := envelope.Parse(*reply, p.Command.Identity); !sameJSON(said, p.Command) {
				broken = append(broken, fmt.Sprintf("the command at line %d is not the one in the reply", e.Sequence))
			}
		case *runEnded:
			if p.status == Complete {
				broken = append(broken, r.unproven(p.Tree)...)
			}
		}
	}
	if !anchored {
		broken = append(broken, fmt.Sprintf("no event has the hash %.64s", head))
	}
	if len(broken) > 0 {
		return r.state(), failure(CodeVerifyFailed, "do not rely on this run's result", "%s", strings.Join(broken, "; "))
	}
	return r.state(), nil
}

// unproven lists what a completion lacks. It goes back to the jobs themselves,
// so that it would also catch a fault in the gate.
func (r *run) unproven(tree string) (lacks []string) {
	if tree != r.Tree {
		lacks = append(lacks, "the run completed on another tree than the last one seen")
	}
	lacks = append(lacks, r.tampering()...)
	passed := func(kind JobKind, match func(*job) bool) bool {
		return slices.ContainsFunc(r.All, func(j *job) bool {
			return j.Kind == kind && j.Status == runner.Succeeded && j.TreeBefore == tree && match(j)
		})
	}
	for _, check := range r.Policy.Checks {
		if !passed(CheckJob, func(j *job) bool { return strings.TrimSpace(j.Spec.Task) == check.Name && j.Started > r.Proof.LastWork }) {
			lacks = append(lacks, fmt.Sprintf("the check %q did not pass on the final tree", check.Name))
		}
	}
	if r.Policy.Review == "" {
		return lacks
	}
	if !passed(ReviewJob, func(j *job) bool { return j.Candidate == r.Ground.Reviewer && verdictOf(j.Job) == GatePassed }) {
		lacks = append(lacks, "the reviewer did not approve the final tree")
	}
	if slices.ContainsFunc(r.All, func(j *job) bool { return j.isWork() && j.Candidate == r.Ground.Reviewer }) {
		lacks = append(lacks, "the reviewer was also an author")
	}
	return lacks
}
