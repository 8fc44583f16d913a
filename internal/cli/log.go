package cli

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/terminal"
	"github.com/cueline-go/cueline/internal/cli/view"
	"github.com/cueline-go/cueline/internal/display"
)

func (a *app) logCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "log RUN",
		Short:   "Print a run's timeline",
		Long:    "Print a run's timeline. With --json, print each event on a line. To read on later,\ngive the last event's sequence number to --after.",
		Example: "  cueline log -f last\n  cueline log --json --after 40 last",
		Args:    cobra.ExactArgs(1),
	}
	follow := cmd.Flags().BoolP("follow", "f", false, "go on until the run has ended")
	after := cmd.Flags().Int64("after", 0, "begin after the event with this `SEQUENCE`")
	full := cmd.Flags().Bool("full", false, "include the text of prompts and replies")
	return a.onRun(a.withJSON(cmd), func(ctx context.Context, state *cueline.State, _ []string) error {
		if !*follow && *after >= state.Head.Sequence {
			return nil
		}
		var day string
		for e, err := range cueline.Follow(ctx, state.RunID, *after, a.options) {
			if ctx.Err() != nil {
				return nil // Ctrl-C is how one stops following
			} else if err != nil {
				return err
			}
			if a.json {
				err = a.out.PrintJSON(e)
			} else {
				a.printEvent(e, &day, *full)
			}
			if err != nil || a.out.Failed != nil || !*follow && e.Sequence == state.Head.Sequence {
				return err
			}
			if e.Status == cueline.Paused && e.Sequence >= state.Head.Sequence && !a.json {
				a.suggest(ctx, state.RunID)
			}
		}
		return nil
	})
}

// suggest tells a follower what a paused run needs.
func (a *app) suggest(ctx context.Context, runID string) {
	if state, err := cueline.LoadState(ctx, runID, a.options); err == nil && state.Status == cueline.Paused {
		view.PrintWaiting(a.err, state)
		a.printNext(ctx, a.err, state)
	}
}

func (a *app) printEvent(e cueline.Event, day *string, full bool) {
	if today := e.Timestamp.Local().Format(time.DateOnly); today != *day {
		*day = today
		a.out.Println(a.out.Paint(terminal.Bold, today))
	}
	if full || e.Type != controller.EventJobRegistered {
		a.out.Println(view.EventLine(a.out, e))
	}
	a.out.Print(view.Notices(a.out, nil, e.Warnings))
	if e.Text != "" && (full || e.Type == controller.EventRunCreated || e.Status.Final()) {
		a.out.Println(view.Quoted(a.out, "          ", display.Plain(e.Text)))
	}
}

func (a *app) outputCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "output RUN JOB",
		Short: "Print what a job printed",
		Long: `Print a job's output as the log holds it: with secrets masked, and cut to 256 KiB.
For a job that still runs, print what it has printed so far.`,
		Example: "  cueline output last tests\n  cueline output --raw last tests > tests.log",
		Args:    cobra.ExactArgs(2),
	}
	raw := cmd.Flags().Bool("raw", false, "print the whole output instead: up to 64 MiB, with secrets unmasked")
	return a.onRun(a.withJSON(cmd), func(_ context.Context, state *cueline.State, args []string) error {
		job, ok := state.Job(args[0])
		switch {
		case !ok:
			return failure(controller.CodeJobNotFound, "see `"+a.commandOn("status", state.RunID)+"` for its jobs", "run %s has no job %q", state.RunID, args[0])
		case a.json:
			return a.out.PrintJSON(job)
		case *raw || job.Status.Active():
			return a.printSpool(job, *raw && !a.out.IsTerminal)
		case job.Output != "":
			a.out.Println(display.Plain(job.Output))
		}
		if job.Error != "" {
			a.err.Printf("job %s %s: %s\n", display.Line(job.Spec.Key), view.JobStatus(a.err, job.Status), display.Line(job.Error))
		}
		return nil
	})
}

func (a *app) printSpool(job cueline.Job, exact bool) error {
	spool, err := a.process.Output(job.ID)
	if errors.Is(err, fs.ErrNotExist) {
		a.err.Printf("job %s is %s, and its raw output is not on this machine\n", job.Spec.Key, job.Status)
		return nil
	} else if err != nil {
		return err
	}
	defer spool.Close()
	if exact {
		_, err = io.Copy(a.out, spool)
		return err
	}
	return a.printLines(spool, display.Plain)
}

// printLines prints each line, with its line break, as convert returns it.
func (a *app) printLines(text io.Reader, convert func(line string) string) error {
	out := bufio.NewWriter(a.out)
	for lines := bufio.NewReader(text); ; {
		line, err := lines.ReadString('\n')
		if _, err := out.WriteString(convert(line)); err != nil {
			return err
		}
		if err == io.EOF {
			return out.Flush()
		} else if err != nil {
			return errors.Join(err, out.Flush())
		}
	}
}
