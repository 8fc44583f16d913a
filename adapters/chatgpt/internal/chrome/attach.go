package chrome

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/coder/websocket"
)

// Attach connects to a running browser at its debugging address, which is
// either http://host:port or the ws:// address that it printed.
func Attach(ctx context.Context, address string) (*Browser, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if strings.HasPrefix(address, "http") {
		var err error
		if address, err = socketAddress(ctx, address); err != nil {
			return nil, err
		}
	}
	conn, _, err := websocket.Dial(ctx, address, nil) //nolint:bodyclose // Dial owns the body.
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(-1)
	return newBrowser(webSocket{conn}), nil
}

func socketAddress(ctx context.Context, base string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(base, "/")+"/json/version", nil)
	if err != nil {
		return "", err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var version struct{ WebSocketDebuggerURL string }
	if json.NewDecoder(response.Body).Decode(&version) != nil || version.WebSocketDebuggerURL == "" {
		return "", fmt.Errorf("%s gave no debugging address (%s)", request.URL.Redacted(), response.Status)
	}
	return version.WebSocketDebuggerURL, nil
}

// A webSocket is the wire to a debugging port.
type webSocket struct{ conn *websocket.Conn }

func (w webSocket) Send(data []byte) error {
	return w.conn.Write(context.Background(), websocket.MessageText, data)
}

func (w webSocket) Read() ([]byte, error) {
	_, data, err := w.conn.Read(context.Background())
	return data, err
}

func (w webSocket) Close() error { return w.conn.CloseNow() }
