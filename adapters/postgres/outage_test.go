package postgres_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/matryer/is"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/adapters/postgres"
	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/internal/testing/testenv/pgtest"
)

func eventAfter(t *testing.T, head eventlog.Head, text string) []eventlog.Event {
	e, err := head.Next(time.Now(), "notice", text)
	is.New(t).NoErr(err)
	return []eventlog.Event{e}
}

func query[T any](t *testing.T, url, statement string) (value T) {
	conn, err := pgx.Connect(t.Context(), url)
	is.New(t).NoErr(err)
	is.New(t).NoErr(errors.Join(conn.QueryRow(t.Context(), statement).Scan(&value), conn.Close(t.Context())))
	return value
}

func TestARunOutlastsRestarts(t *testing.T) {
	is := is.New(t)
	server := pgtest.StartServer(t)
	store, onlooker := open(t, server.URL), open(t, server.URL)
	stopped := make(chan struct{})
	opts := options(store, nil)
	opts.Browser = fake.NewBrowser(func(ctx context.Context, turn cueline.Turn) (string, error) {
		server.Stop(pgtest.Fast)
		server.Start()
		awaitLocked(t, onlooker, true) // with nothing to append, the lock still comes back
		server.Stop(pgtest.Crash)
		close(stopped) // the reply is appended while the server is away
		return fake.Complete("done")(ctx, turn)
	})
	var state *cueline.State
	ended := make(chan error)
	go func() {
		var err error
		state, err = cueline.Start(t.Context(), "Go.", opts)
		ended <- err
	}()
	<-stopped
	server.Start()
	is.NoErr(<-ended)
	is.Equal(state.FinalDeliveryText, "done")
	events, err := onlooker.Read(t.Context(), "run", 0)
	is.NoErr(err)
	is.Equal(events[len(events)-1].Head(), state.Head)
}

func TestFaultsOfTheNetwork(t *testing.T) {
	server := pgtest.StartServer(t)
	for name, test := range map[string]func(*testing.T, *network, *postgres.Store){
		"LostAnswer":      lostAnswer,
		"CutAtEachAnswer": cutAtEachAnswer,
		"ServerNotTold":   serverNotTold,
		"LockTaken":       lockTaken,
		"DriverWasCutOff": driverWasCutOff,
		"Silence":         silence,
	} {
		t.Run(name, func(t *testing.T) {
			execute(t, server.URL, "DROP TABLE IF EXISTS cueline_events, cueline_runs")
			test(t, newNetwork(t, server.Socket), open(t, server.URL))
		})
	}
}

func lostAnswer(t *testing.T, n *network, direct *postgres.Store) {
	is := is.New(t)
	store, ctx := open(t, n.url), t.Context()
	first := eventAfter(t, eventlog.Head{}, "first")
	second := eventAfter(t, first[0].Head(), "second")
	var losses atomic.Int32
	n.lost = func() {
		if losses.Add(1) == 1 {
			is.NoErr(direct.Append(ctx, "run", second)) // another process builds on it meanwhile
		}
	}
	n.loseAnswerTo.Store(new("first"))
	is.NoErr(store.Append(ctx, "run", first))

	n.loseAnswerTo.Store(new("stale"))
	is.True(errors.Is(store.Append(ctx, "run", eventAfter(t, first[0].Head(), "stale")), eventlog.ErrConflict)) // a conflict stays one
	events, err := direct.Read(ctx, "run", 0)
	is.NoErr(err)
	is.Equal(len(events), 2)

	n.loseAnswerTo.Store(new("\x00\x03run")) // the id as a parameter, after its length
	is.NoErr(store.Delete(ctx, "run"))
	is.Equal(losses.Load(), int32(3))
}

// pgx words a cut connection differently according to what it was waiting for. So
// each answer is lost in turn, those that set up a new connection included.
func cutAtEachAnswer(t *testing.T, n *network, _ *postgres.Store) {
	is := is.New(t)
	for answer := int32(1); ; answer++ {
		store, ctx, run := open(t, n.url), t.Context(), fmt.Sprint("run", answer)
		unlock, err := store.Lock(ctx, run)
		is.NoErr(err)
		n.cut(true)
		n.answersUntilCut.Store(answer)

		unlockOther, err := store.Lock(ctx, run+"-other")
		is.NoErr(err)
		appended := eventAfter(t, eventlog.Head{}, "a")
		is.NoErr(store.Append(ctx, run, appended))
		is.NoErr(store.Wait(ctx, run, 0))
		events, err := store.Read(ctx, run, 0)
		is.NoErr(err)
		is.True(len(events) == 1 && events[0].Head() == appended[0].Head())
		ids, err := store.List(ctx)
		is.NoErr(err)
		is.Equal(ids, []string{run})
		is.NoErr(store.Delete(ctx, run))

		left := n.answersUntilCut.Swap(0)
		unlock()
		unlockOther()
		store.Close()
		if left > 0 {
			return // the calls had fewer answers than that
		}
	}
}

