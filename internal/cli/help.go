package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A flagGroup is a section of the help of a command that has many flags.
type flagGroup struct{ title, names string }

// flagGroups lists the sections in order. A flag that none names comes last.
func flagGroups() []flagGroup {
	return []flagGroup{
		{"Common flags", "check protect controller worktree commit detach file"},
		{"What the result must pass", "check-exists check-changed check-contains check-timeout review unprotect no-saved-gates"},
		{"What the controller is shown", "include upload context check-wait prompt-budget evidence no-questions new-conversation"},
		{"What jobs and checks may do", "work network allow-read allow-write sandbox-checks check-writable unconfined-checks require-confinement"},
		{"Where jobs run", "workdir root uncommitted setup env refresh-env config profile"},
		{"The controller", "model effort api base-url no-store max-output-tokens controller-cmd chatgpt-url chrome attach headless selectors"},
		{"Budgets", "max-rounds max-duration"},
	}
}

// groupedUsage prints in groups the flags of the commands that take a run's settings,
// and leaves the other commands to plain.
func groupedUsage(plain func(*cobra.Command) error) func(*cobra.Command) error {
	return func(cmd *cobra.Command) error {
		if cmd.Flags().Lookup("max-rounds") == nil {
			return plain(cmd)
		}
		text := "Usage:\n  " + cmd.UseLine() + "\n"
		if cmd.HasExample() {
			text += "\nExamples:\n" + cmd.Example + "\n"
		}
		var shown []string
		section := func(title string, names []string) {
			flags := pflag.NewFlagSet("", pflag.ContinueOnError)
			flags.SortFlags = false
			for _, name := range names {
				if flag := cmd.Flag(name); flag != nil && !slices.Contains(shown, name) {
					flags.AddFlag(flag)
					shown = append(shown, name)
				}
			}
			if flags.HasAvailableFlags() {
				text += "\n" + title + ":\n" + flags.FlagUsagesWrapped(100)
			}
		}
		for _, group := range flagGroups() {
			section(group.title, strings.Fields(group.names))
		}
		var all []string
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) { all = append(all, flag.Name) })
		section("Other flags", append(all, "store"))
		_, err := fmt.Fprint(cmd.OutOrStderr(), text)
		return err
	}
}

// explainUnknownFlag adds the likely cause, as in --check pytest -q.
func explainUnknownFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	nearest, distance := "", min(3, len(unknown.GetSpecifiedName())/2)
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if d := levenshtein.ComputeDistance(unknown.GetSpecifiedName(), flag.Name); d < distance && !flag.Hidden {
			nearest, distance = flag.Name, d
		}
	})
	if nearest != "" {
		err = fmt.Errorf("%w (did you mean --%s?)", err, nearest)
	}
	if cmd.Flags().Changed("check") {
		err = fmt.Errorf(`%w; if it belongs to the check, put the whole command in quotes, as in --check "pytest -q"`, err)
	}
	return err
}

// nameMissingArguments replaces cobra's "accepts 1 arg(s), received 0" in every command.
func nameMissingArguments(cmd *cobra.Command) {
	for _, below := range cmd.Commands() {
		nameMissingArguments(below)
	}
	check := cmd.Args
	if check == nil || cmd.HasSubCommands() {
		return
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		err := check(cmd, args)
		if _, worded := errors.AsType[misuse](err); err == nil || worded {
			return err
		}
		wanted := slices.DeleteFunc(strings.Fields(cmd.Use)[1:], func(word string) bool { return word[0] == '[' })
		switch {
		case len(args) >= len(wanted):
			return fmt.Errorf("unexpected argument %q", args[len(args)-1])
		case wanted[len(args)] == "RUN":
			return errors.New(`name a run: its id, "." for this project's latest, or "last"`)
		}
		return fmt.Errorf("%s is missing", wanted[len(args)])
	}
}
