package openai

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode"

	sdk "github.com/openai/openai-go/v3"

	"github.com/cueline-go/cueline/adapters/internal/openaiapi"
	"github.com/cueline-go/cueline/controller"
)

// A completion gathers an answer from its chunks, or from its one body. The SDK's
// types have no place for an error, nor for content that is a list.
type completion struct {
	openaiapi.Answer
	text                strings.Builder
	finish, fingerprint string
}

type chatMessage struct {
	Content content
	Refusal string
}

// content is a string, or a list of parts of which only "text" is the reply.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(c))
	}
	var parts []struct{ Type, Text string }
	err := json.Unmarshal(data, &parts)
	for _, part := range parts {
		if part.Type == "text" {
			*c += content(part.Text)
		}
	}
	return err
}

func (c *completion) add(data []byte, streamed bool) (complete bool, err error) {
	var chunk struct {
		Model       string
		Fingerprint string `json:"system_fingerprint"`
		Error       json.RawMessage
		Usage       sdk.CompletionUsage
		Choices     []struct {
			Message, Delta chatMessage
			FinishReason   string `json:"finish_reason"`
			Error          json.RawMessage
		}
	}
	if err := json.Unmarshal(data, &chunk); err != nil {
		return false, openaiapi.Malformed(fmt.Errorf("%w in %.200q", err, data))
	}
	c.Model, c.fingerprint = cmp.Or(chunk.Model, c.Model), cmp.Or(chunk.Fingerprint, c.fingerprint)
	c.InputTokens, c.OutputTokens = cmp.Or(chunk.Usage.PromptTokens, c.InputTokens), cmp.Or(chunk.Usage.CompletionTokens, c.OutputTokens)
	if err := openaiapi.ErrorInAnswer(chunk.Error); err != nil || len(chunk.Choices) == 0 {
		return false, err
	}
	choice := chunk.Choices[0]
	message := choice.Message
	if streamed {
		message = choice.Delta
	}
	c.text.WriteString(string(message.Content))
	c.Refusal += message.Refusal
	c.finish = cmp.Or(choice.FinishReason, c.finish)
	return false, openaiapi.ErrorInAnswer(choice.Error) // the usage follows the last choice
}

func readCompletion(request openaiapi.Request, raw *http.Response) (controller.Reply, error) {
	var c completion
	// A stream that breaks after the model has finished loses only the usage.
	if err := openaiapi.ReadAnswer(raw, c.add); err != nil && (c.finish == "" || !errors.Is(err, openaiapi.ErrBrokeOff)) {
		return controller.Reply{}, err
	}
	if c.finish == "error" {
		return controller.Reply{}, openaiapi.ReplyFailed(CodeUnavailable, "the server failed while the model was writing, and gave no reason")
	}
	if least := leastTokens(request); c.mayTruncate() && c.InputTokens < least*9/10 {
		return controller.Reply{}, request.Overflow(
			fmt.Sprintf("the server gave the model only %d tokens of a conversation that has at least %d", c.InputTokens, least),
			"raise the server's context length (for Ollama, OLLAMA_CONTEXT_LENGTH=64000), then continue the run")
	}
	c.Text, c.Filtered = c.text.String(), c.finish == "content_filter"
	c.CutOff = c.finish == "length" || c.finish == "model_length" // the second is Mistral's
	return request.Reply(c.Answer)
}

// mayTruncate says whether a low count of input tokens means that the server cut
// the conversation: it is Ollama, or the count is exactly a context length such as
// 4096. Other servers' counts may just leave out cached tokens.
func (c *completion) mayTruncate() bool {
	n := c.InputTokens
	return n > 0 && c.fingerprint == "fp_ollama" || n >= 2048 && n&(n-1) == 0
}

// leastTokens is a lower bound for any tokenizer: a token for each word, and more
// for a long one.
func leastTokens(request openaiapi.Request) (n int64) {
	count := func(text string) {
		for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) }) {
			n += 1 + int64(len(word)/24)
		}
	}
	for _, earlier := range request.History {
		count(earlier.Prompt)
		count(earlier.Reply)
	}
	count(request.Turn.Prompt)
	return n
}
