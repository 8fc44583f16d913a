package temporal

import (
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// The names of the workflows, and of the one activity of each.
const (
	jobName       = "cueline.job"
	availableName = "cueline.available"
)

func jobWorkflow(ctx workflow.Context, req request) (result, error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: 1},
		StartToCloseTimeout: req.longest(),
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
