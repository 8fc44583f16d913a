package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline"
)

// detachedName is the hidden command of a driver in the background. It reads
// its runSpec from standard input, where ps does not show it, and prints a report.
const detachedName = "detached-driver"

// A report says that a detached driver holds its run, or why it does not.
type report struct {
	RunID string
	Error *cueline.Error
}

// detach starts a driver that outlives this process, and returns once it holds
// the run.
func (a *app) detach(ctx context.Context, o runSpec) (runID string, _ error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	o.Detached = true
	spec, err := json.Marshal(o)
	if err != nil {
		return "", err
	}
	driver := exec.Command(self, detachedName)
	driver.Stdin = bytes.NewReader(spec)
	leaveTerminal(driver)
	reports, err := driver.StdoutPipe()
	if err == nil {
		err = driver.Start()
	}
	if err != nil {
		return "", fmt.Errorf("cannot start a background process: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = driver.Process.Signal(os.Interrupt) })()

	var r report
	if err := json.NewDecoder(reports).Decode(&r); err != nil {
		return "", fmt.Errorf("the background process ended before it took the run; try without --detach: %w", errors.Join(err, driver.Wait()))
	}
	go driver.Wait() //nolint:errcheck // only so that it leaves no zombie
	if r.Error != nil {
		return r.RunID, r.Error
	}
	return r.RunID, nil
}

// continueDetached gives a run a driver in the background, with no flag given.
func (a *app) continueDetached(ctx context.Context, runID string) error {
	state, err := cueline.LoadState(ctx, runID, a.options)
	if err != nil || state.Status.Final() {
		return err
	}
	if state.Workdir == "" {
		return failure(codeSetting, "continue it once with `cueline continue`, in its project", "the run has recorded no workdir")
	}
	o, err := a.specFor(newRunFlags(&cobra.Command{}), state)
	if err == nil {
		o.RequireSecrets = true // nobody would read a warning
		_, err = a.detach(ctx, o)
	}
	return err
}

// wasDetached reports whether the run's latest driver ran in the background.
func wasDetached(run *cueline.State) bool { return run.Labels[detachedLabel] == "true" }

func (a *app) detachedCommand() *cobra.Command {
	return &cobra.Command{
		Use: detachedName, Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			a.accepted = true
			var o runSpec
			if err := json.NewDecoder(a.in.File).Decode(&o); err != nil {
				return err
			}
			var once sync.Once
			tell := func(r report) { once.Do(func() { _ = a.out.PrintJSON(r) }) }

			a.storeURL = o.Store
			err := a.open(cmd.Context())
			if err == nil {
				err = a.drive(cmd.Context(), o, watcher{
					onEvent:       func(e cueline.Event) { tell(report{RunID: e.RunID}) },
					warn:          func(string) {},
					awaitApproval: true,
				}).err
			}
			last := report{RunID: o.RunID}
			if err != nil {
				last.Error = coded(err)
			}
			tell(last)
			return nil
		},
	}
}
