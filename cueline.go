package cueline

import (
	"context"
	"errors"

	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/runner"
)

// Start begins a run for the request and drives it until it ends or pauses.
//
// A run that is complete, blocked or cancelled returns a nil error. Any other
// stop is a pause, and returns an [*Error]. Once the run exists its State is
// returned beside any error, so its id is never lost. Cancelling ctx pauses the
// run and ends its running jobs; see [Options.LeaveJobs].
func Start(ctx context.Context, request string, opts Options) (*State, error) {
	config, err := opts.config()
	if err == nil {
		config.Routing, err = opts.routing()
	}
	if err != nil {
		return nil, err
	}
	return config.Start(ctx, request)
}

// Continue takes a run up where its log ends, whether it paused or its driver
// died, and returns as [Start] does. A final run is handed back untouched, and
// needs no Browser. A run has one driver at a time: a second is refused at once.
func Continue(ctx context.Context, runID string, opts Options) (*State, error) {
	config, err := opts.config()
	if err != nil {
		return nil, err
	}
	state, err := config.Continue(ctx, runID)
	// CueLine for Node recorded no routing, so its runs get the default.
	if e, ok := errors.AsType[*Error](err); ok && e.Code == controller.CodeRoutingInvalid && state != nil && state.Routing == nil && config.Routing == nil {
		if config.Routing, err = opts.routing(); err != nil {
			return state, err
		}
		return config.Continue(ctx, runID)
	}
	return state, err
}

// FollowUp starts a new run that carries on from a complete or blocked one, and
// returns as [Start] does. It has that run's workdir, routing, labels and policy;
// a field that is set in opts replaces the old one, and so does an empty
// Policy.Protect that is not nil. It stays in the same conversation if it can, and
// otherwise briefs a new one with a summary. The controller is told what has
// changed in the workspace since.
func FollowUp(ctx context.Context, runID, request string, opts Options) (*State, error) {
	config, err := opts.config()
	if err != nil {
		return nil, err
	}
	return config.FollowUp(ctx, runID, request)
}

// Preview shows what [Start] would send first, without starting a run: the State's
// Turn has the prompt, and its Context says why each file is there. If the policy
// asks for context, the checks really run, and are the State's Jobs. A Browser is
// optional, and is only asked to describe itself.
func Preview(ctx context.Context, request string, opts Options) (*State, error) {
	config, err := opts.config()
	if err == nil {
		config.Routing, err = opts.routing()
	}
	if err != nil {
		return nil, err
	}
	return config.Preview(ctx, request)
}

// LoadState returns a run as its log describes it. It writes nothing.
func LoadState(ctx context.Context, runID string, opts Options) (*State, error) {
	config, err := opts.config()
	if err != nil {
		return nil, err
	}
	return config.LoadState(ctx, runID)
}

// Signal sends a [Message] to a run, and
// returns the run as it then is. A live driver acts on it within a second; a
// run without one does at the next [Continue], except that Signal itself ends a
// cancelled run or job.
func Signal(ctx context.Context, runID string, message Message, opts Options) (*State, error) {
	config, err := opts.config()
	if err != nil {
		return nil, err
	}
	return config.Signal(ctx, runID, message)
}

// Keeper lets jobs outlive the program. Call it first thing in main: each job
// is then supervised by a copy of the program, in which Keeper never returns,
// and [Continue] gets the job's true outcome after a crash or a restart.
// Without it, a job dies with the program and is settled as lost.
func Keeper() { runner.Keeper() }
