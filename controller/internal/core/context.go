package core

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cueline-go/cueline/controller/runstate"
	"github.com/cueline-go/cueline/internal/failures"
	"github.com/cueline-go/cueline/runner"
)

// forFirstPrompt reports whether the job is a check on the starting tree.
func (j *job) forFirstPrompt() bool { return j.Gate && j.Round == 0 }

// gatherContext prepares a conversation's first prompt, and reports whether that
// is still under way. The checks run first, since their output helps to choose files.
func (r *run) gatherContext(p *planner) bool {
	c := r.Conversation
	if r.Policy.Context != runstate.ContextAuto || c.Answered || c.Context != nil {
		return false
	}
	for _, check := range r.Policy.Checks {
		// A check that a crash or a pause cut short is run again, if there is time.
		j := r.byID[r.Gate.Checks[check.Name]]
		if r.Round == 0 && (j == nil || j.Interrupted && j.Epoch != r.Epoch) {
			p.record(r.register(gateJob{Kind: runstate.CheckJob, Task: check.Name}, len(p.Record)))
		}
	}
	if len(p.Record) == 0 {
		p.want(TaskID(fmt.Sprint("context ", c.Began, " ", r.LoweredBudget)), func(t task) Effect { return r.contextTask(t, p.in.Help) })
	}
	return true
}

// limitFirstChecks cancels the checks for the first prompt that take too long.
func (r *run) limitFirstChecks(p *planner) {
	deadline := r.Gate.ChecksBegan.Add(r.Policy.MaxCheckWait)
	for _, j := range r.watched {
		switch {
		case !j.forFirstPrompt() || !j.Status.Active() || j.StopAsked != "":
		case p.in.Now.Before(deadline):
			p.wakeAt(deadline)
		default:
			p.record(&cancelRequested{JobID: j.ID, Reason: fmt.Sprintf("the first prompt waits only %s for the checks", r.Policy.MaxCheckWait)})
		}
	}
}

func (r *run) contextTask(t task, help func(string) string) GatherContext {
	e := GatherContext{task: t, Request: r.Request, Include: r.Policy.Include, CodeOnly: r.Conversation.Inherited}
	// The room is what the rest of the prompt leaves. Evidence gets up to half.
	const headings = 1000 // and the start of the request, which is repeated at the top
	rest := r.prompt(help)
	rest.Observation.UserRequest, rest.Budget = "", rest.Budget/2
	escapes := len(plainJSON(r.Request)) - len(r.Request)
	e.Budget = r.promptBudget() - utf8.RuneCountInString(rest.String()) - escapes - headings
	if e.CodeOnly {
		e.Budget /= 2 // the conversation is long already
	}

	room := e.Budget / 5 / max(1, len(r.Policy.Checks))
	for _, check := range r.Policy.Checks {
		j := r.byID[r.Gate.Checks[check.Name]]
		if j == nil || !j.forFirstPrompt() || r.Gate.LastWork > 0 {
			continue
		}
		switch e.Checks += fmt.Sprintf("==> the check %q on the starting tree (job %s): ", check.Name, j.Spec.Key); j.Status {
		case runner.Succeeded:
			e.Checks += "passed <==\n" + failures.Summary(j.Output) + "\n"
		default:
			e.Checks += fmt.Sprintf("%s, %.300s <==\n%s\n", j.Status, j.Error, strings.TrimSuffix(failures.Cut(j.Output, room), "\n"))
			e.Failures += j.Output + "\n"
		}
	}
	e.Budget = max(0, e.Budget-utf8.RuneCountInString(e.Checks))
	return e
}

// Context is what was chosen for a first prompt.
type Context struct {
	Text  string                 `json:"text"`
	Parts []runstate.ContextPart `json:"parts,omitempty"`
	// Shown holds the version of each file in the text.
	Shown    map[string]string `json:"shown,omitempty"`
	Warnings []string          `json:"warnings,omitempty"`
}

// Gathered records the context, so that a prompt that is sent again is the same.
func (GatherContext) Gathered(c Context) Payload { return &contextGathered{c} }

type contextGathered struct{ Context }

func (*contextGathered) eventType() string { return runstate.EventContextGathered }

func (*contextGathered) check(r *run) error {
	return unless(r.Policy.Context == runstate.ContextAuto && r.Turn == nil && r.Conversation.Context == nil, "no prompt needs a context")
}

func (e *contextGathered) apply(r *run) {
	r.Conversation.Context, r.Context = &e.Text, e.Parts
	maps.Copy(r.Files.Seen, e.Shown)
	for _, warning := range e.Warnings {
		if !slices.Contains(r.Warnings, warning) {
			r.Warnings = append(r.Warnings, warning)
		}
	}
}

func (e *contextGathered) describe(_ *run, view *runstate.Event) {
	view.Summary = fmt.Sprintf("context: %d characters; files shown: %d", utf8.RuneCountInString(e.Text), len(e.Shown))
	view.Text, view.Warnings = e.Text, e.Warnings
}
