package cli

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/internal/cli/dashboard"
	"github.com/cueline-go/cueline/internal/cli/mcpserver"
	"github.com/cueline-go/cueline/internal/cli/settings"
	"github.com/cueline-go/cueline/internal/cli/steer"
)

func (a *app) uiCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "ui", Short: "Serve the dashboard on loopback, and print its address", Args: cobra.NoArgs}
	port := cmd.Flags().Int("port", 0, "the `PORT` (default: any free one)")
	cmd.RunE = a.action(func(ctx context.Context, _ []string) error {
		server, err := dashboard.Listen(*port, dashboard.Config{
			Runs: a.runs(), Find: a.findRun, Projects: a.knownProjects, Start: a.startFromPage, Version: version,
			FollowUp: func(ctx context.Context, parentID, request string) (string, error) {
				return a.followUpDetached(ctx, runSpec{Parent: parentID, Request: request})
			},
		})
		if err != nil {
			return err
		}
		a.out.Println(server.URL())
		a.err.Println("Open this address, and keep it to yourself: it can start and steer runs. Ctrl-C stops the dashboard, and no run.")
		return server.Serve(ctx)
	})
	return cmd
}

// knownProjects lists the folders that have had a run, the latest first, and then
// the others that have saved settings.
func (a *app) knownProjects(ctx context.Context) (projects []dashboard.Project, _ error) {
	runs, err := a.newestFirst(ctx)
	if err != nil {
		return nil, err
	}
	var dirs []string
	for _, run := range runs {
		if run.State != nil {
			dirs = append(dirs, steer.Project(run.State))
		}
	}
	for _, dir := range addNew(nil, samePath, slices.Concat(dirs, settings.Projects(a.options.Home))...) {
		if !exists(dir) {
			continue
		}
		chosen, policy, err := a.savedPolicy(newRunFlags(&cobra.Command{}), dir)
		project := dashboard.Project{Dir: dir, Controller: chosen.Value("controller"), Checks: policy.Checks, Protect: policy.Protect}
		if err != nil {
			project.Problem = coded(err).Message
		}
		projects = append(projects, project)
	}
	return projects, nil
}

// savedPolicy returns the settings that hold in dir now, and the policy that they ask for.
func (a *app) savedPolicy(f *runFlags, dir string) (chosen settings.Choices, policy cueline.Policy, err error) {
	if chosen, err = a.choose(f.FlagSet, dir); err != nil {
		return nil, policy, err
	}
	// --unprotect may name a pattern of another project, and was checked at the start.
	here := *f
	here.unprotect = slices.DeleteFunc(slices.Clone(f.unprotect), func(pattern string) bool {
		return !slices.ContainsFunc(chosen["protect"].Items, func(item settings.Choice) bool { return item.IsSaved() && samePath(item.Value, pattern) })
	})
	if _, err = here.leaveOutSavedGates(chosen); err == nil {
		policy, err = f.policy(chosen, dir)
	}
	return chosen, policy, err
}

// startFromPage does what `cueline run --detach` would do in the project's folder.
func (a *app) startFromPage(ctx context.Context, launch dashboard.Launch) (string, error) {
	f := newRunFlags(&cobra.Command{})
	f.Workdir, f.Request, f.worktree = launch.Dir, launch.Request, launch.Worktree
	o, err := a.specFor(f, nil)
	if err == nil {
		o.Worktree, err = f.worktreeOptions(o)
	}
	if err != nil {
		return "", err
	}
	if o.Dir = launch.Dir; o.controller() == "relay" { // a person carries the prompts to a chat
		o.Policy.Evidence = cmp.Or(o.Policy.Evidence, cueline.EvidencePlain)
	}
	return a.detach(ctx, o)
}

// followUpDetached starts a follow-up in the background, with its parent's settings and
// the Parent, Request, RunID and Commit that are asked for.
func (a *app) followUpDetached(ctx context.Context, asked runSpec) (string, error) {
	parent, err := cueline.LoadState(ctx, asked.Parent, a.options)
	if err != nil {
		return "", err
	}
	f := newRunFlags(&cobra.Command{})
	f.runSpec = asked
	o, err := a.followUpSpec(f, parent)
	if err != nil {
		return "", err
	}
	o.RequireSecrets = true // nobody would read a warning
	return a.detach(ctx, o)
}

func (a *app) mcpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Let Codex or Claude Code start and steer runs, over stdio",
		Long: `Serve the Model Context Protocol over stdio. The flags and the project's saved
checks apply to every run that a client starts, and no tool call can widen them.`,
		Example: `  cueline mcp --root ~/src/shop --work ask`,
		Args:    cobra.NoArgs,
	}
	f := newRunFlags(cmd)
	f.StringVar(&f.Workdir, "root", "", "the `FOLDER` that holds every run's workdir (default: the current one)")
	f.BoolVar(&f.worktree, "worktree", false, "give every run a new git worktree, and leave your checkout alone")
	f.hide("workdir") // here it is another name for --root
	cmd.RunE = a.action(func(ctx context.Context, _ []string) error {
		// The settings are read once, so that a job cannot change the routing by editing its file.
		fixed, err := a.specFor(f, nil)
		if err != nil {
			return err
		}
		config := mcpserver.Config{Runs: a.runs(), Root: cmp.Or(fixed.Workdir, fixed.Dir), Worktree: f.worktree, Version: version}
		// The saved gates are left out here, since Saved reads them anew for each run.
		given := maps.Clone(fixed.Chosen)
		for _, name := range []string{"check", "protect"} {
			given.Keep(name, func(item settings.Choice) bool { return !item.IsSaved() })
		}
		if config.Runs.Options.Policy, err = f.policy(given, config.Root); err != nil {
			return err
		}
		config.Runs.Options.Routing = fixed.Routing
		config.Saved = func(dir string) (saved mcpserver.Saved, err error) {
			var chosen settings.Choices
			chosen, saved.Policy, err = a.savedPolicy(f, dir)
			for _, check := range chosen["check"].Items {
				saved.Project = cmp.Or(check.Project, saved.Project)
			}
			return saved, err
		}
		config.Start = func(ctx context.Context, launch mcpserver.Launch) (string, error) {
			return a.startForClient(ctx, f, fixed, launch)
		}
		config.FollowUp = func(ctx context.Context, parentID, request, runID string) (string, error) {
			return a.followUpDetached(ctx, runSpec{Parent: parentID, Request: request, RunID: runID, Commit: fixed.Commit})
		}
		return mcpserver.Serve(ctx, config)
	})
	return cmd
}

// startForClient starts the run that an MCP client asks for, with the server's spec o.
func (a *app) startForClient(ctx context.Context, f *runFlags, o runSpec, launch mcpserver.Launch) (string, error) {
	project, err := a.choose(f.FlagSet, launch.Workdir)
	if err != nil {
		return "", err
	}
	o.Request, o.RunID, o.Workdir, o.Policy, o.Chosen = launch.Request, launch.RunID, launch.Workdir, launch.Policy, maps.Clone(o.Chosen)
	o.Chosen["setup"] = project["setup"]
	if launch.Relay {
		o.Chosen["controller"] = settings.Choice{Value: "relay", Source: settings.FromFlag}
	}
	if o.controller() == "relay" && o.Chosen["evidence"].Source != settings.FromFlag {
		o.Policy.Evidence = cueline.EvidenceJSON // a program reads these prompts
	}
	if o.Worktree, err = f.worktreeOptions(o); err != nil {
		return "", err
	}
	return a.detach(ctx, o)
}
