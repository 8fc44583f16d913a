package openai_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/adapters/adaptertest"
	"github.com/cueline-go/cueline/adapters/openai"
	"github.com/cueline-go/cueline/controller"
)

const key = "dummy-key-0123"

func serve(t *testing.T, handler http.HandlerFunc) controller.BrowserAdapter {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		is.NewRelaxed(t).Equal(r.URL.Path+" "+r.Header.Get("Authorization"), "/v1/chat/completions Bearer "+key)
		w.Header().Set("Content-Type", "application/json")
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	browser, err := openai.New(openai.Options{Model: "m", BaseURL: server.URL + "/v1", APIKey: key})
	is.New(t).NoErr(err)
	return browser
}

func TestConforms(t *testing.T) {
	adaptertest.TestBrowser(t, func(t *testing.T, model adaptertest.Model) adaptertest.BrowserHarness {
		return adaptertest.BrowserHarness{SendsHistory: true, Open: func() controller.BrowserAdapter {
			return serve(t, func(w http.ResponseWriter, r *http.Request) {
				var request struct{ Messages []struct{ Content string } }
				_ = json.NewDecoder(r.Body).Decode(&request)
				var text string
				for _, message := range request.Messages {
					text += message.Content
				}
				reply, _ := json.Marshal(model(r.Context(), text))
				fmt.Fprintf(w, `{"choices":[{"message":{"content":%s}}]}`, reply)
			})
		}}
	})
}

func TestReplyNamesModelsAndTokens(t *testing.T) {
	is := is.New(t)
	got, err := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"model":"m-1","usage":{"prompt_tokens":3,"completion_tokens":4},"choices":[{"message":{"content":"hi"}}]}`)
	}).Send(t.Context(), controller.Turn{})
	is.NoErr(err)
	is.Equal(*got.Reply, controller.Reply{Text: "hi", ModelRequested: "m", ModelConfirmed: "m-1", InputTokens: 3, OutputTokens: 4})
}

func TestErrors(t *testing.T) {
	is := is.New(t)
	for _, test := range []struct {
		status int
		body   string
		code   controller.Code
		kind   error
	}{
		{401, `{"error":{"message":"bad ` + key + `"}}`, openai.CodeKeyRejected, controller.ErrNeedsPerson},
		{429, `{"error":{"code":"insufficient_quota"}}`, openai.CodeQuotaSpent, controller.ErrNeedsPerson},
		{429, `{"error":{"code":429}}`, openai.CodeRateLimited, controller.ErrTryLater},
		{502, `<html>` + key, openai.CodeUnavailable, controller.ErrTryLater},
		{400, `{"error":{"code":"context_length_exceeded"}}`, openai.CodeContextFull, controller.ErrConversationFull},
		{404, `{"error":"no such model"}`, openai.CodeRejected, controller.ErrNeedsPerson},
		{200, `{"choices":[{"finish_reason":"length"}]}`, openai.CodeCutOff, controller.ErrReplyFailed},
		{200, `{"choices":[{"message":{"refusal":"no"}}]}`, openai.CodeRefused, controller.ErrReplyFailed},
		{200, `{}`, openai.CodeEmpty, controller.ErrReplyFailed},
	} {
		var requests atomic.Int32
		_, err := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			w.Header().Set("Retry-After", "7")
			w.WriteHeader(test.status)
			fmt.Fprint(w, test.body)
		}).Send(t.Context(), controller.Turn{})
		got, ok := errors.AsType[*controller.Error](err)
		is.True(ok && errors.Is(err, test.kind) && !strings.Contains(err.Error(), key))
		is.Equal(got.Code, test.code)
		is.Equal(got.RetryAfter == 7*time.Second, errors.Is(err, controller.ErrTryLater))
		is.Equal(requests.Load(), int32(1))
	}
}
