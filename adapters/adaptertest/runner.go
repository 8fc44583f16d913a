package adaptertest

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/runner"
)

// A RunnerHarness is one place where jobs run.
type RunnerHarness struct {
	// Open returns a runner for that place, as another process would make it.
	Open func() runner.Runner
	// Job returns a job that calls [PlayJob] with the task, in any process of
	// this machine, and ends as it says. The suite sets ID, Timeout, Origin
	// and Sandbox.
	Job func(task string) runner.Job
	// Unavailable is a job that cannot start there.
	Unavailable runner.Job
}

// TestRunner checks a [runner.Runner], and [runner.Reattacher] and
// [runner.Sandboxer] if it is one. It calls setup once for each subtest.
func TestRunner(t *testing.T, setup func(t *testing.T) RunnerHarness) {
	for _, test := range []struct {
		name string
		run  func(runnerTest)
	}{
		{"Succeeds", runnerTest.succeeds},
		{"Fails", runnerTest.fails},
		{"LongOutput", runnerTest.longOutput},
		{"Unavailable", runnerTest.unavailable},
		{"TimesOut", runnerTest.timesOut},
		{"Cancelled", runnerTest.cancelled},
		{"CancelledFirst", runnerTest.cancelledFirst},
		{"RunsAtOnce", runnerTest.runsAtOnce},
		{"NeverStarted", runnerTest.neverStarted},
		{"OtherOrigin", runnerTest.otherOrigin},
		{"OutcomeIsKept", runnerTest.outcomeIsKept},
		{"RacingRuns", runnerTest.racingRuns},
		{"ReattachWaits", runnerTest.reattachWaits},
		{"ReattachCancels", runnerTest.reattachCancels},
		{"Detach", runnerTest.detach},
		{"Sandbox", runnerTest.sandbox},
	} {
		t.Run(test.name, func(t *testing.T) {
			r := runnerTest{RunnerHarness: setup(t), t: t, is: is.New(t), ctx: bounded(t)}
			r.runner = r.Open()
			test.run(r)
		})
	}
}

type runnerTest struct {
	RunnerHarness
	t      *testing.T
	is     *is.I
	ctx    context.Context
	runner runner.Runner
}

type scriptedJob struct {
	runner.Job
	jobScript
}

func (r runnerTest) job(script jobScript) scriptedJob {
	script.Dir = r.t.TempDir()
	task, err := json.Marshal(script)
	r.is.NoErr(err)
	return scriptedJob{r.identified(r.Job(string(task))), script}
}

func (r runnerTest) identified(job runner.Job) runner.Job {
	job.ID = "job_" + rand.Text()
	if reattacher, ok := r.runner.(runner.Reattacher); ok {
		job.Origin = reattacher.Origin()
	}
	return job
}

func (j scriptedJob) starts() int {
	dots, _ := os.ReadFile(j.startsFile())
	return len(dots)
}

func (r runnerTest) awaitStart(job scriptedJob) {
	r.is.Helper()
	r.is.NoErr(pollUntil(r.ctx, func() bool { return job.starts() > 0 })) // the job starts
}

func (r runnerTest) release(job scriptedJob) {
	r.is.NoErr(os.WriteFile(job.releaseFile(), nil, 0o600))
}

type jobCall func(context.Context, runner.Job) (runner.Outcome, error)

// begin makes the call in the background, and returns a wait for its result.
func (r runnerTest) begin(ctx context.Context, call jobCall, job runner.Job) func() (runner.Outcome, error) {
	var out runner.Outcome
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		out, err = call(ctx, job)
	}()
	return func() (runner.Outcome, error) {
		select {
		case <-done:
		case <-r.ctx.Done():
			r.t.Fatal("the call did not return")
		}
		return out, err
	}
}

func (r runnerTest) ends(status runner.Status, wait func() (runner.Outcome, error)) runner.Outcome {
	r.t.Helper()
	out, err := wait()
	if err != nil || out.Status != status {
		r.t.Fatalf("got status %q (%s) and error %v; want status %q", out.Status, out.Error, err, status)
	}
	return out
}

func (r runnerTest) run(status runner.Status, job runner.Job) runner.Outcome {
	r.t.Helper()
	return r.ends(status, r.begin(r.ctx, r.runner.Run, job))
}

func (r runnerTest) succeeds() {
	job := r.job(jobScript{Print: "  __init__.py `$HOME` \\ 🙂\r\n\n\x00\x1b[0m"})
	unnamed := job.Job
	unnamed.ID = ""
	r.is.NoErr(r.runner.Available(r.ctx, unnamed))
	out := r.run(runner.Succeeded, job.Job)
	r.is.Equal(out.Output, job.Print)
	r.is.Equal(out.Error, "")
	r.is.Equal(job.starts(), 1) // Available starts nothing
}

func (r runnerTest) fails() {
	job := r.job(jobScript{Print: "no luck", ExitCode: 3})
	out := r.run(runner.Failed, job.Job)
	r.is.Equal(out.Output, job.Print)
	r.is.True(out.ExitCode == nil || *out.ExitCode == 3)
	r.is.Equal(job.starts(), 1) // a failure is not retried
}

func (r runnerTest) longOutput() {
	job := r.job(jobScript{Print: "first" + strings.Repeat("0123456789", runner.KeptBytes/4) + "last"})
	out := r.run(runner.Succeeded, job.Job)
	if out.Output == job.Print {
		return
	}
	r.is.True(out.Output != "" && strings.HasPrefix(job.Print, out.Output))
	r.is.True(out.Tail != "" && strings.HasSuffix(job.Print, out.Tail))
	r.is.Equal(out.Size, int64(len(job.Print)))
	r.is.Equal(out.SHA256, fmt.Sprintf("%x", sha256.Sum256([]byte(job.Print))))
}

func (r runnerTest) unavailable() {
	r.is.True(r.runner.Available(r.ctx, r.Unavailable) != nil)
	out := r.run(runner.Failed, r.identified(r.Unavailable))
	r.is.True(out.Error != "") // it says why
}

func (r runnerTest) timesOut() {
	job := r.job(jobScript{Held: true})
	job.Timeout = 50 * time.Millisecond
	r.run(runner.TimedOut, job.Job)
}

func (r runnerTest) cancelled() {
	job := r.job(jobScript{Held: true})
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	wait := r.begin(ctx, r.runner.Run, job.Job)
	r.awaitStart(job)
	cancel()
	r.ends(runner.Cancelled, wait)
}

func (r runnerTest) cancelledFirst() {
	job := r.job(jobScript{Held: true})
	r.ends(runner.Cancelled, r.begin(r.doneContext(), r.runner.Run, job.Job))
}

func (r runnerTest) doneContext() context.Context {
	ctx, cancel := context.WithCancel(r.ctx)
	cancel()
	return ctx
}

func (r runnerTest) runsAtOnce() {
	held := r.job(jobScript{Print: "held", Held: true})
	wait := r.begin(r.ctx, r.runner.Run, held.Job)
	r.awaitStart(held)
	r.is.Equal(r.run(runner.Succeeded, r.job(jobScript{Print: "quick"}).Job).Output, "quick")
	r.release(held)
	r.is.Equal(r.ends(runner.Succeeded, wait).Output, "held")
}
