package cli

import (
	"errors"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/chatgpt"
	"github.com/cueline-go/cueline/adapters/relay"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/cli/steer"
	"github.com/cueline-go/cueline/internal/cli/terminal"
	"github.com/cueline-go/cueline/internal/cli/view"
	"github.com/cueline-go/cueline/internal/display"
)

// A result is a run as --json prints it.
type result struct {
	RunID  string         `json:"run_id"`
	Status cueline.Status `json:"status"`
	// Code and Message are the error's, or else the pause's.
	Code              cueline.Code         `json:"code"`
	Message           string               `json:"message,omitempty"`
	Round             int                  `json:"round"`
	FinalDeliveryText string               `json:"final_delivery_text"`
	Jobs              []envelope.JobReport `json:"jobs"`

	Reason    string               `json:"reason,omitempty"`
	Driven    bool                 `json:"driven"`
	Request   string               `json:"request,omitempty"`
	Workdir   string               `json:"workdir,omitempty"`
	CreatedAt time.Time            `json:"created_at,omitzero"`
	UpdatedAt time.Time            `json:"updated_at,omitzero"`
	Approval  *controller.Approval `json:"approval,omitempty"`
	Gates     []controller.Gate    `json:"gates,omitempty"`
	Changes   cueline.Changes      `json:"changes,omitzero"`
	// Next holds the commands to type next.
	Next []string `json:"next,omitempty"`
}

// resultOf takes a state, an error or both.
func (a *app) resultOf(s *cueline.State, err error) result {
	r := result{Jobs: []envelope.JobReport{}}
	if s != nil {
		r = result{
			RunID: s.RunID, Status: s.Status, Round: s.Round, FinalDeliveryText: s.FinalDeliveryText, Jobs: r.Jobs,
			Reason: s.Reason, Driven: s.Driven, Request: s.Request, Workdir: s.Workdir, CreatedAt: s.CreatedAt, UpdatedAt: s.UpdatedAt,
			Approval: s.Approval, Gates: s.Gates, Changes: s.Changes, Next: a.nextCommands(s),
		}
		for _, job := range s.Jobs {
			r.Jobs = append(r.Jobs, job.Report())
		}
		if err == nil && s.Pause != nil {
			err = s.Pause
		}
	}
	if err != nil {
		r.Code, r.Message = coded(err).Code, coded(err).Message
	}
	return r
}

// printResult reports how a driving command ended.
func (a *app) printResult(state *cueline.State, err error) error {
	if _, misused := errors.AsType[misuse](err); misused {
		return err
	}
	if a.json {
		if err := a.out.PrintJSON(a.resultOf(state, err)); err != nil {
			return err
		}
	}
	if err != nil && (state == nil || state.Pause == nil || state.Pause.Code != coded(err).Code) {
		return err
	}
	a.err.Printf("\n%s %s after %s, %s\n", state.RunID, view.Standing(a.err, state), display.Count(state.Round, "round"), display.Duration(state.Elapsed))
	a.printOutcome(a.err, state)
	if !a.json && state.FinalDeliveryText != "" {
		a.err.Print("\n")
		a.out.Println(display.Plain(state.FinalDeliveryText))
	}
	a.printNext(a.err, state)
	if status, ok := map[cueline.Status]exit{cueline.Blocked: exitBlocked, cueline.Paused: exitPaused, cueline.Cancelled: exitCancelled}[state.Status]; ok {
		return status
	}
	return nil
}

// printOutcome prints why a run stopped, its gates and what it changed.
func (a *app) printOutcome(out *terminal.Stream, state *cueline.State) {
	if pause := state.Pause; pause != nil && pause.Code != relay.CodeWaiting && state.Approval == nil {
		out.Println(terminal.Indented("  ", display.Plain(strings.TrimSuffix(pause.Message+"; "+pause.Next, "; "))))
	}
	if state.Reason != "" {
		out.Println(terminal.Indented("  ", display.Plain(state.Reason)))
	}
	if len(state.Gates) > 0 {
		var rows [][]string
		for _, gate := range state.Gates {
			rows = append(rows, []string{view.GateMark(out, gate) + " " + string(gate.Status), view.GateName(gate)})
		}
		out.Println("\n" + out.Paint(terminal.Bold, "Gates"))
		out.Table("  ", rows)
	}
	if state.Changes.Total > 0 {
		out.Println("\n" + out.Paint(terminal.Bold, "Changes"))
		view.PrintChanges(out, state.Changes)
	}
	if branch := state.Labels[branchLabel]; branch != "" {
		out.Printf("\n%s\n  %s, uncommitted on branch %s\n", out.Paint(terminal.Bold, "Worktree"), display.Line(state.Workdir), display.Line(branch))
	}
	if state.Approval != nil && !state.Status.Final() {
		out.Println("\n" + out.Paint(terminal.Bold, "Held for your approval") + "\n" + view.HeldJobs(out, state.Approval))
	}
}

func (a *app) printNext(out *terminal.Stream, state *cueline.State) {
	if next := a.nextCommands(state); len(next) > 0 {
		out.Println("\n" + out.Paint(terminal.Bold, "Next") + "\n" + terminal.Indented("  ", strings.Join(next, "\n")))
	}
}

// nextCommands returns what to type next, in order.
func (a *app) nextCommands(state *cueline.State) []string {
	on := func(verb string) string { return a.commandOn(verb, state.RunID) }
	var code cueline.Code
	if state.Pause != nil {
		code = state.Pause.Code
	}
	decide := on("approve") + "    # or: " + on("deny") + ` "REASON"`
	switch {
	case state.Status.Final() && state.Changes.Total > 0:
		return []string{on("diff"), on("receipt")}
	case state.Status.Final():
		return nil
	case state.Approval != nil && steer.HasDriver(state):
		return []string{decide}
	case state.Approval != nil:
		return []string{decide, on("continue")}
	case state.Turn != nil && state.Adapter == "relay":
		return []string{on("prompt") + "    # give this to the chat", on("answer") + "    # and its reply to this"}
	case steer.HasDriver(state):
		return []string{on("log -f")}
	case code == controller.CodeStagnant:
		return []string{on("say") + ` "WHAT TO TRY"`, on("continue")}
	case code == chatgpt.CodeSignInRequired || code == chatgpt.CodeChallenge:
		return []string{"cueline login", on("continue")}
	case code == chatgpt.CodeConversationMissing:
		return []string{on("continue --new-conversation")}
	}
	return []string{on("continue")}
}

// commandOn words a command on a run of this store.
func (a *app) commandOn(verb, runID string) string {
	command := "cueline " + verb + " " + runID
	if a.storeURL != "" {
		command += " --store " + shellquote.Join(masked(a.storeURL))
	}
	return command
}
