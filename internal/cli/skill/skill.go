// Package skill adds and removes the skill that tells Codex and Claude Code how
// to use cueline, and helps to register the MCP server with them. It changes only
// a skill that it wrote and nobody has edited.
package skill

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/kballard/go-shellquote"
)

// An Outcome is what became of one agent's skill.
type Outcome string

// Installed also covers an update. Foreign means that the path holds something
// of somebody else's, which was left as it is.
const (
	Installed        Outcome = "installed"
	AlreadyInstalled Outcome = "already installed"
	Removed          Outcome = "removed"
	NotInstalled     Outcome = "not installed"
	Foreign          Outcome = "foreign"
)

// A Result is the outcome for one agent.
type Result struct {
	// Agent is "Codex" or "Claude Code".
	Agent string
	// Path is the skill's folder.
	Path    string
	Outcome Outcome
}

// Install writes the skill for each agent, under CODEX_HOME and
// CLAUDE_CONFIG_DIR or else under userHome. An agent that fails has no result,
// and does not stop the other.
func Install(userHome string) ([]Result, error) { return forEachAgent(userHome, "install", install) }

// Uninstall removes what [Install] wrote, and reports in the same way.
func Uninstall(userHome string) ([]Result, error) { return forEachAgent(userHome, "remove", uninstall) }

// RegisterCommands returns the shell commands that register `cueline mcp` with
// Codex and with Claude Code, given the path of the cueline program.
func RegisterCommands(exe string) []string {
	program := shellquote.Join(exe)
	if runtime.GOOS == "windows" {
		program = `"` + exe + `"`
	}
	return []string{
		"codex mcp add cueline -- " + program + " mcp && " + program + " install --" + CodexEnvFlag,
		"claude mcp add -s user cueline -- " + program + " mcp",
	}
}

type agent struct{ name, homeEnv, homeFolder string }

func codex() agent { return agent{"Codex", "CODEX_HOME", ".codex"} }

func forEachAgent(userHome, verb string, change func(dir string) (Outcome, error)) (results []Result, failed error) {
	for _, a := range []agent{codex(), {"Claude Code", "CLAUDE_CONFIG_DIR", ".claude"}} {
		r := Result{Agent: a.name}
		home, err := a.home(userHome)
		if err == nil {
			r.Path = filepath.Join(home, "skills", "cueline")
			r.Outcome, err = change(r.Path)
		}
		if err != nil {
			failed = errors.Join(failed, fmt.Errorf("cannot %s the skill for %s: %w; fix that, or set %s", verb, a.name, err, a.homeEnv))
			continue
		}
		results = append(results, r)
	}
	return results, failed
}

// home takes the variable literally, with no ~ expanded, as the agents do.
func (a agent) home(userHome string) (string, error) {
	home := os.Getenv(a.homeEnv)
	if home == "" {
		if userHome == "" {
			return "", errors.New("the user's home folder is unknown")
		}
		home = filepath.Join(userHome, a.homeFolder)
	}
	return filepath.Abs(home)
}
