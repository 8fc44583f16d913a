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

func (a *app) sayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "say RUN TEXT",
		Short:   "Add a note that the controller sees in its next prompt",
		Example: `  cueline say last "Leave the public API as it is."`,
		Args:    cobra.MinimumNArgs(1),
	}
	return a.onRun(a.withJSON(cmd), func(ctx context.Context, state *cueline.State, args []string) error {
		text, err := a.wordsOrInput(args, "the note")
		if err == nil {
			state, err = a.runs().Send(ctx, state.RunID, cueline.Note{Text: text})
		}
		if err != nil {
			return err
		}
		return a.acknowledge(state, "The note goes out with the next prompt.")
	})
}

func (a *app) decisionCommand(approve bool) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "deny RUN [REASON]",
		Short:   "Refuse the held jobs, and tell the controller why",
		Example: `  cueline deny last "Do not touch the migrations."`,
		Args:    cobra.MinimumNArgs(1),
	}
	done := "Denied:"
	if approve {
		cmd, done = &cobra.Command{Use: "approve RUN", Short: "Let the jobs run that --work ask has held", Args: cobra.ExactArgs(1)}, "Approved:"
	}
	hash := cmd.Flags().String("hash", "", "decide only the dispatch with this `COMMAND_HASH`, as status --json gives it")
	reason := new(string)
	if !approve {
		reason = cmd.Flags().String("reason", "", "the `REASON`, if it is not an argument")
	}
	return a.onRun(a.withJSON(cmd), func(ctx context.Context, state *cueline.State, args []string) error {
		held := state.Approval
		if held == nil || state.Status.Final() {
			return failure(controller.CodeSignalRefused, "see `"+a.commandOn("status", state.RunID)+"`", "run %s holds no jobs for approval", state.RunID)
		}
		decision := cueline.Decision{CommandHash: held.CommandHash, Approve: approve, Reason: strings.TrimSpace(*reason + " " + strings.Join(args, " "))}
		if cmd.Flags().Changed("hash") {
			decision.CommandHash = *hash
		}
		state, err := a.runs().Send(ctx, state.RunID, decision)
		if err != nil {
			return err
		}
		return a.acknowledge(state, done+"\n"+view.HeldJobs(a.out, held))
	})
}

func (a *app) cancelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "cancel RUN [JOB]",
		Short:   "End a run for good, or one job of it",
		Example: "  cueline cancel last\n  cueline cancel last slow-tests --reason \"Use -short.\"",
		Args:    cobra.RangeArgs(1, 2),
	}
	reason := cmd.Flags().String("reason", "", "the `REASON` to record")
	return a.onRun(a.withJSON(cmd), func(ctx context.Context, state *cueline.State, args []string) error {
		job := strings.Join(args, "")
		if len(args) > 0 && job == "" {
			return misusef("the job's name is empty")
		}
		state, err := a.runs().Send(ctx, state.RunID, cueline.Cancel{Job: job, Reason: *reason})
		switch {
		case err != nil:
			return err
		case state.Status.Final():
			return a.acknowledge(state, "Run "+state.RunID+" is "+string(state.Status)+".")
		case job != "":
			return a.acknowledge(state, "Asked to cancel job "+display.Line(job)+".")
		}
		return a.acknowledge(state, "The run's driver is ending it.")
	})
}

// acknowledge says what a signal did, and what to type if no driver will act on it.
func (a *app) acknowledge(state *cueline.State, done string) error {
	if a.json {
		return a.out.PrintJSON(a.resultOf(state, nil))
	}
	a.out.Println(done)
	if !steer.HasDriver(state) && !state.Status.Final() {
		a.printNext(a.out, state)
	}
	return nil
}

func (a *app) runs() steer.Runs {
	return steer.Runs{Options: a.options, StartDriver: a.continueDetached, Notify: a.notifyOfEnd}
}
