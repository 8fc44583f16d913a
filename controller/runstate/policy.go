package runstate

import (
	"fmt"
	"strings"
	"time"
)

// A Policy is what the user allows a run, and demands of it. It is fixed at the
// start: continuing a run can raise MaxRounds and MaxDuration and change
// PromptBudget, Evidence and Network, and add to AllowRead, AllowWrite and
// CheckWritable. Each such change is recorded. The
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
	// MaxConcurrent is how many advise and isolated jobs run at once: 4 by default.
	MaxConcurrent int `json:"max_concurrent,omitempty"`

	// Context says whether a conversation's first prompt holds the project's
	// instructions, what the checks print and the code that the request is about:
	// ContextNone by default.
	Context ContextPolicy `json:"context,omitempty"`
	// Include names files, folders and globs for that prompt to hold whole. It
	// implies ContextAuto.
	Include []string `json:"include,omitempty"`
	// MaxCheckWait is how long that prompt waits for the checks: a minute by default.
	MaxCheckWait time.Duration `json:"max_check_wait,omitempty"`
	// PromptBudget is the most characters in a prompt, beside the request: at least
	// 10,000. The default is the adapter's.
	PromptBudget int `json:"prompt_budget,omitempty"`
	// Evidence says how jobs' output is written in a prompt. The default is the
	// adapter's, which is EvidenceJSON unless it says otherwise.
	Evidence EvidenceFormat `json:"evidence,omitempty"`
	// NoQuestions forbids the controller to ask the user anything.
	NoQuestions bool `json:"no_questions,omitempty"`

	// Env names the environment variables that jobs need, beside PATH and those of
	// common toolchains. They keep the values that they had at the start, wherever
	// the run is continued. A secret is not stored: a run that lacks it waits.
	Env []string `json:"env,omitempty"`

	// Work says whether jobs may change the workspace: WorkAllow by default.
	Work WorkPolicy `json:"work,omitempty"`
	// RequireConfinement refuses any worker or check whose writes cannot be
	// confined, unless it is declared to sandbox itself.
	RequireConfinement bool `json:"require_confinement,omitempty"`

	// Network says whether a sandboxed job gets the network when it asks for it:
	// NetworkAsk by default. Sandboxed checks have it only with NetworkAllow.
	Network NetworkPolicy `json:"network,omitempty"`
	// AllowRead names more paths that sandboxed jobs may read, and AllowWrite more
	// that those, checks and confined work jobs may write.
	AllowRead  []string `json:"allow_read,omitempty"`
	AllowWrite []string `json:"allow_write,omitempty"`

	// Checks must all pass on the final tree before the run can complete.
	Checks []Check `json:"checks,omitempty"`
	// CheckWritable names the paths that checks may write, besides the
	// workspace, a temporary folder and the user's cache folder.
	CheckWritable []string `json:"check_writable,omitempty"`
	// SandboxChecks runs checks in the sandbox, since they run code that the
	// controller wrote. Otherwise only their writes are confined.
	SandboxChecks bool `json:"sandbox_checks,omitempty"`
	// UnconfinedChecks lets checks write anywhere.
	UnconfinedChecks bool `json:"unconfined_checks,omitempty"`
	// Protect names files and folders of the workspace, as paths or as globs such as
	// "*_test.go". The run cannot complete while one differs from what it was at the
	// start. A name that exists is a path, whatever characters it holds.
	Protect []string `json:"protect,omitempty"`
	// Review names the lane of an independent reviewer, who must approve the
	// final tree.
	Review string `json:"review,omitempty"`
}

// A ContextPolicy says what the first prompt shows of the workspace.
type ContextPolicy string

// ContextAuto chooses files for the request, and ContextNone gives a short listing.
const (
	ContextAuto ContextPolicy = "auto"
	ContextNone ContextPolicy = "none"
)

// An EvidenceFormat is a way to write jobs' output in a prompt.
type EvidenceFormat string

// EvidenceJSON puts it in the observation, and EvidencePlain after it, unescaped.
const (
	EvidenceJSON  EvidenceFormat = "json"
	EvidencePlain EvidenceFormat = "plain"
)

// A NetworkPolicy says what becomes of a dispatch whose sandboxed job wants the network.
type NetworkPolicy string

// NetworkAllow runs it, NetworkAsk holds it for a decision, and NetworkDeny refuses it.
const (
	NetworkAllow NetworkPolicy = "allow"
	NetworkAsk   NetworkPolicy = "ask"
	NetworkDeny  NetworkPolicy = "deny"
)

// A WorkPolicy says what becomes of a dispatch that holds a work job.
type WorkPolicy string

// WorkAllow runs it, WorkAsk holds it for a decision, and WorkDeny refuses it,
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
