// Service shows what a service on PostgreSQL does when it starts: it finishes the
// runs whose driver died, and leaves the paused ones to a person.
//
//	DATABASE_URL=postgres://... go run ./examples/service claude -p
package main

import (
	"context"
	"log"
	"os"
	"sync"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/command"
	"github.com/cueline-go/cueline/adapters/postgres"
	"github.com/cueline-go/cueline/controller"
)

func main() {
	cueline.Keeper()
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	browser, err := command.New(command.Options{Argv: os.Args[1:]})
	if err != nil {
		return err
	}
	store, err := postgres.Open(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		return err
	}
	defer store.Close()
	return pickUp(ctx, cueline.Options{Browser: browser, Store: store})
}

// pickUp continues each run that its log says is running. One whose driver lives
// is locked, and Continue refuses it at once.
func pickUp(ctx context.Context, opts cueline.Options) error {
	runs, err := cueline.List(ctx, opts)
	var drivers sync.WaitGroup
	for _, run := range runs {
		if run.Err != nil {
			log.Print(run.RunID, ": ", run.Err)
		} else if run.State.Status == controller.Running {
			drivers.Go(func() {
				if _, err := cueline.Continue(ctx, run.RunID, opts); err != nil {
					log.Print(run.RunID, ": ", err)
				}
			})
		}
	}
	drivers.Wait()
	return err
}
