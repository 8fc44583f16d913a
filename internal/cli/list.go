package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/steer"
	"github.com/cueline-go/cueline/internal/cli/terminal"
	"github.com/cueline-go/cueline/internal/cli/view"
	"github.com/cueline-go/cueline/internal/display"
)

// A listed is a run as runs --json prints it.
type listed struct {
	RunID     string         `json:"run_id"`
	Status    cueline.Status `json:"status"`
	Code      cueline.Code   `json:"code"`
	Message   string         `json:"message,omitempty"`
	Driven    bool           `json:"driven"`
	Round     int            `json:"round"`
	Request   string         `json:"request,omitempty"`
	Workdir   string         `json:"workdir,omitempty"`
	Project   string         `json:"project,omitempty"`
	Parent    string         `json:"parent,omitempty"`
	CreatedAt time.Time      `json:"created_at,omitzero"`
	UpdatedAt time.Time      `json:"updated_at,omitzero"`
}

const unreadable cueline.Status = "unreadable"

func listedOf(run cueline.Listing) listed {
	s := run.State
	if s == nil {
		return listed{RunID: run.RunID, Status: unreadable, Code: coded(run.Err).Code, Message: coded(run.Err).Message}
	}
	l := listed{RunID: s.RunID, Status: s.Status, Driven: s.Driven, Round: s.Round, Request: s.Request, Workdir: s.Workdir, Project: steer.Project(s), CreatedAt: s.CreatedAt, UpdatedAt: s.UpdatedAt}
	if s.Parent != nil {
		l.Parent = s.Parent.RunID
	}
	if s.Pause != nil {
		l.Code, l.Message = s.Pause.Code, s.Pause.Message
	}
	return l
}

func (a *app) runsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "runs", Short: "List the runs, newest first", Args: cobra.NoArgs}
	here := cmd.Flags().Bool("here", false, "only those of the current project")
	cmd.RunE = a.action(func(ctx context.Context, _ []string) error {
		runs, err := a.newestFirst(ctx)
		if *here {
			runs = slices.DeleteFunc(runs, func(run cueline.Listing) bool { return run.State == nil || !isOfThisProject(run.State) })
		}
		switch {
		case err != nil:
			return err
		case a.json:
			list := []listed{}
			for _, run := range runs {
				list = append(list, listedOf(run))
			}
			return a.out.PrintJSON(list)
		case len(runs) == 0:
			a.out.Println("No runs.")
			return nil
		}
		a.printRuns(runs)
		return nil
	})
	return a.withJSON(cmd)
}

func (a *app) printRuns(runs []cueline.Listing) {
	names := projectNames(runs)
	rows := [][]string{{"RUN", "STATUS", "ROUND", "UPDATED", "PROJECT", "REQUEST"}}
	for _, run := range runs {
		if s := run.State; s != nil {
			rows = append(rows, []string{s.RunID, view.Status(a.out, s), fmt.Sprint(s.Round), display.Ago(s.UpdatedAt), display.Line(names[steer.Project(s)]), display.Headline(s.Request)})
		} else {
			rows = append(rows, []string{run.RunID, a.out.Paint(terminal.Red, string(unreadable)), "-", "-", "-", display.Line(run.Err.Error())})
		}
	}
	a.out.Table("", rows)
}

// projectNames names each project by its folder, or by its whole path if another
// project's folder has the same name.
func projectNames(runs []cueline.Listing) map[string]string {
	names, first := map[string]string{"": "-"}, map[string]string{}
	for _, run := range runs {
		if run.State == nil || names[steer.Project(run.State)] != "" {
			continue
		}
		dir := steer.Project(run.State)
		if other, taken := first[filepath.Base(dir)]; taken {
			names[dir], names[other] = dir, other
		} else {
			names[dir], first[filepath.Base(dir)] = filepath.Base(dir), dir
		}
	}
	return names
}

// A startedJob is a line of the jobs command.
type startedJob struct {
	RunID     string    `json:"run_id"`
	JobID     string    `json:"job_id"`
	JobKey    string    `json:"job_key"`
	Execution string    `json:"execution"`
	Status    string    `json:"status"`
	StartedAt time.Time `json:"started_at"`

	Kind      controller.JobKind `json:"kind"`
	Isolated  bool               `json:"isolated,omitempty"`
	OneOf     string             `json:"one_of,omitempty"`
	For       string             `json:"for,omitempty"`
	Merged    bool               `json:"merged,omitempty"`
	NotMerged string             `json:"not_merged,omitempty"`

	note string
}

func (a *app) jobsCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use: "jobs [RUN]", Short: "List the jobs that have started, in one run or in all, oldest first",
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: a.complete,
		RunE: a.action(func(ctx context.Context, args []string) error {
			runs, err := a.namedOrAll(ctx, args)
			if err != nil {
				return err
			}
			jobs := a.startedJobs(runs)
			if a.json {
				return a.out.PrintJSON(jobs)
			} else if len(jobs) == 0 {
				a.out.Println("No jobs.")
			}
			for _, job := range jobs {
				fields := []string{job.JobID, job.Execution, job.Status, job.StartedAt.UTC().Format("2006-01-02T15:04:05.000Z")}
				if job.note != "" {
					fields = append(fields, job.JobKey+": "+job.note)
				}
				a.out.Fields(fields...)
			}
			return nil
		}),
	})
}

func (a *app) startedJobs(runs []cueline.Listing) []startedJob {
	jobs := []startedJob{}
	for _, run := range runs {
		if run.State == nil {
			a.complain(run.Err)
			continue
		}
		for _, job := range run.State.Jobs {
			execution := "foreground"
			if job.Spec.Background {
				execution = "background"
			}
			if !job.StartedAt.IsZero() {
				jobs = append(jobs, startedJob{
					RunID: run.RunID, JobID: job.ID, JobKey: job.Spec.Key, Execution: execution, Status: string(job.Status), StartedAt: job.StartedAt,
					Kind: job.Kind, Isolated: job.Spec.IsIsolated(), OneOf: job.Spec.OneOf, For: job.For, Merged: job.Merged, NotMerged: job.NotMerged,
					note: view.JobNote(job),
				})
			}
		}
	}
	slices.SortStableFunc(jobs, func(x, y startedJob) int { return x.StartedAt.Compare(y.StartedAt) })
	return jobs
}
