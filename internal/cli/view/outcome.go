package view

import (
	"fmt"
	"strings"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/relay"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/terminal"
	"github.com/cueline-go/cueline/internal/display"
)

// Heading begins a section.
func Heading(out *terminal.Stream, title string) { out.Println("\n" + out.Paint(terminal.Bold, title)) }

// printTable prints a section, unless it is empty.
func printTable(out *terminal.Stream, title string, rows [][]string) {
	if len(rows) > 0 {
		Heading(out, title)
		out.Table("  ", rows)
	}
}

// PrintList prints a section whose lines must not be cut, unless it is empty.
func PrintList(out *terminal.Stream, title string, lines []string) {
	if len(lines) > 0 {
		Heading(out, title)
	}
	for _, line := range lines {
		out.Println("  " + display.Line(line))
	}
}

// PrintOutcome prints why a run stopped, its gates and what it changed.
func PrintOutcome(out *terminal.Stream, state *cueline.State) {
	if pause := state.Pause; pause != nil && pause.Code != relay.CodeWaiting && state.Approval == nil && state.Question == "" {
		out.Println(terminal.Indented("  ", display.Plain(strings.TrimSuffix(pause.Message+"; "+pause.Next, "; "))))
	}
	if state.Status == cueline.Running && !state.Driven {
		out.Println("  The process that worked on it was killed, or could not record its pause, as on a full disk.")
	}
	if state.Reason != "" {
		out.Println(terminal.Indented("  ", display.Plain(state.Reason)))
	}
	var gates [][]string
	for _, gate := range state.Gates {
		gates = append(gates, []string{gateMark(out, gate) + " " + gateStatus(gate), gateName(gate), out.Paint(terminal.Faint, gateHistory(gate))})
	}
	if state.Status.Final() {
		printTable(out, "Gates", gates)
	} else {
		printTable(out, "Gates, so far", gates)
	}
	PrintAllChanges(out, state.Changes, state.OtherChanges, FewFiles)
	var activity []string
	for _, job := range state.Jobs {
		for _, what := range job.GitActivity {
			activity = append(activity, what+", during job "+job.Spec.Key)
		}
	}
	PrintList(out, "Git", activity)
	PrintList(out, "Warnings", state.Warnings)
}

// PrintWaiting prints what waits for the person, and their notes that still wait.
func PrintWaiting(out *terminal.Stream, state *cueline.State) {
	if state.Status.Final() {
		PrintList(out, "Notes that the controller never answered", state.UnseenNotes)
		return
	}
	PrintList(out, "Notes that the controller has yet to answer", state.UnseenNotes)
	if state.Approval != nil {
		Heading(out, "Held for your approval")
		out.Println(HeldJobs(out, state.Approval))
	}
	if state.Question != "" {
		out.Print(Question(out, state.Question))
	}
}

// Question shows what the controller asks the person.
func Question(out *terminal.Stream, question string) string {
	return "\n" + out.Paint(terminal.Bold, "The controller asks") + "\n" + Quoted(out, "  ", display.Plain(question)) + "\n"
}

// guardsNothing reports a protected pattern that holds only because it matches no file.
func guardsNothing(gate controller.Gate) bool {
	return gate.Unmatched && gate.Status == controller.GatePassed
}

func gateMark(out *terminal.Stream, gate controller.Gate) string {
	switch {
	case guardsNothing(gate):
		return out.Paint(terminal.Yellow, "!")
	case gate.Status == controller.GatePassed:
		return out.Paint(terminal.Green, "✓")
	case gate.Status == controller.GateFailed:
		return out.Paint(terminal.Red, "✗")
	}
	return out.Paint(terminal.Faint, "○")
}

func gateStatus(gate controller.Gate) string {
	if guardsNothing(gate) {
		return "matches nothing"
	}
	return string(gate.Status)
}

func gateName(gate controller.Gate) string { return string(gate.Kind) + " " + display.Line(gate.Name) }

func gateHistory(gate controller.Gate) string {
	switch {
	case gate.Status != controller.GatePassed:
	case gate.Before == controller.GateFailed:
		return "failed before, passes now"
	case gate.Before == controller.GatePassed:
		return "passed already"
	}
	return ""
}

// PrintContext lists the parts of a first prompt, and why each is there.
func PrintContext(out *terminal.Stream, parts []controller.ContextPart) {
	rows := [][]string{{"PART", "FILE", "CHARACTERS", "WHY"}}
	for _, part := range parts {
		place := display.Line(part.Path)
		if part.FirstLine > 1 || part.LastLine < part.TotalLines {
			place += fmt.Sprintf(":%d-%d", part.FirstLine, part.LastLine)
		}
		rows = append(rows, []string{part.Kind, place, fmt.Sprint(part.Characters), display.Line(part.Reason)})
	}
	if len(parts) > 0 {
		out.Table("", rows)
	}
}
