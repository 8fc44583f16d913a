// Package openai makes a model behind OpenAI's API the controller. It speaks Chat
// Completions, as servers such as Ollama, llama.cpp and OpenRouter also do, and
// Responses, with which a reply survives a crash.
package openai

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/cueline-go/cueline/adapters/internal/openaiapi"
	"github.com/cueline-go/cueline/controller"
)

// The codes of this adapter's errors.
const (
	CodeConfig      = openaiapi.CodeConfig
	CodeKeyRejected = openaiapi.CodeKeyRejected
	CodeQuotaSpent  = openaiapi.CodeQuotaSpent
	CodeRateLimited = openaiapi.CodeRateLimited
	CodeUnavailable = openaiapi.CodeUnavailable
	CodeContextFull = openaiapi.CodeContextFull
	CodeRejected    = openaiapi.CodeRejected
	CodeCutOff      = openaiapi.CodeCutOff
	CodeRefused     = openaiapi.CodeRefused
	CodeEmpty       = openaiapi.CodeEmpty
	CodeUpload      = openaiapi.CodeUpload
)

const keyEnv = "OPENAI_API_KEY"

// An API is one of the two ways to ask a model.
type API string

const (
	// Chat is Chat Completions. Each request holds the whole conversation, and a
	// turn that was open at a crash is asked again.
	Chat API = "chat"
	// Responses runs each turn in the background on the server, which stores the
	// conversation. After a crash the same reply is collected.
	Responses API = "responses"
)

// Options configure a [Browser]. OPENAI_ORG_ID, OPENAI_PROJECT_ID and
// OPENAI_CUSTOM_HEADERS are read as the SDK reads them.
type Options struct {
	// Model is required.
	Model string
	// BaseURL is the API's root, such as http://localhost:11434/v1. The default is
	// OPENAI_BASE_URL, else OpenAI's. Its query is sent with every request.
	BaseURL string
	// APIKey defaults to OPENAI_API_KEY. With a BaseURL there need be none.
	APIKey string
	// Timeout bounds one request, but not the wait for a background response. The
	// default is half an hour.
	Timeout time.Duration
	// HTTPClient defaults to [http.DefaultClient].
	HTTPClient *http.Client

	// API defaults to [Chat], or to [Responses] for a model that only it serves.
	API API
	// NoStore asks [Responses] to store nothing. There is then no background mode,
	// so a turn that was open at a crash is asked again.
	NoStore bool
	// Effort is how hard a reasoning model thinks: none, minimal, low, medium, high,
	// xhigh or max. The default is the model's own.
	Effort string
	// MaxOutputTokens limits a reply, with its reasoning. Zero sets no limit.
	MaxOutputTokens int64
}

// A Browser is a [controller.BrowserAdapter] for the API. It is also a
// [controller.Uploader], a [controller.Canceler] and a [controller.SecretHolder].
type Browser struct {
	settings openaiapi.Settings
	key      string
	// api is empty if it is Chat only by default.
	api        API
	noStore    bool
	chat       chat
	background *background
}

// New returns the adapter. It makes no request.
func New(opts Options) (*Browser, error) {
	b := &Browser{key: strings.TrimSpace(cmp.Or(opts.APIKey, os.Getenv(keyEnv))), api: opts.API, noStore: opts.NoStore}
	b.settings = openaiapi.Settings{Model: opts.Model, Effort: opts.Effort, MaxOutputTokens: opts.MaxOutputTokens, Secrets: b.Secrets}
	base := strings.TrimSpace(cmp.Or(opts.BaseURL, os.Getenv("OPENAI_BASE_URL")))
	switch {
	case opts.Model == "":
		return nil, openaiapi.NeedsPerson(CodeConfig, "no model was named", "name one, such as --model gpt-6.2-sol")
	case base == "" && b.key == "":
		return nil, openaiapi.NeedsPerson(CodeConfig, keyEnv+" is not set", "set it, or give the base URL of a server that needs no key")
	case b.api != "" && b.api != Chat && b.api != Responses:
		return nil, openaiapi.NeedsPerson(CodeConfig, fmt.Sprintf("%q is not an API", b.api), "choose chat or responses")
	case b.api == "" && onlyResponsesServes(opts.Model):
		b.api = Responses
	}
	base = cmp.Or(base, openaiapi.DefaultBaseURL)
	connection, err := openaiapi.Connect(base, opts.HTTPClient, opts.Timeout)
	if err := cmp.Or(err, b.settings.Check()); err != nil {
		return nil, err
	}
	options := slices.Concat(sdk.DefaultClientOptions(), connection, []option.RequestOption{option.WithAPIKey(b.key)})
	// The services alone, not the whole client, keep the SDK's other APIs unlinked.
	b.chat = chat{sdk.NewChatCompletionService(options...), dialectOf(base)}
	b.background = &background{service: responses.NewResponseService(options...)}
	return b, nil
}

