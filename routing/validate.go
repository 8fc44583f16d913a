package routing

import (
	"cmp"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/internal/secret"
	"github.com/cueline-go/cueline/runner"
)

// Validate checks a Config that was built in Go, as [Parse] checks a file. A
// misplaced {task} is not among its faults: that only makes one candidate
// unusable, and [Config.Choose] says so.
func (c *Config) Validate() error {
	if bad := c.check(); bad != nil {
		return errorf(codeInvalid, "%s", bad)
	}
	return nil
}

func (c *Config) check() *fault {
	switch {
	case c.Version == 0:
		return keyPath("version").faultf("must be set to 1")
	case c.Version != 1:
		return keyPath("version").faultf("is %d, and this cueline reads only version 1", c.Version)
	case len(c.Lanes) == 0:
		return keyPath("lanes").faultf("needs at least one lane")
	}
	for _, name := range sortedKeys(c.Lanes) {
		path := keyPath("lanes").key(name)
		if strings.TrimSpace(name) == "" {
			return path.faultf("a lane needs a name")
		}
		if bad := c.Lanes[name].check(path.key("candidates")); bad != nil {
			return bad
		}
	}
	return nil
}

func (l Lane) check(path keyPath) *fault {
	if len(l.Candidates) == 0 {
		return path.faultf("needs at least one candidate")
	}
	ids := map[string]bool{}
	for i, candidate := range l.Candidates {
		if ids[candidate.ID] {
			return path.index(i).key("id").faultf("%s is already in this lane; rename one", quote(candidate.ID))
		}
		ids[candidate.ID] = true
		if bad := candidate.check(path.index(i)); bad != nil {
			return bad
		}
	}
	return nil
}

func (c Candidate) check(path keyPath) *fault {
	switch {
	case strings.TrimSpace(c.ID) == "":
		return path.key("id").faultf("a candidate needs an id")
	case c.Modes != nil && len(c.Modes) == 0:
		return path.key("modes").faultf("is empty; name a mode, or leave it out for both")
	case c.MaxConcurrent < 0:
		return path.key("max_concurrent").faultf("cannot be negative")
	}
	for i, mode := range c.Modes {
		if !isMode(mode) {
			return path.key("modes").index(i).faultf(`%s is no mode; use "advise" or "work"`, quote(mode))
		}
	}
	if c.Builtin != "" {
		return c.checkBuiltin(path)
	}
	return cmp.Or(c.checkACP(path), c.checkProgram(path), c.checkFiles(path), c.checkEnv(path), c.checkWritable(path.key("writable")))
}

func (c Candidate) checkBuiltin(path keyPath) *fault {
	if !slices.Contains([]string{"read", "search", "edit"}, c.Builtin) {
		return path.key("builtin").faultf(`%s is not built in; use "read", "search" or "edit"`, quote(c.Builtin))
	}
	bare := Candidate{ID: c.ID, Disabled: c.Disabled, Description: c.Description, Modes: c.Modes, MaxConcurrent: c.MaxConcurrent, Builtin: c.Builtin}
	if !reflect.DeepEqual(c, bare) {
		return path.key("builtin").faultf(`runs no program; remove "argv" and the other keys that describe one`)
	}
	return nil
}

func (c Candidate) checkProgram(path keyPath) *fault {
	switch {
	case len(c.Argv) == 0:
		return path.key("argv").faultf(`needs the program and its arguments, such as ["my-agent", "--", "{task}"]`)
	case !slices.Contains([]TaskInput{"", TaskInArgv, TaskOnStdin, TaskAsScript}, c.TaskInput):
		return path.key("task_input").faultf(`%s is no way to pass a task; use "argv", "stdin" or "script"`, quote(c.TaskInput))
	case !slices.Contains([]runner.Format{runner.Text, runner.Codex, runner.Claude, runner.Gemini}, c.Output):
		return path.key("output").faultf(`%s is no format; use "codex", "claude" or "gemini", or leave it out for plain text`, quote(c.Output))
	case c.KnownAgent && c.Output == runner.Text:
		return path.key("known_agent").faultf(`needs "output" to say which agent this is`)
	case c.KnownAgent && c.UseSandbox:
		return path.key("use_sandbox").faultf(`hides the sign-in that a known agent needs; use "confine" instead`)
	case c.PackageCaches && !c.Confine && !c.UseSandbox:
		return path.key("package_caches").faultf(`has no effect without "confine": true`)
	}
	for _, mode := range sortedKeys(c.ModeArgs) {
		path := path.key("mode_args").key(string(mode))
		if !isMode(mode) {
			return path.faultf(`is no mode; use "advise" or "work"`)
		}
		if bad := c.checkArgs(path, c.ModeArgs[mode]); bad != nil {
			return bad
		}
	}
	if _, ok := fileName(c.Argv[0]); ok {
		return path.key("argv").index(0).faultf("the program cannot be one of the files; put its interpreter first")
	}
	return c.checkArgs(path.key("argv"), c.Argv)
}

