package controller

import (
	"fmt"
	"log/slog"
	"os"
	"slices"

	"github.com/cueline-go/cueline/controller/internal/core"
	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/internal/secret"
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

	RunID    string
	Workdir  string
	Policy   Policy
	Routing  *routing.Config
	Labels   map[string]string
	Uploads  []string
	Worktree *WorktreeOptions

	Mask    func(text string) string
	OnEvent func(Event)
	Logger  *slog.Logger

	LeaveJobs       bool
	AwaitApproval   bool
	NewConversation bool
	RequireSecrets  bool
	RefreshEnv      bool

	// simulated stands in for the disk in this package's simulation.
	simulated func(root string) tree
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

// masker returns the function through which all text from outside enters the log.
// It masks every secret that the run withholds from workers or passes on, the
// adapter's own, and those in the workspace's .env files if env is given.
func (c Config) masker(withheld []string, config *routing.Config, env *secret.EnvFiles) core.Mask {
	masker := secret.NewMasker(os.Environ(), slices.Concat(withheld, config.PassedEnv()))
	if holder, ok := c.Browser.(SecretHolder); ok {
		masker = masker.With(holder.Secrets)
	}
	if env != nil {
		masker = masker.With(env.Values)
	}
	return func(text string) string {
		text = masker.Mask(core.ValidText(text))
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
