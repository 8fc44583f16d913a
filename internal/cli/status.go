package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/internal/cli/steer"
	"github.com/cueline-go/cueline/internal/cli/terminal"
	"github.com/cueline-go/cueline/internal/cli/view"
	"github.com/cueline-go/cueline/internal/display"
)

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status RUN",
		Short:   "Say what a run is doing, whether it needs you, and what to type next",
		Example: "  cueline status last",
		Args:    cobra.ExactArgs(1),
	}
	return a.onRun(a.withJSON(cmd), func(ctx context.Context, state *cueline.State, _ []string) error {
		state, err := a.runs().Load(ctx, state.RunID)
		if err != nil {
			return err
		}
		if a.json {
			return a.out.PrintJSON(a.resultOf(ctx, outcome{state: state}))
		}
		a.out.Printf("%s %s\n", a.out.Paint(terminal.Bold, state.RunID), view.Status(a.out, state))
		a.printFacts(state)
		a.printOutcome(ctx, a.out, state)
		if undone := a.undoneFiles(ctx, state); undone.Total > 0 {
			view.Heading(a.out, "Undone since, with these changes")
			view.PrintChanges(a.out, undone, view.FewFiles)
		}
		view.PrintJobs(a.out, state.Jobs)
		if state.FinalDeliveryText != "" {
			view.Heading(a.out, "The controller says")
			a.out.Println(terminal.Indented("  ", display.Plain(state.FinalDeliveryText)))
		}
		a.printNext(ctx, a.out, state)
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
	var parent string
	if state.Parent != nil {
		parent = state.Parent.RunID
	}
	var rows [][]string
	for _, fact := range [][2]string{
		{"request", display.Headline(state.Request)}, {"follows up", parent}, {"workdir", state.Workdir}, {"controller", controller},
		{"round", round}, {"updated", display.Ago(state.UpdatedAt)},
	} {
		if value := display.Line(fact[1]); value != "" {
			rows = append(rows, []string{a.out.Paint(terminal.Faint, fact[0]), value})
		}
	}
	a.out.Table("  ", rows)
}
