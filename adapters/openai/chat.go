package openai

import (
	"context"
	"errors"
	"net/http"
	"strings"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/cueline-go/cueline/adapters/internal/openaiapi"
	"github.com/cueline-go/cueline/controller"
)

// chat asks through Chat Completions.
type chat struct {
	service sdk.ChatCompletionService
	dialect dialect
}

// A dialect is the parts of a request on which servers disagree.
type dialect struct {
	// stream keeps a proxy from closing the connection of a slow model as idle.
	stream bool
	// systemBriefing sends a conversation's first prompt as a system message once it
	// is history. Ollama drops old messages that do not fit, but never that one.
	systemBriefing bool
	// maxTokens uses the output limit's old name, the only one that Ollama reads.
	maxTokens bool
}

func dialectOf(baseURL string) dialect {
	other := !strings.HasPrefix(baseURL, openaiapi.DefaultBaseURL)
	return dialect{stream: true, systemBriefing: other, maxTokens: other}
}

// without returns the dialect less the part that the server refused, if any.
func (d dialect) without(refusal *openaiapi.ServerError) dialect {
	switch {
	case refusal.Overflows():
	case d.maxTokens && refusal.Says("'max_completion_tokens' instead"):
		d.maxTokens = false
	case d.systemBriefing && refusal.Says("system role", "system message", "'system'", "developer instruction"):
		d.systemBriefing = false
	case refusal.RefusesStream():
		d.stream = false
	}
	return d
}

// ask sends the request again only in another dialect, after a refusal.
func (c chat) ask(ctx context.Context, request openaiapi.Request) (controller.Reply, error) {
	for {
		params, opts := c.dialect.params(request)
		var raw *http.Response
		_, err := c.service.New(ctx, params, append(opts, option.WithResponseBodyInto(&raw))...)
		if err == nil {
			return readCompletion(request, raw)
		}
		refusal, ok := errors.AsType[*openaiapi.ServerError](err)
		if !ok || c.dialect.without(refusal) == c.dialect {
			return controller.Reply{}, err
		}
		c.dialect = c.dialect.without(refusal)
	}
}

func (d dialect) params(request openaiapi.Request) (params sdk.ChatCompletionNewParams, opts []option.RequestOption) {
	params.Model, params.ReasoningEffort = request.Model, sdk.ReasoningEffort(request.Effort)
	if limit := request.MaxOutputTokens; limit > 0 && d.maxTokens {
		params.MaxTokens = sdk.Int(limit)
	} else if limit > 0 {
		params.MaxCompletionTokens = sdk.Int(limit)
	}
	if d.stream {
		params.StreamOptions.IncludeUsage = sdk.Bool(true)
		opts = append(opts, option.WithJSONSet("stream", true))
	}
	for i, earlier := range request.History {
		if i == 0 && d.systemBriefing {
			// Many chat templates insist on a user's message before the first reply.
			params.Messages = append(params.Messages, sdk.SystemMessage(earlier.Prompt))
			earlier.Prompt = "Begin."
		}
		params.Messages = append(params.Messages, sdk.UserMessage(earlier.Prompt), sdk.AssistantMessage(earlier.Reply))
	}
	params.Messages = append(params.Messages, sdk.UserMessage(request.Turn.Prompt))
	return params, opts
}
