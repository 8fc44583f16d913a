// Package view shows a run on a terminal or in a pipe: its events, its jobs, its
// gates and what it changed. It only prints what it is given.
package view

import (
	"strings"
	"time"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/steer"
	"github.com/cueline-go/cueline/internal/cli/terminal"
	"github.com/cueline-go/cueline/internal/display"
)

// EventLine is an event in a timeline.
func EventLine(out *terminal.Stream, e cueline.Event) string {
	look, text := terminal.Plain, e.Summary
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
	if text = display.Clip(display.Line(text), 500); e.Job != nil && role(*e.Job) != "" {
		text += " [" + role(*e.Job) + "]"
	}
	return out.Paint(terminal.Faint, e.Timestamp.Local().Format(time.TimeOnly)) + "  " + out.Paint(look, text)
}

// Notices returns a line for each note and each warning.
func Notices(out *terminal.Stream, notes, warnings []string) string {
	var text strings.Builder
	for _, note := range notes {
		text.WriteString(out.Paint(terminal.Faint, display.Line(note)) + "\n")
	}
	for _, warning := range warnings {
		text.WriteString(out.Paint(terminal.Yellow, "cueline: warning: "+display.Line(warning)) + "\n")
	}
	return text.String()
}

// Status is a run's status, which tells a live run from one that lost its driver.
func Status(out *terminal.Stream, state *cueline.State) string {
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
	return map[cueline.Status]terminal.Style{
		cueline.Running: terminal.Cyan, cueline.Paused: terminal.Yellow, cueline.Complete: terminal.Green, cueline.Blocked: terminal.Red,
	}[status]
}

// OpensTurn reports whether the event asks the controller something.
func OpensTurn(e cueline.Event) bool {
	return e.Type == controller.EventTurnRequested || e.Type == controller.EventRepairRequested
}