func (c Candidate) checkACP(path keyPath) *fault {
	switch {
	case !c.ACP && c.ACPAgent != "":
		return path.key("acp_agent").faultf(`has no effect without "acp": true`)
	case !c.ACP && len(c.ACPModes) > 0:
		return path.key("acp_modes").faultf(`has no effect without "acp": true`)
	case !c.ACP:
		return nil
	case c.TaskInput != "" && c.TaskInput != TaskOnStdin:
		return path.key("task_input").faultf("an ACP agent gets its task through the protocol; leave this out")
	case c.Output != runner.Text:
		return path.key("output").faultf("an ACP agent gives its answer through the protocol; leave this out")
	case c.KnownAgent:
		return path.key("known_agent").faultf(`is not for an ACP agent; name the agent in "acp_agent"`)
	case !slices.Contains([]string{"", "claude", "codex", "gemini", "opencode", "agy"}, c.ACPAgent):
		return path.key("acp_agent").faultf(`%s is no known agent; use "claude", "codex", "gemini", "opencode" or "agy", or leave it out`, quote(c.ACPAgent))
	case c.ACPAgent != "" && c.UseSandbox:
		return path.key("use_sandbox").faultf(`hides the sign-in that a known agent needs; use "confine" instead`)
	}
	for _, mode := range sortedKeys(c.ACPModes) {
		if !isMode(mode) {
			return path.key("acp_modes").key(string(mode)).faultf(`is no mode; use "advise" or "work"`)
		}
	}
	return nil
}

func (c Candidate) checkArgs(path keyPath, args []string) *fault {
	for i, arg := range args {
		name, isFile := fileName(arg)
		_, declared := c.Files[name]
		switch {
		case arg == "":
			return path.index(i).faultf("cannot be empty")
		case strings.Contains(arg, "\x00"):
			return path.index(i).faultf("cannot hold a NUL character")
		case isFile && !declared:
			return path.index(i).faultf(`"files" has no %s; add it`, quote(name))
		case !isFile && len(c.Files) > 0 && strings.Contains(arg, filePrefix):
			return path.index(i).faultf("{file:NAME} must be an argument by itself")
		}
	}
	return nil
}

func (c Candidate) checkFiles(path keyPath) *fault {
	for _, name := range sortedKeys(c.Files) {
		if !isPlainName(name, "._-") || strings.Trim(name, ".") == "" {
			return path.key("files").key(name).faultf("a file's name takes only letters, digits, dots, dashes and underscores")
		}
	}
	return nil
}

func (c Candidate) checkEnv(path keyPath) *fault {
	isName := func(name string) bool { return name != "" && !strings.ContainsAny(name, "=\x00 ") }
	for _, name := range sortedKeys(c.Env) {
		path, value := path.key("env").key(name), c.Env[name]
		switch {
		case !isName(name):
			return path.faultf("is not a variable's name")
		case strings.Contains(value, "\x00"):
			return path.faultf("cannot hold a NUL character")
		case value != "" && secret.LooksSecret(name), secret.NewMasker(nil, nil).Mask(value) != value:
			return path.faultf(`looks like a secret, and routing is recorded in each run's log; set it in the environment and name it in "pass_env"`)
		}
	}
	for i, name := range c.PassEnv {
		if !isName(name) {
			return path.key("pass_env").index(i).faultf("takes a variable's name alone, with no value")
		}
	}
	return nil
}

func (c Candidate) checkWritable(path keyPath) *fault {
	if len(c.Writable) > 0 && !c.Confine && !c.UseSandbox {
		return path.faultf(`limits nothing without "confine": true`)
	}
	for i, dir := range c.Writable {
		if !filepath.IsAbs(dir) && !strings.HasPrefix(dir, "/") && !strings.HasPrefix(dir, "~/") {
			return path.index(i).faultf(`%s must be absolute or begin with "~/"`, quote(dir))
		}
	}
	return nil
}

func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }
