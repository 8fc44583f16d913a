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

	"github.com/cueline-go/cueline/internal/cli/steer"
)

// shutdownGrace is how long an action in progress may take to finish.
const shutdownGrace = 3 * time.Second

// Config wires a dashboard. Its functions do what only the command can do, and the
// page leaves out whatever a nil one would serve. They are called concurrently.
type Config struct {
	// Runs reaches the runs. Without its StartDriver, the page shows the command
	// to type instead.
	Runs steer.Runs
	// Find returns the id for which a name such as "last" stands.
	Find func(ctx context.Context, name string) (runID string, err error)
	// Projects lists where a run can be started. Start needs it.
	Projects func(ctx context.Context) ([]Project, error)
	// Start and FollowUp each start a driver that outlives the dashboard, and return
	// once it holds the new run.
	Start    func(ctx context.Context, launch Launch) (runID string, err error)
	FollowUp func(ctx context.Context, parentID, request string) (runID string, err error)
	// Version is shown on the page.
	Version string
}

// A Server is a dashboard that has its port.
type Server struct {
	config    Config
	runs      steer.Runs
	listener  net.Listener
	token     string
	live      *liveOutput
	templates *template.Template
}

// Listen takes a port on the loopback interface, or any free one if port is 0.
// [Server.Serve] releases it.
func Listen(port int, config Config) (*Server, error) {
	if port < 0 || port > 65535 {
		return nil, fmt.Errorf("%d is not a port: choose one up to 65535, or 0 for any free one", port)
	}
	local, err := config.Runs.Process()
	if err != nil {
		return nil, err
	}
	s := &Server{config: config, runs: config.Runs, token: rand.Text(), live: &liveOutput{jobs: local, ownMask: config.Runs.Options.Mask}}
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

	mux.Handle("GET /events", withTextErrors(s.streamList))
	mux.Handle("GET /alerts", withTextErrors(s.streamAlerts))
	mux.Handle("GET /runs/{run}/events", withTextErrors(s.streamRun))

	mux.Handle("GET /projects", withTextErrors(s.projects))
	mux.Handle("GET /runs/{run}/chain", withTextErrors(s.chain))
	mux.Handle("GET /runs/{run}/rounds", withTextErrors(s.earlierRounds))
	mux.Handle("GET /runs/{run}/text/{sequence}", withTextErrors(s.eventText))
	mux.Handle("GET /runs/{run}/jobs/{job}", withTextErrors(s.jobDetail))
	mux.Handle("GET /runs/{run}/diff", withTextErrors(s.diff))
	mux.Handle("GET /runs/{run}/receipt", withTextErrors(s.receipt))
	mux.Handle("GET /runs/{run}/receipt.md", withTextErrors(s.receiptMarkdown))
	mux.Handle("GET /runs/{run}/receipt.json", withTextErrors(s.receiptJSON))

	mux.Handle("POST /runs/{run}/approve", action(maxForm, s.approve))
	mux.Handle("POST /runs/{run}/deny", action(maxForm, s.deny))
	mux.Handle("POST /runs/{run}/answer", action(maxLongForm, s.relayReply))
	mux.Handle("POST /runs/{run}/note", action(maxForm, s.note))
	mux.Handle("POST /runs/{run}/question", action(maxForm, s.answerQuestion))
	mux.Handle("POST /runs/{run}/accept", action(maxForm, s.acceptGit))
	mux.Handle("POST /runs/{run}/redirect", action(maxForm, s.redirectJob))
	mux.Handle("POST /runs/{run}/pause", action(maxForm, s.pauseJob))
	mux.Handle("POST /runs/{run}/cancel", action(maxForm, s.cancel))
	mux.Handle("POST /runs/{run}/continue", action(maxForm, s.resume))

	mux.Handle("POST /runs", s.starting(s.start))
	mux.Handle("POST /runs/{run}/followup", s.starting(s.followUp))

	mux.Handle("POST /runs/{run}/commit", s.reporting("committed", s.commit))
	mux.Handle("POST /runs/{run}/apply", s.reporting("applied", s.apply))
	mux.Handle("POST /runs/{run}/undo", s.reporting("undone", s.undo))
	mux.Handle("POST /runs/{run}/redo", s.reporting("redone", s.redo))
	return mux
}
