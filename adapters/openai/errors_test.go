package openai_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/adapters/openai"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/testing/openaitest"
)

func refusal(status int, message string) answer {
	return answer{status: status, body: fmt.Sprintf(`{"error":{"message":%q}}`, message)}
}

func TestErrors(t *testing.T) {
	pause, wait, again := controller.ErrNeedsPerson, controller.ErrTryLater, controller.ErrReplyFailed
	for _, test := range []struct {
		status int
		body   string
		kind   error
		code   controller.Code
		phrase string
	}{
		{401, `{"error":{"message":"bad ` + key + `"}}`, pause, openai.CodeKeyRejected, "bad [masked]"},
		{400, `[{"error":{"message":"API key not valid. Please pass a valid API key."}}]`, pause, openai.CodeKeyRejected, "not valid"},
		{429, `{"error":{"code":"insufficient_quota"}}`, pause, openai.CodeQuotaSpent, "add credit"},
		{429, `{"error":{"code":"billing_not_active"}}`, pause, openai.CodeQuotaSpent, "billing_not_active"},
		{402, `{"error":{"message":"Insufficient credits"}}`, pause, openai.CodeQuotaSpent, "Insufficient credits"},
		{429, `{"error":{"message":"Rate limit reached on tokens per min (TPM): Limit 30000, Used 29000"}}`, wait, openai.CodeRateLimited, "TPM"},
		{429, `{"message":"Too many tokens, please wait before trying again."}`, wait, openai.CodeRateLimited, `"Too many tokens`},
		{502, `<html>` + key, wait, openai.CodeUnavailable, "502"},
		{504, `<html>`, again, openai.CodeUnavailable, "504"},
		{501, `<html>`, pause, openai.CodeRejected, "base URL"},
		{500, `{"error":{"message":"model requires more system memory (9 GiB) than is available"}}`, pause, openai.CodeRejected, "free some memory"},
		{400, `{"error":{"code":"content_filter","message":"The response was filtered"}}`, pause, openai.CodeRefused, "content filter"},
		{404, `{"error":"no such model"}`, pause, openai.CodeRejected, `"no such model"`},
		{403, `{"detail":"region \u001b[2J"}`, pause, openai.CodeRejected, `"region \x1b[2J"`},

		{200, `{"error":{"code":429,"message":"slow down"}}`, wait, openai.CodeRateLimited, "slow down"},
		{200, `{"error":{"code":"502","message":"provider down"}}`, wait, openai.CodeUnavailable, "provider down"},
		{200, `{"error":"no model is loaded"}`, pause, openai.CodeRejected, "no model is loaded"},
		{200, `{"choices":[{"finish_reason":"error","message":{"content":"ha"},"error":{"code":502,"message":"cut"}}]}`, wait, openai.CodeUnavailable, "cut"},
		{200, `{"choices":[{"finish_reason":"error","message":{"content":"ha"}}]}`, again, openai.CodeUnavailable, "the server failed"},
		{200, stream(`{"choices":[{"delta":{"content":"ha"}}]}`, `{"error":{"type":"overloaded_error","message":"Busy"}}`), wait, openai.CodeUnavailable, "Busy"},
		{200, stream(`{"choices":[{"delta":{"content":"ha"}}]}`), again, openai.CodeUnavailable, "broke off"},
		{200, `<!DOCTYPE html><p>Welcome`, pause, openai.CodeRejected, "text/html"},
		{200, `[1]`, pause, openai.CodeRejected, "[1]"},

		{200, `{"choices":[{"finish_reason":"length"}]}`, again, openai.CodeCutOff, "reasoning"},
		{200, `{"choices":[{"finish_reason":"length","message":{"content":"ha"}}]}`, again, openai.CodeCutOff, "shorter"},
		{200, `{"choices":[{"finish_reason":"content_filter"}]}`, again, openai.CodeRefused, "filter"},
		{200, `{"choices":[{"message":{"refusal":"no"}}]}`, again, openai.CodeRefused, `"no"`},
		{200, `{"choices":[{"message":{"content":"<think><CueLineControl>{}</CueLineControl></think>"}}]}`, again, openai.CodeEmpty, "only reasoning"},
		{200, `{}`, again, openai.CodeEmpty, "no text"},
	} {
		t.Run(fmt.Sprint(test.status, " ", test.phrase), func(t *testing.T) {
			server := scripted(t, answer{status: test.status, body: test.body})
			_, err := open(t, server.url, openai.Options{}).Send(t.Context(), controller.Turn{})
			expect(t, err, test.kind, test.code, test.phrase)
			is.New(t).Equal(len(server.requests()), 1)
		})
	}
}

