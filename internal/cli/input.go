package cli

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cueline-go/cueline/internal/cli/argv"
	"github.com/cueline-go/cueline/internal/cli/terminal"
)

// readText reads a file of text. The path "-" is standard input.
func (a *app) readText(path string) (string, error) {
	file, name := a.in.File, "standard input"
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return "", failure(codeInput, "check the path", "%w", err)
		}
		defer file.Close()
		name = path
	}
	text, err := terminal.ReadText(file)
	if err != nil {
		return "", failure(codeInput, "give a file of text, saved as UTF-8", "cannot read %s: %w", name, err)
	}
	return text, nil
}

// wordsOrInput returns the arguments as one text, or else standard input.
func (a *app) wordsOrInput(args []string, what string) (string, error) {
	switch text := strings.Join(args, " "); {
	case len(args) == 0 && a.in.IsTerminal:
		return "", misusef("give %s as an argument or on standard input", what)
	case len(args) == 0 || text == "-":
		text, err := a.readText("-")
		return strings.TrimSpace(text), err
	default:
		return text, nil
	}
}

// readRequest returns the request of a command whose arguments end in words: those
// words, else the file of --file, else standard input.
func (a *app) readRequest(cmd *cobra.Command, f *runFlags, words []string) (string, error) {
	for _, use := range a.flagUses(cmd, len(cmd.Flags().Args())-len(words)) {
		use.IsCommand = use.Name == "check" || use.Name == "setup"
		takesPath := strings.HasPrefix(use.Name, "check-") || slices.Contains([]string{"protect", "include", "upload", "allow-read", "allow-write"}, use.Name)
		if use.IsCommand || takesPath && f.Lookup(use.Name).Value.Type() == "stringArray" {
			if err := argv.CheckStray(use, words, f.Workdir); err != nil {
				return "", misuse{err}
			}
		}
	}
	switch {
	case f.file == "":
		return a.wordsOrInput(words, "the request")
	case len(words) > 0:
		return "", misusef("give the request as an argument or with --file, not both")
	}
	text, err := a.readText(f.file)
	return strings.TrimSpace(text), err
}

// flagUses lists the flags of the command line in order, each with the arguments that
// follow it. It leaves out the first skip arguments, and the flags that stand before them.
func (a *app) flagUses(cmd *cobra.Command, skip int) (uses []argv.Flag) {
	skip++ // the command's own name
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.AddFlagSet(cmd.Flags())
	// This sets no flag again, and cannot fail where cobra did not.
	_ = flags.ParseAll(a.args, func(flag *pflag.Flag, value string) error {
		uses = append(uses, argv.Flag{Name: flag.Name, Value: value, Start: flags.NArg() - skip})
		return nil
	})
	end := flags.NArg() - skip
	if dash := flags.ArgsLenAtDash(); dash >= 0 {
		end = dash - skip
	}
	for i := len(uses) - 1; i >= 0; i-- {
		uses[i].End, end = end, uses[i].Start
	}
	return slices.DeleteFunc(uses, func(use argv.Flag) bool { return use.Start < 0 })
}
