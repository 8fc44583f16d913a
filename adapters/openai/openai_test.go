package openai_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/adapters/adaptertest"
	"github.com/cueline-go/cueline/adapters/openai"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/testing/openaitest"
)

const key = openaitest.Key

// TestMain keeps the developer's own settings out, and plays the host that is killed.
func TestMain(m *testing.M) {
	if home := os.Getenv(hostEnv); home != "" {
		playHost(home)
	}
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "OPENAI_") {
			os.Unsetenv(name)
		}
	}
	m.Run()
}

func open(t *testing.T, baseURL string, opts openai.Options) *openai.Browser {
	t.Helper()
	opts.BaseURL, opts.APIKey = baseURL, key
	if opts.Model == "" {
		opts.Model = "m"
	}
	browser, err := openai.New(opts)
	is.New(t).NoErr(err)
	return browser
}

func says(text string) openaitest.Model {
	return func(context.Context, string) string { return text }
}

// An answer is one of a scripted server's. Its status is 200 unless it is set, and
// its body is JSON unless that begins with "data:" or "<".
type answer struct {
	status int
	body   string
	header http.Header
}

// A script is a server that gives fixed answers in order, and then repeats the last.
type script struct {
	url    string
	mu     sync.Mutex
	bodies []string
}

func scripted(t *testing.T, answers ...answer) *script {
	s := &script{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		defer s.mu.Unlock()
		a := answers[min(len(s.bodies), len(answers)-1)]
		s.bodies = append(s.bodies, string(body))
		switch {
		case strings.HasPrefix(a.body, "data:"):
			w.Header().Set("Content-Type", "text/event-stream")
		case !strings.HasPrefix(a.body, "<"):
			w.Header().Set("Content-Type", "application/json")
		}
		for name, values := range a.header {
			w.Header()[name] = values
		}
		w.WriteHeader(max(a.status, http.StatusOK))
		fmt.Fprint(w, a.body)
	}))
	t.Cleanup(server.Close)
	s.url = server.URL + "/v1"
	return s
}

func (s *script) requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.bodies
}

func stream(events ...string) string { return "data: " + strings.Join(events, "\n\ndata: ") + "\n\n" }

func turnAfter(history ...controller.Exchange) controller.Turn {
	return controller.Turn{
		ID: fmt.Sprint("turn_", len(history)), Prompt: "now",
		History: func(context.Context) ([]controller.Exchange, error) { return history, nil },
	}
}

func laterTurn() controller.Turn {
	return turnAfter(controller.Exchange{Prompt: "briefing", Reply: "first"})
}

// ask does with a turn what a run does.
func ask(t *testing.T, browser *openai.Browser, turn *controller.Turn) (controller.Reply, error) {
	delivery, err := browser.Send(t.Context(), *turn)
	if err != nil {
		return controller.Reply{}, err
	}
	if delivery.Reply != nil {
		return *delivery.Reply, nil
	}
	turn.Address = delivery.Address
	return browser.Await(t.Context(), *turn)
}

// expect checks an error's kind and code, that it holds the phrase, and that it
// holds no key.
func expect(t *testing.T, err, kind error, code controller.Code, phrase string) {
	t.Helper()
	got, ok := errors.AsType[*controller.Error](err)
	if !ok || !errors.Is(err, kind) || got.Code != code || !strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), key) {
		t.Fatalf("got %v\nwant %s, %q, and %q", err, code, kind, phrase)
	}
}

func modes() map[string]openai.Options {
	return map[string]openai.Options{"chat": {}, "background": {API: openai.Responses}, "no store": {API: openai.Responses, NoStore: true}}
}

func TestConforms(t *testing.T) {
	for name, opts := range modes() {
		t.Run(name, func(t *testing.T) {
			adaptertest.TestBrowser(t, func(t *testing.T, model adaptertest.Model) adaptertest.BrowserHarness {
				server := openaitest.Start(t, openaitest.Model(model))
				h := adaptertest.BrowserHarness{
					Open:         func() controller.BrowserAdapter { return open(t, server.BaseURL, opts) },
					SendsHistory: true, KeepsConversations: name == "background", AddressPerTurn: name == "background",
					Credentials: func() []string { return []string{key} },
				}
				if opts.API == openai.Responses {
					h.Files = server.Files
				}
				return h
			})
		})
	}
}

