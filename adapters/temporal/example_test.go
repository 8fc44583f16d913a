package temporal_test

import (
	"context"
	"fmt"
	"log"

	"go.temporal.io/sdk/client"

	"github.com/cueline-go/cueline/adapters/temporal"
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
