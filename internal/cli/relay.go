package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/steer"
	"github.com/cueline-go/cueline/internal/cli/view"
	"github.com/cueline-go/cueline/internal/display"
)

func (a *app) promptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "prompt RUN",
		Short:   "Print the prompt of a relay run, for you to give to a chat",
		Example: "  cueline prompt last | pbcopy",
		Args:    cobra.ExactArgs(1),
	}
	return a.onRun(a.withJSON(cmd), func(ctx context.Context, state *cueline.State, _ []string) error {
		switch {
		case state.Turn == nil:
			return a.noPrompt(state)
		case a.json:
			return a.out.PrintJSON(state.Turn)
		}
		a.printPrompt(state.Turn.Prompt)
		if a.asksForRepair(ctx, state) {
			a.err.Print(view.Notices(a.err, []string{"this asks the chat to correct its last reply. If that was a wrong paste, answer with the right one. " +
				"For a chat that has not seen this run, get a whole prompt with `" + a.commandOn("continue --new-conversation", state.RunID) + "`"}, nil))
		}
		return nil
	})
}

// asksForRepair reports whether the open turn is about a rejected reply. It is only for a hint.
func (a *app) asksForRepair(ctx context.Context, state *cueline.State) (repair bool) {
	events, _ := cueline.Events(ctx, state.RunID, 0, a.options)
	for _, e := range events {
		repair = e.Type == controller.EventRepairRequested || repair && e.Type != controller.EventTurnRequested
	}
	return repair
}

func (a *app) printPrompt(prompt string) {
	if a.out.IsTerminal {
		prompt = display.Plain(prompt)
	}
	a.out.Println(prompt)
}

func (a *app) noPrompt(state *cueline.State) error {
	next := "see `" + a.commandOn("status", state.RunID) + "`"
	if state.Pause != nil && state.Pause.Code == controller.CodeRepairExhausted {
		next = "run `" + a.commandOn("continue", state.RunID) + "` first"
	}
	return failure(codeNoPrompt, next, "run %s is %s, and no prompt awaits a reply", state.RunID, state.Status)
}

func (a *app) answerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "answer [flags] RUN",
		Short:   "Give a relay run the chat's reply, on standard input, and go on",
		Long:    "Give a relay run the chat's reply, on standard input, and go on.\n" + exitStatuses,
		Example: "  pbpaste | cueline answer last",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 1 {
				return misusef("give the reply on standard input, or name its file with --file")
			}
			return cobra.ExactArgs(1)(cmd, args)
		},
	}
	file := cmd.Flags().StringP("file", "f", "-", "read the reply from `FILE`")
	f := a.drivingFlags(cmd)
	f.addResumeFlags()
	f.hideFixed()
	return a.onRun(cmd, func(ctx context.Context, state *cueline.State, _ []string) error {
		if state.Turn == nil {
			return a.printResult(ctx, outcome{state: state, err: a.noPrompt(state)})
		}
		if *file == "-" && a.interactive() && state.Adapter == "relay" && !state.Driven && !f.detach {
			return a.resume(ctx, f, state) // which asks for the paste
		}
		answered, err := a.answer(ctx, state, *file)
		switch {
		case err != nil:
			return a.printResult(ctx, outcome{state: state, err: err})
		case !steer.HasDriver(answered):
			return a.resume(ctx, f, answered)
		}
		return a.acknowledge(ctx, answered, "The reply is recorded, and the run goes on.")
	})
}

func (a *app) answer(ctx context.Context, state *cueline.State, file string) (*cueline.State, error) {
	reply, err := a.readText(file)
	if err != nil {
		return nil, err
	}
	return a.sendReply(ctx, state.RunID, state.Turn.ID, reply)
}

func (a *app) sendReply(ctx context.Context, runID, turnID, reply string) (*cueline.State, error) {
	if strings.TrimSpace(reply) == "" {
		return nil, failure(codeInput, "copy the chat's new reply, and try again", "the reply is empty")
	}
	return a.runs().Send(ctx, runID, cueline.Answer{TurnID: turnID, Text: reply})
}
