package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/settings"
	"github.com/cueline-go/cueline/internal/cli/skill"
)

// withCodexEnv gives install the flag that completes the registration with Codex, which
// starts an MCP server with almost none of the user's variables.
func (a *app) withCodexEnv(install *cobra.Command) *cobra.Command {
	only := install.Flags().Bool(skill.CodexEnvFlag, false, "install nothing, but let Codex pass the variables that runs need to the registered server")
	installSkill := install.RunE
	install.RunE = func(cmd *cobra.Command, args []string) error {
		if !*only {
			return installSkill(cmd, args)
		}
		a.accepted = true
		userHome, err := os.UserHomeDir()
		if err != nil {
			return failure(controller.CodeHomeUnknown, "set HOME", "%w", err)
		}
		var variables []string
		for _, s := range settings.All() {
			variables = append(variables, s.Variable())
		}
		path, added, err := skill.PassEnvThroughCodex(userHome, variables)
		switch {
		case err != nil:
			return err
		case added:
			a.out.Fields("Codex now passes cueline the variables that runs need: " + path)
		default:
			a.out.Fields("The server has env_vars already, which were left alone: " + path)
		}
		return nil
	}
	return install
}
