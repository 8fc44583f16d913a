// Package chatgpttest serves a stand-in for the ChatGPT site on loopback, for
// tests and demonstrations that drive a real browser.
//
// It is built from public captures and descriptions of the site's markup and
// faults, and has not been compared with the live site. It renders replies as
// markdown, streams them, takes uploads, and keeps conversations across a reload.
package chatgpttest

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/cueline-go/cueline/adapters/chatgpt/internal/chrome"
)

//go:embed site
var site embed.FS

// A Layout is one generation of the site's markup.
type Layout string

// The known layouts, oldest first.
const (
	LayoutA Layout = "A" // turns are articles, and code is plain
	LayoutB Layout = "B" // turns are sections, and code is in CodeMirror
	LayoutC Layout = "C" // one element holds a prompt and its reply
)

// A Responder plays the model. It is given a conversation's prompts, the new
// one last, and returns markdown. The page shows thinking while it blocks, and
// a failed reply if it returns an error. It must return once ctx is done, and
// is called concurrently for different conversations.
type Responder func(ctx context.Context, prompts []string) (string, error)

// Options configures a [Server].
type Options struct {
	// Layout is the markup to serve. The default is [LayoutB].
	Layout Layout
	// Respond writes the replies. It is required.
	Respond Responder
	// Faults are in force from the start. See [Server.SetFaults].
	Faults []Fault
	// Lag is how long each fault that is a delay lasts. The default is 500 ms.
	Lag time.Duration
	// ProseMirror, if set, is a script that makes the editor a real one. It must
	// define a global ProseMirror with EditorState, EditorView, keymap,
	// baseKeymap and the basic schema.
	ProseMirror []byte
}

// A Server is a running stand-in. Its methods are safe for concurrent use.
type Server struct {
	// URL is the address of a new chat, such as http://127.0.0.1:4321.
	URL string

	options Options
	http    *http.Server
	ctx     context.Context
	stop    context.CancelFunc
	replies sync.WaitGroup

	mu            sync.Mutex
	changed       chan struct{} // closed and replaced at each change
	faults        []Fault
	conversations map[string]*conversation
	prompts       []string
	clicks        []string
	uploads       map[string][]byte // by id, whether or not they were sent
	files         []File
}

// A File is a file that arrived with a prompt.
type File struct {
	Name    string
	Content []byte
}

// NewServer starts a stand-in on a free port. The caller must close it.
func NewServer(options Options) (*Server, error) {
	options.Layout = cmp.Or(options.Layout, LayoutB)
	options.Lag = cmp.Or(options.Lag, 500*time.Millisecond)
	if !slices.Contains([]Layout{LayoutA, LayoutB, LayoutC}, options.Layout) {
		return nil, fmt.Errorf("chatgpttest: there is no layout %q; use A, B or C", options.Layout)
	}
	if options.Respond == nil {
		return nil, errors.New("chatgpttest: Options.Respond is required")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("chatgpttest: %w", err)
	}
	s := &Server{
		URL:           "http://" + listener.Addr().String(),
		options:       options,
		changed:       make(chan struct{}),
		faults:        slices.Clone(options.Faults),
		conversations: map[string]*conversation{},
		uploads:       map[string][]byte{},
	}
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.http = &http.Server{
		Handler:           s.routes(),
		BaseContext:       func(net.Listener) context.Context { return s.ctx },
		ReadHeaderTimeout: time.Minute,
	}
	go func() { _ = s.http.Serve(listener) }()
	return s, nil
}

// Close stops the server and waits for the responders to return.
func (s *Server) Close() error {
	s.update(s.stop)
	err := s.http.Close()
	s.replies.Wait()
	return err
}

// SetFaults replaces the faults in force. With no arguments the site is
// healthy again, and a sign-in wall or a challenge that is showing clears.
func (s *Server) SetFaults(faults ...Fault) {
	s.update(func() { s.faults = slices.Clone(faults) })
}

// Prompts returns every prompt that has arrived, in order. The text of an
// attachment follows its message after an empty line.
func (s *Server) Prompts() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.prompts)
}

// Files returns every file that has arrived with a prompt, in order. A file that
// was attached and never sent is not among them.
func (s *Server) Files() []File {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.files)
}

// Clicks returns the English name of every button that was pressed, such as
// "Send", "Stop" or "Answer now", in order.
func (s *Server) Clicks() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.clicks)
}

// BrowserArgs returns the arguments that keep Chromium off every network but
// loopback. The chatgpt adapter adds them by itself for a site on loopback.
func BrowserArgs() []string { return chrome.OfflineArgs() }

// update makes a change and tells the open pages.
func (s *Server) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	close(s.changed)
	s.changed = make(chan struct{})
}
