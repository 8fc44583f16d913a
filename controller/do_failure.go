package controller

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/controller/internal/core"
	"github.com/cueline-go/cueline/internal/failures"
	"github.com/cueline-go/cueline/runner"
)

// A failure brings up to maxExcerpts places in the source, with the lines around each.
const (
	maxExcerpts             = 6
	linesBefore, linesAfter = 12, 6
)

// explainFailure adds to the facts of a failed program what saves the controller a
// round of reading: failures from the middle of a long output, and their source.
func (d deps) explainFailure(ctx context.Context, t core.JobTask, f *core.JobFacts) {
	o := f.Outcome
	if d.setup.Format == 1 || t.Builtin != "" || d.isSimulator() || o.Status != runner.Failed && o.Status != runner.TimedOut {
		return
	}
	// The local runner keeps more of an output than its Outcome holds.
	if spooler, ok := d.Runner.(interface {
		Output(string) (*os.File, error)
	}); ok && (o.Tail != "" || len(o.Output) > 4*core.MaxFailures) && t.Resolved.Format == runner.Text && !t.Resolved.ACP {
		if spool, err := spooler.Output(t.Job.ID); err == nil {
			f.Failures, _ = failures.CutReader(spool, core.MaxFailures/2)
			spool.Close()
		}
	}
	locations := failures.Locations(f.Failures + o.Output + o.Tail)
	if len(locations) == 0 {
		return
	}
	files, _ := d.listFiles(ctx) // what is not found is not shown
	var source strings.Builder
	var shown []failures.Location
	for _, at := range failures.Resolve(locations, t.Resolved.Workspace, files) {
		isNear := func(other failures.Location) bool {
			return other.Path == at.Path && other.Line-linesBefore < at.Line && at.Line < other.Line+linesAfter
		}
		if len(shown) == maxExcerpts || slices.ContainsFunc(shown, isNear) {
			continue
		}
		if file, err := d.files.Load(at.Path); err == nil && at.Line <= strings.Count(file.Text, "\n") {
			source.WriteString(file.Excerpt(at.Line-linesBefore, at.Line+linesAfter))
			shown = append(shown, at)
		}
	}
	f.Source = source.String()
}
