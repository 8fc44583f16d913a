package routing

import (
	"strings"

	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/runner"
)

// Default returns a new copy of the bundled routing. Its lane "default" takes
// the first of Codex, Claude Code and Gemini CLI that is installed; "codex",
// "claude" and "gemini" name one of them; "read", "search" and "edit" are built
// in.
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
		"read":    lane("Shows files, line ranges and listings.", builtin("read")),
		"search":  lane("Finds text in the workspace's files.", builtin("search")),
		"edit":    lane("Replaces exact text or writes whole files.", builtin("edit")),
	}}
}

// codex is not confined, because its own sandbox cannot start inside Landlock.
func codex() Candidate {
	return Candidate{
		ID:          "codex-default",
		Description: "Codex. It can run commands in both modes, without network.",
		Argv: strings.Fields(`codex exec --json --color never --ephemeral --skip-git-repo-check --ignore-user-config
			--disable unbounded_connection_retries -c shell_environment_policy.ignore_default_excludes=false
			-C {workdir} -s {sandbox} -`),
		TaskInput: TaskOnStdin,
		PassEnv:   []string{"CODEX_API_KEY"},
		Output:    runner.Codex,
		Agent:     true,
		Sandboxed: true,
	}
}

// claude runs without the hooks and MCP servers that a repository could supply.
func claude() Candidate {
	return Candidate{
		ID:          "claude-default",
		Description: "Claude Code. It can run commands in work mode only.",
		Argv:        strings.Fields("claude -p --output-format json --no-session-persistence --restricted --safe-mode --strict-mcp-config"),
		ModeArgs: map[envelope.Mode][]string{
			envelope.Advise: strings.Fields("--permission-mode dontAsk --tools Read,Grep,Glob"),
			envelope.Work:   strings.Fields("--permission-mode acceptEdits --tools Read,Grep,Glob,Edit,Write,Bash --allowedTools Bash"),
		},
		TaskInput: TaskOnStdin,
		PassEnv:   []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"},
		Output:    runner.Claude,
		Agent:     true,
		Confine:   true,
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
		TaskInput: TaskOnStdin,
		Files:     map[string]string{"policy.toml": geminiReadOnly},
		PassEnv:   []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"},
		Output:    runner.Gemini,
		Agent:     true,
		Confine:   true,
		Writable:  []string{"~/.gemini"},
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
