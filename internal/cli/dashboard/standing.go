package dashboard

import (
	"cmp"
	"strings"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/relay"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/display"
	"github.com/cueline-go/cueline/runner"
)

// A standing is a run's status as its owner thinks of it.
type standing struct {
	// Kind names the standing to templates and the style sheet.
	Kind          string
	Label, Detail string
	// Code and Next belong to a pause.
	Code cueline.Code
	Next string
}

func standingOf(run *cueline.State) standing {
	var pause cueline.Error
	if run.Pause != nil {
		pause = *run.Pause
	}
	switch {
	case run.Status == cueline.Complete:
		return standing{Kind: "complete", Label: "Complete", Detail: run.FinalDeliveryText}
	case run.Status == cueline.Blocked:
		return standing{Kind: "blocked", Label: "Blocked", Detail: run.Reason}
	case run.Status == cueline.Cancelled:
		return standing{Kind: "cancelled", Label: "Cancelled", Detail: run.Reason}
	case run.Approval != nil:
		return standing{Kind: "approval", Label: "Needs approval", Detail: "The controller asks to run " + display.Count(len(run.Approval.Jobs), "job")}
	case run.Turn != nil && (run.Adapter == relay.New(relay.Options{}).Describe().Name || pause.Code == relay.CodeWaiting):
		return standing{Kind: "relay", Label: "Needs a reply", Detail: "A prompt is waiting to be carried to the controller"}
	case run.Status == cueline.Paused:
		return standing{Kind: "paused", Label: "Paused", Detail: pause.Message, Code: pause.Code, Next: pause.Next}
	case !run.Driven:
		return standing{Kind: "orphaned", Label: "No driver", Detail: "The program that drove this run has gone."}
	default:
		return standing{Kind: "running", Label: "Running", Detail: activityOf(run)}
	}
}

func asksPerson(pause cueline.Code) bool {
	return pause == controller.CodeApprovalRequired || pause == relay.CodeWaiting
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
