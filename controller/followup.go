package controller

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/cueline-go/cueline/controller/internal/core"
	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/internal/checkpoint"
	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/filetree"
)

// FollowUp starts a run that carries on from a finished one, and drives it.
func (c Config) FollowUp(ctx context.Context, runID, request string) (*State, error) {
	parent, err := c.load(ctx, runID, noViews, nil)
	if err != nil {
		return nil, storeFailure(runID, err)
	}
	if refused := parent.CanFollowUp(); refused != nil {
		return nil, refused
	}
	was := parent.State()
	if !c.isWorkdirOf(parent.Setup()) {
		return nil, core.Failure(CodePolicyFixed, "leave it out, or start a new run", "a follow-up works in its parent's workdir, %s", was.Workdir)
	}
	if c.RunID == runID { // the options of the parent's Start
		c.RunID = ""
	}
	labels := map[string]string{}
	maps.Copy(labels, was.Labels)
	maps.Copy(labels, c.Labels)
	if was.Adapter != c.adapter().Name {
		was.Policy.Evidence = "" // it suited the last controller
	}
	c.Workdir, c.Routing, c.Labels, c.Policy = was.Workdir, cmp.Or(c.Routing, was.Routing), labels, overlaid(was.Policy, c.Policy)
	return c.start(ctx, request, parent)
}

// overlaid returns a policy with the fields that are set in another.
func overlaid(base, with Policy) (p Policy) {
	set := fields(base)
	maps.Copy(set, fields(with))
	data, _ := json.Marshal(set) // it was JSON a moment ago
	_ = json.Unmarshal(data, &p)
	if with.Protect != nil { // JSON has left out an empty list
		p.Protect = with.Protect
	}
	return p
}

// inherit adds to a follow-up's setup what it takes over from its parent.
func (c Config) inherit(ctx context.Context, s *core.Setup, driver core.DriverInfo, parent *core.Run) (refused *Error) {
	old, history := parent.Setup(), parent.History()
	facts := core.FollowUpFacts{Driver: driver}
	if !c.RefreshEnv && old.Format > 1 {
		if refused := c.resumeEnvironment(ctx, parent, &old, &core.Resumption{}); refused != nil {
			return refused
		}
		s.Environment.Toolchain = old.Environment.Toolchain
		maps.Copy(s.Environment.Values, old.Environment.Values)
	}
	if history.Start.Tree != "" {
		// The parent's own checkpoints are asked, since its ignore rules may be others.
		var now filetree.Report
		now, facts.Err = c.open(old).Observe(ctx, checkpoint.Look{History: history})
		if facts.Between, facts.SinceStart = now.Step, now.All; now.Same {
			facts.Between, facts.SinceStart = nil, nil
			lists, err := c.open(old).Changes(ctx, filetree.Span{From: history.Start.Tree, To: history.Latest.Tree})
			if facts.Err = err; err == nil {
				facts.SinceStart = lists[0]
			}
		} else if now.Incomplete != "" {
			facts.Err = errors.New(now.Incomplete)
		}
	}
	facts.Setup = *s
	if _, refused = parent.FollowUp(facts, core.ValidText); refused != nil {
		return refused
	}

	facts.SameConversation = !c.NewConversation && parent.HasConversation(driver) && c.claimConversation(old)
	for _, upload := range c.withPaths(old, old.Uploads) {
		if data, err := os.ReadFile(upload.Path); err == nil && c.canUpload([]Upload{upload}) == nil && c.keepUpload(s, upload, data) == nil {
			s.InheritedUploads++
		}
	}
	s.Origin, refused = parent.FollowUp(facts, c.masker(driver.Withhold, s.Routing, nil))
	return refused
}

// claimConversation succeeds once for each run, so two follow-ups never share one.
func (c Config) claimConversation(parent core.Setup) bool {
	if c.isSimulator() && parent.BaseTree == "" {
		return true // such a run writes nothing to disk
	}
	return disk.MkdirAll(c.runFolder(parent)) == nil && os.Mkdir(filepath.Join(c.runFolder(parent), "followed"), 0o700) == nil
}

// chain loads a run and those that it follows up, the earliest first. With orFewer
// it stops at one that has been deleted.
func (c Config) chain(ctx context.Context, runID string, orFewer bool) (runs []*core.Run, _ *Error) {
	for id, head := runID, ""; id != ""; {
		r, err := c.load(ctx, id, noViews, nil)
		if orFewer && len(runs) > 0 && errors.Is(err, eventlog.ErrNotFound) {
			break
		} else if err != nil {
			return nil, storeFailure(id, err)
		}
		if head != "" && r.Head().Hash != head {
			return nil, core.Failure(CodeLogInvalid, "use the later runs on their own", "run %s is not the one that run %s followed up", id, runs[0].ID())
		}
		runs, id = slices.Insert(runs, 0, r), ""
		if origin := r.Setup().Origin; origin != nil {
			id, head = origin.RunID, origin.Head
		}
	}
	return runs, nil
}

// join returns the histories of a chain's runs as one.
func (c Config) join(ctx context.Context, runs []*core.Run) (joined filetree.Report, _ *Error) {
	files := c.openDisk(runs[len(runs)-1].Setup())
	for i, r := range runs {
		if refused := needCheckpoints(r); refused != nil {
			return joined, refused
		} else if r.HasGap() {
			return joined, core.Failure(CodeCheckpointFailed, "use git instead", "in run %s, %s", r.ID(), r.State().Changes.Unknown)
		}
		history, mixed := r.History(), joined.Mixed
		if i == 0 {
			// Joining a run to its own start fills in the report's lists.
			joined.History = filetree.History{Start: history.Start, Latest: history.Start, OwnBase: history.Start.Tree, Source: history.Start.Tree}
		}
		err := files.Import(ctx, c.openDisk(r.Setup()).Folder, history)
		if err == nil {
			joined, err = files.Join(ctx, joined.History, history)
		}
		if err != nil {
			return joined, core.Failure(CodeCheckpointFailed, "use each run on its own, on the machine that ran it", "%w", err)
		}
		joined.Mixed = slices.Concat(mixed, joined.Mixed, r.Mixed())
	}
	return joined, nil
}

// DiffChain writes the patch of a run together with those that it follows up.
func (c Config) DiffChain(ctx context.Context, out io.Writer, runID string) (Changes, error) {
	runs, refused := c.chain(ctx, runID, false)
	if refused != nil {
		return Changes{}, refused
	}
	joined, refused := c.join(ctx, runs)
	if refused != nil {
		return Changes{}, refused
	}
	setup := runs[len(runs)-1].Setup()
	if err := c.open(setup).Patch(ctx, out, filetree.Span{From: joined.OwnBase, To: joined.Latest.Tree}, prefixOf(setup)); err != nil {
		return Changes{}, core.Failure(CodeCheckpointFailed, "try on the machine that ran the jobs", "%w", err)
	}
	return core.ListedWithOutputs(joined, core.ValidText), nil
}
