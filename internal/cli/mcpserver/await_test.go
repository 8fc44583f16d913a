package mcpserver

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
)

// These tests run on synctest's clock.

func benchInMemory(t *testing.T, steps ...fake.Step) bench {
	return newBench(t, cueline.Options{Browser: fake.NewBrowser(steps...), Runner: &fake.Runner{}, Store: &fake.Store{}})
}

func TestWaitingEndsWithNewsOrInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		is := is.New(t)
		const thought = 2*maxWait + time.Second
		b := benchInMemory(t, func(ctx context.Context, turn cueline.Turn) (string, error) {
			time.Sleep(thought)
			return fake.Complete("Done.")(ctx, turn)
		})
		began := time.Now()
		call[status](b.client, "start_run", args{"request": "Think.", "run_id": "r"})
		is.Equal(call[status](b.client, "continue_run", args{"run_id": "r"}).Status, cueline.Running) // it has a driver
		is.Equal(time.Since(began), time.Duration(0))

		thinking := call[status](b.client, "run_status", args{"run_id": "r", "wait": true})
		is.Equal(thinking.Status, cueline.Running)
		is.Equal(time.Since(began), maxWait)

		wait := args{"run_id": "r", "after": thinking.Cursor, "wait": true}
		is.Equal(len(call[eventPage](b.client, "run_events", wait).Events), 0)
		is.Equal(call[eventPage](b.client, "run_events", wait).Events[0].Type, "controller_response_received")
		is.Equal(time.Since(began), thought)
	})
}

func TestDriverThatNeverStarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := benchInMemory(t)
		stuck := b.config(b.root)
		stuck.Start = func(ctx context.Context, _ Launch) (string, error) {
			<-ctx.Done()
			return "", ctx.Err()
		}
		began := time.Now()
		serveTo(t, stuck).refuses("start_run", args{"request": "Begin."}, string(codeDriverSlow))
		is.New(t).Equal(time.Since(began), maxCall)
	})
}

func TestAnswerWaitsForAPausingDriverToLetGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		is := is.New(t)
		b := benchInMemory(t)
		first := b.lead("r")
		b.running.Wait()
		unlock, err := b.opts.Store.Lock(t.Context(), "r")
		is.NoErr(err)
		time.AfterFunc(time.Second, unlock)
		is.Equal(b.answer(first, fake.Complete("Done.")).Status, cueline.Complete)
	})
}

func TestLosingTheRaceToContinueIsNoError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := benchInMemory(t, fake.Wait(), thinks)
		call[status](b.client, "start_run", args{"request": "Think.", "run_id": "r", "max_rounds": 1})
		b.running.Wait()

		racing := b.config(b.root)
		racing.Runs.StartDriver = func(ctx context.Context, runID string) error {
			_ = b.resume(ctx, runID) // the winner
			return b.resume(ctx, runID)
		}
		is.New(t).Equal(call[status](serveTo(t, racing), "continue_run", args{"run_id": "r"}).Status, cueline.Running)
	})
}