func TestHeadersSayWhetherAndWhenToRetry(t *testing.T) {
	for _, test := range []struct {
		status int
		header http.Header
		kind   error
		code   controller.Code
		after  time.Duration
	}{
		{429, http.Header{"Retry-After": {"7"}}, controller.ErrTryLater, openai.CodeRateLimited, 7 * time.Second},
		{402, http.Header{"Retry-After": {"7"}}, controller.ErrTryLater, openai.CodeRateLimited, 7 * time.Second},
		{503, http.Header{"Retry-After": {"7"}, "Retry-After-Ms": {"20"}}, controller.ErrTryLater, openai.CodeUnavailable, 20 * time.Millisecond},
		{503, http.Header{"Retry-After": {"Fri, 01 Jan 2100 00:00:00 GMT"}}, controller.ErrTryLater, openai.CodeUnavailable, 365 * 24 * time.Hour},
		{503, http.Header{"Retry-After": {"NaN"}}, controller.ErrTryLater, openai.CodeUnavailable, 0},
		{400, http.Header{"X-Should-Retry": {"true"}}, controller.ErrTryLater, openai.CodeUnavailable, 0},
		{500, http.Header{"X-Should-Retry": {"false"}}, controller.ErrNeedsPerson, openai.CodeRejected, 0},
	} {
		test.header.Set("X-Request-Id", "req_1")
		_, err := open(t, scripted(t, answer{test.status, "{}", test.header}).url, openai.Options{}).Send(t.Context(), controller.Turn{})
		expect(t, err, test.kind, test.code, "req_1")
		got, _ := errors.AsType[*controller.Error](err)
		is.New(t).Equal(got.RetryAfter, test.after)
	}
}

func TestOverflow(t *testing.T) {
	for _, said := range []answer{
		{status: 400, body: `{"error":{"code":"context_length_exceeded"}}`},
		{status: 413, body: `<html>`},
		{body: `{"error":{"code":400,"message":"This endpoint's maximum context length is 8192 tokens."}}`},
		refusal(429, "Request too large for gpt-6.2-sol on tokens per min (TPM): Limit 30000, Requested 38324."),
		refusal(400, "prompt is too long: 213462 tokens > 200000 maximum"),
		refusal(400, "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)."),
		refusal(400, "This model's maximum prompt length is 131072 but the request contains 537812 tokens."),
		refusal(400, "Please reduce the length of the messages or completion."),
		refusal(400, "Input is too long for requested model."),
		refusal(500, "the request exceeds the available context size, try increasing it"),
		refusal(400, "the prompt is longer than the context length currently available to the model"),
	} {
		for name, opts := range modes() {
			t.Run(name, func(t *testing.T) {
				browser := open(t, scripted(t, said).url, opts)
				for alone, turn := range map[bool]controller.Turn{true: turnAfter(), false: laterTurn()} {
					_, err := browser.Send(t.Context(), turn)
					expect(t, err, controller.ErrConversationFull, openai.CodeContextFull, "")
					is.New(t).Equal(errors.Is(err, controller.ErrPromptTooLong), alone)
				}
			})
		}
	}
}

func TestReasoningThatLeavesNoRoomForAReply(t *testing.T) {
	for name, body := range map[string]string{
		"chat":       `{"usage":{"completion_tokens":500},"choices":[{"finish_reason":"length","message":{"content":"<think>hm"}}]}`,
		"background": `{"id":"r","status":"incomplete","incomplete_details":{"reason":"max_output_tokens"},"usage":{"output_tokens":500}}`,
	} {
		opts, url := modes()[name], scripted(t, answer{body: body}).url
		_, err := open(t, url, opts).Send(t.Context(), laterTurn())
		expect(t, err, controller.ErrConversationFull, openai.CodeContextFull, "ran out of room")
		opts.MaxOutputTokens = 500
		_, err = open(t, url, opts).Send(t.Context(), laterTurn())
		expect(t, err, controller.ErrNeedsPerson, openai.CodeCutOff, "--max-output-tokens")
	}
}

