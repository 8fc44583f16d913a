package controller_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/checkpoint"
	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/internal/workspace"
	"github.com/cueline-go/cueline/internal/workspace/builtin"
	"github.com/cueline-go/cueline/runner"
)

// A process is a worker. Its fields need the world's lock.
type process struct {
	writes  bool
	done    chan struct{}
	outcome runner.Outcome
}

func (p *process) ended() bool { return p.outcome.Status != "" }

func (p *process) finish(o runner.Outcome) {
	if !p.ended() {
		p.outcome = o
		close(p.done)
	}
}

func killed() runner.Outcome { return runner.Outcome{Status: runner.Cancelled} }

// A simRunner's jobs die with its process.
type simRunner struct{ *life }

func (simRunner) Available(context.Context, runner.Job) error { return nil }

func (r simRunner) Run(ctx context.Context, job runner.Job) (runner.Outcome, error) {
	p := &process{writes: job.Writes, done: make(chan struct{})}
	if died := r.effect(func(bool) { r.spawn(job, p) }); died != nil {
		return runner.Outcome{}, died
	}
	return r.watch(ctx, p)
}

func (w *world) spawn(job runner.Job, p *process) {
	if w.processes[job.ID] != nil {
		w.violate("job %s ran twice", job.Key)
	}
	w.checkStart(job.ID, job.Key, job.Writes)
	w.processes[job.ID] = p

	outcome, ms := runner.Outcome{Status: runner.Succeeded, Output: "output of " + job.Key}, 50
	switch {
	case job.Lane == "agent":
		_, _ = fmt.Sscan(job.Task, &outcome.Status, &ms)
		if job.Writes {
			w.write(job.Key)
		}
	case job.Lane == "reviewer":
		outcome.Output = map[bool]string{true: "VERDICT: APPROVE", false: "VERDICT: REJECT"}[w.isFixed()]
	case !w.isFixed():
		outcome.Status = runner.Failed
	}
	time.AfterFunc(time.Duration(ms)*time.Millisecond, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		p.finish(outcome)
	})
}

func (w *world) checkStart(id, key string, writes bool) {
	if !w.isDurable([]string{controller.EventJobStatus}, id, `"running"`) {
		w.violate("job %s was started before its start was durable", key)
	}
	for _, other := range w.processes {
		if writes && other.writes && !other.ended() {
			w.violate("job %s writes beside another", key)
		}
	}
}

func (r simRunner) watch(ctx context.Context, p *process) (runner.Outcome, error) {
	select {
	case <-p.done:
	case <-r.dead:
	case <-ctx.Done():
		if r.Keeper && errors.Is(context.Cause(ctx), runner.ErrDetached) {
			return runner.Outcome{}, runner.ErrDetached
		}
	}
	var outcome runner.Outcome
	err := r.effect(func(bool) { p.finish(killed()); outcome = p.outcome })
	return outcome, err
}

// A simKeeper's jobs outlive its process.
type simKeeper struct{ simRunner }

func (simKeeper) Origin() string             { return "here" }
func (simKeeper) Detachable(runner.Job) bool { return true }

func (k simKeeper) Reattach(ctx context.Context, job runner.Job) (runner.Outcome, error) {
	k.mu.Lock()
	p := k.processes[job.ID]
	k.mu.Unlock()
	if p == nil {
		return runner.Outcome{}, runner.ErrNotStarted
	}
	return k.watch(ctx, p)
}

// A simTree is a set of files, each named after the job that wrote it. A tree's
// name is the list of them.
type simTree struct {
	controller.Tree
	*life
}

func (w *world) write(key string) { w.files[key] = "" }

func (w *world) isFixed() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(w.files)), func(name string) bool { return strings.HasPrefix(name, "fix") })
}

func (simTree) Describe(context.Context) string                { return "" }
func (simTree) RemoveCaches(context.Context) error             { return nil }
func (simTree) Resolve(_, path string) (string, error)         { return path, nil }
func (simTree) Lock(context.Context) (*workspace.Lease, error) { return nil, nil }

func (t simTree) Exists(string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.isFixed()
}

func (t simTree) MatchPatterns(context.Context) (patterns []filetree.Pattern, _ error) {
	for _, name := range t.Policy.Protect {
		patterns = append(patterns, filetree.Pattern{Text: name})
	}
	return patterns, nil
}

func (t simTree) Take(context.Context, checkpoint.Options) (c filetree.Checkpoint, err error) {
	err = t.effect(func(bool) { c.Tree = "tree " + strings.Join(slices.Sorted(maps.Keys(t.files)), " ") })
	return c, err
}

// Observe has no outputs of checks and no edits by others to keep apart.
func (t simTree) Observe(ctx context.Context, look checkpoint.Look) (r filetree.Report, err error) {
	r.History = look.History
	r.Latest, err = t.Take(ctx, checkpoint.Options{})
	r.Source, r.Same = r.Latest.Tree, r.Latest.Tree == look.Latest.Tree
	r.Step, r.Own = difference(look.Latest.Tree, r.Source), difference(look.Start.Tree, r.Source)
	r.All = r.Own
	return r, err
}

func difference(from, to string) (changes []filetree.Change) {
	before, after := strings.Fields(from), strings.Fields(to)
	for _, name := range slices.Concat(before, after) {
		if slices.Contains(before, name) != slices.Contains(after, name) {
			changes = append(changes, filetree.Change{Path: name, Kind: filetree.Modified})
		}
	}
	return changes
}

func (simTree) Patch(_ context.Context, out io.Writer, span filetree.Span, _ string) error {
	_, err := fmt.Fprintln(out, span)
	return err
}

func (t simTree) Edit(_ context.Context, edit builtin.EditJob) (builtin.Result, error) {
	jobID := edit.ID
	state, err := t.outsider().LoadState(context.Background(), "sim")
	if err != nil {
		return builtin.Result{}, err
	}
	job, _ := state.Job(jobID)
	return builtin.Result{Output: "edited"}, t.effect(func(bool) {
		if t.journal[jobID] {
			t.violate("job %s ran twice", job.Spec.Key)
		}
		t.checkStart(jobID, job.Spec.Key, true)
		t.journal[jobID] = true
		t.write(job.Spec.Key)
	})
}

func (t simTree) FinishEdit(_ context.Context, jobID string) (builtin.Result, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.journal[jobID] {
		return builtin.Result{}, workspace.ErrNotStarted
	}
	return builtin.Result{Output: "edited"}, nil
}