func TestSettingsReachTheServerAndTheReplyNamesModelsAndTokens(t *testing.T) {
	t.Setenv("OPENAI_ORG_ID", "org-1")
	t.Setenv("OPENAI_PROJECT_ID", "proj-1")
	t.Setenv("OPENAI_CUSTOM_HEADERS", "X-Team: blue\nX-Route: eu")
	t.Setenv("OPENAI_ADMIN_KEY", "never-sent")
	t.Setenv("OPENAI_BASE_URL", "")
	for name, wanted := range map[string][]string{
		"chat":       {`"reasoning_effort":"high"`, `"max_tokens":900`, `"stream":true`},
		"background": {`"reasoning":{"effort":"high"}`, `"max_output_tokens":900`, `"store":true`, `"background":true`},
		"no store":   {`"reasoning":{"effort":"high"}`, `"max_output_tokens":900`, `"store":false`},
	} {
		t.Run(name, func(t *testing.T) {
			is := is.New(t)
			server, opts := openaitest.Start(t, says("hi "+key)), modes()[name]
			opts.Effort, opts.MaxOutputTokens = "high", 900
			reply, err := ask(t, open(t, server.BaseURL+"?api-version=2026-01-01", opts), new(turnAfter()))
			is.NoErr(err)
			is.Equal(reply, controller.Reply{
				Text: "hi [masked]", ModelRequested: "m", ModelConfirmed: "m" + openaitest.Snapshot,
				InputTokens: openaitest.InputTokens, OutputTokens: openaitest.OutputTokens,
			})
			for _, want := range wanted {
				is.True(strings.Contains(server.Requests("POST")[0].Body, want))
			}
			for _, r := range server.Requests("") {
				is.True(strings.HasSuffix(r.Line, "?api-version=2026-01-01"))
				is.Equal([]string{r.Header.Get("OpenAI-Organization"), r.Header.Get("OpenAI-Project"), r.Header.Get("X-Route")}, []string{"org-1", "proj-1", "eu"})
			}
		})
	}
}

func TestAServerWithoutAKeyGetsNoOtherCredential(t *testing.T) {
	is := is.New(t)
	t.Setenv("OPENAI_API_KEY", " \n")
	t.Setenv("OPENAI_ADMIN_KEY", "never-sent")
	server := openaitest.Start(t, says("hi"))
	browser, err := openai.New(openai.Options{Model: "m", BaseURL: server.BaseURL})
	is.NoErr(err)
	_, err = browser.Send(t.Context(), turnAfter())
	expect(t, err, controller.ErrNeedsPerson, openai.CodeKeyRejected, "OPENAI_API_KEY")
	is.Equal(server.Requests("")[0].Header.Get("Authorization"), "")
}

func TestNewRefusesBadOptions(t *testing.T) {
	for phrase, opts := range map[string]openai.Options{
		"--model":           {APIKey: key},
		"OPENAI_API_KEY":    {Model: "m"},
		"http or https":     {Model: "m", BaseURL: "localhost:11434"},
		"chat or responses": {Model: "m", APIKey: key, API: "response"},
		"xhigh":             {Model: "m", APIKey: key, Effort: "hgih"},
		"negative":          {Model: "m", APIKey: key, MaxOutputTokens: -1},
	} {
		_, err := openai.New(opts)
		expect(t, err, controller.ErrNeedsPerson, openai.CodeConfig, phrase)
	}
}

func TestTheModelChoosesTheAPI(t *testing.T) {
	const chat, responses = "POST /v1/chat/completions;", "POST /v1/responses;"
	for model, want := range map[string]string{
		"gpt-6.2-sol": chat, "qwen3": chat, "gpt-oss:20b": chat, "openai/gpt-5.5-pro:online": chat, "gemini-3-pro-preview": chat,
		"gpt-5.5-pro": responses, "gpt-5.5-pro-2026-04-23": responses, "gpt-5.3-codex": responses, "gpt-6-cyber": responses,
		"gpt-daybreak-red-latest": responses, "gpt-rosalind-research": responses, "gpt-6.2-astra-law": responses,
		"unheard-of-pro": chat + responses,
	} {
		server := openaitest.Start(t, says("hi"))
		_, err := ask(t, open(t, server.BaseURL, openai.Options{Model: model}), new(turnAfter()))
		var got string
		for _, r := range server.Requests("POST") {
			got += r.Line + ";"
		}
		if err != nil || got != want {
			t.Errorf("%s: got %s, %v; want %s", model, got, err, want)
		}
	}
	_, err := ask(t, open(t, openaitest.Start(t, nil).BaseURL, openai.Options{Model: "gpt-5.5-pro", API: openai.Chat}), new(turnAfter()))
	expect(t, err, controller.ErrNeedsPerson, openai.CodeRejected, "--api")
}