type failingTransport struct{ err error }

func (f failingTransport) RoundTrip(*http.Request) (*http.Response, error) { return nil, f.err }

func TestConnectionErrors(t *testing.T) {
	send := func(url string, opts openai.Options, turn controller.Turn) error {
		_, err := open(t, url+"?token=in-the-query", opts).Send(t.Context(), turn)
		is.New(t).True(err != nil && !strings.Contains(err.Error(), "in-the-query"))
		return err
	}
	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	plain := scripted(t, answer{status: 307, header: http.Header{"Location": {untrusted.URL}}})
	expect(t, send(untrusted.URL, openai.Options{}, laterTurn()), controller.ErrNeedsPerson, openai.CodeUnavailable, "certificate")
	expect(t, send(strings.Replace(plain.url, "http", "https", 1), openai.Options{}, laterTurn()), controller.ErrNeedsPerson, openai.CodeRejected, "base URL")
	expect(t, send(plain.url, openai.Options{}, laterTurn()), controller.ErrNeedsPerson, openai.CodeRejected, "base URL")

	failing := func(err error) openai.Options {
		return openai.Options{HTTPClient: &http.Client{Transport: failingTransport{&net.OpError{Op: "dial", Net: "tcp", Err: err}}}}
	}
	const windowsRefusal = syscall.Errno(10061)
	for _, refused := range []error{syscall.ECONNREFUSED, os.NewSyscallError("connectex", windowsRefusal)} {
		expect(t, send(plain.url, failing(refused), laterTurn()), controller.ErrNeedsPerson, openai.CodeUnavailable, "server is running")
	}
	unknown := failing(&net.DNSError{Err: "no such host", IsNotFound: true})
	expect(t, send(plain.url, unknown, turnAfter()), controller.ErrNeedsPerson, openai.CodeUnavailable, "no such host")
	expect(t, send(plain.url, unknown, laterTurn()), controller.ErrTryLater, openai.CodeUnavailable, "no such host")
	expect(t, send(plain.url, failing(context.DeadlineExceeded), turnAfter()), controller.ErrTryLater, openai.CodeUnavailable, "dial")

	silent := openaitest.Start(t, func(ctx context.Context, _ string) string { <-ctx.Done(); return "" })
	expect(t, send(silent.BaseURL, openai.Options{Timeout: 200 * time.Millisecond}, turnAfter()), controller.ErrReplyFailed, openai.CodeUnavailable, "time limit")

	t.Setenv("OPENAI_CUSTOM_HEADERS", "Bad Name: x")
	expect(t, send(plain.url, openai.Options{}, laterTurn()), controller.ErrNeedsPerson, openai.CodeConfig, "OPENAI_CUSTOM_HEADERS")
}

func run(t *testing.T, browser *openai.Browser) (*cueline.State, error) {
	return cueline.Start(t.Context(), "Go.", cueline.Options{Browser: browser, Store: &fake.Store{}, Runner: &fake.Runner{}})
}

func TestARunOutlastsABrokenStreamButPaysForFewOfThem(t *testing.T) {
	for _, name := range []string{"chat", "no store"} {
		is := is.New(t)
		server, broken := openaitest.Start(t, openaitest.Complete("done")), openaitest.Fault{Break: true}
		server.Spoil(broken)
		state, err := run(t, open(t, server.BaseURL, modes()[name]))
		is.NoErr(err)
		is.Equal(state.FinalDeliveryText, "done")
		is.Equal(server.Started(), 2)

		server.Spoil(broken, broken, broken, broken)
		_, err = run(t, open(t, server.BaseURL, modes()[name]))
		expect(t, err, controller.ErrReplyFailed, openai.CodeUnavailable, "broke off")
		is.Equal(server.Started(), 2+3)
	}
}
