package adaptertest_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/cueline-go/cueline/adapters/adaptertest"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/runner"
)

// forgetfulRunner claims to reattach, but keeps no claims.
type forgetfulRunner struct{ *fake.Runner }

func (forgetfulRunner) Origin() string             { return "here" }
func (forgetfulRunner) Detachable(runner.Job) bool { return false }

func (forgetfulRunner) Reattach(context.Context, runner.Job) (runner.Outcome, error) {
	return runner.Outcome{}, runner.ErrNotStarted
}

// trustingRunner claims to sandbox real jobs, and runs them as they are.
type trustingRunner struct{ runner.Runner }

func (trustingRunner) CanSandbox(context.Context) error { return nil }

// fallingRunner says that it cannot sandbox, and runs such jobs all the same.
type fallingRunner struct{ runner.Runner }

func (fallingRunner) CanSandbox(context.Context) error { return errors.New("no sandbox") }

func runnerWith(fault string) runner.Runner {
	r := &fake.Runner{Unavailable: []string{"gone"}}
	r.Func = func(ctx context.Context, job runner.Job) (runner.Outcome, error) {
		var printed strings.Builder
		code, err := adaptertest.PlayJob(ctx, job.Task, &printed)
		out := runner.Outcome{Output: printed.String()}
		if code != 0 {
			out.Status = runner.Failed
		}
		switch {
		case fault == "retries" && code != 0:
			_, err = adaptertest.PlayJob(ctx, job.Task, &printed)
		case fault == "trims":
			out.Output = strings.TrimSpace(out.Output)
		case fault == "cuts silently":
			out.Output = out.Output[:min(len(out.Output), 1000)]
		case fault == "succeeds when stopped":
			err = nil
		}
		return out, err
	}
	if strings.HasPrefix(fault, "forgets") {
		return forgetfulRunner{r}
	}
	switch fault {
	case "only says sandboxed":
		return trustingRunner{r}
	case "runs without its sandbox":
		return fallingRunner{r}
	}
	return r
}

func TestRunnerSuiteCatchesFaults(t *testing.T) {
	eachFaultIsCaught(t, map[string]string{
		"retries": "Fails", "trims": "Succeeds", "cuts silently": "LongOutput", "succeeds when stopped": "TimesOut",
		"forgets claims": "RacingRuns", "forgets outcomes": "OutcomeIsKept", "forgets origins": "OtherOrigin",
		"only says sandboxed": "Sandbox", "runs without its sandbox": "Sandbox",
	}, func(fault string) {
		adaptertest.TestRunner(t, func(*testing.T) adaptertest.RunnerHarness {
			return adaptertest.RunnerHarness{
				Open:        func() runner.Runner { return runnerWith(fault) },
				Job:         func(task string) runner.Job { return runner.Job{Task: task} },
				Unavailable: runner.Job{Candidate: "gone"},
			}
		})
	})
}
