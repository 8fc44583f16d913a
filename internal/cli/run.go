package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline"
)

const exitStatuses = `
Progress goes to standard error and the result to standard output. Exit status:
0 complete, 1 error, 2 usage, 3 blocked, 4 paused, 5 cancelled.`

func (a *app) runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] REQUEST",
		Short: "Start a run and drive it",
		Long:  "Start a run and drive it. The request is an argument, --file or standard input.\n" + exitStatuses,
		Example: `  cueline run --check "go test ./..." --protect testdata "Fix the failing test."
  cueline run --worktree --detach --notify ./ping.sh --file task.md
  cueline run --controller relay --work ask "Rename Foo to Bar."`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	file := cmd.Flags().StringP("file", "f", "", "read the request from `FILE`")
	f := a.drivingFlags(cmd)
	f.StringVar(&f.RunID, "run-id", "", "name the run with this `ID`")
	f.BoolVar(&f.Worktree, "worktree", false, "work in a new git worktree of HEAD, on a branch of its own")
	cmd.RunE = a.action(func(ctx context.Context, args []string) error {
		o, err := a.specFor(f.runFlags, nil)
		switch {
		case err != nil:
		case *file != "" && len(args) > 0:
			err = misusef("give the request as an argument or with --file, not both")
		case *file != "":
			o.Request, err = a.readText(*file)
			o.Request = strings.TrimSpace(o.Request)
		default:
			o.Request, err = a.wordsOrInput(args, "the request")
		}
		if err != nil {
			return a.printResult(nil, err)
		}
		return a.carryOut(ctx, o, f.detach)
	})
	return cmd
}

func (a *app) continueCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "continue [flags] RUN",
		Short: "Take a run up where it paused or was killed",
		Long: `Take a run up where it paused or was killed. No flag needs repeating. Flags can
change the controller or the routing and raise a budget; the rest is fixed.
` + exitStatuses,
		Example:           "  cueline continue last\n  cueline continue --controller openai --model gpt-5 3fa",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.complete,
	}
	f := a.drivingFlags(cmd)
	f.BoolVar(&f.NewConversation, "new-conversation", false, "leave the run's conversation and brief a new one")
	cmd.RunE = a.action(func(ctx context.Context, args []string) error {
		state, err := a.loadRun(ctx, args[0])
		if err != nil {
			return a.printResult(nil, err)
		}
		return a.resume(ctx, f, state)
	})
	return cmd
}

type drivingFlags struct {
	*runFlags
	detach bool
}

func (a *app) drivingFlags(cmd *cobra.Command) *drivingFlags {
	f := &drivingFlags{runFlags: newRunFlags(cmd)}
	f.BoolVar(&f.detach, "detach", false, "leave the run going in the background, and print its id")
	a.withJSON(cmd)
	return f
}

func (a *app) resume(ctx context.Context, f *drivingFlags, state *cueline.State) error {
	if state.Status.Final() {
		return a.printResult(state, nil)
	}
	o, err := a.specFor(f.runFlags, state)
	if err != nil {
		return a.printResult(state, err)
	}
	return a.carryOut(ctx, o, f.detach)
}

func (a *app) carryOut(ctx context.Context, o runSpec, detach bool) error {
	if !detach {
		return a.printResult(a.driveHere(ctx, o))
	}
	id, err := a.detach(ctx, o)
	if err != nil {
		return a.printResult(nil, err)
	}
	state, err := cueline.LoadState(ctx, id, a.options)
	if err != nil {
		return err
	}
	if a.json {
		return a.out.PrintJSON(a.resultOf(state, nil))
	}
	a.out.Println(id)
	a.err.Println("The run goes on in the background. Follow it with:\n  " + a.commandOn("log -f", id))
	return nil
}
