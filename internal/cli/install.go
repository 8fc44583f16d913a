package cli

import (
	"cmp"
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/settings"
	"github.com/cueline-go/cueline/internal/cli/skill"
)

func (a *app) installCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "install", Short: "Add cueline's skill to Codex and Claude Code"}
	codexEnv := cmd.Flags().Bool(skill.CodexEnvFlag, false, "only let Codex pass the server the variables that runs need, once it is registered")
	return a.inUserHome(cmd, func(userHome string) error {
		if *codexEnv {
			return a.passEnvThroughCodex(userHome)
		}
		results, err := skill.Install(userHome)
		return cmp.Or(err, a.printInstalled(results))
	})
}

func (a *app) passEnvThroughCodex(userHome string) error {
	var variables []string
	for _, s := range settings.All() {
		variables = append(variables, s.Variable())
	}
	path, added, err := skill.PassEnvThroughCodex(userHome, variables)
	if err != nil {
		return err
	}
	if added {
		a.out.Fields("Added env_vars to cueline's entry in " + path)
	} else {
		a.out.Fields("cueline's entry has env_vars already, and was left alone: " + path)
	}
	return nil
}

func (a *app) printInstalled(results []skill.Result) error {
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
}

func (a *app) uninstallCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "uninstall", Short: "Remove that skill, and nothing else"}
	return a.inUserHome(cmd, func(userHome string) error {
		results, err := skill.Uninstall(userHome)
		words := map[skill.Outcome]string{skill.Removed: "skill removed", skill.NotInstalled: "skill not installed", skill.Foreign: "preserved foreign path"}
		for _, r := range results {
			a.out.Fields("CueLine " + words[r.Outcome] + ": " + r.Path)
		}
		return err
	})
}

func (a *app) inUserHome(cmd *cobra.Command, do func(userHome string) error) *cobra.Command {
	cmd.Args = cobra.NoArgs
	cmd.RunE = a.action(func(context.Context, []string) error {
		userHome, err := os.UserHomeDir()
		if err != nil {
			return failure(controller.CodeHomeUnknown, "set HOME", "%w", err)
		}
		return do(userHome)
	})
	return cmd
}
