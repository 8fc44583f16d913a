package fake_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/adapters/adaptertest"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/runner"
)

var _ runner.Simulator = (*fake.Runner)(nil)

func TestRunnerConforms(t *testing.T) {
	play := func(ctx context.Context, job runner.Job) (runner.Outcome, error) {
		var printed strings.Builder
		code, err := adaptertest.PlayJob(ctx, job.Task, &printed)
		out := runner.Outcome{Output: printed.String(), ExitCode: &code}
		if code != 0 {
			out.Status = runner.Failed
		}
		return out, err
	}
	for _, noSandbox := range []bool{false, true} {
		adaptertest.TestRunner(t, func(*testing.T) adaptertest.RunnerHarness {
			return adaptertest.RunnerHarness{
				Open: func() runner.Runner {
					return &fake.Runner{Func: play, Unavailable: []string{"gone"}, NoSandbox: noSandbox}
				},
				Job:         func(task string) runner.Job { return runner.Job{Task: task} },
				Unavailable: runner.Job{Candidate: "gone"},
			}
		})
	}
}

func TestZeroRunnerEchoesAndRemembers(t *testing.T) {
	is := is.New(t)
	var r fake.Runner
	job := runner.Job{ID: "a", Task: "hello"}
	out, err := r.Run(t.Context(), job)
	is.NoErr(err)
	is.Equal(out.Status, runner.Succeeded)
	is.Equal(out.Output, "hello")
	is.Equal(r.Jobs(), []runner.Job{job})
}

func TestRunnerCanLoseAJob(t *testing.T) {
	r := fake.Runner{Func: func(context.Context, runner.Job) (runner.Outcome, error) {
		return runner.Outcome{}, runner.ErrLost
	}}
	_, err := r.Run(t.Context(), runner.Job{})
	is.New(t).True(errors.Is(err, runner.ErrLost))
}
