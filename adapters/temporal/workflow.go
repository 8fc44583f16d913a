package temporal

import (
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/cueline-go/cueline/runner"
)

// The names of the workflows, and of the one activity of each.
const (
	jobName       = "cueline.job"
	availableName = "cueline.available"
)

// maxTimeout is the protocol's limit on a job.
const maxTimeout = 24 * time.Hour

// A request is all that a worker is told. It has no argv and no environment:
// what may run is the worker's to say.
type request struct {
	ID        string        `json:"id"`
	Key       string        `json:"key"`
	Lane      string        `json:"lane"`
	Candidate string        `json:"candidate"`
	Task      string        `json:"task"`
	Verbatim  bool          `json:"verbatim,omitempty"`
	Workspace string        `json:"workspace"`
	Dir       string        `json:"dir"`
	Timeout   time.Duration `json:"timeout"`
	LostAfter time.Duration `json:"lost_after"`
	Heartbeat time.Duration `json:"heartbeat,omitempty"`
	// These two can only narrow what the worker allows.
	Withhold           []string `json:"withhold,omitempty"`
	RequireConfinement bool     `json:"require_confinement,omitempty"`
}

func newRequest(job runner.Job, opts Options) request {
	// Routing puts words of its own after an agent's task, unless told not to.
	endsWithTask := func(text string) bool { return strings.HasSuffix(text, job.Task) }
	return request{
		ID: job.ID, Key: job.Key, Lane: job.Lane, Candidate: job.Candidate, Task: job.Task,
		Verbatim:  job.Stdin == job.Task || job.Stdin == "" && slices.ContainsFunc(job.Argv, endsWithTask),
		Workspace: job.Workspace, Dir: job.Dir, Timeout: job.Timeout, LostAfter: opts.LostAfter, Heartbeat: opts.Heartbeat,
		Withhold: job.Withhold, RequireConfinement: job.Confine != nil && job.Confine.Required,
	}
}

func (r request) timeout() time.Duration {
	if r.Timeout <= 0 {
		return maxTimeout
	}
	return min(r.Timeout, maxTimeout)
}

// heartbeat leaves room for several reports to go missing before the job is lost.
func (r request) heartbeat() time.Duration {
	if r.Heartbeat <= 0 {
		return r.LostAfter / 6
	}
	return min(r.Heartbeat, r.LostAfter/4)
}

// A result carries output as bytes. As a JSON string it would lose invalid
// UTF-8, and could grow sixfold, to near the server's limit on a payload.
type result struct {
	Outcome runner.Outcome `json:"outcome"`
	Output  []byte         `json:"output,omitempty"`
	Tail    []byte         `json:"tail,omitempty"`
}

func newResult(out runner.Outcome) result {
	res := result{out, []byte(out.Output), []byte(out.Tail)}
	res.Outcome.Output, res.Outcome.Tail = "", ""
	return res
}

func (r result) outcome() runner.Outcome {
	r.Outcome.Output, r.Outcome.Tail = string(r.Output), string(r.Tail)
	return r.Outcome
}

func refused(err error) runner.Outcome {
	return runner.Outcome{Status: runner.Failed, Error: "the job could not start: " + err.Error()}
}

func cancelledEarly() runner.Outcome {
	return runner.Outcome{Status: runner.Cancelled, Error: "cancelled before it started"}
}

func jobWorkflow(ctx workflow.Context, req request) (result, error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: 1},
		StartToCloseTimeout: req.timeout() + time.Minute,
		HeartbeatTimeout:    req.LostAfter,
		WaitForCancellation: true,
		// Otherwise whichever worker runs this function takes the job as well.
		DisableEagerExecution: true,
	})
	var res result
	err := workflow.ExecuteActivity(ctx, jobName, req).Get(ctx, &res)
	if temporal.IsCanceledError(err) { // a job that started reports its own end
		return newResult(cancelledEarly()), nil
	}
	return res, err
}

// availableWorkflow uses a local activity, which a busy worker still has room for.
func availableWorkflow(ctx workflow.Context, req request) (refusal string, err error) {
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{ScheduleToCloseTimeout: req.LostAfter})
	err = workflow.ExecuteLocalActivity(ctx, availableName, req).Get(ctx, &refusal)
	return refusal, err
}
