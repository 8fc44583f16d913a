package cueline

import (
	"errors"
	"log/slog"
	"os"
	"strings"

	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/internal/home"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

// Options wires a run. Only Browser is required, and only to drive one; the
// zero value of every other field is a working default. The options of a
// [Start] serve for every later call on that run.
type Options struct {
	// Browser carries turns to the controller. Continuing a run with another
	// kind of adapter briefs a new conversation from the log.
	Browser BrowserAdapter
	// Runner runs the jobs. The default runs local processes.
	Runner Runner
	// Store keeps the log. The default keeps it in Home.
	Store EventStore
	// Home holds logs, job output and checkpoints. The default is CUELINE_HOME,
	// or else ~/.cueline.
	Home string

	// RunID names a new run. The default is random.
	RunID string
	// Workdir is the folder that jobs work in, fixed at the start. The default is
	// the current one. It may contain neither Home nor the user's home folder.
	Workdir string
	// Worktree, if set, makes [Start] work in a new git worktree of the workdir.
	Worktree *WorktreeOptions
	// Policy holds the budgets, limits and gates, fixed at the start.
	Policy Policy
	// Routing registers the workers. At the start the default is the file that
	// CUELINE_CONFIG names, or else [routing.Default]. A continued run keeps the
	// routing that it recorded, unless this is set.
	Routing *routing.Config
	// Labels are the program's own notes, kept in [State]. Continue adds to them.
	Labels map[string]string

	// Uploads names files, such as a screenshot, to attach to the first prompt. They
	// are sent as they are, unmasked. The Browser must be a controller.Uploader.
	Uploads []string

	// Mask hides secrets of the program's own in evidence, after the built-in
	// rules and before the text is recorded or cut. It must be safe for
	// concurrent use.
	Mask func(text string) string
	// OnEvent is called with each new event once it is durable, in order. The
	// run waits for it to return. It may call [Signal].
	OnEvent func(Event)
	// Logger gets each event at debug level, and warnings. The default is none.
	Logger *slog.Logger

	// LeaveJobs leaves running, when the context is cancelled, the jobs that can
	// be reattached. It is for a program that is only restarting; see [Keeper].
	LeaveJobs bool
	// AwaitApproval waits for a [Decision] on a held dispatch instead of pausing.
	AwaitApproval bool
	// NewConversation makes Continue leave the run's conversation and brief a
	// new one.
	NewConversation bool
	// RequireSecrets makes Continue refuse if a secret that was in the environment
	// at the start is not in it now, and so could no longer be masked. By default
	// the run goes on with a warning, unless it needs that secret.
	RequireSecrets bool
	// RefreshEnv makes Continue take PATH and the other variables that a run keeps
	// from this process, in place of those from the start.
	RefreshEnv bool
}

func (o Options) config() (controller.Config, error) {
	dir, err := home.Dir()
	if o.Home != "" {
		dir, err = home.Expand(o.Home)
	}
	if err != nil {
		return controller.Config{}, &Error{Code: controller.CodeHomeUnknown, Message: err.Error(), Next: "set CUELINE_HOME", Err: err}
	}
	if o.Runner == nil {
		o.Runner = runner.NewProcess(dir)
	}
	if o.Store == nil {
		o.Store = eventlog.NewDir(dir)
	}
	return controller.Config{
		Browser: o.Browser, Runner: o.Runner, Store: o.Store, Home: dir,
		RunID: o.RunID, Workdir: o.Workdir, Policy: o.Policy, Routing: o.Routing, Labels: o.Labels,
		Mask: o.Mask, OnEvent: o.OnEvent, Logger: o.Logger,
		LeaveJobs: o.LeaveJobs, AwaitApproval: o.AwaitApproval, NewConversation: o.NewConversation,
		Worktree: o.Worktree, Uploads: o.Uploads, RequireSecrets: o.RequireSecrets, RefreshEnv: o.RefreshEnv,
	}, nil
}

func (o Options) routing() (*routing.Config, error) {
	path := strings.TrimSpace(os.Getenv("CUELINE_CONFIG"))
	switch {
	case o.Routing != nil:
		return o.Routing, nil
	case path == "":
		return routing.Default(), nil
	}
	if expanded, err := home.Expand(path); err == nil {
		path = expanded
	}
	config, err := routing.Load(path)
	if e, ok := errors.AsType[*routing.Error](err); ok {
		return nil, &Error{Code: Code(e.Code), Message: e.Message, Next: "fix the file that CUELINE_CONFIG names", Err: err}
	}
	return config, err
}
