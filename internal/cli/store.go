package cli

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/postgres"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/internal/display"
	"github.com/cueline-go/cueline/internal/home"
	"github.com/cueline-go/cueline/runner"
)

const storeEnv = "CUELINE_STORE"

// open finds the home and connects to the store. It creates no file.
func (a *app) open(ctx context.Context) error {
	dir, err := home.Dir()
	if err != nil {
		return failure(controller.CodeHomeUnknown, "set CUELINE_HOME", "%w", err)
	}
	a.process = runner.NewProcess(dir)
	a.options = cueline.Options{Home: dir, Runner: a.process, Store: eventlog.NewDir(dir)}

	a.options.Store, err = a.connect(ctx, cmp.Or(a.storeURL, strings.TrimSpace(os.Getenv(storeEnv))))
	return err
}

func (a *app) connect(ctx context.Context, url string) (cueline.EventStore, error) {
	// A worker that inherited the address could write to the log.
	if err := os.Unsetenv(storeEnv); err != nil || url == "" {
		return a.options.Store, err
	}
	if !strings.HasPrefix(url, "postgres://") && !strings.HasPrefix(url, "postgresql://") {
		return nil, misusef("the store must be a postgres:// URL; for another folder, set CUELINE_HOME")
	}
	store, err := postgres.Open(ctx, url)
	if err != nil {
		return nil, failure(controller.CodeStoreFailed, "check the address, and that the server runs", "%w", err)
	}
	a.connected, a.closeStore = url, store.Close
	return store, nil
}

// findRun returns the id that a name stands for: an id, a unique prefix of one
// with or without its "run_", or "last".
func (a *app) findRun(ctx context.Context, name string) (string, error) {
	ids, err := a.options.Store.List(ctx)
	if err != nil {
		return "", failure(controller.CodeStoreFailed, "mend the store", "cannot list the runs: %w", err)
	}
	if slices.Contains(ids, name) || eventlog.CheckRunID(name) != nil {
		return name, nil
	}
	if name == "last" {
		runs, err := a.newestFirst(ctx)
		if err == nil && (len(runs) == 0 || runs[0].State == nil) {
			err = failure(controller.CodeRunNotFound, "start one with `cueline run`", "there is no run yet")
		}
		if err != nil {
			return "", err
		}
		return runs[0].RunID, nil
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return !strings.HasPrefix(id, name) && !strings.HasPrefix(id, "run_"+name) })
	switch len(ids) {
	case 0:
		return "", failure(controller.CodeRunNotFound, "list the runs with `cueline runs`", "there is no run %q", name)
	case 1:
		return ids[0], nil
	}
	return "", failure(codeAmbiguous, "give more of the id", "%q begins %d ids: %s", name, len(ids), display.Clip(strings.Join(ids, ", "), 200))
}

// newestFirst lists the runs by their start. Those that cannot be read come last.
func (a *app) newestFirst(ctx context.Context) ([]cueline.Listing, error) {
	runs, err := cueline.List(ctx, a.options)
	started := func(run cueline.Listing) int64 {
		if run.State == nil {
			return 0
		}
		return run.State.CreatedAt.UnixNano()
	}
	slices.SortStableFunc(runs, func(x, y cueline.Listing) int { return cmp.Compare(started(y), started(x)) })
	return runs, err
}

func (a *app) loadRun(ctx context.Context, name string) (*cueline.State, error) {
	id, err := a.findRun(ctx, name)
	if err != nil {
		return nil, err
	}
	return cueline.LoadState(ctx, id, a.options)
}

// onRun sets a command to act on the run that its first argument names.
func (a *app) onRun(cmd *cobra.Command, do func(ctx context.Context, state *cueline.State, rest []string) error) *cobra.Command {
	cmd.ValidArgsFunction = a.complete
	cmd.RunE = a.action(func(ctx context.Context, args []string) error {
		state, err := a.loadRun(ctx, args[0])
		if err != nil {
			return err
		}
		return do(ctx, state, args[1:])
	})
	return cmd
}

// complete offers a shell run ids, and then the keys of that run's jobs.
func (a *app) complete(cmd *cobra.Command, args []string, typed string) (offers []cobra.Completion, _ cobra.ShellCompDirective) {
	offer := func(word, about string) {
		if strings.HasPrefix(word, typed) {
			offers = append(offers, cobra.CompletionWithDesc(word, about))
		}
	}
	ctx := cmd.Context()
	switch {
	case a.open(ctx) != nil:
	case len(args) == 0 || strings.Contains(cmd.Use, "RUN..."):
		offer("last", "the latest run")
		runs, _ := a.newestFirst(ctx) // a shell has nowhere to show an error
		for _, run := range runs {
			if run.State != nil {
				offer(run.RunID, string(run.State.Status)+": "+display.Headline(run.State.Request))
			}
		}
	case len(args) == 1 && strings.Contains(cmd.Use, "JOB"):
		if state, err := a.loadRun(ctx, args[0]); err == nil {
			for _, job := range state.Jobs {
				offer(job.Spec.Key, string(job.Status))
			}
		}
	}
	return offers, cobra.ShellCompDirectiveNoFileComp
}
