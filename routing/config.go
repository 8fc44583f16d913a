// Package routing turns a job, as a controller asked for it, into a program to
// run. A [Config] has lanes, which the controller names, and each lane has
// candidates, which the user registers. [Config.Choose] picks one before the
// job starts, and [Config.Resolve] builds its argv. Nothing that the controller
// writes can pick the executable or become an option.
package routing

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/runner"
)

// A Config is a routing file. Its JSON encoding is the file's format. It is
// recorded with each run, so it should hold no secret.
type Config struct {
	// Version is 1.
	Version int             `json:"version"`
	Lanes   map[string]Lane `json:"lanes"`

	warnings []string
}

// Warnings returns the likely mistakes that [Parse] found in a file that it
// accepted all the same, each with its line and column. Show them to the user.
func (c *Config) Warnings() []string { return slices.Clone(c.warnings) }

// A Lane is a kind of work and the programs that can do it.
type Lane struct {
	// Disabled is "enabled": false in JSON.
	Disabled bool `json:"-"`
	// Description tells the controller what the lane is for.
	Description string `json:"description,omitempty"`
	// Candidates are in order of preference.
	Candidates []Candidate `json:"candidates"`
}

// A Candidate is one way to run a lane's jobs.
type Candidate struct {
	// ID is unique in the lane.
	ID string `json:"id"`
	// Disabled is "enabled": false in JSON.
	Disabled bool `json:"-"`
	// Description tells the controller what the candidate is good at.
	Description string `json:"description,omitempty"`
	// Modes are the modes that the candidate takes. Nil means both.
	Modes []envelope.Mode `json:"modes,omitempty"`
	// MaxConcurrent caps the candidate's jobs that run at once. Zero is no cap.
	MaxConcurrent int `json:"max_concurrent,omitempty"`

	// Builtin is "read", "search" or "edit", in place of Argv and all below it.
	Builtin string `json:"builtin,omitempty"`

	// Argv is the program and its arguments. In the arguments, {task}, {job_id},
	// {lane}, {mode}, {workdir} and {sandbox} are replaced, and one that is just
	// {file:NAME} becomes the path of that entry of Files.
	Argv []string `json:"argv,omitempty"`
	// ModeArgs go before the last "--" of Argv, or else at its end.
	ModeArgs map[envelope.Mode][]string `json:"mode_args,omitempty"`
	// TaskInput is [TaskInArgv] when empty.
	TaskInput TaskInput `json:"task_input,omitempty"`
	// Files holds, by name, text that the program wants as a file.
	Files map[string]string `json:"files,omitempty"`
	// Env sets variables. A secret is refused here: name it in PassEnv.
	Env map[string]string `json:"env,omitempty"`
	// PassEnv names variables that the program gets even if they are withheld
	// from other workers.
	PassEnv []string `json:"pass_env,omitempty"`
	// Output says how to read what the program prints.
	Output runner.Format `json:"output,omitempty"`
	// Agent marks a program that follows instructions. Its task comes with the
	// job's limits and a request for a report.
	Agent bool `json:"agent,omitempty"`
	// ACP says that the program speaks the Agent Client Protocol, by which it gets
	// its task. It then takes no TaskInput, Output or KnownAgent.
	ACP bool `json:"acp,omitempty"`
	// ACPModes names the mode of such an agent's session, by the job's mode. Without
	// one it is "default", if the agent has that.
	ACPModes map[envelope.Mode]string `json:"acp_modes,omitempty"`
	// ACPAgent says which of the bundled live agents the program is. See
	// [runner.Job.ACPAgent].
	ACPAgent string `json:"acp_agent,omitempty"`
	// KnownAgent says that the program is the very agent that Output names. See
	// [runner.Job.KnownAgent].
	KnownAgent bool `json:"known_agent,omitempty"`

	// Confine limits the program's writes to a temporary folder, the workspace
	// in a work job, and Writable.
	Confine bool `json:"confine,omitempty"`
	// Writable paths are absolute, or begin with "~/".
	Writable []string `json:"writable,omitempty"`
	// PackageCaches lets a confined program fill caches that are kept for the
	// project's jobs.
	PackageCaches bool `json:"package_caches,omitempty"`
	// UseSandbox runs the program in cueline's sandbox, which limits far more than
	// Confine. Without a sandbox the candidate is unavailable.
	UseSandbox bool `json:"use_sandbox,omitempty"`
	// Sandboxed declares that the program limits its own writes, by mode.
	Sandboxed bool `json:"sandboxed,omitempty"`
}

// A TaskInput is the way that a task reaches a program.
type TaskInput string

