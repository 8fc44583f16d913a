package controller_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/runner"
)

// A process is a worker. Its fields need the world's lock.
type process struct {
	key, workspace string
	writes         bool
	done           chan struct{}
	outcome        runner.Outcome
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
	p := &process{key: job.Key, workspace: job.Workspace, writes: job.Writes && job.CopyOf == "", done: make(chan struct{})}
	if died := r.effect("start "+job.Key, func(bool) { r.spawn(job, p) }); died != nil {
		return runner.Outcome{}, died
	}
	return r.watch(ctx, p)
}

func (w *world) spawn(job runner.Job, p *process) {
	if w.processes[job.ID] != nil {
		w.violate("job %s ran twice", job.Key)
	}
	w.checkStart(job.ID, job.Key, p.writes)
	w.processes[job.ID] = p

	outcome, ms := runner.Outcome{Status: runner.Succeeded, Output: "output of " + job.Key}, 50
	switch {
	case job.Lane == "agent":
		_, _ = fmt.Sscan(job.Task, &outcome.Status, &ms) // a redirected job's task is in words
		if strings.HasPrefix(job.Task, "The user") {
			outcome.Status = runner.Succeeded
		}
		if outcome.Session = job.Key; job.Writes {
			w.write(job.Workspace, job.Key, job.Task)
		}
	case job.Lane == "reviewer":
		outcome.Output = map[bool]string{true: "VERDICT: APPROVE", false: "VERDICT: REJECT"}[w.folders[w.dir].isFixed()]
	case !w.folders[job.Workspace].isFixed():
		outcome.Status = runner.Failed
	}
	time.AfterFunc(time.Duration(ms)*time.Millisecond+jitter(job.Key), func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		p.finish(outcome)
	})
}

func (w *world) checkStart(id, key string, writes bool) {
	if !w.isDurable([]string{controller.EventJobStatus}, id, `"running"`) {
		w.violate("job %s was started before its start was durable", key)
	}
	if writes {
		w.checkNoWriter("job " + key)
	}
}

func (w *world) checkNoWriter(who string) {
	for _, other := range w.processes {
		if other.writes && !other.ended() {
			w.violate("%s writes beside job %s", who, other.key)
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
	err := r.effect("end "+p.key, func(bool) { p.finish(killed()); outcome = p.outcome })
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
