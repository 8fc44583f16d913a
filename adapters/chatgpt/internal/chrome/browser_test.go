package chrome

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/matryer/is"
)

// A caller that hears of the loss asks Alive at once, to know whether to reconnect.
func TestABrokenConnectionIsDeadBeforeACallFails(t *testing.T) {
	is := is.New(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		defer func() { _ = conn.CloseNow() }()
		_, _, _ = conn.Read(t.Context())
		for _, message := range []string{`{"method": "Page.event", "params": {}}`, `{"id": 1, "result": {}}`} {
			_ = conn.Write(t.Context(), websocket.MessageText, []byte(message))
		}
		_, _, _ = conn.Read(t.Context())
	}))
	defer server.Close()
	b, err := Attach(t.Context(), strings.Replace(server.URL, "http", "ws", 1))
	is.NoErr(err)
	defer b.Detach()

	b.mu.Lock() // The event holds its goroutine up, as a busy machine would.
	defer b.mu.Unlock()
	_, _, err = b.Version(t.Context())
	is.NoErr(err)
	is.NoErr(b.wire.Close())
	_, _, err = b.Version(t.Context())
	is.True(errors.Is(err, ErrLost))
	is.True(!b.Alive())
}
