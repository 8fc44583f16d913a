package cli

import (
	"context"
	"errors"
	"time"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/envelope"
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

	Reason       string               `json:"reason,omitempty"`
	Driven       bool                 `json:"driven"`
	Request      string               `json:"request,omitempty"`
	Parent       *controller.Parent   `json:"parent,omitempty"`
	Workdir      string               `json:"workdir,omitempty"`
	Worktree     *controller.Worktree `json:"worktree,omitempty"`
	CreatedAt    time.Time            `json:"created_at,omitzero"`
	UpdatedAt    time.Time            `json:"updated_at,omitzero"`
	Approval     *controller.Approval `json:"approval,omitempty"`
	Question     string               `json:"question,omitempty"`
	UnseenNotes  []string             `json:"unseen_notes,omitempty"`
	Gates        []controller.Gate    `json:"gates,omitempty"`
	Changes      cueline.Changes      `json:"changes,omitzero"`
	OtherChanges cueline.Changes      `json:"other_changes,omitzero"`
	Warnings     []string             `json:"warnings,omitempty"`
	Commit       *cueline.Committed   `json:"commit,omitempty"`
	// Next holds the commands to type next.
	Next []string `json:"next,omitempty"`
}

func (a *app) resultOf(ctx context.Context, end outcome) result {
	r := result{Jobs: []envelope.JobReport{}}
	if s := end.state; s != nil {
		r = result{
			RunID: s.RunID, Status: s.Status, Round: s.Round, FinalDeliveryText: s.FinalDeliveryText, Jobs: r.Jobs,
			Reason: s.Reason, Driven: s.Driven, Request: s.Request, Parent: s.Parent, Workdir: s.Workdir, Worktree: worktreeOf(s),
			CreatedAt: s.CreatedAt, UpdatedAt: s.UpdatedAt, Approval: s.Approval, Question: s.Question, UnseenNotes: s.UnseenNotes,
			Gates: s.Gates, Changes: s.Changes, OtherChanges: s.OtherChanges, Warnings: s.Warnings, Commit: end.commit, Next: a.nextCommands(ctx, s),
		}
		for _, job := range s.Jobs {
			r.Jobs = append(r.Jobs, job.Report())
		}
		if end.err == nil && s.Pause != nil {
			end.err = s.Pause
		}
	}
	if end.err != nil {
		r.Code, r.Message = coded(end.err).Code, coded(end.err).Message
	}
	return r
}

// printResult reports how a command that drives a run has ended.
func (a *app) printResult(ctx context.Context, end outcome) error {
	ctx = context.WithoutCancel(ctx) // Ctrl-C is one way to get here
	state, err := end.state, end.err
	if _, misused := errors.AsType[misuse](err); misused {
		return err
	}
	if a.json {
		if err := a.out.PrintJSON(a.resultOf(ctx, end)); err != nil {
			return err
		}
	}
	switch {
	case err == nil:
	case state == nil:
		return err
	case state.Pause != nil && state.Pause.Code == coded(err).Code:
		err = nil // the summary says it
	case state.Status != cueline.Complete || coded(err).Code == codeNoPrompt:
		return err
	}

	a.err.Printf("\n%s %s after %s, %s\n", state.RunID, view.Status(a.err, state), display.Count(state.Round, "round"), display.Duration(state.Elapsed))
	a.printOutcome(ctx, a.err, state)
	if !a.json && state.FinalDeliveryText != "" {
		a.err.Print("\n")
		a.out.Println(display.Plain(state.FinalDeliveryText))
	}
	if end.commit != nil {
		a.err.Print("\n")
		a.printCommit(a.err, state, *end.commit)
	} else {
		a.printNext(ctx, a.err, state)
	}
	if status, ok := map[cueline.Status]exit{cueline.Blocked: exitBlocked, cueline.Paused: exitPaused, cueline.Cancelled: exitCancelled}[state.Status]; ok {
		return status
	}
	return err // a complete run's, if its commit was refused
}

func (a *app) printOutcome(ctx context.Context, out *terminal.Stream, state *cueline.State) {
	view.PrintOutcome(out, state)
	if w := worktreeOf(state); w != nil {
		view.Heading(out, "Worktree")
		out.Println("  " + display.Line(describeWorktree(ctx, *w, state)))
	}
	view.PrintWaiting(out, state)
}
