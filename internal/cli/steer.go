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
		Use:   "say RUN TEXT",
		Short: "Answer the controller's question, or add a note to its next prompt",
		Long: `Answer the controller's question, or add a note to its next prompt. With --job,
interrupt a live agent instead, and tell it what to do.

A run that was detached, and waits for this, goes on in the background.`,
		Example: `  cueline say . "Leave the public API as it is."
  cueline say . --job port "Use the v2 API."`,
		Args: cobra.MinimumNArgs(1),
	}
	job := cmd.Flags().String("job", "", "say it to the live agent of the job with this `KEY`")
	return a.onRun(a.withJSON(cmd), func(ctx context.Context, state *cueline.State, args []string) error {
		if state.Status == cueline.Complete || state.Status == cueline.Blocked {
			return failure(controller.CodeSignalRefused, "to ask for more, use `"+a.commandOn("followup", state.RunID)+" REQUEST`", "run %s is %s already", state.RunID, state.Status)
		}
		text, err := a.wordsOrInput(args, "the text")
		switch {
		case err != nil:
			return err
		case cmd.Flags().Changed("job") && (*job == "" || strings.TrimSpace(text) == ""):
			return misusef("--job needs a job's key and a text; to hold the job without one, use `cueline pause RUN JOB`")
		case *job != "":
			return a.unblock(ctx, state, cueline.Interrupt{Job: *job, Direction: text}, controller.CodeJobHeld, "Job "+display.Line(*job)+" gets your direction.")
		case state.Question != "":
			return a.unblock(ctx, state, cueline.Note{Text: text}, controller.CodeQuestion, "Your answer is recorded.")
		case state.Turn != nil && state.Adapter == "relay":
			return a.unblock(ctx, state, cueline.Note{Text: text}, controller.CodeStagnant, "The note is recorded. If you have copied the waiting prompt already, copy it again.")
		}
		return a.unblock(ctx, state, cueline.Note{Text: text}, controller.CodeStagnant, "The note goes out with the next prompt.")
	})
}

// unblock sends a message that ends the pause with that code. A run that was detached
// then gets a new driver, unless it has paused for another reason, such as its budget.
func (a *app) unblock(ctx context.Context, before *cueline.State, message cueline.Message, ends cueline.Code, done string) error {
	state, err := a.runs().Send(ctx, before.RunID, message)
	if err != nil {
		return err
	}
	if !wasDetached(state) || steer.HasDriver(state) || state.Pause != nil && state.Pause.Code != ends {
		return a.acknowledge(ctx, state, done)
	}
	if state, err = a.runs().Continue(ctx, state); err != nil {
		stopped := *coded(err)
		stopped.Message = "that is recorded, but the run could not go on: " + stopped.Message
		return &stopped
	}
	return a.acknowledge(ctx, state, done+" The run goes on in the background. Follow it with:\n  "+a.commandOn("log -f", state.RunID))
}

func (a *app) pauseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pause RUN JOB",
		Short: "Hold a live agent's job until you tell it what to do",
		Long: `Hold a live agent's job until "cueline say RUN --job JOB" tells it what to do, or
"cueline cancel RUN JOB" ends it. To pause a whole run, press Ctrl-C where it runs.`,
		Args: cobra.ExactArgs(2),
	}
	return a.onRun(a.withJSON(cmd), func(ctx context.Context, state *cueline.State, args []string) error {
		state, err := a.runs().Send(ctx, state.RunID, cueline.Interrupt{Job: args[0]})
		if err != nil {
			return err
		}
		if err := a.acknowledge(ctx, state, "Job "+display.Line(args[0])+" is paused."); err != nil || a.json || !steer.HasDriver(state) {
			return err
		}
		a.printNext(ctx, a.out, state)
		return nil
	})
}

func (a *app) acceptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "accept RUN",
		Short: "Accept the git settings or hooks that a job has changed",
		Long: `Accept the git settings or hooks that a job has changed, so that the run can
complete. Git will run those programs as you, so read them first. "cueline status"
names them.`,
		Args: cobra.ExactArgs(1),
	}
	return a.onRun(a.withJSON(cmd), func(ctx context.Context, state *cueline.State, _ []string) error {
		return a.unblock(ctx, state, cueline.AcceptGit{}, controller.CodeGitChanged, "Accepted "+display.Line(changedGitSettings(state))+".")
	})
}

// changedGitSettings names the settings and hooks that wait to be accepted, if any.
func changedGitSettings(run *cueline.State) string {
	for _, gate := range run.Gates {
		if gate.Kind == controller.GateGit {
			return gate.Name
		}
	}
	return ""
}

func (a *app) decisionCommand(approve bool) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "deny RUN [REASON]",
		Short:   "Refuse the jobs that wait for your approval, and tell the controller why",
		Example: `  cueline deny last "Do not touch the migrations."`,
		Args:    cobra.MinimumNArgs(1),
	}
	done := "Denied:"
	if approve {
		cmd, done = &cobra.Command{Use: "approve RUN", Short: "Let the jobs run that wait for your approval", Args: cobra.ExactArgs(1)}, "Approved:"
	}
	hash := cmd.Flags().String("hash", "", "decide only if the waiting jobs have this `COMMAND_HASH`, as status --json gives it")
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
		return a.acknowledge(ctx, state, done+"\n"+view.HeldJobs(a.out, held))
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
			return a.acknowledge(ctx, state, "Run "+state.RunID+" is "+string(state.Status)+".")
		case job != "":
			return a.acknowledge(ctx, state, "Asked to cancel job "+display.Line(job)+".")
		}
		return a.acknowledge(ctx, state, "The run is being cancelled.")
	})
}

// acknowledge says what a signal did, and what to type if no driver will act on it.
func (a *app) acknowledge(ctx context.Context, state *cueline.State, done string) error {
	if a.json {
		return a.out.PrintJSON(a.resultOf(ctx, outcome{state: state}))
	}
	a.out.Println(done)
	if !steer.HasDriver(state) && !state.Status.Final() {
		a.printNext(ctx, a.out, state)
	}
	return nil
}

func (a *app) runs() steer.Runs {
	return steer.Runs{Options: a.options, StartDriver: a.continueDetached, Notify: a.notifyOfEnd}
}