func serverNotTold(t *testing.T, n *network, direct *postgres.Store) {
	is := is.New(t)
	store := open(t, n.url)
	for _, runID := range []string{"run", "released"} {
		unlock, err := store.Lock(t.Context(), runID)
		is.NoErr(err)
		defer unlock()
		if runID == "released" {
			n.cut(false)
			unlock()
		}
	}
	is.NoErr(store.Append(t.Context(), "run", eventAfter(t, eventlog.Head{}, "a"))) // its old connection is no rival
	_, err := direct.Lock(t.Context(), "run")
	is.True(errors.Is(err, eventlog.ErrLocked))
	unlock, err := direct.Lock(t.Context(), "released")
	is.NoErr(err)
	unlock()
}

func lockTaken(t *testing.T, n *network, direct *postgres.Store) {
	is := is.New(t)
	store := open(t, n.url)
	unlock, err := store.Lock(t.Context(), "run")
	is.NoErr(err)
	n.down.Store(true)
	n.cut(true)
	awaitLocked(t, direct, false)
	theirs, err := direct.Lock(t.Context(), "run")
	is.NoErr(err)
	defer theirs()
	n.down.Store(false)
	_, _ = store.Lock(t.Context(), "other") // by its end, the store knows of the cut

	is.True(errors.Is(store.Append(t.Context(), "run", eventAfter(t, eventlog.Head{}, "a")), eventlog.ErrLocked))
	is.True(errors.Is(store.Delete(t.Context(), "run"), eventlog.ErrLocked))
	unlock()
	locked, err := store.Locked(t.Context(), "run")
	is.True(err == nil && locked) // the other's lock stays
}

func driverWasCutOff(t *testing.T, n *network, successor *postgres.Store) {
	is := is.New(t)
	_, err := cueline.Start(t.Context(), "Go.", options(open(t, n.url), func(ctx context.Context, turn cueline.Turn) (string, error) {
		n.down.Store(true)
		defer n.down.Store(false)
		n.cut(true)
		takeOver(t, successor)
		return fake.Complete("usurper")(ctx, turn)
	}))
	is.True(err != nil)
	events, err := successor.Read(t.Context(), "run", 0)
	is.NoErr(err)
	is.True(strings.Contains(string(events[len(events)-1].Payload), "successor"))
}

func silence(t *testing.T, n *network, direct *postgres.Store) {
	is := is.New(t)
	isSilence := func(err error) bool {
		return err != nil && strings.Contains(err.Error(), "did not answer") && !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, context.Canceled)
	}
	url := n.url + "&connect_timeout=1"
	var store *postgres.Store
	for store == nil { // a busy machine can miss so short a limit
		var err error
		store, err = postgres.OpenWithLimits(t.Context(), url, time.Second, time.Millisecond)
		is.True(err == nil || isSilence(err))
	}
	defer store.Close()
	defer n.cut(true)
	woken := make(chan error)

	n.silent.Store(true)
	go func() { woken <- store.Wait(t.Context(), "run", 0) }()
	_, err := postgres.Open(t.Context(), url)
	is.True(isSilence(err))
	_, err = store.List(t.Context())
	is.True(isSilence(err))

	is.NoErr(direct.Append(t.Context(), "run", eventAfter(t, eventlog.Head{}, "a")))
	n.silent.Store(false)
	is.NoErr(<-woken) // a wait outlasts an outage that ends other calls
}

func TestTheServersSettingsDoNotWeakenTheStore(t *testing.T) {
	is := is.New(t)
	server := pgtest.StartServer(t, "synchronous_commit=off")
	store := open(t, server.URL)
	execute(t, server.URL, `ALTER TABLE cueline_events ADD committed text DEFAULT current_setting('synchronous_commit')`)
	is.NoErr(store.Append(t.Context(), "run", eventAfter(t, eventlog.Head{}, "a")))
	is.Equal(query[string](t, server.URL, `SELECT committed FROM cueline_events`), "on")

	impatient := server.URL + "&idle_session_timeout=2000"
	unlock, err := open(t, impatient).Lock(t.Context(), "run")
	is.NoErr(err)
	defer unlock()
	const holder = `SELECT pid FROM pg_locks WHERE locktype = 'advisory'`
	before := query[int](t, server.URL, holder)
	idle, err := pgx.Connect(t.Context(), impatient)
	is.NoErr(err)
	_, err = idle.WaitForNotification(t.Context())
	is.True(err != nil) // the server has ended a connection that became idle later
	is.Equal(query[int](t, server.URL, holder), before)
}

func TestOnlyAPoolerInSessionModeIsAccepted(t *testing.T) {
	is := is.New(t)
	server := pgtest.StartServer(t)
	for _, setting := range []string{"", "default_pool_size=1", "server_round_robin=1"} {
		url := server.Pooler("pool_mode=transaction", setting)
		for range 3 { // each try leaves the pooler with other idle connections
			_, err := postgres.Open(t.Context(), url)
			is.True(err != nil && strings.Contains(err.Error(), "transaction mode"))
		}
	}
	_, err := cueline.Start(t.Context(), "Go.", options(open(t, server.Pooler("pool_mode=session")), fake.Complete("done")))
	is.NoErr(err)
}
