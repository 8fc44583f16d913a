package acp

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"
)

const (
	// maxMessage is below the SDK's own limit, at which it would just hang up.
	maxMessage = 8 << 20
	// maxStray is how much other output is put up with, such as a launcher's banner.
	maxStray = 1 << 20
)

// A conn is the SDK's connection, fed one message at a time.
//
// Left to read by itself, the SDK drops the connection when 1,024 updates are
// queued, starts a goroutine for every request, and may lose a response that comes
// just before the end of the stream. Here each message is dealt with before the
// next is read, so an agent that sends too fast simply has to wait.
type conn struct {
	rpc     *sdk.Connection
	client  *client
	toAgent io.Writer
	toSDK   *io.PipeWriter
	// closed has the reason as its cause.
	closed context.Context
	close  context.CancelCauseFunc
	// replied says that the SDK has answered the agent's request, returned that a
	// call has taken its response, and updated that an update has come.
	replied, returned, updated signal

	mu sync.Mutex
	// awaited is the id of our request that has no response yet.
	awaited string
}

// A signal remembers that something happened until it is received.
type signal chan struct{}

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// A header is as much of a JSON-RPC message as tells its kind.
type header struct {
	Version string           `json:"jsonrpc"`
	ID      *json.RawMessage `json:"id"`
	Method  string           `json:"method"`
}

func connect(client *client, toAgent io.Writer, fromAgent io.Reader) *conn {
	c := &conn{client: client, toAgent: toAgent, replied: make(signal, 1), returned: make(signal, 1), updated: make(signal, 1)}
	c.closed, c.close = context.WithCancelCause(context.Background())
	var fromUs *io.PipeReader
	fromUs, c.toSDK = io.Pipe()
	c.rpc = sdk.NewConnection(client.answerRequest, c, fromUs)
	c.rpc.SetLogger(slog.New(slog.DiscardHandler))
	context.AfterFunc(c.closed, func() { c.toSDK.Close() })
	go func() {
		c.close(c.read(fromAgent))
		_, _ = io.Copy(io.Discard, fromAgent) // so that the agent is free to exit
	}()
	return c
}

// read returns why it stopped.
func (c *conn) read(fromAgent io.Reader) error {
	lines := bufio.NewScanner(fromAgent)
	lines.Buffer(nil, maxMessage)
	for stray := 0; lines.Scan() && c.closed.Err() == nil; {
		line := lines.Bytes()
		var h header
		switch err := json.Unmarshal(line, &h); {
		case err != nil || h.Version != "2.0":
			if stray += len(line) + 1; stray > maxStray {
				return fmt.Errorf("%w: it printed over %d MiB of other text", ErrNotACP, maxStray>>20)
			}
			c.client.stray(line)
		case h.ID == nil && h.Method == sdk.ClientMethodSessionUpdate:
			var message struct{ Params sdk.SessionNotification }
			if json.Unmarshal(line, &message) == nil { // agents gain new kinds of update
				c.client.update(message.Params)
			}
			c.updated.send()
		case h.ID == nil:
		case h.Method != "":
			c.forward(line, c.replied)
		case c.takeAwaited(string(*h.ID)):
			c.forward(line, c.returned)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("the agent sent a message of over %d MiB, which is more than cueline reads; have it work with smaller files and outputs", maxMessage>>20)
	}
	return ErrHungUp
}

// forward gives the SDK a message, and waits until that is done with.
func (c *conn) forward(line []byte, done signal) {
	_, _ = fmt.Fprintf(c.toSDK, "%s\n", line) // fails only once closed
	select {
	case <-done:
	case <-c.closed.Done():
	}
}

func (c *conn) takeAwaited(id string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.awaited != id {
		return false
	}
	c.awaited = ""
	return true
}

// Write takes one whole message from the SDK. It reports no error: an agent that
// no longer reads is about to end, and its last output says why.
func (c *conn) Write(message []byte) (int, error) {
	var h header
	_ = json.Unmarshal(message, &h) // the SDK has just encoded it
	switch {
	case h.Method == "":
		defer c.replied.send()
	case h.ID != nil:
		c.mu.Lock()
		c.awaited = string(*h.ID)
		c.mu.Unlock()
	}
	_, _ = c.toAgent.Write(message)
	return len(message), nil
}

// call makes a request. Only one may be open at a time.
func call[T any](c *conn, method string, params any) (result T, err error) {
	type response struct {
		result json.RawMessage
		err    error
	}
	// The write blocks if the agent does not read, and must not hold up a close.
	done := make(chan response, 1)
	go func() {
		raw, err := sdk.SendRequest[json.RawMessage](c.rpc, context.Background(), method, params)
		done <- response{raw, err}
	}()
	var r response
	select {
	case r = <-done:
	case <-c.closed.Done():
	}
	defer c.returned.send()
	if err := cmp.Or(context.Cause(c.closed), r.err); err != nil || len(r.result) == 0 {
		return result, err
	}
	if err := json.Unmarshal(r.result, &result); err != nil {
		return result, fmt.Errorf("the agent's response to %s is not what the protocol prescribes: %s", method, oneLine(err.Error()))
	}
	return result, nil
}

func (c *conn) notify(method string, params any) {
	_ = c.rpc.SendNotification(c.closed, method, params) // fails only once closed
}

func (c *conn) awaitSilence(length time.Duration) {
	for {
		select {
		case <-c.updated:
		case <-time.After(length):
			return
		case <-c.closed.Done():
			return
		}
	}
}
