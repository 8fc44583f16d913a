package controller

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"

	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/internal/secret"
	"github.com/cueline-go/cueline/internal/workspace"
	"github.com/cueline-go/cueline/internal/workspace/builtin"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

// A Config is cueline.Options with nothing left to default, and its methods are
// that package's functions: see there for each. Store and Home are always
// required; driving a run also takes Browser and Runner, and starting one Routing.
type Config struct {
	Browser BrowserAdapter
	Runner  runner.Runner
	Store   eventlog.Store
	Home    string

	RunID   string
	Workdir string
	Policy  Policy
	Routing *routing.Config
	Labels  map[string]string

	Mask    func(text string) string
	OnEvent func(Event)
	Logger  *slog.Logger

	LeaveJobs       bool
	AwaitApproval   bool
	NewConversation bool

	// simulated stands in for the disk in this package's simulation.
	simulated tree
}

// A tree is the workspace, as the driver uses it.
type tree interface {
	Describe(ctx context.Context) string
	Resolve(dir, path string) (string, error)
	Lock(ctx context.Context) (*workspace.Lease, error)
	Checkpoint(ctx context.Context, leftovers workspace.Span) (workspace.Checkpoint, error)
	Changes(ctx context.Context, span workspace.Span) ([]workspace.Change, error)
	Patch(ctx context.Context, out io.Writer, span workspace.Span) error
	Undo(ctx context.Context, spans []workspace.Span) ([]workspace.Change, error)
	Exists(path string) bool
	Contains(path, text string) (bool, error)
	Read(ctx context.Context, dir, task string) (builtin.Result, error)
	Search(ctx context.Context, dir, task string) (builtin.Result, error)
	Edit(ctx context.Context, job builtin.EditJob) (builtin.Result, error)
	FinishEdit(ctx context.Context, jobID string) (builtin.Result, error)
	Remove() error
}

type diskTree struct {
	*workspace.Workspace
	*builtin.Lanes
}

func (c Config) open(workdir string, g ground, p Policy) tree {
	return c.openMasked(workdir, g, p, c.masker(nil, nil))
}

func (c Config) openMasked(workdir string, g ground, p Policy, mask func(string) string) tree {
	if c.simulated != nil {
		return c.simulated
	}
	w := workspace.Open(workspace.Config{Root: workdir, Home: c.Home, Key: g.Nonce, Rules: g.Ignore, Protect: p.watched()})
	return diskTree{w, builtin.New(w, mask)}
}

func (c Config) workspaceOf(r *run) tree { return c.open(r.Workdir, r.Ground, r.Policy) }

func (c Config) pretends() bool {
	_, ok := c.Runner.(runner.Simulator)
	return ok
}

func (c Config) adapter() AdapterInfo {
	if d, ok := c.Browser.(Describer); ok {
		return d.Describe()
	}
	return AdapterInfo{Name: fmt.Sprintf("%T", c.Browser)}
}

// masker returns the function through which all text from outside enters the
// log. It masks every secret that the run withholds from workers, or passes on.
func (c Config) masker(withheld []string, config *routing.Config, more ...func() []string) func(string) string {
	masker := secret.NewMasker(os.Environ(), slices.Concat(withheld, config.PassedEnv()))
	for _, values := range more {
		masker = masker.With(values)
	}
	return func(text string) string {
		text = masker.Mask(validText(text))
		if c.Mask != nil && text != "" {
			text = validText(c.Mask(text))
		}
		return text
	}
}

func (c Config) emit(views ...Event) {
	for _, view := range views {
		if c.Logger != nil {
			c.Logger.Debug(view.Summary, "run", view.RunID, "sequence", view.Sequence, "type", view.Type)
		}
		if c.OnEvent != nil {
			c.OnEvent(view)
		}
	}
}

func (c Config) warn(message string, err error) {
	if c.Logger != nil && err != nil {
		c.Logger.Warn(message, "error", err)
	}
}
