package cli

import (
	"cmp"
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/skill"
)

func (a *app) installCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "install", Short: "Add cueline's skill to Codex and Claude Code"}
	return a.onSkill(cmd, skill.Install, func(results []skill.Result) error {
		var refused error
		for _, r := range results {
			switch r.Outcome {
			case skill.Foreign:
				a.complain(failure(codeForeign, "move it away, and install again", "%s is not cueline's, and was left alone", r.Path))
				refused = exitError
			case skill.AlreadyInstalled:
				a.out.Fields("CueLine skill already installed: " + r.Path)
			default:
				a.out.Fields("CueLine skill installed: " + r.Path)
			}
		}
		self, err := os.Executable()
		if err != nil {
			return err
		}
		a.out.Println("Register the server with the agents that you use:")
		for _, command := range skill.RegisterCommands(self) {
			a.out.Fields("  " + command)
		}
		return refused
	})
}

func (a *app) uninstallCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "uninstall", Short: "Remove that skill, and nothing else"}
	return a.onSkill(cmd, skill.Uninstall, func(results []skill.Result) error {
		words := map[skill.Outcome]string{skill.Removed: "skill removed", skill.NotInstalled: "skill not installed", skill.Foreign: "preserved foreign path"}
		for _, r := range results {
			a.out.Fields("CueLine " + words[r.Outcome] + ": " + r.Path)
		}
		return nil
	})
}

func (a *app) onSkill(cmd *cobra.Command, change func(userHome string) ([]skill.Result, error), tell func([]skill.Result) error) *cobra.Command {
	cmd.Args = cobra.NoArgs
	cmd.RunE = a.action(func(context.Context, []string) error {
		userHome, err := os.UserHomeDir()
		if err != nil {
			return failure(controller.CodeHomeUnknown, "set HOME", "%w", err)
		}
		results, err := change(userHome)
		return cmp.Or(err, tell(results))
	})
	return cmd
}
