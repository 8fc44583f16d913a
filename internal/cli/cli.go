// Package cli is the cueline command. It does nothing that a program could not
// do through package cueline.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/internal/cli/terminal"
	"github.com/cueline-go/cueline/runner"
)

const version = "1.1.0"

// An app is one invocation of the command.
type app struct {
	in       *terminal.Keyboard
	out, err *terminal.Stream

	// args is the command line.
	args []string
	// storeURL is the value of --store.
	storeURL string
	json     bool
	// accepted says that the command line made sense.
	accepted bool

	// These are set by open.
	options    cueline.Options
	process    *runner.Process
	closeStore func()
	// connected is the address of the store, or empty for the one in the home.
	connected string
}

// Main runs the command with this process's streams and environment, and
// returns its exit status.
func Main(ctx context.Context, args []string) int {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once

	a := &app{args: args, in: terminal.NewKeyboard(os.Stdin), out: terminal.NewStream(os.Stdout), err: terminal.NewStream(os.Stderr), closeStore: func() {}}
	defer func() { a.closeStore() }()
	root := a.rootCommand()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	return a.exitStatus(cmd, err)
}

func (a *app) rootCommand() *cobra.Command {
	var showVersion bool
	root := &cobra.Command{
		Use:   "cueline",
		Short: "Let a ChatGPT conversation direct durable work on this machine",
		Long: `Let a ChatGPT conversation direct durable work on this machine.

A run is one task. The controller, a chat model, decides what to do; jobs do it
here; and the run is complete only once your checks pass.

RUN is a run's id, a unique prefix of it, "." for this project's latest run, or
"last" for the latest of all. JOB is a job's key or id.`,
		Example: `  cueline init
  cueline run "Fix the failing test."
  cueline diff .
  cueline commit .`,
		Args:                       unrecognized,
		SilenceErrors:              true,
		SilenceUsage:               true,
		SuggestionsMinimumDistance: 2,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if showVersion {
				a.out.Println(version)
				return nil
			}
			return cmd.Help()
		},
	}
	root.SetOut(a.out)
	root.SetErr(a.err)
	root.SetFlagErrorFunc(explainUnknownFlag)
	root.SetUsageFunc(groupedUsage(root.UsageFunc()))
	root.Flags().BoolVarP(&showVersion, "version", "v", false, "print the version")
	root.PersistentFlags().StringVar(&a.storeURL, "store", "", "keep the logs in PostgreSQL at this `URL` (or $"+storeEnv+")")

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	cobra.EnableCommandSorting = false
	group("Drive a run", a.runCommand(), a.followUpCommand(), a.continueCommand(), a.contextCommand(), a.promptCommand(), a.answerCommand())
	group("Watch", a.runsCommand(), a.statusCommand(), a.logCommand(), a.outputCommand(), a.jobsCommand(), a.uiCommand())
	group("Steer", a.sayCommand(), a.decisionCommand(true), a.decisionCommand(false), a.acceptCommand(), a.pauseCommand(), a.cancelCommand())
	group("Use the result", a.diffCommand(), a.receiptCommand(), a.verifyCommand(), a.commitCommand(), a.applyCommand(),
		a.undoCommand(), a.redoCommand(), a.pruneCommand())
	group("Set up", a.initCommand(), a.loginCommand(), a.logoutCommand(), a.doctorCommand(), a.routingCommand(), a.configCommand(),
		a.mcpCommand(), a.withCodexEnv(a.installCommand()), a.uninstallCommand(), a.versionCommand())
	root.SetHelpCommandGroupID("Set up")
	root.SetCompletionCommandGroupID("Set up")
	root.AddCommand(a.detachedCommand())
	nameMissingArguments(root)
	return root
}

// unrecognized refuses any argument of a command that has only subcommands.
func unrecognized(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	parents := strings.Fields(cmd.CommandPath())[1:]
	err := fmt.Errorf("unrecognized command: %s", strings.Join(append(parents, args...), " "))
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		err = fmt.Errorf("%w (did you mean %s?)", err, near[0])
	} else if !cmd.HasParent() && strings.Contains(args[0], " ") {
		err = fmt.Errorf("%w (to start a task, put \"run\" before it)", err)
	}
	return err
}

// action makes a command's RunE of a function that needs the home and the store.
func (a *app) action(do func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		a.accepted = true
		if err := a.open(cmd.Context()); err != nil {
			return err
		}
		return do(cmd.Context(), args)
	}
}

// withJSON gives a command the --json flag.
func (a *app) withJSON(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&a.json, "json", false, "print JSON")
	return cmd
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) { a.out.Println(version) },
	}
}
