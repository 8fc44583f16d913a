package cli

import (
	"cmp"
	"context"
	"maps"
	"os"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/dashboard"
	"github.com/cueline-go/cueline/internal/cli/mcpserver"
	"github.com/cueline-go/cueline/internal/cli/settings"
	"github.com/cueline-go/cueline/internal/cli/skill"
)

func (a *app) uiCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "ui", Short: "Serve the dashboard on loopback, and print its address", Args: cobra.NoArgs}
	port := cmd.Flags().Int("port", 0, "the `PORT` (default: any free one)")
	cmd.RunE = a.action(func(ctx context.Context, _ []string) error {
		server, err := dashboard.Listen(*port, dashboard.Config{Runs: a.runs(), Version: version})
		if err != nil {
			return err
		}
		a.out.Println(server.URL())
		a.err.Println("Open this address, and keep it to yourself: it can steer every run. Ctrl-C stops the dashboard, and no run.")
		return server.Serve(ctx)
	})
	return cmd
}

func (a *app) mcpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Let Codex or Claude Code start and steer runs, over stdio",
		Long: `Serve the Model Context Protocol over stdio. The flags apply to every run that a
client starts, and no tool call can widen them.`,
		Example: `  cueline mcp --root ~/src/shop --check "go test ./..."`,
		Args:    cobra.NoArgs,
	}
	f := newRunFlags(cmd)
	f.StringVar(&f.Workdir, "root", "", "the `FOLDER` that holds every run's workdir (default: the current one)")
	_ = f.MarkHidden("workdir") // it exists, and here it is another name for --root
	cmd.RunE = a.action(func(ctx context.Context, _ []string) error {
		// The flags are read once, so that editing a file later changes nothing.
		fixed, err := a.specFor(f, nil)
		if err != nil {
			return err
		}
		config := mcpserver.Config{Options: a.options, Root: cmp.Or(fixed.Workdir, fixed.Dir), Version: version, Continue: a.continueDetached, Notify: a.notifyOfEnd}
		config.Options.Policy = fixed.Policy
		config.Start = func(ctx context.Context, launch mcpserver.Launch) (string, error) {
			o := fixed
			o.Request, o.RunID, o.Workdir = launch.Request, launch.RunID, cmp.Or(launch.Workdir, config.Root)
			o.Policy.MaxRounds = cmp.Or(launch.MaxRounds, o.Policy.MaxRounds)
			if launch.Relay {
				o.Chosen = maps.Clone(o.Chosen)
				o.Chosen["controller"] = settings.Choice{Value: "relay", Source: settings.FromFlag}
			}
			return a.detach(ctx, o)
		}
		return mcpserver.Serve(ctx, config)
	})
	return cmd
}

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
