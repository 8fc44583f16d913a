package openai_test

import (
	"bufio"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/adapters/openai"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/internal/testing/openaitest"
)

func inBackground(t *testing.T, baseURL string) *openai.Browser {
	return open(t, baseURL, openai.Options{API: openai.Responses})
}

const hostEnv = "OPENAI_TEST_HOST_HOME"

func hostOptions(home string, browser *openai.Browser) cueline.Options {
	return cueline.Options{Browser: browser, Store: eventlog.NewDir(home), Runner: &fake.Runner{}, RunID: "run"}
}

// playHost starts a run, prints a line when its address is in the log, and never returns.
func playHost(home string) {
	browser, err := openai.New(openai.Options{Model: "m", API: openai.Responses})
	if err == nil {
		opts := hostOptions(home, browser)
		opts.OnEvent = func(e cueline.Event) {
			if e.Type == controller.EventConversationOpened {
				fmt.Println("recorded")
			}
		}
		_, err = cueline.Start(context.Background(), "Go.", opts)
	}
	log.Fatal("the host was not killed: ", err)
}

func TestAKilledHostsReplyIsCollectedAndNotPaidForAgain(t *testing.T) {
	is := is.New(t)
	killed := make(chan struct{})
	server := openaitest.Start(t, func(ctx context.Context, conversation string) string {
		select {
		case <-killed:
		case <-ctx.Done():
		}
		return openaitest.Complete("done")(ctx, conversation)
	})
	home := t.TempDir()
	host := exec.CommandContext(t.Context(), os.Args[0])
	host.Env, host.Stderr = append(server.Env(), hostEnv+"="+home, "HOME="+home), os.Stderr
	out, err := host.StdoutPipe()
	is.NoErr(errors.Join(err, host.Start()))
	line, _ := bufio.NewReader(out).ReadString('\n')
	is.Equal(line, "recorded\n")
	is.NoErr(host.Process.Kill())
	is.True(host.Wait() != nil)
	close(killed)

	state, err := cueline.Continue(t.Context(), "run", hostOptions(home, inBackground(t, server.BaseURL)))
	is.NoErr(err)
	is.Equal(state.FinalDeliveryText, "done")
	is.Equal(len(server.Requests("POST")), 1)
	is.Equal(state.Usage, []controller.Usage{{
		Adapter: "openai", ModelRequested: "m", ModelConfirmed: "m" + openaitest.Snapshot,
		Replies: 1, InputTokens: openaitest.InputTokens, OutputTokens: openaitest.OutputTokens,
	}})
}

// interrupter cancels a context once the server has answered, before the caller reads that.
type interrupter context.CancelFunc

func (cancel interrupter) RoundTrip(request *http.Request) (*http.Response, error) {
	defer cancel()
	return http.DefaultTransport.RoundTrip(request)
}

func TestAnInterruptedSendStillGivesTheResponsesID(t *testing.T) {
	is := is.New(t)
	ctx, cancel := context.WithCancel(t.Context())
	server := openaitest.Start(t, says("hi"))
	browser := open(t, server.BaseURL, openai.Options{API: openai.Responses, HTTPClient: &http.Client{Transport: interrupter(cancel)}})
	delivery, err := browser.Send(ctx, turnAfter())
	is.NoErr(err)
	is.True(strings.HasPrefix(delivery.Address, "resp_"))
	_, err = browser.Send(ctx, turnAfter())
	is.Equal(err, context.Canceled)
	is.Equal(server.Started(), 1)
}

func upload(t *testing.T, name, mediaType, content string) controller.Upload {
	path := filepath.Join(t.TempDir(), "copy")
	is.New(t).NoErr(os.WriteFile(path, []byte(content), 0o600))
	return controller.Upload{Name: name, MediaType: mediaType, Size: int64(len(content)), Path: path}
}

