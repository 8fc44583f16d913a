package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/internal/cli/argv"
	"github.com/cueline-go/cueline/internal/cli/view"
)

const exitStatuses = `
Progress goes to standard error and the result to standard output. Exit status:
0 complete, 1 error, 2 usage, 3 blocked, 4 paused, 5 cancelled.`

func (a *app) runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] REQUEST",
		Short: "Start a task, and work on it until it is done or needs you",
		Long: `Start a task, and work on it until it is done or needs you. The request is an
argument, --file or standard input. The checks that "cueline init" saved apply.
` + exitStatuses,
		Example: `  cueline run "Fix the failing test."
  cueline run --check "go test ./..." --protect '*_test.go' --commit "Fix the leak."
  cueline run --worktree --detach --file task.md`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	f := a.drivingFlags(cmd)
	f.addRequestFlags()
	f.BoolVar(&f.worktree, "worktree", false, "work in a new git worktree, on a branch of its own, and leave your checkout alone")
	f.BoolVar(&f.uncommitted, "uncommitted", false, "bring your uncommitted changes into that worktree")
	cmd.RunE = a.action(func(ctx context.Context, args []string) error {
		o, err := a.startSpec(cmd, f, args)
		if err == nil {
			o.Worktree, err = f.worktreeOptions(o)
		}
		if err == nil {
			err = a.chooseRoute(ctx, &o)
		}
		if err != nil {
			return a.printResult(ctx, outcome{err: err})
		}
		a.preferPlainEvidence(&o, nil)
		return a.execute(ctx, o, f.detach)
	})
	return cmd
}

// startSpec returns the spec of a new run whose request is in words.
func (a *app) startSpec(cmd *cobra.Command, f *runFlags, words []string) (o runSpec, err error) {
	if err := a.moveToProject(f); err != nil {
		return o, err
	}
	if o, err = a.specFor(f, nil); err == nil {
		o.Request, err = a.readRequest(cmd, f, words)
	}
	return o, err
}

func (f *runFlags) worktreeOptions(o runSpec) (_ *cueline.WorktreeOptions, err error) {
	if !f.worktree {
		if f.uncommitted || f.Changed("setup") {
			return nil, misusef("--uncommitted and --setup are for a worktree; add --worktree")
		}
		return nil, nil
	}
	worktree := &cueline.WorktreeOptions{Uncommitted: f.uncommitted}
	if setup := o.Chosen.Value("setup"); setup != "" {
		if worktree.Setup, err = argv.SplitExact(setup, cmp.Or(o.Workdir, ".")); err != nil {
			return nil, misusef("the set-up command %q: %w", setup, err)
		}
	}
	return worktree, nil
}

// preferPlainEvidence suits a relay that begins at a terminal, where a person carries
// the prompts to a chat. Without a terminal, a program may be reading them.
func (a *app) preferPlainEvidence(o *runSpec, earlier *cueline.State) {
	if o.controller() == "relay" && a.interactive() && (earlier == nil || earlier.Adapter != "relay") {
		o.Policy.Evidence = cmp.Or(o.Policy.Evidence, cueline.EvidencePlain)
	}
}

func (a *app) followUpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "followup [flags] RUN REQUEST",
		Short: "Ask for more after a run is complete or blocked",
		Long: `Start a new run that carries on from a complete or blocked one. It has the same
controller, folder, checks and protected paths, and stays in the same conversation
if it can. --check and --protect add to those of the earlier run, and --unprotect
takes a pattern away.
` + exitStatuses,
		Example:           `  cueline followup . "Also export it."`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: a.complete,
	}
	f := a.drivingFlags(cmd)
	f.addRequestFlags()
	f.addResumeFlags()
	cmd.RunE = a.action(func(ctx context.Context, args []string) error {
		parent, err := a.loadRun(ctx, args[0])
		if err != nil && len(args) == 1 && strings.Contains(args[0], " ") {
			return misusef("name the run before the request, as in: cueline followup . %s", argv.Quote(args[0]))
		} else if err != nil {
			return a.printResult(ctx, outcome{err: err})
		}
		o, err := a.followUpSpec(f, parent)
		if err == nil {
			o.Request, err = a.readRequest(cmd, f, args[1:])
		}
		if err == nil {
			err = a.confirmProject(ctx, cmd, args[0], parent)
		}
		if err != nil {
			return a.printResult(ctx, outcome{err: err})
		}
		a.preferPlainEvidence(&o, parent)
		return a.execute(ctx, o, f.detach)
	})
	return cmd
}

func (a *app) continueCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "continue [flags] RUN",
		Short: "Go on with a run that paused or was killed",
		Long: `Go on with a run that paused or was killed. No flag needs repeating. The flags
below can be changed; the checks and the rest stay as they were at the start.
` + exitStatuses,
		Example: "  cueline continue .\n  cueline continue . --allow-write /data\n  cueline continue 3fa --controller relay",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 1 {
				return misusef("continue takes no request: use `cueline say RUN TEXT` for a run that has not ended, or `cueline followup RUN TEXT` for one that has")
			}
			return cobra.ExactArgs(1)(cmd, args)
		},
		ValidArgsFunction: a.complete,
	}
	f := a.drivingFlags(cmd)
	f.addResumeFlags()
	f.hideFixed()
	cmd.RunE = a.action(func(ctx context.Context, args []string) error {
		state, err := a.loadRun(ctx, args[0])
		if err != nil {
			return a.printResult(ctx, outcome{err: err})
		}
		return a.resume(ctx, f, state)
	})
	return cmd
}

func (a *app) resume(ctx context.Context, f *runFlags, state *cueline.State) error {
	switch {
	case state.Status.Final() && f.wantsCommit(state): // the driver may have died before it committed
		return a.printResult(ctx, a.commitIfComplete(ctx, state))
	case state.Status.Final():
		return a.printResult(ctx, outcome{state: state})
	}
	o, err := a.specFor(f, state)
	if err != nil {
		return a.printResult(ctx, outcome{state: state, err: err})
	}
	a.preferPlainEvidence(&o, state)
	return a.execute(ctx, o, f.detach)
}

// execute drives a run here or in the background, and prints how that went.
func (a *app) execute(ctx context.Context, o runSpec, detach bool) error {
	if !detach {
		return a.printResult(ctx, a.driveHere(ctx, o))
	}
	id, err := a.detach(ctx, o)
	if err != nil {
		return a.printResult(ctx, outcome{err: err})
	}
	state, err := cueline.LoadState(ctx, id, a.options)
	if err != nil {
		return err
	}
	var notes, warnings []string
	if !o.Resume {
		notes, warnings = a.startNotices(ctx, o)
	}
	a.err.Print(view.Notices(a.err, notes, append(state.Warnings, warnings...)))
	if a.json {
		return a.out.PrintJSON(a.resultOf(ctx, outcome{state: state}))
	}
	a.out.Println(id)
	a.err.Println("The run goes on in the background. Follow it with:\n  " + a.commandOn("log -f", id))
	return nil
}
