package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/steer"
	"github.com/cueline-go/cueline/internal/display"
	"github.com/cueline-go/cueline/runner"
)

// eventLine is an event in a timeline.
func eventLine(out *stream, e cueline.Event) string {
	look := plain
	switch e.Type {
	case controller.EventCommandAccepted:
		look = bold
	case controller.EventResponseRejected, controller.EventTurnFailed, controller.EventCompletionRefused, controller.EventApprovalRequested:
		look = yellow
	case controller.EventConversationOpened, controller.EventTreeObserved, controller.EventJobRegistered, controller.EventResponseReceived:
		look = faint
	}
	if e.Job != nil && !e.Job.Status.Active() {
		look = jobStyle(e.Job.Status)
	} else if e.Status != cueline.Running {
		look = runStyle(e.Status)
	}
	return out.paint(faint, e.Timestamp.Local().Format(time.TimeOnly)) + "  " + out.paint(look, display.Clip(display.Line(e.Summary), 500))
}

func roundName(round int) string { return fmt.Sprint("round ", round) }

// standing is a run's status, which tells a live run from one that lost its driver.
func standing(out *stream, state *cueline.State) string {
	switch {
	case state.Status == cueline.Running && !state.Driven:
		return out.paint(red, "running, but its driver has died")
	case state.Approval != nil && steer.HasDriver(state):
		return out.paint(yellow, "running, awaits approval")
	case state.Pause != nil:
		return out.paint(yellow, "paused") + " (" + display.Line(string(state.Pause.Code)) + ")"
	}
	return out.paint(runStyle(state.Status), string(state.Status))
}

func runStyle(status cueline.Status) style {
	return map[cueline.Status]style{cueline.Running: cyan, cueline.Paused: yellow, cueline.Complete: green, cueline.Blocked: red}[status]
}

func jobStyle(status runner.Status) style {
	return cmp.Or(map[runner.Status]style{runner.Pending: faint, runner.Running: cyan, runner.Succeeded: green, runner.Cancelled: yellow}[status], red)
}

func paintJobStatus(out *stream, status runner.Status) string {
	return out.paint(jobStyle(status), display.Line(string(status)))
}

func gateMark(out *stream, gate controller.Gate) string {
	switch gate.Status {
	case controller.GatePassed:
		return out.paint(green, "✓")
	case controller.GateFailed:
		return out.paint(red, "✗")
	}
	return out.paint(faint, "○")
}

func gateName(gate controller.Gate) string { return string(gate.Kind) + " " + display.Line(gate.Name) }

// heldJobs shows all of what a person is asked to approve.
func heldJobs(out *stream, approval *controller.Approval) string {
	var text strings.Builder
	for _, job := range approval.Jobs {
		about := []string{string(job.Mode), "lane " + job.Lane}
		for _, detail := range [][2]string{
			{"runner", job.Runner}, {"in", job.Workdir}, {"after", strings.Join(job.After, " ")}, {"owns", strings.Join(job.Owns, " ")},
		} {
			if detail[1] != "" {
				about = append(about, detail[0]+" "+detail[1])
			}
		}
		fmt.Fprintf(&text, "  %s  %s\n%s\n", out.paint(bold, job.Key), display.Line(display.Reveal(strings.Join(about, ", "))),
			indented("  "+out.paint(faint, "│")+" ", display.Reveal(job.Task)))
	}
	return text.String()
}

// maxChanges is how many changed files a summary lists.
const maxChanges = 20

func printChanges(out *stream, changes cueline.Changes) {
	var rows [][]string
	for _, change := range changes.Files[:min(len(changes.Files), maxChanges)] {
		lines := out.paint(green, fmt.Sprint("+", change.Insertions)) + " " + out.paint(red, fmt.Sprint("-", change.Deletions))
		rows = append(rows, []string{string(change.Kind), lines, display.Line(display.Reveal(change.Path))})
	}
	out.table("  ", rows)
	if more := changes.Total - len(rows); more > 0 {
		out.println("  and " + display.Count(more, "more file"))
	}
}
