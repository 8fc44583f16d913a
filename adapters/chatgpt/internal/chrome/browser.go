// Package chrome starts, shares and drives a Chromium browser. It knows nothing
// of any site.
//
// It uses rod's protocol client but not rod's launcher or pages, which download
// a browser, disguise the user agent and stall in a hidden tab.
package chrome

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/go-rod/rod/lib/cdp"
	"github.com/go-rod/rod/lib/proto"

	"github.com/cueline-go/cueline/internal/filelock"
)

// ErrLost says that the tab closed, crashed or hung, or that the browser is gone.
var ErrLost = errors.New("the browser tab was lost")

// patience bounds a call that a healthy browser answers at once.
const patience = 45 * time.Second

// A Browser is one connection to a browser. It is safe for concurrent use.
type Browser struct {
	socket  *websocket.Conn
	client  *cdp.Client
	alive   context.Context
	routing sync.WaitGroup
	profile *profile // nil for a browser that is not ours to quit

	mu   sync.Mutex
	tabs map[proto.TargetSessionID]*Tab
}

// Attach connects to a running browser at its debugging address, which is
// either http://host:port or the ws:// address that it printed.
func Attach(ctx context.Context, address string) (*Browser, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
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
	alive, died := context.WithCancel(context.Background())
	b := &Browser{
		socket: conn,
		client: cdp.New().Start(transport{conn, died}),
		alive:  alive,
		tabs:   map[proto.TargetSessionID]*Tab{},
	}
	b.routing.Go(func() {
		for event := range b.client.Event() {
			b.route(event)
		}
	})
	return b, nil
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

// route hands an event to the tab that it concerns.
func (b *Browser) route(event *cdp.Event) {
	var params struct {
		SessionID proto.TargetSessionID
		Type      proto.PageDialogType
	}
	params.SessionID = proto.TargetSessionID(event.SessionID)
	if json.Unmarshal(event.Params, &params) != nil {
		return
	}
	b.mu.Lock()
	tab := b.tabs[params.SessionID]
	b.mu.Unlock()
	if tab == nil {
		return
	}
	switch event.Method {
	case "Inspector.targetCrashed", "Target.detachedFromTarget":
		tab.lose()
	case "Page.javascriptDialogOpening":
		// An open dialog blocks every call. Only leaving the page is agreed to.
		answer := proto.PageHandleJavaScriptDialog{Accept: params.Type == proto.PageDialogTypeBeforeunload}
		go func() { _ = answer.Call(tab.session(tab.alive)) }()
	}
}

// Alive reports whether the connection still stands.
func (b *Browser) Alive() bool { return b.alive.Err() == nil }

// Version returns the browser's name and version, and whether it has no window.
func (b *Browser) Version(ctx context.Context) (product string, headless bool, err error) {
	version, err := proto.BrowserGetVersion{}.Call(b.session(ctx))
	if err != nil {
		return "", false, err
	}
	return version.Product, strings.Contains(version.UserAgent, "Headless"), nil
}

// Close disconnects. It quits a browser from [Open] if no one else is using it.
func (b *Browser) Close() error {
	defer b.Detach()
	if b.profile == nil {
		return nil
	}
	return b.profile.quitIfLast(b)
}

// Detach disconnects and leaves the browser running.
func (b *Browser) Detach() {
	_ = b.socket.CloseNow()
	b.routing.Wait()
	if b.profile != nil {
		filelock.Release(b.profile.users)
	}
}

func (b *Browser) session(ctx context.Context) session {
	return session{client: b.client, ctx: ctx, alive: b.alive}
}

// A session carries calls to the browser or to one tab, and ends them when
// that is lost: a crashed renderer would leave them pending.
type session struct {
	client     *cdp.Client
	ctx, alive context.Context
	id         proto.TargetSessionID
}

func (s session) Call(_ context.Context, _, method string, params any) ([]byte, error) {
	ctx, cancel := context.WithTimeout(s.ctx, patience)
	defer cancel()
	defer context.AfterFunc(s.alive, cancel)()
	result, err := s.client.Call(ctx, string(s.id), method, params)
	var refusal *cdp.Error
	switch {
	case err == nil:
		return result, nil
	case s.ctx.Err() != nil:
		return nil, s.ctx.Err()
	case errors.As(err, &refusal) && s.alive.Err() == nil && refusal.Code != cdp.ErrSessionNotFound.Code:
		return nil, err
	}
	return nil, fmt.Errorf("%w during %s", ErrLost, method)
}

type transport struct {
	conn *websocket.Conn
	died context.CancelFunc
}

// check ends the connection on an error. It is dead before a call hears of
// that, or the caller would try again on it.
func (t transport) check(err error) error {
	if err != nil {
		t.died()
		_ = t.conn.CloseNow()
	}
	return err
}

func (t transport) Send(data []byte) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return t.check(t.conn.Write(ctx, websocket.MessageText, data))
}

func (t transport) Read() ([]byte, error) {
	_, data, err := t.conn.Read(context.Background())
	if err == nil {
		// The client panics on a message that it cannot decode.
		err = json.Unmarshal(data, &struct {
			cdp.Response
			cdp.Event
		}{})
	}
	return data, t.check(err)
}
