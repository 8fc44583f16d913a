// Package openaitest serves OpenAI's API and its sign-in on loopback, written from
// the public documents. It refuses what they forbid, so that a client which passes
// here keeps to them.
package openaitest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

const (
	// Key is the API key that the server accepts.
	Key = "dummy-key-for-openaitest"
	// PlanModel is the first model that a plan lists.
	PlanModel = "gpt-6.2-sol"
	// Snapshot follows the requested model's name in each answer.
	Snapshot = "-snapshot"
)

// Each answer claims this many tokens.
const (
	InputTokens  = 11
	OutputTokens = 7
)

// A Model writes a reply to the text of a whole conversation. ctx ends when the
// client hangs up, or cancels a background response.
type Model func(ctx context.Context, conversation string) string

// Complete is a model that ends a cueline run with the given text.
func Complete(text string) Model {
	return Command(`"action":"complete","final_delivery_text":` + quote(text))
}

// Command is a model that answers a cueline prompt with a command, given as the
// JSON members that follow the identity.
func Command(members string) Model {
	identity := regexp.MustCompile(`"protocol":"[^"]+","run_id":"[^"]+","round":\d+,"request_id":"[^"]+"`)
	return func(_ context.Context, conversation string) string {
		all := identity.FindAllString(conversation, -1)
		if len(all) == 0 {
			return "That is no cueline prompt."
		}
		return "<CueLineControl>{" + all[len(all)-1] + "," + members + "}</CueLineControl>"
	}
}

// A Request is one that the API received.
type Request struct {
	// Line is, for example, "POST /v1/responses".
	Line, Body string
	Header     http.Header
}

// A Fault spoils one request that would have started the model.
type Fault struct {
	// Status and Body, if set, are the whole answer.
	Status int
	Body   string
	// Error is a JSON object with which the answer fails after it has begun.
	Error string
	// Break drops the connection halfway through a stream.
	Break bool
}

// A Server is the API and the sign-in service. Its methods are safe for concurrent use.
type Server struct {
	// BaseURL is the API's root.
	BaseURL string
	*SignIn

	model   Model
	http    *httptest.Server
	ctx     context.Context
	stop    context.CancelFunc
	working sync.WaitGroup

	mu        sync.Mutex
	faults    []Fault
	requests  []Request
	started   int
	files     [][]byte
	responses map[string]*response
}

// New starts a server. The caller closes it.
func New(model Model) *Server {
	mux := http.NewServeMux()
	s := &Server{model: model, http: httptest.NewServer(mux), responses: map[string]*response{}}
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.BaseURL, s.SignIn = s.http.URL+"/v1", newSignIn(mux, s.http.URL)
	s.handle(mux, "POST /v1/chat/completions", s.chat, nil)
	s.handle(mux, "POST /v1/responses", s.create, s.createOnPlan)
	s.handle(mux, "GET /v1/responses/{id}", s.get, nil)
	s.handle(mux, "POST /v1/responses/{id}/cancel", s.cancel, nil)
	s.handle(mux, "GET /v1/models", nil, planModels)
	return s
}

// Start starts a server that ends with the test.
func Start(t testing.TB, model Model) *Server {
	s := New(model)
	t.Cleanup(s.Close)
	return s
}

// Close ends the server and whatever its model is writing.
func (s *Server) Close() {
	s.stop()
	s.http.CloseClientConnections()
	s.http.Close()
	s.working.Wait()
}

// Env is the variables that point cueline at the server, for a key and for a plan.
func (s *Server) Env() []string {
	return []string{"OPENAI_API_KEY=" + Key, "OPENAI_BASE_URL=" + s.BaseURL, "CUELINE_PLAN_ISSUER=" + s.Issuer, "CUELINE_PLAN_BASE_URL=" + s.BaseURL}
}

// Spoil queues faults, one for each of the next requests for a reply.
func (s *Server) Spoil(faults ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, faults...)
}

// Requests returns the API's requests whose line begins with prefix.
func (s *Server) Requests(prefix string) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r Request) bool { return !strings.HasPrefix(r.Line, prefix) })
}

// Started returns how many replies were begun, each of which would be billed.
func (s *Server) Started() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.started
}

// Files returns the images and documents that the model saw for its latest reply.
func (s *Server) Files() [][]byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.files
}

// handle records a request, and passes it to the handler for its kind of credential.
func (s *Server) handle(mux *http.ServeMux, pattern string, withKey, onPlan http.HandlerFunc) {
	mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the client hung up
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		s.mu.Lock()
		s.requests = append(s.requests, Request{r.Method + " " + r.URL.RequestURI(), string(body), r.Header})
		s.mu.Unlock()
		switch bearer := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "); {
		case bearer == Key && withKey != nil:
			withKey(w, r)
		case s.accepts(bearer) && onPlan != nil:
			onPlan(w, r)
		case s.accepts(bearer):
			refuse(w, http.StatusForbidden, "subscription_sharing_route_not_supported", "This route is not supported.")
		default:
			refuse(w, http.StatusUnauthorized, "invalid_api_key", "Incorrect API key provided: "+bearer)
		}
	})
}

// begin takes the next fault. It reports false if that was the whole answer.
func (s *Server) begin(w http.ResponseWriter, files [][]byte) (fault Fault, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.faults) > 0 {
		fault, s.faults = s.faults[0], s.faults[1:]
	}
	if fault.Status != 0 {
		send(w, fault.Status, fault.Body)
		return fault, false
	}
	s.started, s.files = s.started+1, files
	return fault, true
}

func send(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprint(w, body)
}

func refuse(w http.ResponseWriter, status int, code, message string) {
	send(w, status, fmt.Sprintf(`{"error":{"type":"invalid_request_error","code":%q,"message":%s}}`, code, quote(message)))
}

// event sends one server-sent event.
func event(w http.ResponseWriter, format string, args ...any) {
	fmt.Fprintf(w, "data: "+format+"\n\n", args...)
	_ = http.NewResponseController(w).Flush()
}

// halves splits a reply for streaming, between two characters.
func halves(text string) (first, second string) {
	runes := []rune(text)
	return string(runes[:len(runes)/2]), string(runes[len(runes)/2:])
}

func quote(value any) string {
	quoted, _ := json.Marshal(value) // only strings and maps of them are passed
	return string(quoted)
}