// onlyResponsesServes knows the families in the SDK's list of such models. A
// gateway's name such as "openai/gpt-5.5-pro" is not among them, since the gateway
// translates.
func onlyResponsesServes(model string) bool {
	return regexp.MustCompile(`^((gpt|o\d)(-.*)?-(pro|codex|cyber|daybreak|rosalind|law|deep-research)|computer-use)(-|$)`).MatchString(model)
}

// Describe names the adapter "openai" for both APIs, so a run keeps its
// conversation when it changes between them.
func (*Browser) Describe() controller.AdapterInfo {
	return controller.AdapterInfo{
		Name: "openai", SecretEnv: []string{keyEnv, "OPENAI_CUSTOM_HEADERS"},
		PromptBudget: controller.ChatPromptBudget, PlainEvidence: true,
	}
}

// Secrets returns the key. One too short to be a secret is a local server's
// placeholder, such as "ollama", and masking it would mangle ordinary words.
func (b *Browser) Secrets() []string {
	if len(b.key) < 8 {
		return nil
	}
	return []string{b.key}
}

// CanUpload accepts images, PDFs, Office documents and text, with [Responses].
func (b *Browser) CanUpload(file controller.Upload) error {
	if b.api != Responses {
		return openaiapi.NeedsPerson(CodeUpload, fmt.Sprintf("%q cannot be sent through Chat Completions", file.Name), "add --api responses")
	}
	return openaiapi.CanUpload(file)
}

// Send asks the model. In background mode it returns at once, with the response's
// id as the address. Otherwise it returns the reply.
func (b *Browser) Send(ctx context.Context, turn controller.Turn) (controller.Delivery, error) {
	request, err := b.settings.NewRequest(ctx, turn)
	if err != nil {
		return controller.Delivery{}, err
	}
	delivery, err := b.send(ctx, request)
	if err != nil {
		return controller.Delivery{}, request.Explain(ctx, err)
	}
	return delivery, nil
}

func (b *Browser) send(ctx context.Context, request openaiapi.Request) (controller.Delivery, error) {
	if b.api != Responses {
		if files := slices.Concat(request.Turn.Uploads, request.Turn.EarlierUploads); len(files) > 0 {
			return controller.Delivery{}, b.CanUpload(files[0])
		}
		reply, err := b.chat.ask(ctx, request)
		// The server names the other API for a model that is newer than our list.
		if refusal, ok := errors.AsType[*openaiapi.ServerError](err); !ok || b.api == Chat || !refusal.Says("only supported in v1/responses") {
			return controller.Delivery{Reply: &reply}, err
		}
	}
	if b.noStore {
		reply, err := request.Stream(ctx, b.background.service)
		if refusal, ok := errors.AsType[*openaiapi.ServerError](err); ok && refusal.RefusesStream() {
			reply, err = request.Stream(ctx, b.background.service, option.WithJSONDel("stream"))
		}
		return controller.Delivery{Reply: &reply}, err
	}
	return b.background.start(ctx, request)
}

// Await waits for the background response at the turn's address. Of any other
// turn it returns [controller.ErrNotThere].
func (b *Browser) Await(ctx context.Context, turn controller.Turn) (controller.Reply, error) {
	if turn.Address == "" {
		return controller.Reply{}, controller.ErrNotThere
	}
	request, err := b.settings.NewRequest(ctx, turn)
	if err != nil {
		return controller.Reply{}, err
	}
	return b.background.await(ctx, request)
}

// CancelTurn cancels the turn's background response, if it is still running.
func (b *Browser) CancelTurn(ctx context.Context, turn controller.Turn) error {
	if turn.Address == "" {
		return nil
	}
	request := openaiapi.Request{Settings: b.settings, Turn: turn}
	if err := b.background.cancel(ctx, request); err != nil {
		return request.Explain(ctx, err)
	}
	return nil
}
