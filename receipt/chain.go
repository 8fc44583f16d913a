package receipt

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
)

// LoadChain returns one receipt for a run and all the runs that it follows up. Its
// changes are those of [cueline.DiffChain], and its gates and head are the last run's.
// That head also vouches for the earlier runs, since each follow-up records its parent's.
func LoadChain(ctx context.Context, runID string, store cueline.Options, opts Options) (*Receipt, error) {
	last, err := cueline.LoadState(ctx, runID, store)
	if err != nil {
		return nil, err
	} else if last.Parent == nil {
		return New(last, opts), nil
	}
	// This comes first, since it also checks that each run is the one that the next names.
	changes, err := cueline.DiffChain(ctx, io.Discard, runID, store)
	if unknown, ok := errors.AsType[*cueline.Error](err); ok && unknown.Code == controller.CodeCheckpointFailed {
		changes = cueline.Changes{Unknown: unknown.Message}
	} else if err != nil {
		return nil, err
	}
	runs := []*cueline.State{last}
	for runs[0].Parent != nil {
		parent, err := cueline.LoadState(ctx, runs[0].Parent.RunID, store)
		if err != nil {
			return nil, err
		}
		runs = slices.Insert(runs, 0, parent)
	}
	return build(joined(runs, changes), runs[:len(runs)-1], opts), nil
}

// joined returns the runs as if they had been one. The jobs of an earlier run get keys
// such as "run_3fa/fix", and its rounds count on.
func joined(runs []*cueline.State, changes cueline.Changes) *cueline.State {
	first, last := runs[0], runs[len(runs)-1]
	all := *last
	all.CreatedAt, all.BaseTree, all.Changes = first.CreatedAt, first.BaseTree, changes
	all.Round, all.Elapsed, all.Jobs, all.Usage, all.Warnings, all.OtherChanges = 0, 0, nil, nil, nil, cueline.Changes{}
	all.Changes.Files = slices.Clone(changes.Files)
	for _, run := range runs {
		key := func(name string) string {
			if run == last || name == "" {
				return name
			}
			return run.RunID + "/" + name
		}
		for _, j := range run.Jobs {
			if run != first {
				j.Round = max(j.Round, 1) // what ran for a follow-up's first prompt is no part of the run before
			}
			j.Round, j.Spec.Key, j.For, j.Spec.After = all.Round+j.Round, key(j.Spec.Key), key(j.For), each(j.Spec.After, key)
			all.Jobs = append(all.Jobs, j)
		}
		for _, c := range run.Changes.Files {
			if i := slices.IndexFunc(all.Changes.Files, func(other controller.Change) bool { return other.Path == c.Path }); i >= 0 {
				all.Changes.Files[i].Job, all.Changes.Files[i].Check = cmp.Or(key(c.Job), all.Changes.Files[i].Job), c.Check
			}
		}
		for _, u := range run.Usage {
			all.Usage = addUsage(all.Usage, u)
		}
		for _, warning := range run.Warnings {
			if !slices.Contains(all.Warnings, warning) {
				all.Warnings = append(all.Warnings, warning)
			}
		}
		all.Round, all.Elapsed = all.Round+run.Round, all.Elapsed+run.Elapsed
		all.OtherChanges.Total += run.OtherChanges.Total
		all.OtherChanges.Files = append(all.OtherChanges.Files, run.OtherChanges.Files...)
	}

	// "Before" now means before the first run.
	all.Gates = slices.Clone(last.Gates)
	for i, g := range all.Gates {
		all.Gates[i].Before = ""
		if at := slices.IndexFunc(first.Gates, func(old controller.Gate) bool { return old.Kind == g.Kind && old.Name == g.Name }); at >= 0 {
			all.Gates[i].Before = first.Gates[at].Before
		}
	}
	return &all
}

func addUsage(totals []controller.Usage, u controller.Usage) []controller.Usage {
	for i, total := range totals {
		if total.Adapter == u.Adapter && total.ModelRequested == u.ModelRequested && total.ModelConfirmed == u.ModelConfirmed && total.Signalled == u.Signalled {
			totals[i].Replies += u.Replies
			totals[i].InputTokens += u.InputTokens
			totals[i].OutputTokens += u.OutputTokens
			return totals
		}
	}
	return append(totals, u)
}