func TestALaterTurnBuildsOnlyOnTheResponseThatEndsItsHistory(t *testing.T) {
	files := []controller.Upload{upload(t, "a.pdf", "application/pdf", "%PDF-1.7")}
	for _, test := range []struct {
		name, recorded string
		between        func(*openaitest.Server)
		sentAgain      bool
	}{
		{"stored", "first", func(*openaitest.Server) {}, false},
		{"answered by a person instead", "theirs", func(*openaitest.Server) {}, true},
		{"expired", "first", (*openaitest.Server).ForgetResponses, true},
		{"refused", "first", func(s *openaitest.Server) {
			s.Spoil(openaitest.Fault{Status: 400, Body: `{"error":{"param":"previous_response_id","message":"Zero Data Retention"}}`})
		}, true},
	} {
		t.Run(test.name, func(t *testing.T) {
			is := is.New(t)
			server := openaitest.Start(t, func(_ context.Context, conversation string) string {
				if conversation == "now" {
					return "first"
				}
				return conversation
			})
			first := turnAfter()
			first.Uploads = files
			_, err := ask(t, inBackground(t, server.BaseURL), &first)
			is.NoErr(err)
			test.between(server)

			second := turnAfter(controller.Exchange{Prompt: "now", Reply: test.recorded})
			second.Address, second.EarlierUploads = first.Address, files
			reply, err := ask(t, inBackground(t, server.BaseURL), &second)
			is.NoErr(err)
			is.Equal(reply.Text, "now"+test.recorded+"now")
			is.Equal(len(server.Files()), 1)
			posts := server.Requests("POST")
			is.Equal(strings.Contains(posts[len(posts)-1].Body, base64.StdEncoding.EncodeToString([]byte("%PDF-1.7"))), test.sentAgain)
		})
	}
}

func TestAFailedResponseIsReportedOnceAndThenMayBeSentAgain(t *testing.T) {
	for _, test := range []struct {
		failure string
		kind    error
		code    controller.Code
	}{
		{"rate_limit_exceeded", controller.ErrTryLater, openai.CodeRateLimited},
		{"server_error", controller.ErrTryLater, openai.CodeUnavailable},
		{"insufficient_quota", controller.ErrNeedsPerson, openai.CodeQuotaSpent},
		{"invalid_image", controller.ErrNeedsPerson, openai.CodeRejected},
	} {
		is := is.New(t)
		server := openaitest.Start(t, says("hi"))
		server.Spoil(openaitest.Fault{Error: `{"code":"` + test.failure + `","message":"the reason"}`})
		browser, turn := inBackground(t, server.BaseURL), turnAfter()
		_, err := ask(t, browser, &turn)
		expect(t, err, test.kind, test.code, "the reason")
		for _, later := range []*openai.Browser{browser, inBackground(t, server.BaseURL)} {
			_, err = later.Await(t.Context(), turn)
			is.Equal(err, controller.ErrNotThere)
		}
		_, err = ask(t, browser, &turn)
		is.NoErr(err)
	}
}

func completed(output string) string {
	return `{"id":"r","status":"completed","output":[` + output + `]}`
}

const helloItem = `{"type":"message","content":[{"type":"output_text","text":"hello"}]}`

func TestAFailedPollKeepsTheTurnOpen(t *testing.T) {
	for _, poll := range []answer{{status: 504}, {status: 500}, {status: 404}, {body: stream(`{}`)}} {
		is := is.New(t)
		server := scripted(t, answer{body: `{"id":"r","status":"queued"}`}, poll, answer{body: completed(helloItem)})
		browser, turn := inBackground(t, server.url), turnAfter()
		_, err := ask(t, browser, &turn)
		expect(t, err, controller.ErrTryLater, openai.CodeUnavailable, "")
		reply, err := browser.Await(t.Context(), turn)
		is.NoErr(err)
		is.Equal(reply.Text, "hello")
	}
}

func TestWithoutMetadataTheEarlierTurnsResponseIsKnownByItsText(t *testing.T) {
	turn := turnAfter(controller.Exchange{Reply: "hello"})
	turn.Address = "r"
	_, err := inBackground(t, scripted(t, answer{body: completed(helloItem)}).url).Await(t.Context(), turn)
	is.New(t).Equal(err, controller.ErrNotThere)
}

func TestCancellingAResponseThatHasJustEndedIsNoError(t *testing.T) {
	running, refused := answer{body: `{"id":"r","status":"in_progress"}`}, refusal(400, "Cannot cancel a completed response.")
	turn := controller.Turn{Address: "r"}
	is.New(t).NoErr(inBackground(t, scripted(t, running, refused, answer{body: completed(helloItem)}).url).CancelTurn(t.Context(), turn))
	err := inBackground(t, scripted(t, running, answer{status: 503}, running).url).CancelTurn(t.Context(), turn)
	expect(t, err, controller.ErrTryLater, openai.CodeUnavailable, "503")
}

