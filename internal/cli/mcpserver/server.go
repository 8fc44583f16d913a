// Package mcpserver lets a coding agent start, follow and steer runs through the
// Model Context Protocol.
//
// The server drives no run and keeps no state. Drivers are processes of their
// own, so a run outlives the client, and every answer comes from the log.
package mcpserver

import (
	"context"
	"errors"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/internal/cli/steer"
)

// Clients give up on a call, some of them after a minute.
const (
	// maxWait is how long a call waits for a run to move on.
	maxWait = 20 * time.Second
	// maxCall bounds a whole call, the start of a driver included.
	maxCall = 55 * time.Second
)

// Config is what the server is started with. No tool call can widen it.
type Config struct {
	// Options reaches the runs' logs. Its Policy and Routing are the ones that
	// Start gives a run: a run with wider ones cannot be steered.
	Options cueline.Options
	// Root is the folder in which every run's workdir must lie. The default is
	// the current one.
	Root string
	// Version is reported to the client.
	Version string

	// Start and Continue each start a driver that outlives the server, and return
	// once it holds the run. They are called concurrently, and must return when
	// ctx is done. Their errors are shown to the client.
	Start    func(ctx context.Context, launch Launch) (runID string, err error)
	Continue func(ctx context.Context, runID string) error
	// Notify is that of steer.Runs.
	Notify func(*cueline.State, cueline.Event)
}

// A Launch is the part of a new run that the client chooses.
type Launch struct {
	// Request is any text that is not blank.
	Request string
	// Workdir is inside the root, absolute and free of links.
	Workdir string
	// RunID is valid, or empty for a random one.
	RunID string
	// Relay makes the client the controller, in place of the configured one.
	Relay bool
	// MaxRounds is within the policy's budget, or zero for that budget.
	MaxRounds int
}

// Serve speaks to one client on standard input and output. It returns nil when
// the client leaves or ctx is done.
func Serve(ctx context.Context, config Config) error {
	return serve(ctx, config, &mcp.StdioTransport{})
}

func serve(ctx context.Context, config Config, transport mcp.Transport) error {
	if config.Start == nil || config.Continue == nil {
		return errors.New("mcpserver: Config needs both Start and Continue")
	}
	bounds, err := newBounds(config)
	if err != nil {
		return err
	}
	protocol := mcp.NewServer(&mcp.Implementation{Name: "cueline", Version: config.Version}, &mcp.ServerOptions{Instructions: instructions})
	protocol.AddReceivingMiddleware(limitCalls(ctx))
	runs := steer.Runs{Options: config.Options, StartDriver: config.Continue, Notify: config.Notify}
	(&server{config, bounds, runs}).addTools(protocol)
	if err := protocol.Run(ctx, transport); ctx.Err() == nil {
		return err
	}
	return nil
}

type server struct {
	Config
	bounds bounds
	runs   steer.Runs
}

// limitCalls ends each call after maxCall, or with the server, which would
// otherwise wait for it.
func limitCalls(serving context.Context) mcp.Middleware {
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			ctx, cancel := context.WithTimeout(ctx, maxCall)
			defer cancel()
			defer context.AfterFunc(serving, cancel)()
			return next(ctx, method, req)
		}
	}
}

// load returns a run that lies inside the root.
func (s *server) load(ctx context.Context, runID string) (*cueline.State, error) {
	state, err := cueline.LoadState(ctx, runID, s.Options)
	if err != nil {
		return nil, err
	}
	return state, s.bounds.checkVisible(state)
}

// loadToSteer returns a run that the client may also direct.
func (s *server) loadToSteer(ctx context.Context, runID string) (*cueline.State, error) {
	state, err := s.load(ctx, runID)
	if err != nil {
		return nil, err
	}
	return state, s.bounds.checkSteerable(state)
}
