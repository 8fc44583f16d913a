package view

import (
	"fmt"
	"slices"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/terminal"
	"github.com/cueline-go/cueline/internal/display"
)

// FewFiles is how many changed files a summary lists.
const FewFiles = 20

// SourceChanges returns the listed changes, less the untracked files that checks wrote.
func SourceChanges(changes cueline.Changes) []controller.Change {
	return slices.DeleteFunc(slices.Clone(changes.Files), func(c controller.Change) bool { return c.Output })
}

// PrintChanges lists up to most changed files, each with who wrote it, and says what
// is not known.
func PrintChanges(out *terminal.Stream, changes cueline.Changes, most int) {
	var rows [][]string
	for _, change := range changes.Files[:min(len(changes.Files), most)] {
		lines := out.Paint(terminal.Green, fmt.Sprint("+", change.Insertions)) + " " + out.Paint(terminal.Red, fmt.Sprint("-", change.Deletions))
		rows = append(rows, []string{string(change.Kind), lines, display.Line(display.Reveal(change.Path)), out.Paint(terminal.Faint, author(change))})
	}
	out.Table("  ", rows)
	if more := changes.Total - len(rows); more > 0 {
		out.Println("  and " + display.Count(more, "more file"))
	}
	if changes.Unknown != "" {
		out.Println("  " + out.Paint(terminal.Yellow, "unknown: "+display.Line(changes.Unknown)))
	}
	for _, note := range changes.Notes {
		out.Println("  " + display.Line(note))
	}
}

func author(c controller.Change) string {
	switch job, check := display.Line(c.Job), display.Line(c.Check); {
	case job != "" && check != "":
		return "by job " + job + ", then by the check " + check
	case job != "":
		return "by job " + job
	case check != "":
		return "by the check " + check
	}
	return ""
}

// PrintAllChanges lists apart what jobs changed, what only checks wrote, and what
// anybody else changed meanwhile.
func PrintAllChanges(out *terminal.Stream, own, others cueline.Changes, most int) {
	own, ofChecks := splitOffChecks(own)
	printSection(out, "Changes", own, most)
	printChangesOfOthers(out, ofChecks, others, most)
}

// PrintPatchNotes says which files of a patch are the checks', and what it leaves out.
func PrintPatchNotes(out *terminal.Stream, own, others cueline.Changes) {
	_, ofChecks := splitOffChecks(own)
	printChangesOfOthers(out, ofChecks, others, FewFiles)
}

func printChangesOfOthers(out *terminal.Stream, ofChecks, others cueline.Changes, most int) {
	printSection(out, "Changed while a check ran", ofChecks, most)
	printSection(out, "Changed meanwhile, not by a work job or a check", others, most)
}

func splitOffChecks(all cueline.Changes) (rest, ofChecks cueline.Changes) {
	rest, rest.Files = all, nil
	for _, c := range all.Files {
		if c.Job == "" && (c.Check != "" || c.Output) {
			ofChecks.Files = append(ofChecks.Files, c)
		} else {
			rest.Files = append(rest.Files, c)
		}
	}
	ofChecks.Total = len(ofChecks.Files)
	rest.Total -= ofChecks.Total
	return rest, ofChecks
}

func printSection(out *terminal.Stream, title string, changes cueline.Changes, most int) {
	if changes.Total > 0 || changes.Unknown != "" || len(changes.Notes) > 0 {
		Heading(out, title)
		PrintChanges(out, changes, most)
	}
}