// A task replaces {task} in the arguments, or is the standard input. As a script,
// it is saved to a private file, whose path replaces the argument {task}.
const (
	TaskInArgv   TaskInput = "argv"
	TaskOnStdin  TaskInput = "stdin"
	TaskAsScript TaskInput = "script"
)

// Allows says whether the candidate takes jobs of this mode. Of the built-ins,
// edit takes only work jobs and the others only advise jobs.
func (c Candidate) Allows(mode envelope.Mode) bool {
	if !isMode(mode) || c.Builtin != "" && (c.Builtin == "edit") != (mode == envelope.Work) {
		return false
	}
	return len(c.Modes) == 0 || slices.Contains(c.Modes, mode)
}

func isMode(mode envelope.Mode) bool { return mode == envelope.Advise || mode == envelope.Work }

// Candidate returns a lane's candidate by its id, whether enabled or not.
func (c *Config) Candidate(lane, id string) (Candidate, bool) {
	for _, candidate := range c.Lanes[lane].Candidates {
		if candidate.ID == id {
			return candidate, true
		}
	}
	return Candidate{}, false
}

// PassedEnv returns the names in every candidate's PassEnv: the variables that
// the routing treats as secrets. A nil Config has none.
func (c *Config) PassedEnv() (names []string) {
	if c == nil {
		return nil
	}
	for _, lane := range c.Lanes {
		for _, candidate := range lane.Candidates {
			names = append(names, candidate.PassEnv...)
		}
	}
	return names
}

// Anchored returns a copy of c in which each program given by a relative path
// is given by an absolute one, taken from dir. Otherwise a job's workdir would
// decide which file runs. A bare name is left to be found on PATH.
func (c *Config) Anchored(dir string) *Config {
	anchored := &Config{Version: c.Version, Lanes: make(map[string]Lane, len(c.Lanes))}
	for name, lane := range c.Lanes {
		lane.Candidates = slices.Clone(lane.Candidates)
		for i, candidate := range lane.Candidates {
			candidate = candidate.clone()
			if len(candidate.Argv) > 0 && isRelativePath(candidate.Argv[0]) {
				candidate.Argv[0] = filepath.Join(dir, candidate.Argv[0])
			}
			lane.Candidates[i] = candidate
		}
		anchored.Lanes[name] = lane
	}
	return anchored
}

func isRelativePath(program string) bool {
	return strings.Contains(filepath.ToSlash(program), "/") && !filepath.IsAbs(program)
}

func (c Candidate) clone() Candidate {
	c.Modes = slices.Clone(c.Modes)
	c.Argv = slices.Clone(c.Argv)
	c.ModeArgs = maps.Clone(c.ModeArgs)
	for mode, args := range c.ModeArgs {
		c.ModeArgs[mode] = slices.Clone(args)
	}
	c.ACPModes = maps.Clone(c.ACPModes)
	c.Files = maps.Clone(c.Files)
	c.Env = maps.Clone(c.Env)
	c.PassEnv = slices.Clone(c.PassEnv)
	c.Writable = slices.Clone(c.Writable)
	return c
}

// The file says "enabled" where Go says Disabled, so that both may leave it out.
type (
	laneFields      Lane
	candidateFields Candidate

	laneJSON struct {
		Enabled bool `json:"enabled"`
		laneFields
	}
	candidateJSON struct {
		candidateFields
		Enabled bool `json:"enabled"`
	}
)

// MarshalJSON encodes the lane as a routing file has it.
func (l Lane) MarshalJSON() ([]byte, error) {
	return json.Marshal(laneJSON{!l.Disabled, laneFields(l)})
}

// UnmarshalJSON is the inverse of MarshalJSON. [Parse] checks a file as well.
func (l *Lane) UnmarshalJSON(data []byte) error {
	wire := laneJSON{Enabled: true}
	err := json.Unmarshal(data, &wire)
	wire.Disabled = !wire.Enabled
	*l = Lane(wire.laneFields)
	return err
}

// MarshalJSON encodes the candidate as a routing file has it.
func (c Candidate) MarshalJSON() ([]byte, error) {
	return json.Marshal(candidateJSON{candidateFields(c), !c.Disabled})
}

// UnmarshalJSON is the inverse of MarshalJSON. [Parse] checks a file as well.
func (c *Candidate) UnmarshalJSON(data []byte) error {
	wire := candidateJSON{Enabled: true}
	err := json.Unmarshal(data, &wire)
	wire.Disabled = !wire.Enabled
	*c = Candidate(wire.candidateFields)
	return err
}
