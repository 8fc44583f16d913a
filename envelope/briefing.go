package envelope

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
)

//go:embed briefing.md
var protocolRules string

// A Briefing tells a new conversation all that it must know.
type Briefing struct {
	Lanes []Lane
	// Workspace describes the run's folder.
	Workspace string
	// Rules are the run's own, a sentence each: its budget, its gates.
	Rules []string
	// Format1 gives the briefing of release 1.0, for runs that it started.
	Format1 bool
}

// A Lane is a kind of worker, as the controller is told of it.
type Lane struct {
	Name string
	// Modes holds at least one mode.
	Modes []Mode
	// Description says what the lane is for, and how to write its tasks.
	Description string
	// Runners are the candidates that a job can pin.
	Runners []string
	// ExampleTask is a harmless task, if one is known.
	ExampleTask string
	// Edits marks the built-in edit lane.
	Edits bool
}

func (b Briefing) rules() string {
	var out strings.Builder
	if b.Format1 {
		out.WriteString(format1Rules)
	} else {
		out.WriteString(protocolRules)
	}
	out.WriteString("\n## Lanes\n")
	for _, lane := range b.Lanes {
		fmt.Fprintf(&out, "\n### %s\nmode: %s", lane.Name, joinModes(lane.Modes))
		if len(lane.Runners) > 1 {
			fmt.Fprintf(&out, "; runner: %s", strings.Join(lane.Runners, " or "))
		}
		fmt.Fprintf(&out, "\n%s\n", strings.TrimSpace(lane.Description))
	}
	if len(b.Lanes) == 0 {
		out.WriteString("\nNo lane is available, so no job can run.\n")
	}
	out.WriteString("\n## This run\n\n")
	for _, rule := range b.Rules {
		fmt.Fprintf(&out, "- %s\n", rule)
	}
	fmt.Fprintf(&out, "\n## Workspace\n\n%s\n", strings.TrimSpace(b.Workspace))
	return out.String()
}

func joinModes(modes []Mode) string {
	names := make([]string, len(modes))
	for i, mode := range modes {
		names[i] = string(mode)
	}
	return strings.Join(names, " or ")
}

// example is a reply in the form that this run would accept.
func (b Briefing) example(id Identity) string {
	i := slices.IndexFunc(b.Lanes, func(l Lane) bool { return l.Edits })
	if i < 0 || b.Format1 {
		return b.exampleCommand(id).Envelope()
	}
	command := strings.TrimSuffix(encode(id), "}") + `,"action":"dispatch",
"jobs":[{"lane":` + encode(b.Lanes[i].Name) + `,"task_block":"fix"}],
"final_delivery_text":"Add subtracted its arguments. It now adds them (sum.go)."}`
	const edit = "sum.go\n<<<<<<< SEARCH\n\treturn a - b\n=======\n\treturn a + b\n>>>>>>> REPLACE"
	return "One message that edits a file and finishes:\n\n````\n" + openControl + command + closeControl + "\n" + wrap(blockTag, "fix", id.RequestID, edit) + "\n````"
}

func (b Briefing) exampleCommand(id Identity) Command {
	if len(b.Lanes) == 0 {
		return Command{Identity: id, Action: Blocked, Reason: "No lane is available."}
	}
	job := JobSpec{Key: fmt.Sprintf("look-%d", id.Round), Task: "Say what this project is and how it is tested."}
	lane := b.Lanes[0]
	if i := slices.IndexFunc(b.Lanes, func(l Lane) bool { return l.ExampleTask != "" }); i >= 0 {
		lane, job.Task = b.Lanes[i], b.Lanes[i].ExampleTask
	}
	job.Lane, job.Mode = lane.Name, Advise
	if !slices.Contains(lane.Modes, Advise) {
		job.Mode = Work
	}
	return Command{Identity: id, Action: Dispatch, Jobs: []JobSpec{job}}
}
