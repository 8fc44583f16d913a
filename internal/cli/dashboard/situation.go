package dashboard

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/relay"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/steer"
	"github.com/cueline-go/cueline/internal/display"
	"github.com/cueline-go/cueline/runner"
)

// A situation is a run's status as its owner thinks of it: "needs approval", say,
// where the log says "paused".
type situation struct {
	// Kind names the situation to templates and the style sheet.
	Kind          string
	Label, Detail string
	// Code and Next belong to a pause.
	Code cueline.Code
	Next string
	// Job is the one that the user has paused.
	Job cueline.Job
}

func situationOf(run *cueline.State) situation {
	var pause cueline.Error
	if run.Pause != nil {
		pause = *run.Pause
	}
	held, isHeld := steer.HeldJob(run)
	switch {
	case run.Status == cueline.Complete:
		return situation{Kind: "complete", Label: "Complete", Detail: run.FinalDeliveryText}
	case run.Status == cueline.Blocked:
		return situation{Kind: "blocked", Label: "Blocked", Detail: run.Reason}
	case run.Status == cueline.Cancelled:
		return situation{Kind: "cancelled", Label: "Cancelled", Detail: run.Reason}
	case run.Approval != nil:
		return situation{Kind: "approval", Label: "Needs approval", Detail: "The controller asks to run " + display.Count(len(run.Approval.Jobs), "job")}
	case run.Question != "":
		return situation{Kind: "question", Label: "Needs an answer", Detail: run.Question}
	case steer.UnacceptedGit(run) != "":
		return situation{Kind: "git", Label: "Needs approval", Detail: steer.UnacceptedGit(run)}
	case run.Turn != nil && (run.Adapter == relay.New(relay.Options{}).Describe().Name || pause.Code == relay.CodeWaiting):
		return situation{Kind: "relay", Label: "Needs a reply", Detail: "A prompt is waiting to be carried to the controller"}
	case isHeld && pause.Code == controller.CodeJobHeld:
		return situation{Kind: "held", Label: "Needs direction", Detail: "You paused job " + held.Spec.Key, Job: held}
	case run.Status == cueline.Paused:
		return situation{Kind: "paused", Label: "Paused", Detail: pause.Message, Code: pause.Code, Next: pause.Next}
	case !run.Driven:
		return situation{Kind: "orphaned", Label: "No driver", Detail: "The program that drove this run has gone."}
	default:
		return situation{Kind: "running", Label: "Running", Detail: activityOf(run)}
	}
}

// asksPerson reports whether a pause only waits for the answer to something that the
// page shows in its own right.
func asksPerson(pause cueline.Code) bool {
	return slices.Contains([]cueline.Code{controller.CodeApprovalRequired, controller.CodeQuestion, controller.CodeJobHeld, relay.CodeWaiting}, pause)
}

func activityOf(run *cueline.State) string {
	if run.Turn != nil {
		return "Waiting for the controller"
	}
	var keys []string
	for _, job := range run.Jobs {
		if job.Status == runner.Running {
			keys = append(keys, job.Spec.Key)
		}
	}
	return "Running " + cmp.Or(strings.Join(keys, ", "), "the next step")
}
