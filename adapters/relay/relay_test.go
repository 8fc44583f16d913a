package relay_test

import (
	"context"
	"errors"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/adapters/adaptertest"
	"github.com/cueline-go/cueline/adapters/relay"
	"github.com/cueline-go/cueline/controller"
)

func TestConforms(t *testing.T) {
	adaptertest.TestBrowser(t, func(_ *testing.T, model adaptertest.Model) adaptertest.BrowserHarness {
		ask := func(ctx context.Context, turn controller.Turn) (string, error) {
			return model(ctx, turn.Prompt), ctx.Err()
		}
		return adaptertest.BrowserHarness{Open: func() controller.BrowserAdapter { return relay.New(relay.Options{Ask: ask}) }}
	})
}

func TestWithNobodyToAskItPauses(t *testing.T) {
	_, err := relay.New(relay.Options{}).Await(t.Context(), controller.Turn{Address: "relay"})
	pause, ok := errors.AsType[*controller.Error](err)
	is.New(t).True(ok && pause.Code == relay.CodeWaiting && errors.Is(err, controller.ErrNeedsPerson))
}
