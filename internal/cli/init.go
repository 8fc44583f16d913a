package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/internal/cli/argv"
	"github.com/cueline-go/cueline/internal/cli/settings"
	"github.com/cueline-go/cueline/internal/cli/terminal"
	"github.com/cueline-go/cueline/internal/cli/view"
	"github.com/cueline-go/cueline/internal/display"
	"github.com/cueline-go/cueline/internal/failures"
	"github.com/cueline-go/cueline/internal/realpath"
	"github.com/cueline-go/cueline/runner"
)

// An initResult is what init --json prints.
type initResult struct {
	cueline.Proposal
	Project string `json:"project"`
	Saved   bool   `json:"saved"`
}

func (a *app) initCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Find this project's checks and tests, try them, and save them for every run",
		Long: `Look at the project in this folder (Go, npm, Python, Cargo or make), propose its
checks and the tests to protect, try them, and save them for every later run.

They are saved in cueline's home, where no job can change them, and add to what
is saved already. At a terminal it asks first.`,
		Example: "  cueline init\n  cueline init --check \"just test\" --protect spec",
		Args:    cobra.NoArgs,
	}
	f := &runFlags{FlagSet: cmd.Flags()}
	settings.AddFlags(f.FlagSet, func(s settings.Setting) bool {
		return slices.Contains([]string{"check", "protect", "setup", "check-wait"}, s.Name)
	})
	f.Lookup("check").Usage = "try and save `\"PROGRAM ARGS\"`, in place of the checks that init would find; repeats"
	f.Lookup("protect").Usage = "protect this `PATH` or quoted glob too; repeats"
	f.Lookup("check-wait").Usage = "the `TIME` that each trial of a check may take (default 5m)"
	f.StringVar(&f.Workdir, "workdir", "", "the project's `FOLDER` (default: the current one)")
	dryRun := f.Bool("dry-run", false, "try the checks, and save nothing")
	yes := f.BoolP("yes", "y", false, "save without asking")
	cmd.RunE = a.action(func(ctx context.Context, _ []string) (err error) {
		done := initResult{Project: realpath.Of(f.Workdir)}
		if done.Proposal, err = a.propose(ctx, f, done.Project); err != nil {
			return err
		}
		if !a.json {
			a.printProposal(done.Proposal)
		}
		if done.Saved = !*dryRun && len(done.Policy.Checks) > 0; done.Saved && !*yes && a.interactive() {
			answer, err := a.ask(ctx, "\nSave this for "+display.Line(done.Project)+"? [Y/n] ")
			done.Saved = err == nil && (answer == "" || isYes(answer))
		}
		if done.Saved {
			if err := a.saveProposal(done.Project, done.Proposal, f.Changed("setup")); err != nil {
				return err
			}
		}
		return a.printInitResult(done)
	})
	return a.withJSON(cmd)
}

// propose tries the checks that are given or saved for this very folder, or else those
// that the project suggests.
func (a *app) propose(ctx context.Context, f *runFlags, dir string) (cueline.Proposal, error) {
	chosen, err := a.choose(f.FlagSet, dir)
	if err != nil {
		return cueline.Proposal{}, err
	}
	for _, name := range []string{"check", "protect"} {
		chosen.Keep(name, func(c settings.Choice) bool { return c.Source == settings.FromFlag || c.Project == dir })
	}
	opts := a.options
	if opts.Policy, err = f.policy(chosen, dir); err != nil {
		return cueline.Proposal{}, err
	}
	opts.Workdir = dir
	a.err.Println("Trying the checks of " + display.Line(dir) + ", outside the sandbox and inside it.\nThe first time can take minutes, since the sandbox has build caches of its own.")
	screen := view.NewProgress(a.err, a.process, nil, "")
	defer screen.Close()
	screen.Doing("trying the checks")
	proposal, err := cueline.Propose(ctx, opts)
	proposal.Policy.Protect = addNew(nil, samePath, proposal.Policy.Protect...)
	if setup := chosen["setup"]; err == nil && (setup.Source == settings.FromFlag || setup.Project == dir) {
		proposal.Setup, _ = argv.SplitExact(setup.Value, "") // checked when it was chosen, unless it is empty
	}
	return proposal, err
}

func commandOf(check cueline.Check) string { return cmp.Or(check.Name, argv.Join(check.Argv)) }

func (a *app) printProposal(p cueline.Proposal) {
	var rows [][]string
	for i, check := range p.Policy.Checks {
		result := map[runner.Status]string{runner.Succeeded: "passes today", runner.Failed: "fails today"}[p.Trials[i].Status]
		rows = append(rows, []string{"check", display.Line(commandOf(check)), cmp.Or(result, "did not finish in the time of a trial")})
	}
	for _, pattern := range p.Policy.Protect {
		rows = append(rows, []string{"protect", display.Line(pattern)})
	}
	if p.Policy.SandboxChecks {
		rows = append(rows, []string{"sandbox-checks", "true", "they end the same in the sandbox"})
	}
	if len(p.Setup) > 0 {
		rows = append(rows, []string{"setup", display.Line(argv.Join(p.Setup)), "for a new worktree; not tried"})
	}
	a.out.Print("\n")
	for _, line := range terminal.Aligned(rows) {
		a.out.Println("  " + line)
	}
	for i, trial := range p.Trials {
		if trial.Status == runner.Failed {
			view.Heading(a.out, display.Line(commandOf(p.Policy.Checks[i]))+" fails today, so a run must fix that to complete")
			a.out.Println(view.Quoted(a.out, "  ", display.Plain(failures.Cut(trial.Output+trial.Error, 1200))))
		}
	}
	view.PrintList(a.out, "Notes", p.Notes)
}

func (a *app) saveProposal(dir string, p cueline.Proposal, setupGiven bool) error {
	values := map[string][]string{"protect": p.Policy.Protect}
	for _, check := range p.Policy.Checks {
		values["check"] = append(values["check"], commandOf(check))
	}
	if p.Policy.SandboxChecks { // a trial that fails never turns off what the person has turned on
		values["sandbox-checks"] = []string{"true"}
	}
	if len(p.Setup) > 0 || setupGiven {
		values["setup"] = []string{argv.Join(p.Setup)}
	}
	// The checks come last, so that a crash never leaves them saved without their protection.
	for _, name := range []string{"protect", "sandbox-checks", "setup", "check"} {
		if len(values[name]) == 0 {
			continue
		}
		if err := save(settings.OfProject(a.options.Home, dir), name, values[name]...); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) printInitResult(done initResult) error {
	var err error
	if len(done.Policy.Checks) == 0 {
		err = failure(codeNoCheck, `name it: cueline init --check "PROGRAM ARGS"`, "found no command that tests %s, so nothing was saved", done.Project)
	}
	switch {
	case a.json:
		return cmp.Or(a.out.PrintJSON(done), err)
	case err != nil:
		return err
	case !done.Saved:
		a.out.Println("\nNothing was saved.")
		return nil
	}
	a.out.Println("\nSaved for " + display.Line(done.Project) + ". Every run here must now pass those checks.")
	next := []string{`cueline run "REQUEST"`}
	if len(done.Policy.Protect) > 0 {
		next = append(next, "cueline run --unprotect "+argv.Quote(done.Policy.Protect[0])+` "REQUEST"    # if it must add or change tests`)
	}
	printCommands(a.out, "Next", append(next, "cueline config --help    # to change what is saved"))
	return nil
}
