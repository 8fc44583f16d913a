package chatgpttest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/coder/websocket"
)

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /site/", http.FileServerFS(site))
	mux.HandleFunc("GET /site/prosemirror.js", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/javascript")
		_, _ = w.Write(s.options.ProseMirror)
	})
	mux.HandleFunc("GET /cdn-cgi/challenge-platform/", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/javascript")
	})
	for _, path := range []string{"/{$}", "/c/{id}", "/g/{project}/project", "/g/{project}/c/{id}", "/auth/login"} {
		mux.HandleFunc("GET "+path, s.servePage)
	}
	mux.HandleFunc("GET /stand-in/watch", s.serveChanges)
	mux.HandleFunc("POST /stand-in/conversation", s.serveSend)
	mux.HandleFunc("POST /stand-in/upload", s.serveUpload)
	mux.HandleFunc("POST /stand-in/click", func(_ http.ResponseWriter, r *http.Request) {
		name, _ := io.ReadAll(r.Body)
		s.update(func() { s.clicks = append(s.clicks, string(name)) })
	})
	return http.NewCrossOriginProtection().Handler(mux)
}

// view returns what a page that shows the conversation needs to know, as JSON
// that is safe in a script element, and a channel that says when to ask again.
func (s *Server) view(id string) ([]byte, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	view, _ := json.Marshal(struct {
		Layout       Layout        `json:"layout"`
		Lag          int64         `json:"lag"`
		Faults       []Fault       `json:"faults,omitempty"`
		Conversation *conversation `json:"conversation"`
	}{s.options.Layout, s.options.Lag.Milliseconds(), s.faults, s.conversations[id]})
	return view, s.changed
}

func (s *Server) servePage(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	walled := slices.Contains(s.faults, SignInWall)
	s.mu.Unlock()
	if walled && r.URL.Path != "/auth/login" {
		http.Redirect(w, r, "/auth/login", http.StatusFound)
		return
	}
	view, _ := s.view(r.PathValue("id"))
	shell, _ := site.ReadFile("site/index.html")
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	fmt.Fprintf(w, "%s<script>start(%s)</script>", shell, view)
}

// serveChanges uses a WebSocket because a browser allows only six plain
// requests to one host at a time, however many tabs it has.
func (s *Server) serveChanges(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	ctx := conn.CloseRead(s.ctx)
	for {
		view, changed := s.view(r.FormValue("id"))
		if conn.Write(ctx, websocket.MessageText, view) != nil {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

func (s *Server) serveSend(w http.ResponseWriter, r *http.Request) {
	var sent submission
	if err := json.NewDecoder(r.Body).Decode(&sent); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	id, status := "", http.StatusTooManyRequests
	s.update(func() {
		if !slices.Contains(s.faults, RefusedRequest) {
			id, status = s.accept(sent), http.StatusOK
		}
		if slices.Contains(s.faults, PromptTooLong) {
			status = http.StatusRequestEntityTooLarge
		}
	})
	w.WriteHeader(status)
	_, _ = io.WriteString(w, id)
}

func (s *Server) serveUpload(w http.ResponseWriter, r *http.Request) {
	content, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	id := uuid()
	s.update(func() { s.uploads[id] = content })
	_, _ = io.WriteString(w, id)
}
