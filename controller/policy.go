package controller

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cueline-go/cueline/internal/home"
)

// A Policy is what the user allows a run, and demands of it. It is fixed at the
// start: continuing a run can raise MaxRounds and MaxDuration, and no more. The
// zero value of each field is a working default.
type Policy struct {
	// MaxRounds is the budget of rounds: 12 by default. Continuing a run that
	// has spent it grants as many again.
	MaxRounds int `json:"max_rounds,omitempty"`
	// MaxDuration is the budget of time spent driving the run, granted again in
	// the same way. Zero means no limit.
	MaxDuration time.Duration `json:"max_duration,omitempty"`
	// MaxStagnantRounds is how often the controller may repeat a command, with
	// no new evidence in between, before the run pauses: 3 by default.
	MaxStagnantRounds int `json:"max_stagnant_rounds,omitempty"`
	// MaxRetryWait is how long one turn may wait out rate limits before the run
	// pauses: an hour by default.
	MaxRetryWait time.Duration `json:"max_retry_wait,omitempty"`
	// MaxConcurrent is how many advise jobs run at once: 4 by default.
	MaxConcurrent int `json:"max_concurrent,omitempty"`

	// Work says whether jobs may change the workspace: WorkAllow by default.
	Work WorkPolicy `json:"work,omitempty"`
	// RequireConfinement refuses any worker or check whose writes cannot be
	// confined, unless it is declared to sandbox itself.
	RequireConfinement bool `json:"require_confinement,omitempty"`

	// Checks must all pass on the final tree before the run can complete.
	Checks []Check `json:"checks,omitempty"`
	// CheckWritable names the paths that checks may write, besides the
	// workspace, a temporary folder and the user's cache folder.
	CheckWritable []string `json:"check_writable,omitempty"`
	// UnconfinedChecks lets checks write anywhere.
	UnconfinedChecks bool `json:"unconfined_checks,omitempty"`
	// Protect names files and folders of the workspace. The run cannot complete
	// while one differs from what it was at the start.
	Protect []string `json:"protect,omitempty"`
	// Review names the lane of an independent reviewer, who must approve the
	// final tree.
	Review string `json:"review,omitempty"`
}

// A WorkPolicy says what becomes of a dispatch that holds a work job.
type WorkPolicy string

// WorkAllow runs it, WorkAsk holds it for a [Decision], and WorkDeny refuses it,
// along with any worker that could write in spite of its mode.
const (
	WorkAllow WorkPolicy = "allow"
	WorkAsk   WorkPolicy = "ask"
	WorkDeny  WorkPolicy = "deny"
)

// A Check is a command that must succeed, or a file that must exist. Set
// either Argv or Path.
type Check struct {
	// Name is how the controller asks for the check. By default it describes it.
	Name string `json:"name,omitempty"`
	// Argv runs in the workdir, without a shell.
	Argv []string `json:"argv,omitempty"`
	// Timeout is ten minutes by default.
	Timeout time.Duration `json:"timeout,omitempty"`
	// Path is a file or folder in the workspace.
	Path string `json:"path,omitempty"`
	// Changed also demands that the run has changed Path.
	Changed bool `json:"changed,omitempty"`
	// Contains also demands that the file holds this text.
	Contains string `json:"contains,omitempty"`
}

// String says what the check demands.
func (c Check) String() string {
	switch {
	case len(c.Argv) > 0:
		return strings.Join(c.Argv, " ")
	case c.Contains != "" && c.Changed:
		return fmt.Sprintf("%s has changed and contains %q", c.Path, c.Contains)
	case c.Contains != "":
		return fmt.Sprintf("%s contains %q", c.Path, c.Contains)
	case c.Changed:
		return c.Path + " has changed"
	}
	return c.Path + " exists"
}

// gated says whether completion needs proof, and so checkpoints.
func (p Policy) gated() bool { return len(p.Checks) > 0 || len(p.Protect) > 0 || p.Review != "" }

