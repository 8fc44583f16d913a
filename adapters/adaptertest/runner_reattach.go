package adaptertest

import (
	"context"
	"errors"

	"github.com/cueline-go/cueline/runner"
)

// successor opens the runner of a later process, or skips the test.
func (r runnerTest) successor() runner.Reattacher {
	reattacher, ok := r.Open().(runner.Reattacher)
	if !ok {
		r.t.Skip("not a Reattacher")
	}
	return reattacher
}

func (r runnerTest) neverStarted() {
	next, job := r.successor(), r.job(jobScript{})
	for _, ctx := range []context.Context{r.ctx, r.doneContext()} {
		_, err := r.begin(ctx, next.Reattach, job.Job)()
		r.is.True(errors.Is(err, runner.ErrNotStarted))
	}
	r.is.Equal(job.starts(), 0)
	r.run(runner.Succeeded, job.Job) // asking claimed nothing
}

func (r runnerTest) otherOrigin() {
	next, job := r.successor(), r.job(jobScript{})
	job.Origin = "elsewhere"
	_, err := r.begin(r.ctx, next.Reattach, job.Job)()
	r.is.True(errors.Is(err, runner.ErrLost)) // it may have run there
	r.is.Equal(job.starts(), 0)
}

func (r runnerTest) outcomeIsKept() {
	next, job := r.successor(), r.job(jobScript{Print: "once", ExitCode: 3})
	first := r.run(runner.Failed, job.Job)
	r.is.Equal(r.ends(runner.Failed, r.begin(r.ctx, next.Reattach, job.Job)), first)
	r.is.Equal(r.ends(runner.Failed, r.begin(r.doneContext(), next.Reattach, job.Job)), first)
	r.is.Equal(r.ends(runner.Failed, r.begin(r.ctx, r.Open().Run, job.Job)), first)
	r.is.Equal(r.ends(runner.Failed, r.begin(r.doneContext(), r.Open().Run, job.Job)), first)
	r.is.Equal(job.starts(), 1)
}

func (r runnerTest) racingRuns() {
	r.successor()
	job := r.job(jobScript{Print: "once"})
	var waits []func() (runner.Outcome, error)
	for range 6 {
		waits = append(waits, r.begin(r.ctx, r.Open().Run, job.Job))
	}
	for _, wait := range waits {
		r.is.Equal(r.ends(runner.Succeeded, wait).Output, "once")
	}
	r.is.Equal(job.starts(), 1)
}

func (r runnerTest) reattachWaits() {
	next, job := r.successor(), r.job(jobScript{Print: "once", Held: true})
	first := r.begin(r.ctx, r.runner.Run, job.Job)
	r.awaitStart(job)
	second := r.begin(r.ctx, next.Reattach, job.Job)
	r.run(runner.Succeeded, r.job(jobScript{}).Job) // time for a wrong answer
	r.release(job)
	r.is.Equal(r.ends(runner.Succeeded, second), r.ends(runner.Succeeded, first))
	r.is.Equal(job.starts(), 1)
}

func (r runnerTest) reattachCancels() {
	next, job := r.successor(), r.job(jobScript{Held: true})
	first := r.begin(r.ctx, r.runner.Run, job.Job)
	r.awaitStart(job)
	r.ends(runner.Cancelled, r.begin(r.doneContext(), next.Reattach, job.Job))
	r.ends(runner.Cancelled, first)
}

func (r runnerTest) detach() {
	next, job := r.successor(), r.job(jobScript{Print: "once", Held: true})
	ctx, cancel := context.WithCancelCause(r.ctx)
	defer cancel(nil)
	first := r.begin(ctx, r.runner.Run, job.Job)
	r.awaitStart(job)
	cancel(runner.ErrDetached)
	if !next.Detachable(job.Job) {
		r.ends(runner.Cancelled, first)
		return
	}
	_, err := first()
	r.is.True(errors.Is(err, runner.ErrDetached))
	_, err = r.begin(ctx, next.Reattach, job.Job)()
	r.is.True(errors.Is(err, runner.ErrDetached))
	r.release(job)
	r.is.Equal(r.ends(runner.Succeeded, r.begin(r.ctx, next.Reattach, job.Job)).Output, "once")
	r.is.Equal(job.starts(), 1)

	// A run may pause just as it starts a job, which must then not be left idle.
	last := r.job(jobScript{Print: "last", Held: true})
	_, err = r.begin(ctx, r.runner.Run, last.Job)()
	r.is.True(errors.Is(err, runner.ErrDetached))
	r.awaitStart(last)
	r.release(last)
	r.is.Equal(r.ends(runner.Succeeded, r.begin(r.ctx, next.Reattach, last.Job)).Output, "last")
}
