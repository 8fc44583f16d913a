package chrome

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/go-rod/rod/lib/cdp"
	"github.com/go-rod/rod/lib/proto"
)

var (
	// ErrNavigated says that the document went away under a script.
	ErrNavigated = errors.New("the page navigated")
	// ErrUnreachable says that an address did not load.
	ErrUnreachable = errors.New("the page did not load")
)

// A Tab is one page of a browser.
type Tab struct {
	browser *Browser
	target  proto.TargetTargetID
	id      proto.TargetSessionID
	alive   context.Context
	lose    context.CancelFunc
}

// NewTab opens an empty tab behind the others.
func (b *Browser) NewTab(ctx context.Context) (*Tab, error) {
	// Giving up on this call would leave a tab whose id no one knows.
	created, err := proto.TargetCreateTarget{URL: "about:blank", Background: true}.Call(b.session(context.WithoutCancel(ctx)))
	if err != nil {
		return nil, err
	}
	return b.Tab(ctx, string(created.TargetID))
}

// Tab takes over the tab with the given id, and closes it if it does not answer.
func (b *Browser) Tab(ctx context.Context, id string) (*Tab, error) {
	t := &Tab{browser: b, target: proto.TargetTargetID(id)}
	t.alive, t.lose = context.WithCancel(b.alive)
	if err := t.attach(ctx); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *Tab) attach(ctx context.Context) error {
	attached, err := proto.TargetAttachToTarget{TargetID: t.target, Flatten: true}.Call(t.browser.session(ctx))
	if err != nil {
		return err
	}
	t.id = attached.SessionID
	t.browser.mu.Lock()
	t.browser.tabs[t.id] = t
	t.browser.mu.Unlock()
	s := t.session(ctx)
	return errors.Join(
		proto.InspectorEnable{}.Call(s),
		proto.PageEnable{}.Call(s),
		// A hidden tab gets no animation frames, and the site draws in them.
		proto.EmulationSetFocusEmulationEnabled{Enabled: true}.Call(s),
	)
}

// ID names the tab to any process that connects to the same browser.
func (t *Tab) ID() string { return string(t.target) }

// Alive reports whether the tab is still there, as far as is known.
func (t *Tab) Alive() bool { return t.alive.Err() == nil }

// Close closes the tab if it is still there.
func (t *Tab) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	_, _ = proto.TargetCloseTarget{TargetID: t.target}.Call(t.browser.session(ctx))
	t.lose()
	t.browser.mu.Lock()
	defer t.browser.mu.Unlock()
	delete(t.browser.tabs, t.id)
}

// Show brings the tab in front of the person.
func (t *Tab) Show(ctx context.Context) error {
	return proto.PageBringToFront{}.Call(t.session(ctx))
}

// Navigate loads an address, and returns once its document has replaced the last.
func (t *Tab) Navigate(ctx context.Context, address string) error {
	result, err := proto.PageNavigate{URL: address}.Call(t.session(ctx))
	if err == nil && result.ErrorText != "" {
		return fmt.Errorf("%w: %s", ErrUnreachable, result.ErrorText)
	}
	return err
}

// Eval evaluates an expression, waits for it if it is a promise, and decodes
// its value into result.
func (t *Tab) Eval(ctx context.Context, expression string, result any) error {
	request := proto.RuntimeEvaluate{Expression: expression, AwaitPromise: true, ReturnByValue: true}
	raw, err := t.session(ctx).Call(ctx, "", request.ProtoReq(), request)
	if refusal := new(cdp.Error); errors.As(err, &refusal) {
		return fmt.Errorf("%w: %s", ErrNavigated, refusal.Message)
	}
	if err != nil {
		return err
	}
	var response struct {
		Result           struct{ Value json.RawMessage }
		ExceptionDetails *struct{ Exception struct{ Description string } }
	}
	if err := json.Unmarshal(raw, &response); err != nil {
		return err
	}
	if thrown := response.ExceptionDetails; thrown != nil {
		return fmt.Errorf("a script failed in the page: %s", thrown.Exception.Description)
	}
	if result == nil || response.Result.Value == nil {
		return nil
	}
	return json.Unmarshal(response.Result.Value, result)
}

// InsertText enters text at the caret as an input method would, pressing no key.
func (t *Tab) InsertText(ctx context.Context, text string) error {
	return proto.InputInsertText{Text: text}.Call(t.session(ctx))
}

// Click presses and releases the mouse at a point of the viewport.
func (t *Tab) Click(ctx context.Context, x, y float64) error {
	event := proto.InputDispatchMouseEvent{X: x, Y: y, Button: proto.InputMouseButtonLeft, ClickCount: 1}
	event.Type = proto.InputDispatchMouseEventTypeMousePressed
	if err := event.Call(t.session(ctx)); err != nil {
		return err
	}
	event.Type = proto.InputDispatchMouseEventTypeMouseReleased
	return event.Call(t.session(ctx))
}

// A Key is a key that types nothing, by its virtual key code.
type Key int

// The keys that work a menu.
const (
	Escape Key = 27
	Left   Key = 37
	Right  Key = 39
)

// Press presses and releases a key.
func (t *Tab) Press(ctx context.Context, key Key) error {
	name := map[Key]string{Escape: "Escape", Left: "ArrowLeft", Right: "ArrowRight"}[key]
	event := proto.InputDispatchKeyEvent{Key: name, Code: name, WindowsVirtualKeyCode: int(key)}
	event.Type = proto.InputDispatchKeyEventTypeRawKeyDown
	if err := event.Call(t.session(ctx)); err != nil {
		return err
	}
	event.Type = proto.InputDispatchKeyEventTypeKeyUp
	return event.Call(t.session(ctx))
}

func (t *Tab) session(ctx context.Context) session {
	return session{client: t.browser.client, ctx: ctx, alive: t.alive, id: t.id}
}
