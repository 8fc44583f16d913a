package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/internal/cli/steer"
	"github.com/cueline-go/cueline/internal/cli/terminal"
	"github.com/cueline-go/cueline/internal/cli/view"
	"github.com/cueline-go/cueline/internal/display"
)

// maxJobs is how many of a run's latest jobs status lists.
const maxJobs = 20

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status RUN",
		Short:   "Say what a run is doing, whether it needs you, and what to type next",
		Example: "  cueline status last",
		Args:    cobra.ExactArgs(1),
	}
	return a.onRun(a.withJSON(cmd), func(_ context.Context, state *cueline.State, _ []string) error {
		if a.json {
			return a.out.PrintJSON(a.resultOf(state, nil))
		}
		a.out.Printf("%s %s\n", a.out.Paint(terminal.Bold, state.RunID), view.Standing(a.out, state))
		a.printFacts(state)
		a.printOutcome(a.out, state)
		a.printJobs(state)
		if state.FinalDeliveryText != "" {
			a.out.Println("\n" + a.out.Paint(terminal.Bold, "The controller says") + "\n" + terminal.Indented("  ", display.Plain(state.FinalDeliveryText)))
		}
		a.printNext(a.out, state)
		return nil
	})
}

func (a *app) printFacts(state *cueline.State) {
	round := fmt.Sprint(state.Round)
	if state.RoundLimit > 0 {
		round += fmt.Sprint(" of ", state.RoundLimit)
	}
	if turn := state.Turn; turn != nil && steer.HasDriver(state) && time.Now().Before(turn.RetryAt) {
		round += ", asking again in " + display.Duration(time.Until(turn.RetryAt))
	} else if turn != nil && steer.HasDriver(state) {
		round += ", asked " + display.Duration(time.Since(turn.AskedAt)) + " ago"
	}
	controller := state.Adapter
	if state.Address != state.Adapter {
		controller += " " + state.Address
	}
	var rows [][]string
	for _, fact := range [][2]string{
		{"request", display.Headline(state.Request)}, {"workdir", state.Workdir}, {"controller", controller},
		{"round", round}, {"updated", display.Ago(state.UpdatedAt)}, {"no checkpoints", state.NoCheckpoints},
	} {
		if value := display.Line(fact[1]); value != "" {
			rows = append(rows, []string{a.out.Paint(terminal.Faint, fact[0]), value})
		}
	}
	a.out.Table("  ", rows)
}

func (a *app) printJobs(state *cueline.State) {
	if len(state.Jobs) == 0 {
		return
	}
	var rows [][]string
	for i, job := range state.Jobs {
		if i < len(state.Jobs)-maxJobs && !job.Status.Active() {
			continue
		}
		var took string
		if !job.StartedAt.IsZero() {
			took = display.Duration(cmp.Or(job.FinishedAt, time.Now()).Sub(job.StartedAt))
		}
		rows = append(rows, []string{
			display.Line(job.Spec.Key), view.PaintJobStatus(a.out, job.Status), took, display.Line(cmp.Or(job.Candidate, job.Spec.Lane)),
			a.out.Paint(terminal.Faint, display.Headline(cmp.Or(job.Error, job.Report().Changes, job.Spec.Task))),
		})
	}
	title := a.out.Paint(terminal.Bold, "Jobs")
	if len(rows) < len(state.Jobs) {
		title += fmt.Sprintf(" (the latest of %d)", len(state.Jobs))
	}
	a.out.Println("\n" + title)
	a.out.Table("  ", rows)
}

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
	CreatedAt time.Time      `json:"created_at,omitzero"`
	UpdatedAt time.Time      `json:"updated_at,omitzero"`
}

const unreadable cueline.Status = "unreadable"

func listedOf(run cueline.Listing) listed {
	s := run.State
	if s == nil {
		return listed{RunID: run.RunID, Status: unreadable, Code: coded(run.Err).Code, Message: coded(run.Err).Message}
	}
	l := listed{RunID: s.RunID, Status: s.Status, Driven: s.Driven, Round: s.Round, Request: s.Request, Workdir: s.Workdir, CreatedAt: s.CreatedAt, UpdatedAt: s.UpdatedAt}
	if s.Pause != nil {
		l.Code, l.Message = s.Pause.Code, s.Pause.Message
	}
	return l
}

func (a *app) runsCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use: "runs", Short: "List the runs, newest first", Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			runs, err := a.newestFirst(ctx)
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
			rows := [][]string{{"RUN", "STATUS", "ROUND", "UPDATED", "REQUEST"}}
			for _, run := range runs {
				if s := run.State; s != nil {
					rows = append(rows, []string{s.RunID, view.Standing(a.out, s), fmt.Sprint(s.Round), display.Ago(s.UpdatedAt), display.Headline(s.Request)})
				} else {
					rows = append(rows, []string{run.RunID, a.out.Paint(terminal.Red, string(unreadable)), "-", "-", display.Line(run.Err.Error())})
				}
			}
			a.out.Table("", rows)
			return nil
		}),
	})
}

// A startedJob is a line of the jobs command.
type startedJob struct {
	RunID     string    `json:"run_id"`
	JobID     string    `json:"job_id"`
	JobKey    string    `json:"job_key"`
	Execution string    `json:"execution"`
	Status    string    `json:"status"`
	StartedAt time.Time `json:"started_at"`
}

func (a *app) jobsCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use: "jobs", Short: "List the jobs that have started, in all runs, oldest first", Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			jobs, err := a.startedJobs(ctx)
			switch {
			case err != nil:
				return err
			case a.json:
				return a.out.PrintJSON(jobs)
			case len(jobs) == 0:
				a.out.Println("No jobs.")
			}
			for _, job := range jobs {
				a.out.Fields(job.JobID, job.Execution, job.Status, job.StartedAt.UTC().Format("2006-01-02T15:04:05.000Z"))
			}
			return nil
		}),
	})
}

func (a *app) startedJobs(ctx context.Context) ([]startedJob, error) {
	runs, err := cueline.List(ctx, a.options)
	if err != nil {
		return nil, err
	}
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
				jobs = append(jobs, startedJob{run.RunID, job.ID, job.Spec.Key, execution, string(job.Status), job.StartedAt})
			}
		}
	}
	slices.SortStableFunc(jobs, func(x, y startedJob) int { return x.StartedAt.Compare(y.StartedAt) })
	return jobs, nil
}
