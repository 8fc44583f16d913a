package temporal_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"

	"go.temporal.io/sdk/client"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/adapters/temporal"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

func ExampleNew() {
	ctx := context.Background()
	c, err := client.Dial(client.Options{})
	if err != nil {
		log.Panic(err)
	}
	defer c.Close()

	// This is the value for cueline.Options.Runner.
	r, err := temporal.New(ctx, c, temporal.Options{Local: runner.NewProcess("/var/lib/cueline")})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(r.Available(ctx, runner.Job{Lane: "codex", Candidate: "codex", Workspace: "/srv/repos/app", Dir: "/srv/repos/app"}))
}

func ExampleServe() {
	runner.Keeper() // first in main
	c, err := client.Dial(client.Options{})
	if err != nil {
		log.Panic(err)
	}
	defer c.Close()

	err = temporal.Serve(context.Background(), c, temporal.WorkerOptions{
		Home:       "/var/lib/cueline",
		Routing:    routing.Default(),
		Workspaces: []string{"/srv/repos"},
	})
	if err != nil {
		log.Panic(err)
	}
}

// Two rivals run on a worker that never sees the workspace, and the check chooses
// between them. Here one process plays both sides. Start a server first, with
// "temporal server start-dev". The program prints:
//
//	complete: answer, by the job right
func Example_contest() {
	runner.Keeper() // first in main
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	must := func(err error) {
		if err != nil {
			log.Panic(err)
		}
	}
	c, err := client.Dial(client.Options{HostPort: os.Getenv("TEMPORAL_ADDRESS"), Logger: slog.New(slog.DiscardHandler)})
	must(err)
	defer c.Close()
	dir, err := os.MkdirTemp("", "example-")
	must(err)
	defer os.RemoveAll(dir)

	// What both sides agree on: the remote, the programs and the check.
	remote := filepath.Join(dir, "trees.git")
	must(exec.CommandContext(ctx, "git", "init", "--bare", remote).Run())
	programs := &routing.Config{Version: 1, Lanes: map[string]routing.Lane{
		"sh": {Candidates: []routing.Candidate{{ID: "sh", Argv: []string{"sh"}, TaskInput: routing.TaskOnStdin}}},
	}}
	check := []string{"grep", "-q", "42", "answer"}

	// The worker.
	go func() {
		must(temporal.Serve(ctx, c, temporal.WorkerOptions{
			Home: filepath.Join(dir, "worker"), Routing: programs, Remote: remote, Checks: [][]string{check},
		}))
	}()

	// The driver, with a scripted controller.
	home, workdir := filepath.Join(dir, "driver"), filepath.Join(dir, "project")
	must(os.Mkdir(workdir, 0o700))
	r, err := temporal.New(ctx, c, temporal.Options{Local: runner.NewProcess(home), Remote: remote})
	must(err)
	state, err := cueline.Start(ctx, "Write the answer.", cueline.Options{
		Home: home, Workdir: workdir, Runner: r, Routing: programs,
		Policy: cueline.Policy{Checks: []cueline.Check{{Argv: check}}},
		Browser: fake.NewBrowser(fake.Finish("Written.",
			envelope.JobSpec{Key: "wrong", OneOf: "answer", Lane: "sh", Mode: envelope.Work, Task: "echo 41 >answer"},
			envelope.JobSpec{Key: "right", OneOf: "answer", Lane: "sh", Mode: envelope.Work, Task: "echo 42 >answer"})),
	})
	must(err)
	for _, change := range state.Changes.Files {
		fmt.Printf("%s: %s, by the job %s\n", state.Status, change.Path, change.Job)
	}
}