func (p Policy) check(name string) (Check, bool) {
	i := slices.IndexFunc(p.Checks, func(c Check) bool { return c.Name == strings.TrimSpace(name) })
	if i < 0 {
		return Check{}, false
	}
	return p.Checks[i], true
}

// watched lists the paths that checkpoints must hold even if git ignores them.
func (p Policy) watched() []string {
	paths := slices.Clone(p.Protect)
	for _, c := range p.Checks {
		if c.Changed {
			paths = append(paths, c.Path)
		}
	}
	return paths
}

// settled returns the policy with its defaults filled in and its paths made
// relative to the workspace.
func (p Policy) settled(files tree) (Policy, *Error) {
	invalid := func(format string, args ...any) (Policy, *Error) {
		return Policy{}, failure(CodePolicyInvalid, "mend the policy", format, args...)
	}
	if min(p.MaxRounds, p.MaxStagnantRounds, p.MaxConcurrent) < 0 || min(p.MaxDuration, p.MaxRetryWait) < 0 {
		return invalid("a limit is negative")
	}
	p.MaxRounds = cmp.Or(p.MaxRounds, 12)
	p.MaxStagnantRounds = cmp.Or(p.MaxStagnantRounds, 3)
	p.MaxRetryWait = cmp.Or(p.MaxRetryWait, time.Hour)
	p.MaxConcurrent = cmp.Or(p.MaxConcurrent, 4)
	if p.Work = cmp.Or(p.Work, WorkAllow); p.Work != WorkAllow && p.Work != WorkAsk && p.Work != WorkDeny {
		return invalid("work is %q, not allow, ask or deny", p.Work)
	}
	if p.RequireConfinement && p.UnconfinedChecks {
		return invalid("checks cannot be unconfined when confinement is required")
	}

	var err error
	if p.Protect, err = mapPaths(p.Protect, func(path string) (string, error) { return files.Resolve(".", path) }); err != nil {
		return invalid("cannot protect a path: %w", err)
	}
	if p.CheckWritable, err = mapPaths(p.CheckWritable, home.Expand); err != nil {
		return invalid("%w", err)
	}
	checks := p.Checks
	p.Checks = nil
	for _, c := range checks {
		if c, err = c.settled(files); err != nil {
			return invalid("%w", err)
		}
		if _, taken := p.check(c.Name); taken {
			return invalid("two checks are named %q", c.Name)
		}
		p.Checks = append(p.Checks, c)
	}
	return p, nil
}

func (c Check) settled(files tree) (_ Check, err error) {
	isCommand := len(c.Argv) > 0 && c.Argv[0] != ""
	if isCommand == (c.Path != "") || isCommand && (c.Changed || c.Contains != "") || c.Timeout < 0 {
		return c, fmt.Errorf("the check %q must be either a command or a path, with no negative timeout", cmp.Or(c.Name, c.String()))
	}
	if !isCommand {
		if c.Path, err = files.Resolve(".", c.Path); err != nil {
			return c, fmt.Errorf("cannot check a path: %w", err)
		}
	}
	c.Name = strings.TrimSpace(cmp.Or(c.Name, c.String()))
	c.Timeout = cmp.Or(c.Timeout, 10*time.Minute)
	return c, nil
}

// program returns the check's argv with a relative program anchored in workdir.
func (c Check) program(workdir string) []string {
	argv := slices.Clone(c.Argv)
	if !filepath.IsAbs(argv[0]) && filepath.Base(argv[0]) != argv[0] {
		argv[0] = filepath.Join(workdir, argv[0])
	}
	return argv
}

func mapPaths(paths []string, resolve func(string) (string, error)) ([]string, error) {
	var out []string
	for _, path := range paths {
		resolved, err := resolve(path)
		if err != nil {
			return nil, err
		}
		out = append(out, resolved)
	}
	return out, nil
}
