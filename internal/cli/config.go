package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cueline-go/cueline/internal/cli/argv"
	"github.com/cueline-go/cueline/internal/cli/settings"
	"github.com/cueline-go/cueline/internal/cli/terminal"
	"github.com/cueline-go/cueline/internal/display"
)

// choose returns every setting as it holds for the project in dir.
func (a *app) choose(flags *pflag.FlagSet, dir string) (settings.Choices, error) {
	chosen, err := settings.Choose(flags, a.options.Home, dir)
	if invalid, ok := errors.AsType[*settings.InvalidError](err); ok && invalid.Source == settings.FromFlag {
		return nil, misuse{err}
	} else if err != nil {
		return nil, failure(codeSetting, "correct or unset it", "%w", err)
	}
	return chosen, nil
}

func (a *app) configCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config",
		Short: "Show and save settings",
		Long: `Show and save settings.

A setting comes from its flag, else from the environment (--max-rounds is
CUELINE_MAX_ROUNDS), else from what is saved for this project, else for you.
The lists check, protect, env, allow-read and allow-write add up instead: a
--check runs as well as the saved ones.`,
		Example: `  cueline config set controller relay
  cueline config set --project check "npm test"
  cueline config add --project protect '*.test.js'
  cueline config show`,
		Args: unrecognized,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.showCommand(),
		a.saveCommand("set NAME VALUE", "Save a setting, in place of what was saved", replaceValues),
		a.saveCommand("add NAME VALUE", "Add a value to a saved list, such as check or protect", addValue),
		a.saveCommand("unset NAME [VALUE]", "Forget a saved setting, or one value of a list", removeValues),
		a.pathCommand())
	return cmd
}

// withChoices sets a command to act on the settings of the project in --workdir.
func (a *app) withChoices(cmd *cobra.Command, keep func(settings.Setting) bool, do func(context.Context, settings.Choices) error) *cobra.Command {
	settings.AddFlags(cmd.Flags(), keep)
	dir := cmd.Flags().String("workdir", "", "the project's `FOLDER` (default: the current one)")
	cmd.Args = cobra.NoArgs
	cmd.RunE = a.action(func(ctx context.Context, _ []string) error {
		chosen, err := a.choose(cmd.Flags(), *dir)
		if err != nil {
			return err
		}
		return do(ctx, chosen)
	})
	return cmd
}

func anySetting(settings.Setting) bool       { return true }
func routingSetting(s settings.Setting) bool { return s.Name == "config" }

func (a *app) showCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show", Short: "Print each setting and its source"}
	return a.withJSON(a.withChoices(cmd, anySetting, func(_ context.Context, chosen settings.Choices) error {
		if a.json {
			return a.out.PrintJSON(chosen)
		}
		var rows [][]string
		for _, s := range settings.All() {
			values := chosen[s.Name].Items
			if len(values) == 0 {
				values = []settings.Choice{chosen[s.Name]}
			}
			for _, c := range values {
				rows = append(rows, []string{s.Name, cmp.Or(display.Line(c.Value), "-"), a.out.Paint(terminal.Faint, string(c.Source))})
			}
		}
		a.out.Println(strings.Join(terminal.Aligned(rows), "\n"))
		return nil
	}))
}

func (a *app) pathCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "path", Short: "Print the routing file in use"}
	return a.withJSON(a.withChoices(cmd, routingSetting, func(_ context.Context, chosen settings.Choices) error {
		if a.json {
			return a.out.PrintJSON(chosen["config"])
		}
		a.out.Fields(cmp.Or(chosen.Value("config"), bundled))
		return nil
	}))
}

// An edit returns a setting's new values, from the saved ones and at most one given one.
type edit func(s settings.Setting, saved, given []string) ([]string, error)

func replaceValues(_ settings.Setting, _, given []string) ([]string, error) { return given, nil }

func addValue(s settings.Setting, saved, given []string) ([]string, error) {
	if s.Kind != settings.List {
		return nil, misusef("%s takes one value; use `cueline config set`", s.Name)
	}
	return addNew(saved, sameText, given...), nil
}

func removeValues(s settings.Setting, saved, given []string) ([]string, error) {
	if len(given) == 0 {
		return nil, nil
	} else if !slices.Contains(saved, given[0]) {
		return nil, misusef("%q is not saved for %s here; the saved values are %q", given[0], s.Name, saved)
	}
	return slices.DeleteFunc(slices.Clone(saved), func(value string) bool { return value == given[0] }), nil
}

func sameText(a, b string) bool { return a == b }

func (a *app) saveCommand(use, short string, change edit) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.MinimumNArgs(2)}
	if strings.HasSuffix(use, "]") {
		cmd.Args = cobra.MinimumNArgs(1)
	}
	for _, s := range settings.All() {
		cmd.ValidArgs = append(cmd.ValidArgs, s.Name)
	}
	project := cmd.Flags().Bool("project", false, "for the current folder and those below it, not for all your projects")
	cmd.RunE = a.action(func(_ context.Context, args []string) error {
		s, known := settings.Named(args[0])
		if !known {
			return misusef("there is no setting %q; there are %s", args[0], strings.Join(cmd.ValidArgs, ", "))
		}
		given, err := cleanValue(s, args[1:])
		if err != nil {
			return misusef("%s: %w", s.Name, err)
		}
		saved := settings.OfUser(a.options.Home)
		if *project {
			saved = settings.OfProject(a.options.Home, ".")
		}
		old, _ := saved.Get(s) // what cannot be read is replaced
		values, err := change(s, old, given)
		if err == nil {
			err = save(saved, s.Name, values...)
		}
		if err != nil {
			return err
		}
		for _, value := range values {
			a.out.Fields(s.Name, value, string(saved.Source()))
		}
		for _, value := range old {
			if s.Kind == settings.List && !slices.Contains(values, value) {
				a.err.Println("no longer saved: " + s.Name + " " + display.Line(argv.Quote(value)))
			}
		}
		return nil
	})
	return cmd
}

// cleanValue checks the words after a setting's name, which must be one value or none.
func cleanValue(s settings.Setting, words []string) ([]string, error) {
	isCommand := s.Name == "check" || s.Name == "setup"
	switch {
	case len(words) == 0:
		return nil, nil
	case len(words) > 1 && isCommand:
		return nil, fmt.Errorf("put the whole command in quotes, as in %s; `cueline config add` saves a second check", argv.Quote(argv.Join(words)))
	case len(words) > 1:
		return nil, errors.New("give one value, in quotes if it is a glob or holds spaces; `cueline config add` saves another in a list")
	case s.Kind == settings.List && strings.ContainsAny(strings.TrimSpace(words[0]), "\r\n"):
		return nil, errors.New("a saved value must be one line; put a longer command in a script")
	case isCommand:
		if _, err := argv.SplitExact(words[0], "."); err != nil {
			return nil, err
		}
	}
	value, err := s.Clean(words[0])
	return []string{value}, err
}

func save(saved settings.Saved, name string, values ...string) error {
	s, _ := settings.Named(name)
	if err := saved.Set(s, values...); err != nil {
		return failure(codeSetting, "check that cueline's home can be written", "cannot save %s: %w", name, err)
	}
	return nil
}
