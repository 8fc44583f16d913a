// Package dashboard serves the web page on which a person watches and steers
// runs.
//
// All HTML is rendered here. A page follows a stream of server-sent events, each
// holding the parts of it that have changed, and a small script merges them in.
package dashboard

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"html/template"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/internal/cli/steer"
)

// shutdownGrace is how long an action in progress may take to finish.
const shutdownGrace = 3 * time.Second

// Config wires a dashboard.
type Config struct {
	// Options says where the runs are.
	Options cueline.Options
	// Continue gives a run a driver, and returns once that driver holds the run.
	// If it is nil, the page shows the command to type instead.
	Continue func(ctx context.Context, runID string) error
	// Notify is that of steer.Runs.
	Notify func(*cueline.State, cueline.Event)
	// Version is shown on the page.
	Version string
}

// A Server is a dashboard that has its port.
type Server struct {
	config    Config
	runs      steer.Runs
	listener  net.Listener
	token     string
	spool     spool
	templates *template.Template
}

// Listen takes a port on the loopback interface, or any free one if port is 0.
// [Server.Serve] releases it.
func Listen(port int, config Config) (*Server, error) {
	if port < 0 || port > 65535 {
		return nil, fmt.Errorf("%d is not a port: choose one up to 65535, or 0 for any free one", port)
	}
	s := &Server{config: config, token: rand.Text()}
	s.runs = steer.Runs{Options: config.Options, StartDriver: config.Continue, Notify: config.Notify}
	var err error
	if s.spool, err = spoolOf(config.Options); err != nil {
		return nil, err
	}
	if s.templates, err = s.parseTemplates(); err != nil {
		return nil, err
	}
	if s.listener, err = net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port)); err != nil {
		return nil, fmt.Errorf("%w: choose another port, or 0 for any free one", err)
	}
	return s, nil
}

// URL returns the address to open. It holds the token, with which anyone on
// this machine can read and steer every run.
func (s *Server) URL() string { return "http://" + s.listener.Addr().String() + s.link("/") }

// Serve answers requests until ctx ends, and then returns nil.
func (s *Server) Serve(ctx context.Context) error {
	ctx, endStreams := context.WithCancel(ctx)
	defer endStreams()
	server := &http.Server{
		Handler:           s.guard(s.routes()),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       time.Minute,
		MaxHeaderBytes:    64 << 10,
	}
	defer server.Close()
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(s.listener) }()
	select {
	case err := <-stopped:
		return fmt.Errorf("serve the dashboard: %w", err)
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	_ = server.Shutdown(grace) // Close ends whatever outlasts the grace.
	if err := <-stopped; !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve the dashboard: %w", err)
	}
	return nil
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /assets/{name}", http.FileServerFS(files))

	mux.Handle("GET /{$}", s.page(s.listPage))
	mux.Handle("GET /runs/{run}", s.page(s.runPage))

	mux.Handle("GET /events", plainly(s.streamList))
	mux.Handle("GET /alerts", plainly(s.streamAlerts))
	mux.Handle("GET /runs/{run}/events", plainly(s.streamRun))

	mux.Handle("GET /runs/{run}/rounds", plainly(s.earlierRounds))
	mux.Handle("GET /runs/{run}/text/{sequence}", plainly(s.eventText))
	mux.Handle("GET /runs/{run}/jobs/{job}", plainly(s.jobDetail))
	mux.Handle("GET /runs/{run}/diff", plainly(s.diff))
	mux.Handle("GET /runs/{run}/receipt", plainly(s.receipt))
	mux.Handle("GET /runs/{run}/receipt.md", plainly(s.receiptMarkdown))
	mux.Handle("GET /runs/{run}/receipt.json", plainly(s.receiptJSON))

	mux.Handle("POST /runs/{run}/approve", action(maxForm, s.approve))
	mux.Handle("POST /runs/{run}/deny", action(maxForm, s.deny))
	mux.Handle("POST /runs/{run}/answer", action(maxAnswerForm, s.answer))
	mux.Handle("POST /runs/{run}/note", action(maxForm, s.note))
	mux.Handle("POST /runs/{run}/cancel", action(maxForm, s.cancel))
	mux.Handle("POST /runs/{run}/continue", action(maxForm, s.resume))
	return mux
}
