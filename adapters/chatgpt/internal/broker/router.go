package broker

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"io"
	"maps"
	"net"
	"sync"
	"time"
)

// maxQueued bounds the messages that wait for a client that is not reading, such
// as a process stopped with Ctrl-Z. Past it the client is cut off.
const maxQueued = 1024

// A message is a call, a response or an event of the debugging protocol.
type message struct {
	ID        int             `json:"id,omitempty"`
	SessionID string          `json:"sessionId,omitempty"`
	Method    string          `json:"method,omitempty"`
	Params    json.RawMessage `json:"params,omitempty"`
	Result    json.RawMessage `json:"result,omitempty"`
	Error     json.RawMessage `json:"error,omitempty"`
}

// sessionIn returns the session that a message's parameters or result name.
func sessionIn(body json.RawMessage) string {
	var named struct{ SessionID string }
	_ = json.Unmarshal(body, &named) // An error response names none.
	return named.SessionID
}

// A router shares the browser's one connection. Each client gets a session of
// its own with the browser. Detaching that session ends the client's sessions
// with tabs and leaves the tabs open, as closing a debugging port's socket does.
type router struct {
	browser *Conn
	key     string
	quit    func()

	mu      sync.Mutex
	lastID  int
	pending map[int]func(message) // by the id that the browser was given
	owners  map[string]*client    // by session
}

type client struct {
	session string // its session with the browser, which it sees as no session
	queue   chan message
	cutOff  func()
}

func newRouter(browser *Conn, key string, quit func()) *router {
	return &router{browser: browser, key: key, quit: quit, pending: map[int]func(message){}, owners: map[string]*client{}}
}

// deliver never blocks, so one client cannot hold up the others.
func (c *client) deliver(m message) {
	if m.SessionID == c.session {
		m.SessionID = ""
	}
	select {
	case c.queue <- m:
	default:
		c.cutOff()
	}
}

// call sends a call to the browser under a new id. The response goes to handle,
// which is called with r.mu held.
func (r *router) call(m message, handle func(response message)) {
	r.mu.Lock()
	r.lastID++
	m.ID = r.lastID
	r.pending[m.ID] = handle
	r.mu.Unlock()
	if send(r.browser, m) != nil {
		r.quit()
	}
}

func send(conn *Conn, m message) error {
	encoded, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return conn.Send(encoded)
}

func receive(conn *Conn) (m message, err error) {
	encoded, err := conn.Read()
	if err == nil {
		err = json.Unmarshal(encoded, &m)
	}
	return m, err
}

func (r *router) readBrowser() {
	defer r.quit()
	for {
		m, err := receive(r.browser)
		if err != nil {
			return
		}
		r.route(m)
	}
}

func (r *router) route(m message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if handle := r.pending[m.ID]; handle != nil {
		delete(r.pending, m.ID)
		handle(m)
		return
	}
	owner := r.owners[m.SessionID]
	if owner == nil {
		return
	}
	switch m.Method {
	case "Target.attachedToTarget":
		r.owners[sessionIn(m.Params)] = owner
	case "Target.detachedFromTarget":
		delete(r.owners, sessionIn(m.Params))
	}
	owner.deliver(m)
}

// admit reads the key, and no more than that from a stranger.
func (r *router) admit(socket net.Conn) bool {
	given := make([]byte, len(r.key)+1)
	_ = socket.SetReadDeadline(time.Now().Add(time.Minute))
	_, err := io.ReadFull(socket, given)
	_ = socket.SetReadDeadline(time.Time{})
	return err == nil && subtle.ConstantTimeCompare(given, []byte(r.key+"\x00")) == 1
}

func (r *router) serveClient(ctx context.Context, socket net.Conn) {
	ctx, cutOff := context.WithCancel(ctx)
	defer cutOff()
	context.AfterFunc(ctx, func() { socket.Close() })
	if !r.admit(socket) {
		return
	}
	c := &client{queue: make(chan message, maxQueued), cutOff: cutOff}
	if !r.attach(ctx, c) {
		return
	}
	defer r.detach(c)

	conn := newConn(socket, socket)
	go func() {
		defer cutOff()
		for m := (message{}); send(conn, m) == nil; { // The first, empty message is the greeting.
			select {
			case m = <-c.queue:
			case <-ctx.Done():
				return
			}
		}
	}()
	for {
		m, err := receive(conn)
		if err != nil {
			return
		}
		r.forward(c, m)
	}
}

func (r *router) forward(c *client, m message) {
	if m.Method == "Browser.close" {
		r.quit() // This also ends a browser that hangs.
		return
	}
	if m.SessionID == "" {
		m.SessionID = c.session
	}
	id := m.ID
	r.call(m, func(response message) {
		response.ID = id
		c.deliver(response)
	})
}

// attach gives the client its session with the browser.
func (r *router) attach(ctx context.Context, c *client) bool {
	attached := make(chan string, 1)
	r.call(message{Method: "Target.attachToBrowserTarget"}, func(response message) { attached <- sessionIn(response.Result) })
	select {
	case c.session = <-attached:
	case <-ctx.Done():
	}
	if c.session == "" {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.owners[c.session] = c
	return true
}

func (r *router) detach(c *client) {
	r.mu.Lock()
	maps.DeleteFunc(r.owners, func(_ string, owner *client) bool { return owner == c })
	r.mu.Unlock()
	params, _ := json.Marshal(map[string]string{"sessionId": c.session})
	r.call(message{Method: "Target.detachFromTarget", Params: params}, func(message) {})
}
