package receipt

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/runner"
)

func (b *builder) observations() observations {
	s := b.state
	b.omit("changed files", s.Changes.Total-len(s.Changes.Files))
	b.omit("changed files", s.OtherChanges.Total-len(s.OtherChanges.Files))
	var activity []gitActivity
	for _, j := range s.Jobs {
		for _, what := range j.GitActivity {
			activity = append(activity, gitActivity{j.Spec.Key, what})
		}
	}
	return observations{
		ChangesUnknown: b.line(s.Changes.Unknown), OtherFilesChanged: s.OtherChanges.Total, ChecksSandboxed: b.checksWereSandboxed(),
		StartedAt: s.CreatedAt.UTC(), UpdatedAt: s.UpdatedAt.UTC(), ElapsedMS: s.Elapsed.Milliseconds(), Rounds: s.Round,
		BaseTree: s.BaseTree, Tree: s.Tree, FilesChanged: s.Changes.Total, JobCount: len(s.Jobs),
		Changes:             listed(b, "changed files", jobsFirst(s.Changes.Files), b.change),
		OtherChanges:        listed(b, "changed files", s.OtherChanges.Files, b.change),
		GitActivity:         listed(b, "git activity", activity, func(a gitActivity) gitActivity { return gitActivity{b.line(a.JobKey), b.line(a.What)} }),
		Uploads:             each(s.Uploads, func(u controller.Upload) controller.Upload { u.Name = b.line(u.Name); return u }),
		OtherChangesMayBeBy: b.few(b.mayHaveWrittenUnseen()),
		Gates:               listed(b, "gates", unmetFirst(s.Gates), b.gate),
		Controllers:         listed(b, "controllers", s.Usage, b.usage),
		Workers:             listed(b, "workers", workers(s.Jobs), b.worker),
		Jobs:                listed(b, "jobs", b.tellingJobs(), b.job),
	}
}

func (b *builder) change(c controller.Change) controller.Change {
	c.Path, c.Job, c.Check = b.line(c.Path), b.line(c.Job), b.line(c.Check)
	return c
}

// onlyByChecks reports a file that changed while a check ran, and in no job.
func onlyByChecks(c controller.Change) bool { return c.Job == "" && (c.Check != "" || c.Output) }

// jobsFirst orders changes so that a cut list hides no job's file behind a check's output.
func jobsFirst(changes []controller.Change) []controller.Change {
	return slices.Concat(slices.DeleteFunc(slices.Clone(changes), onlyByChecks), only(changes, onlyByChecks))
}

