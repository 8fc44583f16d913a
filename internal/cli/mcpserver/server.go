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
	// Runs reaches the runs. The Policy and Routing of its Options are the server's
	// limits: a run with wider ones cannot be steered.
	Runs steer.Runs
	// Root is the folder in which every run's workdir must lie. The default is
	// the current one.
	Root string
	// Worktree says that Start gives every run a git worktree.
	Worktree bool
	// Version is reported to the client.
	Version string

	// Saved returns the user's settings for a folder as they are now. It may be nil.
	Saved func(dir string) (Saved, error)
	// Start, FollowUp and Runs.StartDriver each start a driver that outlives the
	// server, and return once it holds the run. They are called concurrently, and must
	// return when ctx is done. Their errors are shown to the client.
	Start    func(ctx context.Context, launch Launch) (runID string, err error)
	FollowUp func(ctx context.Context, parentID, request, runID string) (string, error)
}

// Saved is what the user has saved for a project.
type Saved struct {
	Policy cueline.Policy
	// Project is the folder for which the checks were saved, if not for every folder.
	Project string
}

// A Launch describes a new run.
type Launch struct {
	// Request is any text that is not blank.
	Request string
	// Workdir is inside the root, absolute and free of links.
	Workdir string
	// RunID is valid, or empty for a random one.
	RunID string
	// Relay makes the client the controller, in place of the configured one.
	Relay bool
	// Policy is the server's, with the project's saved checks and the client's budget.
	Policy cueline.Policy
}

// Serve speaks to one client on standard input and output. It returns nil when
// the client leaves or ctx is done.
func Serve(ctx context.Context, config Config) error {
	return serve(ctx, config, &mcp.StdioTransport{})
}

func serve(ctx context.Context, config Config, transport mcp.Transport) error {
	if config.Start == nil || config.FollowUp == nil || config.Runs.StartDriver == nil {
		return errors.New("mcpserver: Config needs Start, FollowUp and Runs.StartDriver")
	}
	bounds, err := newBounds(config)
	if err != nil {
		return err
	}
	protocol := mcp.NewServer(&mcp.Implementation{Name: "cueline", Version: config.Version}, &mcp.ServerOptions{Instructions: instructions})
	protocol.AddReceivingMiddleware(limitCalls(ctx))
	(&server{config, bounds}).addTools(protocol)
	if err := protocol.Run(ctx, transport); ctx.Err() == nil {
		return err
	}
	return nil
}

type server struct {
	Config
	bounds bounds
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
	state, err := s.Runs.Load(ctx, runID)
	if err != nil {
		return nil, err
	}
	_, err = s.bounds.folderOf(state)
	return state, err
}

// loadToSteer returns a run that the client may also direct.
func (s *server) loadToSteer(ctx context.Context, runID string) (*cueline.State, error) {
	state, err := s.load(ctx, runID)
	if err != nil {
		return nil, err
	}
	return state, s.bounds.checkSteerable(state)
}
