package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline/internal/cli/terminal"
	"github.com/cueline-go/cueline/internal/display"
	"github.com/cueline-go/cueline/internal/realpath"
)

// A settingsFolder is a folder of saved settings, a file each. All folders are in the
// home, so that nothing in a repository can register a program.
type settingsFolder struct {
	dir    string
	source source
}

func (s settingsFolder) path(name string) string { return filepath.Join(s.dir, name) }

// settingsFolders returns the folders of a project's folder and of those above it,
// nearest first, and last the user's.
func (a *app) settingsFolders(dir string) (folders []settingsFolder) {
	dir = realpath.Of(dir)
	saved := filepath.Join(a.options.Home, "settings")
	for above := ""; above != dir; above, dir = dir, filepath.Dir(dir) {
		sum := sha256.Sum256([]byte(dir))
		folders = append(folders, settingsFolder{filepath.Join(saved, hex.EncodeToString(sum[:16])), fromProject})
	}
	return append(folders, settingsFolder{filepath.Join(saved, "user"), fromUser})
}

// save replaces a setting whole, so that no reader sees half of it.
func (s settingsFolder) save(name, value string) error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(s.dir, ".new-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(value + "\n")
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), s.path(name))
}

func (a *app) configCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config",
		Short: "Show and save settings",
		Long: `Show and save settings.

A setting comes from its flag, else from the environment (--max-rounds is
CUELINE_MAX_ROUNDS), else from this project's saved choice, else from yours.`,
		Example: "  cueline config set profile fast\n  cueline config set --project work ask\n  cueline config show",
		Args:    unrecognized,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.showCommand(), a.saveCommand("set"), a.saveCommand("unset"), a.pathCommand())
	return cmd
}

// withChoices sets a command to act on the settings of the project in --workdir.
func (a *app) withChoices(cmd *cobra.Command, keep func(setting) bool, do func(context.Context, choices) error) *cobra.Command {
	addSettings(cmd.Flags(), keep)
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

func anySetting(setting) bool       { return true }
func routingSetting(s setting) bool { return s.name == "config" }

func (a *app) showCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show", Short: "Print each setting and its source"}
	return a.withJSON(a.withChoices(cmd, anySetting, func(_ context.Context, chosen choices) error {
		if a.json {
			return a.out.PrintJSON(chosen)
		}
		var rows [][]string
		for _, s := range settings() {
			c := chosen[s.name]
			rows = append(rows, []string{s.name, cmp.Or(display.Line(c.Value), "-"), a.out.Paint(terminal.Faint, string(c.Source))})
		}
		a.out.Println(strings.Join(terminal.Aligned(rows), "\n"))
		return nil
	}))
}

func (a *app) pathCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "path", Short: "Print the routing file in use"}
	return a.withJSON(a.withChoices(cmd, routingSetting, func(_ context.Context, chosen choices) error {
		if a.json {
			return a.out.PrintJSON(chosen["config"])
		}
		a.out.Fields(cmp.Or(chosen.value("config"), bundled))
		return nil
	}))
}

func (a *app) saveCommand(verb string) *cobra.Command {
	cmd := &cobra.Command{Use: "set NAME VALUE", Short: "Save a setting", Args: cobra.ExactArgs(2)}
	if verb == "unset" {
		cmd = &cobra.Command{Use: "unset NAME", Short: "Forget a saved setting", Args: cobra.ExactArgs(1)}
	}
	for _, s := range settings() {
		cmd.ValidArgs = append(cmd.ValidArgs, s.name)
	}
	project := cmd.Flags().Bool("project", false, "for the current folder and those below it, not for all your projects")
	cmd.RunE = a.action(func(_ context.Context, args []string) error {
		i := slices.Index(cmd.ValidArgs, args[0])
		if i < 0 {
			return misusef("there is no setting %q; there are %s", args[0], strings.Join(cmd.ValidArgs, ", "))
		}
		s, folders := settings()[i], a.settingsFolders(".")
		settingsFolder := folders[len(folders)-1]
		if *project {
			settingsFolder = folders[0]
		}
		if verb == "unset" {
			return os.RemoveAll(settingsFolder.path(s.name))
		}
		value, err := s.clean(args[1])
		if err != nil {
			return misusef("%s: %w", s.name, err)
		}
		if err := settingsFolder.save(s.name, value); err != nil {
			return failure(codeSetting, "check that cueline's home can be written", "cannot save %s: %w", s.name, err)
		}
		a.out.Fields(s.name, value, string(settingsFolder.source))
		return nil
	})
	return cmd
}
