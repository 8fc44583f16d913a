package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/display"
)

func (a *app) promptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "prompt RUN",
		Short:   "Print the prompt that awaits a reply",
		Example: "  cueline prompt last | pbcopy",
		Args:    cobra.ExactArgs(1),
	}
	return a.onRun(a.withJSON(cmd), func(_ context.Context, state *cueline.State, _ []string) error {
		switch {
		case state.Turn == nil:
			return a.noPrompt(state)
		case a.json:
			return a.out.printJSON(state.Turn)
		case a.out.terminal:
			a.out.println(display.Plain(state.Turn.Prompt))
		default:
			a.out.println(state.Turn.Prompt)
		}
		return nil
	})
}

func (a *app) noPrompt(state *cueline.State) error {
	return failure(codeNoPrompt, "see `"+a.commandOn("status", state.RunID)+"`", "run %s is %s, and no prompt awaits a reply", state.RunID, state.Status)
}

func (a *app) answerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "answer [flags] RUN",
		Short:   "Take the reply on standard input, and drive on to the next prompt",
		Long:    "Take the reply on standard input, and drive on to the next prompt.\n" + exitStatuses,
		Example: "  pbpaste | cueline answer last",
		Args:    cobra.ExactArgs(1),
	}
	file := cmd.Flags().StringP("file", "f", "-", "read the reply from `FILE`")
	f := a.drivingFlags(cmd)
	return a.onRun(cmd, func(ctx context.Context, state *cueline.State, _ []string) error {
		if state.Turn == nil {
			return a.conclude(state, a.noPrompt(state))
		}
		if *file == "-" && a.interactive() && state.Adapter == "relay" && !state.Driven && !f.detach {
			return a.resume(ctx, f, state) // which asks for the paste
		}
		answered, err := a.answer(ctx, state, *file)
		switch {
		case err != nil:
			return a.conclude(state, err)
		case !live(answered):
			return a.resume(ctx, f, answered)
		}
		return a.acknowledge(answered, "The reply is with the run's driver.")
	})
}

func (a *app) answer(ctx context.Context, state *cueline.State, file string) (*cueline.State, error) {
	reply, err := a.readText(file)
	if err == nil {
		err = a.checkPaste(ctx, state.RunID, state.Turn.ID, reply)
	}
	if err != nil {
		return nil, err
	}
	return cueline.Signal(ctx, state.RunID, cueline.Answer{TurnID: state.Turn.ID, Text: reply}, a.options)
}

// checkPaste catches a clipboard that still holds something older. That is the
// carrier's slip, and should not cost the controller one of its two repairs.
func (a *app) checkPaste(ctx context.Context, runID, turnID, reply string) error {
	const next = "copy the chat's new reply, and try again"
	events, err := cueline.Events(ctx, runID, 0, a.options)
	if err != nil {
		return err
	}
	words, round := strings.Fields(reply), events[len(events)-1].Round
	if len(words) == 0 {
		return failure(codeInput, next, "the reply is empty")
	}
	for _, e := range events {
		earlier := e.Type == controller.EventResponseReceived && e.Round < round
		switch same := (earlier || opensTurn(e)) && slices.Equal(words, strings.Fields(e.Text)); {
		case same && earlier:
			return failure(codeInput, next, "that is the reply of round %d, not one to %s", e.Round, turnID)
		case same:
			return failure(codeInput, next, "that is a prompt, not the chat's reply")
		}
	}
	return nil
}

func opensTurn(e cueline.Event) bool {
	return e.Type == controller.EventTurnRequested || e.Type == controller.EventRepairRequested
}
