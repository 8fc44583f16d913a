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
	"strings"
	"sync"
	"time"

	"github.com/go-rod/rod/lib/cdp"
	"github.com/go-rod/rod/lib/proto"

	"github.com/cueline-go/cueline/internal/filelock"
)

// ErrLost says that the tab closed, crashed or hung, or that the browser is gone.
var ErrLost = errors.New("the browser tab was lost")

// callTimeout bounds a call that a healthy browser answers at once.
const callTimeout = 45 * time.Second

// A Browser is one connection to a browser. It is safe for concurrent use.
type Browser struct {
	wire    wire
	client  *cdp.Client
	alive   context.Context
	routing sync.WaitGroup
	profile *profile // nil for a browser that is not ours to quit

	mu   sync.Mutex
	tabs map[proto.TargetSessionID]*Tab
}

// A wire carries the messages of the debugging protocol.
type wire interface {
	cdp.WebSocketable
	Close() error
}

func newBrowser(w wire) *Browser {
	alive, died := context.WithCancel(context.Background())
	b := &Browser{
		wire:   w,
		client: cdp.New().Start(transport{w, died}),
		alive:  alive,
		tabs:   map[proto.TargetSessionID]*Tab{},
	}
	b.routing.Go(func() {
		for event := range b.client.Event() {
			b.route(event)
		}
	})
	return b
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
	_ = b.wire.Close()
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
	ctx, cancel := context.WithTimeout(s.ctx, callTimeout)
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

// A transport is a wire that closes at its first error.
type transport struct {
	wire wire
	died context.CancelFunc
}

// check ends the connection on an error. It is dead before a call hears of
// that, or the caller would try again on it.
func (t transport) check(err error) error {
	if err != nil {
		t.died()
		_ = t.wire.Close()
	}
	return err
}

func (t transport) Send(data []byte) error {
	stuck := time.AfterFunc(callTimeout, func() { _ = t.wire.Close() })
	defer stuck.Stop()
	return t.check(t.wire.Send(data))
}

func (t transport) Read() ([]byte, error) {
	data, err := t.wire.Read()
	if err == nil {
		// The client panics on a message that it cannot decode.
		err = json.Unmarshal(data, &struct {
			cdp.Response
			cdp.Event
		}{})
	}
	return data, t.check(err)
}
