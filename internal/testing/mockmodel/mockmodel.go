// Package mockmodel lets tests run the real Codex, Claude Code, Gemini CLI and
// opencode against a scripted model on loopback, with a scratch home and a dummy key.
//
// The agents keep their defaults, telemetry and update checks included. The same
// server is their proxy, and lets nothing leave this machine.
package mockmodel

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cueline-go/cueline/internal/testing/testenv"
)

// Each scripted reply claims this many tokens.
const (
	InputTokens  = 11
	OutputTokens = 7
)

// Key is the API key that the agent is given.
const Key = "dummy-key-for-the-mock"

// An Item is one reply of the model, as JSON in the agent's own protocol.
type Item string

// These items suit any agent.
const (
	// Silence never replies to the request.
	Silence Item = "silence"
	// Rejection answers it with status 400.
	Rejection Item = "rejection"
)

// A Model answers an agent's requests with the items of its script, in order.
// It fails the test if it is asked for more.
type Model struct {
	// Program is the agent that .ci/install installed.
	Program string
	// Home is the scratch home folder.
	Home string
	// Env is the whole environment to start Program in. Its PATH finds Program.
	Env []string
	// Args must follow the agent's subcommand, to point it at the model.
	Args []string

	t   testing.TB
	url string
	// hosts gives the address on loopback that stands in for a host and port.
	hosts          map[string]string
	authorizations []string
	mu             sync.Mutex
	script         []Item
	requests       []string
	skipChores     bool
}

// Requests returns the bodies of the requests so far. Each holds the results of
// the calls before it.
func (m *Model) Requests() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Authorizations returns the Authorization header of each of those requests.
func (m *Model) Authorizations() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.authorizations)
}

func start(t testing.TB, program string, script []Item) (*Model, *http.ServeMux) {
	t.Helper()
	m := &Model{t: t, script: script, Program: testenv.Tool(t, "node_modules/.bin/"+program), Home: t.TempDir()}
	path := []string{filepath.Dir(m.Program), filepath.Dir(testenv.Program(t, "node")), "/usr/bin", "/bin"}
	mux := http.NewServeMux()
	server := httptest.NewServer(m.proxy(mux))
	t.Cleanup(server.Close)
	m.url = server.URL
	m.Env = []string{"HOME=" + m.Home, "PATH=" + strings.Join(path, string(os.PathListSeparator)),
		"HTTPS_PROXY=" + m.url, "HTTP_PROXY=" + m.url, "NO_PROXY=127.0.0.1"}
	return m, mux
}

// scripted serves the next item as the server-sent events that events makes.
func (m *Model) scripted(events func(Item) []string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the agent hung up
		}
		switch item := m.next(r, body); item {
		case Rejection:
			http.Error(w, "the script has no reply to this", http.StatusBadRequest)
		case Silence:
			<-r.Context().Done()
		default:
			w.Header().Set("Content-Type", "text/event-stream")
			for _, event := range events(item) {
				fmt.Fprint(w, event, "\n\n")
			}
		}
	}
}

// next records a request, and returns its reply.
func (m *Model) next(r *http.Request, body []byte) Item {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.skipChores && isChore(body) {
		return Rejection
	}
	turn := len(m.requests)
	m.requests = append(m.requests, string(body))
	m.authorizations = append(m.authorizations, r.Header.Get("Authorization"))
	if turn >= len(m.script) {
		m.t.Errorf("the agent made request %d of a script of %d", turn+1, len(m.script))
		return Rejection
	}
	return m.script[turn]
}

// WriteHomeFile puts a file in the scratch home.
func (m *Model) WriteHomeFile(name, content string) {
	m.t.Helper()
	path := filepath.Join(m.Home, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		m.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		m.t.Fatal(err)
	}
}

// SetEnviron replaces the test's whole environment, but for the mark of CI.
func SetEnviron(t testing.TB, pairs ...string) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); name != "CI" {
			t.Setenv(name, "") // for its restoring
			if err := os.Unsetenv(name); err != nil {
				t.Fatal(err)
			}
		}
	}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
}

// Quote returns text as a JSON string, for building an [Item] or its arguments.
func Quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}
