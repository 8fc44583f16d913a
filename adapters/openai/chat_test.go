package openai_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/adapters/openai"
	"github.com/cueline-go/cueline/controller"
)

const hello = `{"choices":[{"message":{"content":"hello"}}]}`

func TestShapesOfAReply(t *testing.T) {
	for name, body := range map[string]string{
		"not streamed":    hello,
		"reasoning apart": `{"choices":[{"message":{"reasoning_content":"draft","content":"hello"}}]}`,
		"list of parts": `{"choices":[{"message":{"content":[{"type":"thinking","thinking":[{"type":"text","text":"draft"}]},
			{"type":"text","text":"hel"},{"type":"text","text":"lo"}]}}]}`,
		"tag across chunks": stream(`{"choices":[{"delta":{"content":"<think>draft</th"}}]}`, `{"choices":[{"delta":{"content":"ink>hello"}}]}`, `[DONE]`),
		"no [DONE]":         stream(`{"choices":[],"error":null}`, `{"choices":[{"delta":{"content":"hello"},"finish_reason":"stop"}]}`),
		"comments and CRLF": "data: {}\r\n\r\n: PROCESSING\r\n\r\n" + stream(`{"choices":[{"delta":{"content":[{"type":"text","text":"hello"}]}}]}`, `[DONE]`),
	} {
		reply, err := ask(t, open(t, scripted(t, answer{body: body}).url, openai.Options{}), new(turnAfter()))
		if err != nil || reply.Text != "hello" {
			t.Errorf("%s: got %q, %v", name, reply.Text, err)
		}
	}
}

// messages lists a request's messages as "role:content".
func messages(t *testing.T, body string) (list string) {
	var request struct {
		Messages []struct{ Role, Content string }
	}
	is.New(t).NoErr(json.Unmarshal([]byte(body), &request))
	for _, message := range request.Messages {
		list += message.Role + ":" + message.Content + " "
	}
	return list
}

func TestTheBriefingIsAMessageThatOllamaKeeps(t *testing.T) {
	is := is.New(t)
	server := scripted(t, answer{body: hello})
	for _, turn := range []controller.Turn{turnAfter(), laterTurn()} {
		_, err := open(t, server.url, openai.Options{}).Send(t.Context(), turn)
		is.NoErr(err)
	}
	is.Equal(messages(t, server.requests()[0]), "user:now ")
	is.Equal(messages(t, server.requests()[1]), "system:briefing user:Begin. assistant:first user:now ")
}

// recorder answers in place of any host, without a connection.
type recorder struct{ host, body string }

func (r *recorder) RoundTrip(request *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(request.Body)
	r.host, r.body = request.URL.Host, string(body)
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(hello))}, err
}

func TestOpenAIItselfGetsItsOwnDialect(t *testing.T) {
	is := is.New(t)
	var got recorder
	_, err := open(t, "", openai.Options{MaxOutputTokens: 9, HTTPClient: &http.Client{Transport: &got}}).Send(t.Context(), laterTurn())
	is.NoErr(err)
	is.Equal(got.host, "api.openai.com")
	is.Equal(messages(t, got.body), "user:briefing assistant:first user:now ")
	is.True(strings.Contains(got.body, `"max_completion_tokens":9`))
}

func TestAServerThatRefusesAPartOfTheDialectIsAskedWithoutIt(t *testing.T) {
	for part, refused := range map[string]answer{
		`"stream":`:        refusal(400, "Your organization must be verified to stream this model."),
		`"stream_options"`: {status: 422, body: `{"detail":[{"type":"extra_forbidden","loc":["body","stream_options"]}]}`},
		`"max_tokens"`:     refusal(400, "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."),
		`"system"`:         refusal(500, "System role not supported"),
	} {
		is := is.New(t)
		server := scripted(t, refused, answer{body: hello}, refused)
		browser := open(t, server.url, openai.Options{MaxOutputTokens: 9})
		_, err := browser.Send(t.Context(), laterTurn())
		is.NoErr(err)
		is.True(strings.Contains(server.requests()[0], part) && !strings.Contains(server.requests()[1], part))

		_, err = browser.Send(t.Context(), laterTurn())
		is.True(err != nil)
		is.Equal(len(server.requests()), 4) // a refusal that stays is not asked for ever
	}
}

func TestAConversationThatTheServerCutIsNotObeyed(t *testing.T) {
	send := func(fingerprint string, tokens int, turn controller.Turn) error {
		turn.Prompt = strings.Repeat("one two, three ", 2000)
		body := fmt.Sprintf(`{"system_fingerprint":%q,"usage":{"prompt_tokens":%d},`, fingerprint, tokens) + hello[1:]
		_, err := open(t, scripted(t, answer{body: body}).url, openai.Options{}).Send(t.Context(), turn)
		return err
	}
	expect(t, send("fp_ollama", 2051, turnAfter()), controller.ErrPromptTooLong, openai.CodeContextFull, "OLLAMA_CONTEXT_LENGTH")
	expect(t, send("", 4096, laterTurn()), controller.ErrConversationFull, openai.CodeContextFull, "only 4096 tokens")
	is := is.New(t)
	is.NoErr(send("fp_ollama", 8010, laterTurn()))
	is.NoErr(send("fp_ollama", 0, laterTurn())) // no count is no evidence
	is.NoErr(send("", 37, laterTurn()))         // a count may leave out cached tokens
}
