package routing

import (
	"maps"
	"strings"

	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/runner"
)

// Default returns a new copy of the bundled routing. Its lane "default" takes
// the first of Codex, Claude Code and Gemini CLI that is installed, recent enough
// and signed in; "codex", "claude" and "gemini" name one of them; "live" has the
// agents that speak the Agent Client Protocol; "read", "search" and "edit" are
// built in. It has no shell: see [Config.WithRunLane].
func Default() *Config {
	lane := func(description string, candidates ...Candidate) Lane {
		return Lane{Description: description, Candidates: candidates}
	}
	builtin := func(name string) Candidate { return Candidate{ID: name, Builtin: name} }
	return &Config{Version: 1, Lanes: map[string]Lane{
		"default": lane("A coding agent. Give it a self-contained task in plain words.", codex(), claude(), gemini()),
		"codex":   lane("As default, but always Codex.", codex()),
		"claude":  lane("As default, but always Claude Code.", claude()),
		"gemini":  lane("As default, but always Gemini CLI.", gemini()),
		"live":    lane(`A coding agent that can ask a question, and whose conversation a later job can continue with "resume".`, liveAgents()...),
		"read":    lane("Shows files, line ranges and listings.", builtin("read")),
		"search":  lane("Finds text in the workspace's files.", builtin("search")),
		"edit":    lane("Replaces exact text or writes whole files.", builtin("edit")),
	}}
}

// WithRunLane returns a copy of c with the lane "run", whose task is a bash
// script that runs in the sandbox. A lane of that name that c has already stays.
// The lane is available only with a [runner.Sandboxer].
func (c *Config) WithRunLane() *Config {
	with := *c
	with.Lanes = map[string]Lane{"run": {
		Description: "Runs the task as a bash script, in a sandbox. Its status is the last command's, so begin with set -e. " +
			"It can write $TMPDIR and, in work mode (which most test runners need), the workspace, but not git's config or hooks. " +
			"It has no credentials, and no network unless the job asks for it.",
		Candidates: []Candidate{{ID: "run", Argv: []string{"bash", taskPlaceholder}, TaskInput: TaskAsScript, UseSandbox: true}},
	}}
	maps.Copy(with.Lanes, c.Lanes)
	return &with
}

// codex is not confined, because its own sandbox cannot start inside Landlock.
//
// The user's saved rules would run commands outside that sandbox, and the
// features that are switched off act outside it. They are set with -c, since
// --disable fails on a version that lacks one. A login shell may reset PATH.
func codex() Candidate {
	return Candidate{
		ID: "codex-default",
		Description: "Codex. It can run commands in both modes, but without network or local ports, " +
			"so tests that start a server fail. It cannot write .git, so it cannot stage, commit or use git mv.",
		Argv: strings.Fields(`codex exec --json --color never --ephemeral --skip-git-repo-check --ignore-user-config --ignore-rules
			-c features.apps=false -c features.plugins=false -c features.hooks=false
			-c features.browser_use=false -c features.computer_use=false -c features.unbounded_connection_retries=false
			-c allow_login_shell=false -c shell_environment_policy.ignore_default_excludes=false
			-C {workdir} -s {sandbox} -`),
		TaskInput:  TaskOnStdin,
		PassEnv:    []string{"CODEX_API_KEY"},
		Output:     runner.Codex,
		Agent:      true,
		KnownAgent: true,
		Sandboxed:  true,
	}
}

// claude runs without the hooks, skills and MCP servers that a repository could
// supply.
func claude() Candidate {
	return Candidate{
		ID: "claude-default",
		Description: "Claude Code. It can run commands in work mode only. " +
			"Its edit tools refuse tools' settings, such as .npmrc, .husky and .vscode.",
		Argv: strings.Fields("claude -p --output-format json --no-session-persistence --restricted --disable-slash-commands --strict-mcp-config"),
		ModeArgs: map[envelope.Mode][]string{
			envelope.Advise: strings.Fields("--permission-mode dontAsk --tools Read,Grep,Glob"),
			envelope.Work:   strings.Fields("--permission-mode acceptEdits --tools Read,Grep,Glob,Edit,Write,Bash --allowedTools Bash"),
		},
		TaskInput:     TaskOnStdin,
		PassEnv:       []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"},
		Output:        runner.Claude,
		Agent:         true,
		KnownAgent:    true,
		Confine:       true,
		PackageCaches: true,
	}
}

// gemini advises under a policy, since a model can leave its plan mode at will.
func gemini() Candidate {
	return Candidate{
		ID:          "gemini-default",
		Description: "Gemini CLI. It can run commands in work mode only.",
		Argv:        strings.Fields("gemini -o stream-json --skip-trust -e none --allowed-mcp-server-names none"),
		ModeArgs: map[envelope.Mode][]string{
			envelope.Advise: {"--policy", "{file:policy.toml}"},
			envelope.Work:   {"--approval-mode", "yolo"},
		},
		TaskInput:     TaskOnStdin,
		Files:         map[string]string{"policy.toml": geminiReadOnly},
		PassEnv:       []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"},
		Output:        runner.Gemini,
		Agent:         true,
		Confine:       true,
		KnownAgent:    true,
		PackageCaches: true,
	}
}

// liveAgents get their limits from the runner, which knows each by ACPAgent. The
// mode "cueline" is one that it defines.
func liveAgents() []Candidate {
	live := func(name, argv, mode, description string, keys []string) Candidate {
		return Candidate{
			ID: name + "-live", Description: description, Argv: strings.Fields(argv), PassEnv: keys,
			ACP: true, ACPAgent: name, ACPModes: map[envelope.Mode]string{envelope.Advise: mode, envelope.Work: mode},
			Agent: true, Confine: true, PackageCaches: true,
		}
	}
	const commands = " It can run commands in work mode only."
	liveCodex := live("codex", "codex-acp", "permission-profile:cueline", codex().Description, codex().PassEnv)
	liveCodex.Confine, liveCodex.PackageCaches, liveCodex.Sandboxed = false, false, true
	return []Candidate{
		live("claude", "claude-agent-acp", "default", "Claude Code."+commands, claude().PassEnv),
		liveCodex,
		live("gemini", "gemini --acp -e none --allowed-mcp-server-names none", "default", "Gemini CLI."+commands, gemini().PassEnv),
		live("opencode", "opencode acp --pure --hostname 127.0.0.1", "cueline", "opencode."+commands, []string{"OPENCODE_API_KEY"}),
		live("agy", "agy acp", "default", "Antigravity."+commands, []string{"GEMINI_API_KEY"}),
	}
}

const geminiReadOnly = `[[rule]]
toolName = "*"
decision = "deny"
priority = 900

[[rule]]
toolName = ["read_file", "list_directory", "glob", "grep_search"]
decision = "allow"
priority = 950
`