func TestShapesOfAResponse(t *testing.T) {
	const end = `{"type":"response.completed","response":{"output":[]}}`
	for name, body := range map[string]string{
		"whole at once": completed(helloItem),
		"commentary": completed(`{"type":"reasoning","content":[{"type":"reasoning_text","text":"draft"}]},
			{"type":"message","phase":"commentary","content":[{"type":"output_text","text":"draft"}]},` + helloItem),
		"only in items":  stream(`{"type":"response.metadata"}`, `{"type":"response.output_item.done","item":`+helloItem+`}`, end),
		"only in deltas": stream(`{"type":"response.output_text.delta","delta":"hello"}`, end),
	} {
		for _, mode := range []string{"background", "no store"} {
			reply, err := ask(t, open(t, scripted(t, answer{body: body}).url, modes()[mode]), new(turnAfter()))
			if err != nil || reply.Text != "hello" {
				t.Errorf("%s, %s: got %q, %v", name, mode, reply.Text, err)
			}
		}
	}
}

func TestAStreamThatEndsBadlyIsNoReply(t *testing.T) {
	for _, test := range []struct {
		end    string
		kind   error
		code   controller.Code
		phrase string
	}{
		{`[DONE]`, controller.ErrReplyFailed, openai.CodeUnavailable, "broke off"},
		{`{"type":"error","code":"rate_limit_exceeded","message":"Slow"}`, controller.ErrTryLater, openai.CodeRateLimited, "Slow"},
		{`{"type":"error","status":400,"error":{"code":"context_length_exceeded"}}`, controller.ErrConversationFull, openai.CodeContextFull, ""},
		{`{"type":"response.failed","response":{"error":null}}`, controller.ErrReplyFailed, openai.CodeUnavailable, "no reason"},
		{`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"content_filter"}}}`, controller.ErrReplyFailed, openai.CodeRefused, "filter"},
		{`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"max_output_tokens"}}}`, controller.ErrReplyFailed, openai.CodeCutOff, "shorter"},
	} {
		server := scripted(t, answer{body: stream(`{"type":"response.output_item.done","item":`+helloItem+`}`, test.end)})
		_, err := open(t, server.url, modes()["no store"]).Send(t.Context(), laterTurn())
		expect(t, err, test.kind, test.code, test.phrase)
	}
}

func TestAModelThatCannotStreamStillStoresNothing(t *testing.T) {
	is := is.New(t)
	server := scripted(t, refusal(400, "Unsupported parameter: 'stream' is not supported with this model."), answer{body: completed(helloItem)})
	reply, err := ask(t, open(t, server.url, modes()["no store"]), new(turnAfter()))
	is.NoErr(err)
	is.Equal(reply.Text, "hello")
	is.True(strings.Contains(server.requests()[1], `"store":false`) && !strings.Contains(server.requests()[1], "stream"))
}

func TestTextIsUploadedAsText(t *testing.T) {
	is := is.New(t)
	server := openaitest.Start(t, func(_ context.Context, conversation string) string { return conversation })
	turn := turnAfter()
	turn.Uploads = []controller.Upload{
		upload(t, "a.log", "text/plain; charset=utf-8", "bad \xff byte"),
		upload(t, "b.txt", "text/plain; charset=utf-16le", "\xff\xfew\x00i\x00d\x00e\x00"),
	}
	reply, err := ask(t, inBackground(t, server.BaseURL), &turn)
	is.NoErr(err)
	for _, want := range []string{`"a.log"`, "bad \uFFFD byte", "\nwide"} {
		is.True(strings.Contains(reply.Text, want))
	}
}

func TestUploadsThatCannotBeSent(t *testing.T) {
	server := openaitest.Start(t, nil)
	for _, test := range []struct {
		api    openai.API
		file   controller.Upload
		phrase string
	}{
		{openai.Chat, controller.Upload{MediaType: "image/png"}, "--api responses"},
		{openai.Responses, controller.Upload{MediaType: "application/zip"}, "convert it"},
		{openai.Responses, controller.Upload{MediaType: "application/pdf", Size: 50e6 + 1}, "50 MB"},
		{openai.Responses, controller.Upload{MediaType: "image/png", Path: filepath.Join(t.TempDir(), "gone")}, "cannot read"},
	} {
		browser, turn := open(t, server.BaseURL, openai.Options{API: test.api}), laterTurn()
		is.New(t).Equal(browser.CanUpload(test.file) == nil, test.file.Path != "")
		turn.EarlierUploads = []controller.Upload{test.file}
		_, err := browser.Send(t.Context(), turn)
		expect(t, err, controller.ErrNeedsPerson, openai.CodeUpload, test.phrase)
	}
	is.New(t).Equal(len(server.Requests("")), 0)
}
