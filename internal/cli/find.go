package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/internal/display"
	"github.com/cueline-go/cueline/internal/realpath"
)

// These stand for the latest run, and for the latest one of the current project.
const (
	latestRun     = "last"
	latestRunHere = "."
)

// findRun returns the id that a name stands for: an id, a unique prefix of one
// with or without its "run_", "last" or ".".
func (a *app) findRun(ctx context.Context, name string) (string, error) {
	ids, err := a.options.Store.List(ctx)
	if err != nil {
		return "", failure(controller.CodeStoreFailed, "check that the store can be read", "cannot list the runs: %w", err)
	}
	switch {
	case slices.Contains(ids, name):
		return name, nil
	case name == latestRun || name == latestRunHere:
		return a.findLatest(ctx, name == latestRunHere)
	case eventlog.CheckRunID(name) != nil:
		return name, nil // the library says what is wrong with it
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

func (a *app) findLatest(ctx context.Context, hereOnly bool) (string, error) {
	runs, err := a.newestFirst(ctx)
	if err != nil {
		return "", err
	}
	for _, run := range runs {
		if run.State != nil && (!hereOnly || isOfThisProject(run.State)) {
			return run.RunID, nil
		}
	}
	if hereOnly {
		return "", failure(controller.CodeRunNotFound, "start one with `cueline run`, or list all with `cueline runs`", "there is no run of the project in %s", realpath.Of("."))
	}
	return "", failure(controller.CodeRunNotFound, "start one with `cueline run`", "there is no run yet")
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

// namedOrAll loads the named runs, or else all, newest first.
func (a *app) namedOrAll(ctx context.Context, names []string) (runs []cueline.Listing, _ error) {
	if len(names) == 0 {
		return a.newestFirst(ctx)
	}
	for _, name := range names {
		state, err := a.loadRun(ctx, name)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(runs, func(run cueline.Listing) bool { return run.RunID == state.RunID }) {
			runs = append(runs, cueline.Listing{RunID: state.RunID, State: state})
		}
	}
	return runs, nil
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
		offer(latestRunHere, "this project's latest run")
		offer(latestRun, "the latest run")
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
