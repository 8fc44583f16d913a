package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/internal/display"
	"github.com/cueline-go/cueline/receipt"
)

func (a *app) receiptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "receipt RUN",
		Short:             "Print a summary for a pull request: what was claimed, seen and not verified",
		Example:           "  cueline receipt last > receipt.md",
		ValidArgsFunction: a.complete,
	}
	private := cmd.Flags().Bool("private", false, "keep the conversation's URL and local paths")
	chain := cmd.Flags().Bool("chain", false, "cover the runs that this one follows up too")
	schema := cmd.Flags().Bool("schema", false, "print the JSON Schema of the --json form; takes no RUN")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if *schema {
			return cobra.NoArgs(cmd, args)
		}
		return cobra.ExactArgs(1)(cmd, args)
	}
	cmd.RunE = a.action(func(ctx context.Context, args []string) error {
		if *schema {
			a.out.Println(string(receipt.Schema()))
			return nil
		}
		state, err := a.loadRun(ctx, args[0])
		if err != nil {
			return err
		}
		how := receipt.Options{Private: *private, Mask: a.options.Mask}
		r := receipt.New(state, how)
		if *chain {
			if r, err = receipt.LoadChain(ctx, state.RunID, a.options, how); err != nil {
				return err
			}
		}
		if a.json {
			return a.out.PrintJSON(r)
		}
		a.out.Println(display.Plain(r.Markdown()))
		return nil
	})
	return a.withJSON(cmd)
}

// A verdict is what verify --json prints.
type verdict struct {
	RunID    string         `json:"run_id"`
	Verified bool           `json:"verified"`
	Status   cueline.Status `json:"status,omitempty"`
	Head     eventlog.Head  `json:"head,omitzero"`
	Error    *cueline.Error `json:"error,omitempty"`
}

func (a *app) verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "verify RUN",
		Short:             "Check that a run's log is unaltered, and that the run obeyed the rules",
		Example:           "  cueline verify last --receipt receipt.md",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.complete,
	}
	file := cmd.Flags().String("receipt", "", "also check that the log matches the receipt in `FILE`")
	cmd.RunE = a.action(func(ctx context.Context, args []string) error {
		id, err := a.findRun(ctx, args[0])
		if err != nil {
			return err
		}
		var head string
		if cmd.Flags().Changed("receipt") {
			if head, err = a.receiptHead(*file, id); err != nil {
				return err
			}
		}
		state, err := cueline.Verify(ctx, id, head, a.options)
		switch {
		case a.json && err != nil:
			_ = a.out.PrintJSON(verdict{RunID: id, Error: coded(err)}) // err matters more
		case a.json:
			return a.out.PrintJSON(verdict{RunID: id, Verified: true, Status: state.Status, Head: state.Head})
		case err == nil:
			a.printVerified(state, head)
		}
		return err
	})
	return a.withJSON(cmd)
}

func (a *app) printVerified(state *cueline.State, head string) {
	a.out.Printf("%s verified: %s, and the run is %s\nhead %s\n", state.RunID,
		display.Count(int(state.Head.Sequence), "event"), state.Status, state.Head.Hash)
	if head == state.Head.Hash {
		a.out.Println("The receipt matches the log.")
	} else if head != "" {
		a.out.Println("The receipt matches an earlier point of the log; the run has gone on since.")
	}
}

func (a *app) receiptHead(file, runID string) (string, error) {
	text, err := a.readText(file)
	if err != nil {
		return "", err
	}
	of, head, err := receipt.Head([]byte(text))
	if err != nil {
		return "", failure(codeInput, "", "%s: %w", file, err)
	}
	if of != runID {
		return "", failure(controller.CodeVerifyFailed, "verify that run", "the receipt is of run %s, not of %s", of, runID)
	}
	return head, nil
}
