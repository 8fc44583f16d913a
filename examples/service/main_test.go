package main

import (
	"context"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/adapters/postgres"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/testing/testenv/pgtest"
)

func TestPicksUpOnlyTheRunWhoseDriverDied(t *testing.T) {
	is, ctx, url := is.New(t), t.Context(), pgtest.Start(t)
	old, err := postgres.Open(ctx, url)
	is.NoErr(err)
	opts := cueline.Options{Store: old, Runner: &fake.Runner{}, RunID: "paused", Browser: fake.NewBrowser(
		fake.Fail(controller.ErrNeedsPerson),
		func(context.Context, cueline.Turn) (string, error) { old.Close(); return "", nil },
	)}
	for _, opts.RunID = range []string{"paused", "orphan"} {
		_, err = cueline.Start(ctx, "Go.", opts)
		is.True(err != nil)
	}
	store, err := postgres.Open(ctx, url)
	is.NoErr(err)
	defer store.Close()
	for locked := true; locked; {
		locked, err = store.Locked(ctx, "orphan")
		is.NoErr(err)
	}

	opts.Store, opts.Browser = store, fake.NewBrowser(fake.Complete("one"), fake.Complete("two"))
	is.NoErr(pickUp(ctx, opts))
	runs, err := cueline.List(ctx, opts)
	is.NoErr(err)
	is.Equal(runs[0].State.Status, controller.Complete)
	is.Equal(runs[1].State.Status, controller.Paused)
}
