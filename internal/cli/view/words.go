package view

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/steer"
	"github.com/cueline-go/cueline/internal/cli/terminal"
	"github.com/cueline-go/cueline/internal/display"
	"github.com/cueline-go/cueline/runner"
)

// EventLine is an event in a timeline.
func EventLine(out *terminal.Stream, e cueline.Event) string {
	look := terminal.Plain
	switch e.Type {
	case controller.EventCommandAccepted:
		look = terminal.Bold
	case controller.EventResponseRejected, controller.EventTurnFailed, controller.EventCompletionRefused, controller.EventApprovalRequested:
		look = terminal.Yellow
	case controller.EventConversationOpened, controller.EventTreeObserved, controller.EventJobRegistered, controller.EventResponseReceived:
		look = terminal.Faint
	}
	if e.Job != nil && !e.Job.Status.Active() {
		look = jobStyle(e.Job.Status)
	} else if e.Status != cueline.Running {
		look = runStyle(e.Status)
	}
	return out.Paint(terminal.Faint, e.Timestamp.Local().Format(time.TimeOnly)) + "  " + out.Paint(look, display.Clip(display.Line(e.Summary), 500))
}

func roundName(round int) string { return fmt.Sprint("round ", round) }

// Standing is a run's status, which tells a live run from one that lost its driver.
func Standing(out *terminal.Stream, state *cueline.State) string {
	switch {
	case state.Status == cueline.Running && !state.Driven:
		return out.Paint(terminal.Red, "running, but its driver has died")
	case state.Approval != nil && steer.HasDriver(state):
		return out.Paint(terminal.Yellow, "running, awaits approval")
	case state.Pause != nil:
		return out.Paint(terminal.Yellow, "paused") + " (" + display.Line(string(state.Pause.Code)) + ")"
	}
	return out.Paint(runStyle(state.Status), string(state.Status))
}

func runStyle(status cueline.Status) terminal.Style {
	return map[cueline.Status]terminal.Style{cueline.Running: terminal.Cyan, cueline.Paused: terminal.Yellow, cueline.Complete: terminal.Green, cueline.Blocked: terminal.Red}[status]
}

func jobStyle(status runner.Status) terminal.Style {
	return cmp.Or(map[runner.Status]terminal.Style{runner.Pending: terminal.Faint, runner.Running: terminal.Cyan, runner.Succeeded: terminal.Green, runner.Cancelled: terminal.Yellow}[status], terminal.Red)
}

func PaintJobStatus(out *terminal.Stream, status runner.Status) string {
	return out.Paint(jobStyle(status), display.Line(string(status)))
}

func GateMark(out *terminal.Stream, gate controller.Gate) string {
	switch gate.Status {
	case controller.GatePassed:
		return out.Paint(terminal.Green, "✓")
	case controller.GateFailed:
		return out.Paint(terminal.Red, "✗")
	}
	return out.Paint(terminal.Faint, "○")
}

func GateName(gate controller.Gate) string { return string(gate.Kind) + " " + display.Line(gate.Name) }

// HeldJobs shows all of what a person is asked to approve.
func HeldJobs(out *terminal.Stream, approval *controller.Approval) string {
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
		fmt.Fprintf(&text, "  %s  %s\n%s\n", out.Paint(terminal.Bold, job.Key), display.Line(display.Reveal(strings.Join(about, ", "))),
			terminal.Indented("  "+out.Paint(terminal.Faint, "│")+" ", display.Reveal(job.Task)))
	}
	return text.String()
}

// maxChanges is how many changed files a summary lists.
const maxChanges = 20

func PrintChanges(out *terminal.Stream, changes cueline.Changes) {
	var rows [][]string
	for _, change := range changes.Files[:min(len(changes.Files), maxChanges)] {
		lines := out.Paint(terminal.Green, fmt.Sprint("+", change.Insertions)) + " " + out.Paint(terminal.Red, fmt.Sprint("-", change.Deletions))
		rows = append(rows, []string{string(change.Kind), lines, display.Line(display.Reveal(change.Path))})
	}
	out.Table("  ", rows)
	if more := changes.Total - len(rows); more > 0 {
		out.Println("  and " + display.Count(more, "more file"))
	}
}

// OpensTurn reports whether the event asks the controller something.
func OpensTurn(e cueline.Event) bool {
	return e.Type == controller.EventTurnRequested || e.Type == controller.EventRepairRequested
}