func only[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// mayHaveWrittenUnseen returns the jobs that could be the authors of the other changes:
// those with no checkpoints around them, and nothing to keep them from writing.
func (b *builder) mayHaveWrittenUnseen() []string {
	limited := []controller.Confinement{controller.BuiltIn, controller.Confined, controller.Sandboxed}
	return b.jobsThat(func(j cueline.Job) bool {
		return b.state.OtherChanges.Total > 0 && j.Spec.Mode == envelope.Advise && j.Kind != controller.CheckJob &&
			!j.StartedAt.IsZero() && !slices.Contains(limited, j.Confinement)
	})
}

// ranProgram reports a check that started a program, unlike one that looks at a file.
func ranProgram(j cueline.Job) bool {
	return j.Kind == controller.CheckJob && !j.StartedAt.IsZero() && j.Confinement != controller.BuiltIn
}

// checksWereSandboxed goes by what is on record of the jobs, not by the policy.
func (b *builder) checksWereSandboxed() bool {
	checks := only(b.state.Jobs, ranProgram)
	return len(checks) > 0 && !slices.ContainsFunc(checks, func(j cueline.Job) bool { return j.Confinement != controller.Sandboxed })
}

// unmetFirst orders gates so that a cut list hides no failure behind a pass.
func unmetFirst(gates []controller.Gate) []controller.Gate {
	order := []controller.GateStatus{controller.GateFailed, controller.GateOpen, controller.GatePassed}
	return slices.SortedStableFunc(slices.Values(gates), func(a, b controller.Gate) int {
		return cmp.Compare(slices.Index(order, a.Status), slices.Index(order, b.Status))
	})
}

func (b *builder) gate(g controller.Gate) gate {
	shown := gate{Kind: g.Kind, Name: b.line(g.Name), Status: g.Status, Before: g.Before, Unmatched: g.Unmatched}
	for _, check := range b.state.Policy.Checks {
		if g.Kind == controller.GateCheck && check.Name == g.Name {
			shown.Demands = b.line(demands(check))
		}
	}
	if j, ok := b.state.Job(g.JobID); ok {
		shown.JobKey = b.line(j.Spec.Key)
		if g.Kind == controller.GateReview || g.Status == controller.GateFailed {
			shown.Evidence = b.ending(strings.TrimSpace(j.Output) + "\n" + j.Error)
		}
	}
	return shown
}

// demands says what a check runs or looks for, unless its name says so.
func demands(check cueline.Check) string {
	switch words, _ := shellquote.Split(check.Name); {
	case check.Name == check.String(), len(words) > 0 && slices.Equal(words, check.Argv):
		return ""
	case len(check.Argv) > 0:
		return shellquote.Join(check.Argv...)
	}
	return check.String()
}

func (b *builder) usage(u controller.Usage) controller.Usage {
	u.Adapter, u.ModelRequested, u.ModelConfirmed = b.line(u.Adapter), b.line(u.ModelRequested), b.line(u.ModelConfirmed)
	return u
}

// workers totals the jobs that started, by who ran them.
func workers(jobs []cueline.Job) (all []worker) {
	index := map[actor]int{}
	for _, j := range jobs {
		if j.StartedAt.IsZero() {
			continue
		}
		who := actorOf(j)
		if _, known := index[who]; !known {
			index[who] = len(all)
			all = append(all, worker{actor: who})
		}
		w := &all[index[who]]
		w.Jobs++
		w.ElapsedMS += elapsedMS(j)
		w.InputTokens += j.InputTokens
		w.OutputTokens += j.OutputTokens
	}
	return all
}

func actorOf(j cueline.Job) actor { return actor{j.Spec.Lane, j.Candidate, j.Model} }

func elapsedMS(j cueline.Job) int64 {
	if j.StartedAt.IsZero() || j.FinishedAt.Before(j.StartedAt) {
		return 0
	}
	return j.FinishedAt.Sub(j.StartedAt).Milliseconds()
}

func (b *builder) actor(a actor) actor {
	return actor{b.line(a.Lane), b.line(a.Candidate), b.line(a.Model)}
}

func (b *builder) worker(w worker) worker {
	w.actor = b.actor(w.actor)
	return w
}

// tellingJobs returns the jobs that there is room for, in the order of the run.
// Those that decide a gate are kept first, then those that did not succeed,
// then those that changed files, and among equals the latest.
func (b *builder) tellingJobs() (kept []cueline.Job) {
	jobs := b.state.Jobs
	ranks, order := make([]int, len(jobs)), make([]int, len(jobs))
	for i, j := range jobs {
		order[i] = i
		switch {
		case slices.ContainsFunc(b.state.Gates, func(g controller.Gate) bool { return g.JobID == j.ID }):
			ranks[i] = 3
		case j.Status != runner.Succeeded:
			ranks[i] = 2
		case j.Changes.Total > 0:
			ranks[i] = 1
		}
	}
	slices.SortFunc(order, func(x, y int) int { return cmp.Or(ranks[y]-ranks[x], y-x) })
	order = order[:min(len(order), b.room)]
	slices.Sort(order)
	for _, i := range order {
		kept = append(kept, jobs[i])
	}
	b.omit("jobs", len(jobs)-len(kept))
	return kept
}

func (b *builder) job(j cueline.Job) job {
	var paths []string
	for _, c := range j.Changes.Files {
		paths = append(paths, c.Path)
	}
	after := b.few(j.Spec.After)
	b.omit("dependencies", len(j.Spec.After)-len(after))
	return job{
		Key: b.line(j.Spec.Key), Kind: j.Kind, Round: j.Round, actor: b.actor(actorOf(j)), Mode: j.Spec.Mode, After: after,
		Status: j.Status, Error: b.line(j.Error), ElapsedMS: elapsedMS(j), Confinement: j.Confinement,
		FilesChanged: j.Changes.Total, Files: b.few(paths), ChangesUnknown: j.Changes.Unknown != "", Network: j.Spec.Network,
		Isolated: j.Spec.IsIsolated(), OneOf: b.line(j.Spec.OneOf), For: b.line(j.For), Merged: j.Merged, NotMerged: b.line(j.NotMerged),
	}
}
