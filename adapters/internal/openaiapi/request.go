// Package openaiapi holds what the openai and plan adapters share: building a
// request, reading its answer, and saying what a failure means for the run.
package openaiapi

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/openai/openai-go/v3/option"

	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/secret"
)

// DefaultBaseURL is the root of OpenAI's own API.
const DefaultBaseURL = "https://api.openai.com/v1"

// Connect returns the SDK's options for the server at baseURL. With them the SDK
// never retries, and a refusal arrives as a [*ServerError].
func Connect(baseURL string, client *http.Client, timeout time.Duration) ([]option.RequestOption, error) {
	u, err := url.Parse(baseURL)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, NeedsPerson(CodeConfig, "the base URL is not an http or https URL", "write it like http://localhost:11434/v1")
	}
	options := []option.RequestOption{
		option.WithBaseURL(baseURL),
		option.WithMaxRetries(0),
		option.WithRequestTimeout(cmp.Or(timeout, 30*time.Minute)),
		option.WithHTTPClient(cmp.Or(client, http.DefaultClient)),
		option.WithMiddleware(readRefusal),
	}
	// The SDK drops the base URL's query, where Azure wants its api-version.
	for name, values := range u.Query() {
		for _, value := range values {
			options = append(options, option.WithQueryAdd(name, value))
		}
	}
	return options, nil
}

// Settings are the user's choices for every request.
type Settings struct {
	Model, Effort   string
	MaxOutputTokens int64
	// Secrets returns the credentials to mask in whatever the server says.
	Secrets func() []string
}

// Check refuses settings that no server would take.
func (s Settings) Check() error {
	efforts := []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}
	switch {
	case s.Effort != "" && !slices.Contains(efforts, s.Effort):
		return NeedsPerson(CodeConfig, fmt.Sprintf("%q is not a reasoning effort", s.Effort), "choose one of "+strings.Join(efforts, ", "))
	case s.MaxOutputTokens < 0:
		return NeedsPerson(CodeConfig, "the limit on output tokens is negative", "give a positive number, or no limit")
	}
	return nil
}

func (s Settings) mask(text string) string {
	for _, value := range s.Secrets() {
		text = strings.ReplaceAll(text, value, secret.Masked)
	}
	return text
}

// A Request is one turn, with the conversation before it.
type Request struct {
	Settings
	Turn    controller.Turn
	History []controller.Exchange
}

// NewRequest reads the turn's history.
func (s Settings) NewRequest(ctx context.Context, turn controller.Turn) (_ Request, err error) {
	r := Request{Settings: s, Turn: turn}
	if turn.History != nil {
		r.History, err = turn.History(ctx)
	}
	return r, err
}
