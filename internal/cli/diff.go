package cli

import (
	"context"
	"errors"
	"io"
	"math"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/internal/cli/terminal"
	"github.com/cueline-go/cueline/internal/cli/view"
	"github.com/cueline-go/cueline/internal/display"
)

// A difference is what diff --json prints.
type difference struct {
	Changes      cueline.Changes `json:"changes"`
	Patch        string          `json:"patch"`
	OtherChanges cueline.Changes `json:"other_changes,omitzero"`
}

func (a *app) diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff RUN [JOB]",
		Short: "Print what a run, or one job, changed",
		Long: `Print what a run, or one job, changed, as a patch that git apply reads. Standard
error names the files that checks wrote, and what others changed meanwhile.`,
		Example: "  cueline diff .\n  cueline diff . --stat --chain\n  cueline diff . fix > fix.patch",
		Args:    cobra.RangeArgs(1, 2),
	}
	stat := cmd.Flags().Bool("stat", false, "list the files, with their line counts and who wrote them, in place of the patch")
	chain := cmd.Flags().Bool("chain", false, "cover the runs that this one follows up too")
	return a.onRun(a.withJSON(cmd), func(ctx context.Context, state *cueline.State, args []string) error {
		name := strings.Join(args, "")
		if *chain && len(args) > 0 {
			return misusef("--chain covers whole runs; leave out the job")
		}
		d := difference{Changes: state.Changes, OtherChanges: state.OtherChanges}
		if name != "" {
			job, _ := state.Job(name) // Diff refuses a job that is not there
			d = difference{Changes: job.Changes}
		}
		if state.Parent != nil && !*chain && name == "" && !a.json {
			defer a.err.Print(view.Notices(a.err, []string{"this is only the follow-up's work; add --chain to include the earlier runs', as commit does"}, nil))
		}
		write := func(out io.Writer) (err error) {
			if *chain {
				d.Changes, err = cueline.DiffChain(ctx, out, state.RunID, a.options)
				return err
			}
			return cueline.Diff(ctx, out, state.RunID, name, a.options)
		}
		if !a.json && !*stat {
			err := a.printPatch(write)
			view.PrintPatchNotes(a.err, d.Changes, d.OtherChanges)
			return err
		}

		var patch strings.Builder
		err := write(map[bool]io.Writer{true: io.Discard, false: &patch}[*stat])
		switch d.Patch = patch.String(); {
		case err != nil && d.Changes.Unknown == "":
			return err
		case a.json:
			return errors.Join(err, a.out.PrintJSON(d))
		}
		a.printStat(d)
		return err
	})
}

func (a *app) printStat(d difference) {
	files := display.Count(d.Changes.Total, "file") + " changed"
	var insertions, deletions int
	for _, c := range d.Changes.Files {
		insertions, deletions = insertions+c.Insertions, deletions+c.Deletions
	}
	switch {
	case d.Changes.Unknown != "":
		a.out.Println("What changed is not fully known.")
	case len(d.Changes.Files) < d.Changes.Total:
		a.out.Println(files + "; pipe the patch to `git apply --stat` to list them all")
	default:
		a.out.Printf("%s, +%d -%d\n", files, insertions, deletions)
	}
	view.PrintAllChanges(a.out, d.Changes, d.OtherChanges, math.MaxInt)
}

// printPatch prints a patch exactly to a pipe, and in colour to a terminal.
func (a *app) printPatch(write func(io.Writer) error) error {
	if !a.out.IsTerminal {
		return write(a.out)
	}
	patch, writer := io.Pipe()
	var writing sync.WaitGroup
	defer writing.Wait()
	defer patch.Close()
	writing.Go(func() { writer.CloseWithError(write(writer)) })
	return a.printLines(patch, func(line string) string {
		if line == "" {
			return ""
		}
		look := map[byte]terminal.Style{'+': terminal.Green, '-': terminal.Red, '@': terminal.Cyan, 'd': terminal.Bold}[line[0]]
		return a.out.Paint(look, strings.TrimSuffix(display.Reveal(line), "\n")) + "\n"
	})
}
