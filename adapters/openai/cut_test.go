package openai_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/cueline-go/cueline/controller"
)

// A connection that ends early is no reason to wait for a person, and a part of a
// reply is never taken for the whole. The status line is spared: it comes in one packet.
func TestAnAnswerThatIsCutAnywhereIsAskedForAgain(t *testing.T) {
	const status = "HTTP/1.1 200 OK\r\n"
	chatStream := stream(`{"choices":[{"delta":{"content":"hel"}}]}`, `{"choices":[{"delta":{"content":"lo"},"finish_reason":"stop"}]}`, `[DONE]`)
	responseStream := stream(`{"type":"response.output_text.delta","delta":"hel"}`, `{"type":"response.output_text.delta","delta":"lo"}`,
		`{"type":"response.completed","response":{"output":[]}}`)
	for _, test := range []struct{ mode, contentType, body string }{
		{"chat", "text/event-stream", chatStream},
		{"chat", "application/json", hello},
		{"no store", "text/event-stream", responseStream},
		{"background", "application/json", completed(helloItem)},
	} {
		head := status + "Content-Type: " + test.contentType + "\r\n"
		for framing, whole := range map[string]string{
			"length":  fmt.Sprintf("%sContent-Length: %d\r\n\r\n%s", head, len(test.body), test.body),
			"chunks":  fmt.Sprintf("%sTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", head, len(test.body), test.body),
			"closing": head + "\r\n" + test.body,
		} {
			t.Run(fmt.Sprint(test.mode, " ", test.contentType, " ", framing), func(t *testing.T) {
				url, sent := cutServer(t, whole)
				browser := open(t, url, modes()[test.mode])
				for size := len(status); size <= len(whole); size++ {
					sent.Store(int32(size))
					reply, err := ask(t, browser, new(turnAfter()))
					again := errors.Is(err, controller.ErrTryLater) || errors.Is(err, controller.ErrReplyFailed)
					if reply.Text != "hello" && (!again || size == len(whole)) {
						t.Errorf("after %q: got %q, %v", whole[:size], reply.Text, err)
					}
				}
			})
		}
	}
}

// cutServer answers with as many bytes of whole as sent says, and closes the connection.
func cutServer(t *testing.T, whole string) (url string, sent *atomic.Int32) {
	sent = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer conn.Close()
		_, _ = io.WriteString(conn, whole[:sent.Load()])
	}))
	t.Cleanup(server.Close)
	return server.URL + "/v1", sent
}
