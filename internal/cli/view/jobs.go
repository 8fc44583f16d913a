package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/terminal"
	"github.com/cueline-go/cueline/internal/display"
	"github.com/cueline-go/cueline/runner"
)

func jobStyle(status runner.Status) terminal.Style {
	return cmp.Or(map[runner.Status]terminal.Style{
		runner.Pending: terminal.Faint, runner.Running: terminal.Cyan, runner.Succeeded: terminal.Green, runner.Cancelled: terminal.Yellow,
	}[status], terminal.Red)
}

// JobStatus is a job's status in its colour.
func JobStatus(out *terminal.Stream, status runner.Status) string {
	return out.Paint(jobStyle(status), display.Line(string(status)))
}

// role says how a job relates to others. It is empty for an ordinary job.
func role(job cueline.Job) string {
	switch other := display.Line(job.For); {
	case job.Kind == controller.MergeJob:
		return "merges " + other
	case job.Kind == controller.CheckJob && other != "":
		return "tests the rival " + other
	case other != "":
		return "continues " + other
	case job.Spec.OneOf != "":
		return "rival for " + display.Line(job.Spec.OneOf)
	case job.Spec.IsIsolated():
		return "isolated"
	}
	return ""
}

// JobNote is a job's role and what became of its changes, as in "rival for fix, merged".
// It is empty for an ordinary job.
func JobNote(job cueline.Job) string {
	parts := []string{role(job)}
	switch {
	case job.Held:
		parts = append(parts, "paused by you")
	case job.Merged:
		parts = append(parts, "merged")
	case job.NotMerged != "":
		parts = append(parts, "not merged")
	}
	return strings.TrimPrefix(strings.Join(parts, ", "), ", ")
}

// maxJobs is how many of a run's latest jobs are listed.
const maxJobs = 20

// PrintJobs lists a run's latest jobs, and all that are active.
func PrintJobs(out *terminal.Stream, jobs []cueline.Job) {
	var rows [][]string
	anyNote := slices.ContainsFunc(jobs, func(job cueline.Job) bool { return JobNote(job) != "" })
	for i, job := range jobs {
		if i < len(jobs)-maxJobs && !job.Status.Active() && !job.Held {
			continue
		}
		var took string
		if !job.StartedAt.IsZero() {
			took = display.Duration(cmp.Or(job.FinishedAt, time.Now()).Sub(job.StartedAt))
		}
		row := []string{display.Line(job.Spec.Key), JobStatus(out, job.Status), took, display.Line(cmp.Or(job.Candidate, job.Spec.Lane))}
		if anyNote {
			row = append(row, JobNote(job))
		}
		rows = append(rows, append(row, out.Paint(terminal.Faint, display.Headline(cmp.Or(job.Error, job.NotMerged, job.Report().Changes, job.Spec.Task)))))
	}
	if len(rows) < len(jobs) {
		printTable(out, fmt.Sprintf("Jobs (the latest of %d)", len(jobs)), rows)
	} else {
		printTable(out, "Jobs", rows)
	}
}

// HeldJobs shows all of what a person is asked to approve.
func HeldJobs(out *terminal.Stream, approval *controller.Approval) string {
	var text strings.Builder
	for _, job := range approval.Jobs {
		about := []string{string(job.Mode), "lane " + job.Lane}
		for _, detail := range [][2]string{
			{"runner", job.Runner}, {"in", job.Workdir}, {"after", strings.Join(job.After, " ")}, {"owns", strings.Join(job.Owns, " ")},
			{"rival for", job.OneOf}, {"resumes", job.Resume},
		} {
			if detail[1] != "" {
				about = append(about, detail[0]+" "+detail[1])
			}
		}
		if job.Isolated {
			about = append(about, "isolated")
		}
		if job.Network {
			about = append(about, "with network")
		}
		fmt.Fprintf(&text, "  %s  %s\n%s\n", out.Paint(terminal.Bold, job.Key), display.Line(display.Reveal(strings.Join(about, ", "))),
			Quoted(out, "  ", display.Reveal(job.Task)))
	}
	for _, risk := range approval.Risks {
		text.WriteString("  " + out.Paint(terminal.Yellow, "! "+display.Line(risk)) + "\n")
	}
	return text.String()
}

// Quoted puts a bar before each line of somebody else's text, so that none can pass
// for cueline's own.
func Quoted(out *terminal.Stream, indent, text string) string {
	return terminal.Indented(indent+out.Paint(terminal.Faint, "│")+" ", text)
}
