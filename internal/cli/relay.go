package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/internal/cli/steer"
	"github.com/cueline-go/cueline/internal/display"
)

func (a *app) promptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "prompt RUN",
		Short:   "Print the prompt of a relay run, for you to give to a chat",
		Example: "  cueline prompt last | pbcopy",
		Args:    cobra.ExactArgs(1),
	}
	return a.onRun(a.withJSON(cmd), func(_ context.Context, state *cueline.State, _ []string) error {
		switch {
		case state.Turn == nil:
			return a.noPrompt(state)
		case a.json:
			return a.out.PrintJSON(state.Turn)
		}
		a.printPrompt(state.Turn.Prompt)
		return nil
	})
}

func (a *app) printPrompt(prompt string) {
	if a.out.IsTerminal {
		prompt = display.Plain(prompt)
	}
	a.out.Println(prompt)
}

func (a *app) noPrompt(state *cueline.State) error {
	return failure(codeNoPrompt, "see `"+a.commandOn("status", state.RunID)+"`", "run %s is %s, and no prompt awaits a reply", state.RunID, state.Status)
}

func (a *app) answerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "answer [flags] RUN",
		Short:   "Give a relay run the chat's reply, on standard input, and go on",
		Long:    "Give a relay run the chat's reply, on standard input, and go on.\n" + exitStatuses,
		Example: "  pbpaste | cueline answer last",
		Args:    cobra.ExactArgs(1),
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
