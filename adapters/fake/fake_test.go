package fake_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/adapters/adaptertest"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/eventlog"
)

func TestStoreConforms(t *testing.T) {
	adaptertest.TestStore(t, func(*testing.T) adaptertest.StoreHarness {
		store := &fake.Store{}
		return adaptertest.StoreHarness{Open: func() eventlog.Store { return store }}
	})
}

func TestStoreWaitsInABubble(t *testing.T) {
	var store fake.Store
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		is.New(t).Equal(store.Wait(ctx, "run", 0), context.DeadlineExceeded)
	})
}

func TestBrowserConforms(t *testing.T) {
	adaptertest.TestBrowser(t, func(_ *testing.T, model adaptertest.Model) adaptertest.BrowserHarness {
		browser := fake.NewBrowser(slices.Repeat([]fake.Step{func(ctx context.Context, turn controller.Turn) (string, error) {
			return model(ctx, turn.Prompt), ctx.Err()
		}}, 2)...)
		return adaptertest.BrowserHarness{Open: func() controller.BrowserAdapter { return browser }, KeepsConversations: true}
	})
}

func TestStepsFillInTheIdentity(t *testing.T) {
	is := is.New(t)
	identity := envelope.Identity{Protocol: envelope.Protocol, RunID: "run", Round: 3, RequestID: "msg"}
	stale := identity
	stale.Round = 2
	job := envelope.JobSpec{Key: "k", Lane: "default", Mode: envelope.Advise, Task: "look"}
	for _, test := range []struct {
		step fake.Step
		want envelope.Command
	}{
		{fake.Dispatch(job), envelope.Command{Identity: identity, Action: envelope.Dispatch, Jobs: []envelope.JobSpec{job}}},
		{fake.Wait(), envelope.Command{Identity: identity, Action: envelope.Wait}},
		{fake.Inspect("k"), envelope.Command{Identity: identity, Action: envelope.Inspect, JobIDs: []string{"k"}}},
		{fake.Complete("done"), envelope.Command{Identity: identity, Action: envelope.Complete, FinalDeliveryText: "done"}},
		{fake.Blocked("why"), envelope.Command{Identity: identity, Action: envelope.Blocked, Reason: "why"}},
		{fake.Command(envelope.Command{Identity: envelope.Identity{Round: 2}, Action: envelope.Wait}), envelope.Command{Identity: stale, Action: envelope.Wait}},
	} {
		text, err := test.step(t.Context(), controller.Turn{RunID: "run", Round: 3, RequestID: "msg"})
		is.NoErr(err)
		var got envelope.Command
		is.NoErr(json.NewDecoder(strings.NewReader(text[max(strings.Index(text, "{"), 0):])).Decode(&got))
		is.Equal(got, test.want)
	}
}

func TestBrowserFollowsItsScriptToTheEnd(t *testing.T) {
	is := is.New(t)
	browser := fake.NewBrowser(fake.Fail(controller.ErrTryLater), fake.Text("hello"))
	send := func(id string) controller.Turn {
		delivery, err := browser.Send(t.Context(), controller.Turn{ID: id})
		is.NoErr(err)
		return controller.Turn{ID: id, Address: delivery.Address}
	}
	first := send("one")
	_, err := browser.Await(t.Context(), first)
	is.Equal(err, controller.ErrTryLater)
	reply, err := browser.Await(t.Context(), first)
	is.NoErr(err)
	is.Equal(reply.Text, "hello")

	_, err = browser.Await(t.Context(), send("two"))
	ended, ok := errors.AsType[*controller.Error](err)
	is.True(ok)
	is.Equal(ended.Code, fake.CodeScriptEnded)
	is.Equal(browser.Turns(), []controller.Turn{{ID: "one"}, {ID: "two"}})
}
