package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"

	"github.com/cueline-go/cueline/controller/internal/core"
	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/internal/checkpoint"
	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/internal/secret"
	"github.com/cueline-go/cueline/internal/workspace"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

// A Config is the low-level form of cueline.Options, with no defaults. Its methods
// are that package's functions, which document them. Store and Home are always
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
	Uploads []string

	Mask    func(text string) string
	OnEvent func(Event)
	Logger  *slog.Logger

	LeaveJobs       bool
	AwaitApproval   bool
	NewConversation bool
	RequireSecrets  bool
	RefreshEnv      bool

	// simulated stands in for the disk in this package's simulation.
	simulated tree
}

// A tree is the workspace, as the driver uses it.
type tree interface {
	Describe(ctx context.Context) string
	Resolve(dir, path string) (string, error)
	Lock(ctx context.Context) (*workspace.Lease, error)
	Exists(path string) bool
	Contains(path, text string) (bool, error)
	Read(ctx context.Context, dir, task string) (string, error)
	Search(ctx context.Context, dir, task string) (string, error)
	Edit(ctx context.Context, jobID, dir, task string, owns []string) (string, error)
	FinishEdit(ctx context.Context, jobID string) (string, error)

	MatchPatterns(ctx context.Context) ([]filetree.Pattern, error)
	Take(ctx context.Context, opts checkpoint.Options) (filetree.Checkpoint, error)
	Observe(ctx context.Context, look checkpoint.Look) (filetree.Report, error)
	RemoveCaches(ctx context.Context) error
	Changes(ctx context.Context, spans ...filetree.Span) ([][]filetree.Change, error)
	Patch(ctx context.Context, out io.Writer, span filetree.Span, prefix string) error
}

// diskTree is the real workspace.
type diskTree struct {
	lanes
	*checkpoint.Folder
}

type lanes struct{ *workspace.Workspace }

func (c Config) open(s core.Setup) tree {
	if c.simulated != nil {
		return c.simulated
	}
	return c.openDisk(s)
}

func (c Config) openDisk(s core.Setup) diskTree {
	var rules workspace.Rules
	_ = json.Unmarshal(s.Ignore, &rules) // no rules ignore nothing, which is the safe side
	return diskTree{
		lanes{workspace.Open(workspace.Config{Root: s.Workdir, Home: c.Home, Key: s.Nonce, Rules: rules})},
		checkpoint.Open(checkpoint.Config{
			Root: s.Workdir, Home: c.Home, Run: s.Nonce, Project: s.Project, Rules: rules, Protect: s.Watched(), Format1: s.Format == 1,
		}),
	}
}

// removeFiles deletes what the home holds of a run's workspace.
func (c Config) removeFiles(ctx context.Context, s core.Setup) error {
	if c.simulated != nil {
		return nil
	}
	files := c.openDisk(s)
	return errors.Join(files.Folder.Remove(context.WithoutCancel(ctx)), files.Workspace.Remove())
}

func (c Config) detachable(job runner.Job) bool {
	reattacher, ok := c.Runner.(runner.Reattacher)
	return ok && reattacher.Detachable(job)
}

func (c Config) isSimulator() bool {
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
func (c Config) masker(withheld []string, config *routing.Config) core.Mask {
	builtin := secret.NewMasker(os.Environ(), slices.Concat(withheld, config.PassedEnv()))
	return func(text string) string {
		text = builtin.Mask(core.ValidText(text))
		if c.Mask != nil && text != "" {
			text = core.ValidText(c.Mask(text))
		}
		return text
	}
}

func (c Config) emit(view Event) {
	if c.Logger != nil {
		c.Logger.Debug(view.Summary, "run", view.RunID, "sequence", view.Sequence, "type", view.Type)
	}
	if c.OnEvent != nil {
		c.OnEvent(view)
	}
}

func (c Config) warn(message string, err error) {
	if c.Logger != nil && err != nil {
		c.Logger.Warn(message, "error", err)
	}
}
