package postgres_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/matryer/is"
	"golang.org/x/sync/errgroup"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/adaptertest"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/adapters/postgres"
	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/internal/testing/testenv/pgtest"
)

func open(t *testing.T, url string) *postgres.Store {
	store, err := postgres.Open(t.Context(), url+"&pool_max_conns=2")
	is.New(t).NoErr(err)
	t.Cleanup(store.Close)
	return store
}

func execute(t *testing.T, url, statement string) {
	conn, err := pgx.Connect(t.Context(), url)
	is.New(t).NoErr(err)
	_, err = conn.Exec(t.Context(), statement)
	is.New(t).NoErr(errors.Join(err, conn.Close(t.Context())))
}

func options(store eventlog.Store, step fake.Step) cueline.Options {
	return cueline.Options{Store: store, Runner: &fake.Runner{}, Browser: fake.NewBrowser(step), RunID: "run"}
}

func awaitLocked(t *testing.T, store eventlog.Store, want bool) {
	for locked := !want; locked != want; {
		var err error
		locked, err = store.Locked(t.Context(), "run")
		is.New(t).NoErr(err)
	}
}

// takeOver finishes the run as soon as the server has freed its lock.
func takeOver(t *testing.T, store eventlog.Store) {
	is := is.New(t)
	awaitLocked(t, store, false)
	state, err := cueline.Continue(t.Context(), "run", options(store, fake.Complete("successor")))
	is.NoErr(err)
	is.Equal(state.FinalDeliveryText, "successor")
}

func TestConforms(t *testing.T) {
	server := pgtest.StartServer(t)
	url := server.URL
	adaptertest.TestStore(t, func(t *testing.T) adaptertest.StoreHarness {
		execute(t, url, "DROP TABLE IF EXISTS cueline_events, cueline_runs")
		return adaptertest.StoreHarness{Open: func() eventlog.Store { return open(t, url) }, Restart: func() { server.Stop(pgtest.Crash); server.Start() }}
	})
}

func TestManyRunsOnSmallPoolsOpenedAtOnce(t *testing.T) {
	url := pgtest.Start(t)
	var stores [4]*postgres.Store
	var group errgroup.Group
	for i := range stores {
		group.Go(func() error { stores[i] = open(t, url); return nil })
	}
	is.New(t).NoErr(group.Wait())
	for i := range 200 {
		opts := options(stores[0], fake.Complete("done"))
		opts.RunID = fmt.Sprint("run", i)
		group.Go(func() error { _, err := cueline.Start(t.Context(), "Go.", opts); return err })
	}
	is.New(t).NoErr(group.Wait())
}

func TestAnotherProcessFinishesAKilledOnesRun(t *testing.T) {
	is := is.New(t)
	if url := os.Getenv("KILLED_HOST_URL"); url != "" {
		_, err := cueline.Start(t.Context(), "Go.", options(open(t, url), func(context.Context, cueline.Turn) (string, error) {
			fmt.Println("thinking")
			select {}
		}))
		is.NoErr(err)
	}
	url := pgtest.Start(t)
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run="+t.Name())
	child.Env = append(os.Environ(), "KILLED_HOST_URL="+url)
	out, err := child.StdoutPipe()
	is.NoErr(errors.Join(err, child.Start()))
	line, _ := bufio.NewReader(out).ReadString('\n')
	is.Equal(line, "thinking\n")
	is.NoErr(child.Process.Kill())
	is.True(child.Wait() != nil)
	takeOver(t, open(t, url))
}
