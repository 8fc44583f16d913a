package runner_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/cueline-go/cueline/runner"
)

func ExampleProcess() {
	home, err := os.MkdirTemp("", "home")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(home)

	ctx := context.Background()
	job := runner.Job{ID: "job_1", Argv: []string{"go", "env", "GOFLAGS"}, Env: []string{"GOFLAGS=-v"}}
	if _, err := runner.NewProcess(home).Run(ctx, job); err != nil {
		log.Panic(err)
	}

	// A later process gets the same outcome, and the job does not run again.
	out, err := runner.NewProcess(home).Reattach(ctx, job)
	if err != nil {
		log.Panic(err)
	}
	fmt.Print(out.Status, " ", out.Output)
	// Output: succeeded -v
}

func ExampleKeeper() {
	// First in main. In a keeper process it does not return.
	runner.Keeper()

	// Cancelling a job's context with this cause now leaves the job running.
	_, stop := context.WithCancelCause(context.Background())
	stop(runner.ErrDetached)
}
