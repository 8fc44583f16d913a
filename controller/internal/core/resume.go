package core

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/cueline-go/cueline/controller/runstate"
	"github.com/cueline-go/cueline/routing"
)

// Resumption is what a caller brings when it continues a run.
type Resumption struct {
	Driver DriverInfo
	Labels map[string]string
	// MaxRounds and MaxDuration are zero unless the caller gave them.
	MaxRounds   int
	MaxDuration time.Duration
	// These are as in the event.
	PromptBudget int
	Evidence     runstate.EvidenceFormat
	Environment  *Environment
	Network      runstate.NetworkPolicy
	Allowed      Allowed
	Unmasked     []string
	// Routing replaces the run's, if it is set.
	Routing         *routing.Config
	NewConversation bool
	// Setup supplies what a run of CueLine for Node lacks.
	Setup *Setup
}

// Resume builds the event with which a driver takes the run over. Limits and
// routing change only if the caller passes new ones, with one exception: a run
// that paused for lack of rounds or time gets the same allowance again.
func (r *Run) Resume(with Resumption) Payload {
	run := r.run
	e := &runResumed{
		PreviousStatus: run.Status, Driver: with.Driver, Routing: with.Routing, Setup: with.Setup,
		NewConversation: with.NewConversation || with.Driver.Adapter != run.Adapter,
	}
	if len(with.Labels) > 0 {
		e.Labels = map[string]string{}
		maps.Copy(e.Labels, run.Labels)
		maps.Copy(e.Labels, with.Labels)
	}
	if with.Setup != nil {
		return e
	}
	if with.PromptBudget != run.Policy.PromptBudget {
		e.PromptBudget = with.PromptBudget
	}
	if with.Network != run.Policy.Network {
		e.Network = with.Network
	}
	beyond := func(asked, held []string) []string {
		if asked = slices.DeleteFunc(slices.Clone(asked), func(path string) bool { return slices.Contains(held, path) }); len(asked) > 0 {
			return asked
		}
		return nil
	}
	e.Allowed = Allowed{
		beyond(with.Allowed.Read, run.Policy.AllowRead), beyond(with.Allowed.Write, run.Policy.AllowWrite), beyond(with.Allowed.CheckWrite, run.Policy.CheckWritable),
	}
	e.Evidence, e.Environment, e.Unmasked = with.Evidence, with.Environment, with.Unmasked
	e.RoundLimit = raised(run.RoundLimit, run.Policy.MaxRounds, with.MaxRounds, run.pausedBy(runstate.CodeMaxRounds))
	e.TimeLimit = raised(run.TimeLimit, run.Policy.MaxDuration, with.MaxDuration, run.pausedBy(runstate.CodeMaxDuration))
	if e.TimeLimit > 0 && run.pausedBy(runstate.CodeMaxDuration) {
		e.TimeLimit += max(0, run.Elapsed-run.TimeLimit) // what the pause itself took
	}
	return e
}

// ResumeToCancel builds the event with which a process takes over only to end
// what has been cancelled, or returns nil if nothing has been.
func (r *Run) ResumeToCancel() Payload {
	asked := r.run.activeJob(func(j *job) bool { return j.StopAsked != "" })
	if r.run.Status.Final() || r.run.Cancel == nil && asked == nil {
		return nil
	}
	return &runResumed{PreviousStatus: r.run.Status, Driver: r.run.Driver, ToCancel: true}
}

// OnlyCancels reports whether an event is one of ResumeToCancel's.
func OnlyCancels(p Payload) bool {
	e, ok := p.(*runResumed)
	return ok && e.ToCancel
}

// raised returns a budget's new limit, or zero to leave it.
func raised[T int | time.Duration](limit, budget, asked T, spent bool) T {
	switch {
	case asked > limit:
		return asked
	case spent:
		return limit + cmp.Or(asked, budget, limit)
	}
	return 0
}

func (r *run) pausedBy(code runstate.Code) bool { return r.Pause != nil && r.Pause.Code == code }

// PausedByController reports whether the pause is over the controller's errors
// or replies.
func (r *Run) PausedByController() bool { return r.run.MustPause != nil }

// WarnedOf reports whether the run has already gone on without that secret.
func (r *Run) WarnedOf(name string) bool { return slices.Contains(r.run.Unmasked, name) }
