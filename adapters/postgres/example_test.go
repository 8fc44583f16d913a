package postgres_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/postgres"
)

func ExampleOpen() {
	ctx := context.Background()
	store, err := postgres.Open(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()
	state, err := cueline.LoadState(ctx, "nightly-42", cueline.Options{Store: store})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(state.Status)
}
