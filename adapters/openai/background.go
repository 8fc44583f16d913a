package openai

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/cueline-go/cueline/adapters/internal/openaiapi"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/grace"
)

const (
	// turnKey is the metadata that says which turn a response answers. Until a turn
	// is sent, its address is still the response to the turn before.
	turnKey = "cueline_turn"
	// createGrace is how long an interrupted Send still waits for the response's id.
	// Without the id, the response could be neither collected nor cancelled.
	createGrace = 3 * time.Second
	pollTimeout = time.Minute
)

// background asks through the Responses API in background mode.
type background struct {
	service responses.ResponseService
	// running has the ids of the responses that this process has seen running, and
	// whose end it has not yet reported.
	running sync.Map
}

// start creates the turn's response.
func (b *background) start(ctx context.Context, request openaiapi.Request) (controller.Delivery, error) {
	previous := b.previous(ctx, request)
	response, err := b.create(ctx, request, previous)
	if refusal, ok := errors.AsType[*openaiapi.ServerError](err); ok && previous != "" && refusal.Says("previous_response", "previous response") {
		response, err = b.create(ctx, request, "") // it has just expired, or the account retains no data
	}
	switch {
	case err != nil:
		return controller.Delivery{}, err
	case !response.Running(): // the server has no background mode
		reply, err := request.ReplyIn(response)
		return controller.Delivery{Address: response.ID, Reply: &reply}, err
	case response.ID == "":
		return controller.Delivery{}, openaiapi.Malformed(errors.New("the response has no id"))
	}
	b.running.Store(response.ID, true)
	return controller.Delivery{Address: response.ID}, nil
}

// previous returns the id of the stored response that ends the history, if there
// is one. Building on it keeps the model's reasoning, and sends no upload twice.
func (b *background) previous(ctx context.Context, request openaiapi.Request) string {
	if request.Turn.Address == "" || len(request.History) == 0 {
		return ""
	}
	if response, err := b.get(ctx, request.Turn.Address); err == nil && endsHistory(request, response) {
		return request.Turn.Address
	}
	return ""
}

func endsHistory(request openaiapi.Request, response *openaiapi.Response) bool {
	if len(request.History) == 0 || response.Running() {
		return false
	}
	reply, err := request.ReplyIn(response)
	return err == nil && reply.Text == request.History[len(request.History)-1].Reply
}

func (b *background) create(ctx context.Context, request openaiapi.Request, previous string) (*openaiapi.Response, error) {
	params, err := request.Params(previous)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	// Unless store is set, a background response is deleted after ten minutes.
	params.Background, params.Store = sdk.Bool(true), sdk.Bool(true)
	params.Metadata = sdk.Metadata{turnKey: request.Turn.ID}
	ctx, cancel := grace.Extend(ctx, createGrace)
	defer cancel()
	return openaiapi.Call(func(into option.RequestOption) (*responses.Response, error) {
		return b.service.New(ctx, params, into)
	})
}

func (b *background) get(ctx context.Context, id string) (*openaiapi.Response, error) {
	return openaiapi.Call(func(into option.RequestOption) (*responses.Response, error) {
		return b.service.Get(ctx, id, responses.ResponseGetParams{}, option.WithRequestTimeout(pollTimeout), into)
	})
}

// answersTurn says whether a response is to this turn. A server that keeps no
// metadata leaves only the text to go by.
func answersTurn(request openaiapi.Request, response *openaiapi.Response) bool {
	if id, ok := response.Metadata[turnKey]; ok {
		return id == request.Turn.ID
	}
	return !endsHistory(request, response)
}

func isGone(err error) bool {
	refusal, ok := errors.AsType[*openaiapi.ServerError](err)
	return ok && (refusal.Status == http.StatusNotFound || refusal.Status == http.StatusMethodNotAllowed)
}

// await polls the response at the turn's address until it ends.
func (b *background) await(ctx context.Context, request openaiapi.Request) (controller.Reply, error) {
	id := request.Turn.Address
	for pause := 100 * time.Millisecond; ; pause = min(pause*3/2, 2*time.Second) {
		response, err := b.get(ctx, id)
		switch {
		case isGone(err):
			return controller.Reply{}, b.ended(id, openaiapi.TryLater(CodeUnavailable, fmt.Sprintf("the server does not have the response %.100q", id)))
		case err != nil:
			return controller.Reply{}, pollFailure(request.Explain(ctx, err))
		case !answersTurn(request, response):
			return controller.Reply{}, controller.ErrNotThere
		case !response.Running():
			reply, err := request.ReplyIn(response)
			if err != nil {
				err = request.Explain(context.WithoutCancel(ctx), err)
			}
			return reply, b.ended(id, err)
		}
		b.running.Store(id, true)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return controller.Reply{}, ctx.Err()
		}
	}
}

// ended returns what to report of a response that has ended with err, or nil. After
// a wait or a pause the run awaits the same turn, but the response stays failed. So
// such an error is reported once, and from then on the turn may be sent again.
func (b *background) ended(id string, err error) error {
	_, unreported := b.running.LoadAndDelete(id)
	if !unreported && (errors.Is(err, controller.ErrTryLater) || errors.Is(err, controller.ErrNeedsPerson)) {
		return controller.ErrNotThere
	}
	return err
}

// pollFailure keeps the turn open: a poll that failed says nothing of the response,
// which is paid for.
func pollFailure(err error) error {
	if e, ok := errors.AsType[*controller.Error](err); ok && !errors.Is(err, controller.ErrNeedsPerson) {
		e.Err = controller.ErrTryLater
	}
	return err
}

func (b *background) cancel(ctx context.Context, request openaiapi.Request) error {
	id := request.Turn.Address
	running := func() (bool, error) {
		response, err := b.get(ctx, id)
		if isGone(err) {
			return false, nil
		}
		return err == nil && response.Running() && answersTurn(request, response), err
	}
	if yes, err := running(); !yes {
		return err
	}
	b.running.Delete(id)
	_, err := openaiapi.Call(func(into option.RequestOption) (*responses.Response, error) {
		return b.service.Cancel(ctx, id, option.WithRequestTimeout(pollTimeout), into)
	})
	if err != nil {
		if yes, pollErr := running(); !yes && pollErr == nil {
			return nil // it ended just before
		}
	}
	return err
}
