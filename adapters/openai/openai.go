// Package openai makes a model behind the Chat Completions API the controller:
// OpenAI's own, or a server such as Ollama, llama.cpp or OpenRouter.
package openai

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/cueline-go/cueline/controller"
)

const keyEnv = "OPENAI_API_KEY"

// Options configure a [Browser].
type Options struct {
	// Model is required.
	Model string
	// BaseURL is the API's root, such as http://localhost:11434/v1. The default is
	// OPENAI_BASE_URL, else OpenAI's.
	BaseURL string
	// APIKey defaults to OPENAI_API_KEY. With a BaseURL there need be none.
	APIKey string
	// Timeout bounds one request. The default is half an hour.
	Timeout time.Duration
	// HTTPClient defaults to [http.DefaultClient].
	HTTPClient *http.Client
}

// A Browser is a [controller.BrowserAdapter] that makes one request a turn, with
// the whole conversation in it.
type Browser struct {
	model, key string
	chat       sdk.ChatCompletionService
}

// New returns the adapter. It makes no request.
func New(opts Options) (*Browser, error) {
	key := strings.TrimSpace(cmp.Or(opts.APIKey, os.Getenv(keyEnv)))
	base := cmp.Or(opts.BaseURL, os.Getenv("OPENAI_BASE_URL"))
	endpoint := option.WithBaseURL(base)
	switch u, err := url.Parse(base); {
	case opts.Model == "":
		return nil, needsPerson(CodeConfig, "no model was named", "name one with --model or Options.Model")
	case base == "" && key == "":
		return nil, needsPerson(CodeConfig, keyEnv+" is not set", "set it, or give the base URL of a server that needs no key")
	case base == "":
		endpoint = option.WithEnvironmentProduction()
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		return nil, needsPerson(CodeConfig, "the base URL is not an http or https URL", "write it like http://localhost:11434/v1")
	}
	// The service alone, not the whole client, keeps the SDK's other APIs unlinked.
	options := []option.RequestOption{
		endpoint,
		option.WithMaxRetries(0),
		option.WithRequestTimeout(cmp.Or(opts.Timeout, 30*time.Minute)),
		option.WithHTTPClient(cmp.Or(opts.HTTPClient, http.DefaultClient)),
	}
	if key != "" {
		options = append(options, option.WithAPIKey(key))
	}
	return &Browser{model: opts.Model, key: key, chat: sdk.NewChatCompletionService(options...)}, nil
}

// Describe names the adapter "openai", and keeps OPENAI_API_KEY from workers.
func (*Browser) Describe() controller.AdapterInfo {
	return controller.AdapterInfo{Name: "openai", SecretEnv: []string{keyEnv}}
}

// Await returns [controller.ErrNotThere], since the adapter keeps nothing.
func (*Browser) Await(context.Context, controller.Turn) (controller.Reply, error) {
	return controller.Reply{}, controller.ErrNotThere
}

// Send asks the model, once, and returns its reply.
func (b *Browser) Send(ctx context.Context, turn controller.Turn) (controller.Delivery, error) {
	params := sdk.ChatCompletionNewParams{Model: b.model}
	if turn.History != nil {
		history, err := turn.History(ctx)
		if err != nil {
			return controller.Delivery{}, err
		}
		for _, earlier := range history {
			params.Messages = append(params.Messages, sdk.UserMessage(earlier.Prompt), sdk.AssistantMessage(earlier.Reply))
		}
	}
	params.Messages = append(params.Messages, sdk.UserMessage(turn.Prompt))

	var response *http.Response
	completion, err := b.chat.New(ctx, params, option.WithResponseInto(&response))
	if err != nil {
		return controller.Delivery{}, cmp.Or(ctx.Err(), b.requestError(response, err))
	}
	if err := b.replyError(completion); err != nil {
		return controller.Delivery{}, err
	}
	return controller.Delivery{Reply: &controller.Reply{
		Text:           b.scrub(completion.Choices[0].Message.Content),
		ModelRequested: b.model,
		ModelConfirmed: completion.Model,
		InputTokens:    completion.Usage.PromptTokens,
		OutputTokens:   completion.Usage.CompletionTokens,
	}}, nil
}
