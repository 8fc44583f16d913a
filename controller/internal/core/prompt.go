package core

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cueline-go/cueline/controller/runstate"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/failures"
	"github.com/cueline-go/cueline/runner"
)

// MinPromptBudget is the least that a prompt budget can be.
const MinPromptBudget = 10_000

// nextTurn records the next prompt.
func (r *run) nextTurn(help func(string) string) *turnRequested {
	prompt := r.prompt(help)
	id := prompt.Observation.Identity
	turn := &turnRequested{TurnID: prompt.TurnID, Round: id.Round, RequestID: id.RequestID, Prompt: prompt.String()}
	if len(r.Conversation.Faults) > 0 {
		turn.RepairAttempt = max(1, r.Conversation.Retries.Repairs)
	}
	return turn
}

// prompt shows what has changed since the last turn that got a reply, so evidence
// is not lost with a turn that fails.
func (r *run) prompt(help func(string) string) envelope.Prompt {
	c, id := r.Conversation, r.identity()
	id.Round = r.roundToAsk()
	id.RequestID = r.deriveID("msg", 12, id.Round, c.Began)
	prompt := envelope.Prompt{
		TurnID:      r.deriveID("turn", 16, r.Head.Sequence),
		Observation: envelope.Observation{Identity: id, UserRequest: r.Request, Notices: r.notices(id.Round)},
		Offsets:     r.Offsets, Faults: c.Faults, FollowUp: c.Inherited && !c.Answered,
		Budget: r.promptBudget(), Plain: r.plainEvidence(), Kinds: map[string]envelope.OutputKind{},
	}
	if c.Context != nil && !c.Answered {
		prompt.Context = *c.Context
	}
	if !c.Briefed || c.Rebrief {
		prompt.Briefing = &envelope.Briefing{Lanes: r.lanes(help), Rules: r.rules(), Workspace: r.Workdir, Format1: r.Format == 1}
		if r.Policy.Context != runstate.ContextAuto { // which has a map instead
			prompt.Briefing.Workspace += "\n" + r.Facts.Overview
		}
	}

	shown := r.watched
	if !c.Briefed {
		older := slices.DeleteFunc(slices.Clone(r.watched), func(j *job) bool { return !j.Status.Active() || slices.Contains(r.latestJobs(), j) })
		shown = slices.Concat(older, r.latestJobs())
	}
	for _, j := range shown {
		if !j.forFirstPrompt() || r.Offsets != nil { // the context has those, unless they are inspected
			prompt.Observation.Jobs = append(prompt.Observation.Jobs, r.report(j, prompt.Kinds))
		}
	}
	return prompt
}

// report returns a job's evidence, and notes how to cut it.
func (r *run) report(j *job, kinds map[string]envelope.OutputKind) envelope.JobReport {
	// A program may read what a passing check prints, so it gets all that is short.
	const shortOutput = 2_000
	report := r.public(j).Report()
	switch inspected := r.Offsets != nil; {
	case r.Format == 1:
	case j.Builtin == "read":
		kinds[j.ID] = envelope.FileOutput
	case j.Builtin == "" && (j.Status == runner.Failed || j.Status == runner.TimedOut):
		kinds[j.ID] = envelope.FailureOutput
	case j.Kind == runstate.CheckJob && j.Status == runner.Succeeded && !inspected && (r.promptBudget() > 0 || r.plainEvidence() || len(j.Output) > shortOutput):
		if summary := failures.Summary(j.Output); summary != strings.TrimSpace(j.Output) {
			report.Output, report.Window = summary, envelope.WholeWindow(j.Output)
		}
	}
	return report
}

func (r *run) notices(round int) (notices []string) {
	for _, n := range r.Notices {
		if !r.Conversation.Briefed || n.Sequence > r.NoticesSeen {
			notices = append(notices, n.Text)
		}
	}
	if r.meansToComplete() {
		notices = append(notices, "Not every job succeeded, so the run has not completed and your final_delivery_text was not used.")
	}
	if round == r.RoundLimit && round > 1 {
		notices = append(notices, "This is the last round of the budget. After it the run pauses until the user continues it.")
	}
	return notices
}

// promptBudget is the most characters in a prompt, or zero for a program that has
// asked for no limit.
func (r *run) promptBudget() int {
	if r.Format == 1 {
		return 0
	}
	budget := cmp.Or(r.LoweredBudget, r.Policy.PromptBudget, r.Driver.PromptBudget)
	if budget == 0 && r.Policy.Context == runstate.ContextAuto {
		return ChatPromptBudget
	}
	return budget
}

// ChatPromptBudget is the size of a prompt that chat models take.
const ChatPromptBudget = 60_000

// lowerBudget makes the next prompt two thirds as long as the open one, unless
// that is as short as prompts get.
func (r *run) lowerBudget() bool {
	size := utf8.RuneCountInString(r.Turn.Prompt)
	if !r.Conversation.Answered {
		size -= utf8.RuneCountInString(r.Request)
	}
	size = min(size, cmp.Or(r.promptBudget(), size))
	r.LoweredBudget = max(size*2/3, MinPromptBudget)
	r.notify("A prompt was too long for you, so prompts now hold at most %d characters.", r.LoweredBudget)
	return size > MinPromptBudget
}

func (r *run) plainEvidence() bool {
	return r.Format > 1 && (r.Policy.Evidence == runstate.EvidencePlain || r.Policy.Evidence == "" && r.Driver.PlainEvidence)
}
