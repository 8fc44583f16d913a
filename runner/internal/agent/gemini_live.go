package agent

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/cueline-go/cueline/internal/realpath"
	"github.com/cueline-go/cueline/runner/internal/acp"
)

// prepareLiveGemini always uses the copy.
//
// The workspace is not trusted, because over ACP Gemini CLI would then run the
// hooks in a repository's settings. That also drops the project's GEMINI.md, which
// is added to the user's.
func prepareLiveGemini(l *Launch) error {
	users := filepath.Join(folder(l.Env, "GEMINI_CLI_HOME", ""), ".gemini")
	own, err := l.copyGeminiFolder()
	if err != nil {
		return err
	}
	l.Env.Set("GEMINI_CLI_TRUST_WORKSPACE", "false")
	l.Env.Set("NO_BROWSER", "1")
	instructions := read(filepath.Join(users, "GEMINI.md"))
	for _, dir := range l.projectFolders() {
		// This process can read more than the job may, so a link must stay in the project.
		if path := realpath.Of(filepath.Join(dir, "GEMINI.md")); realpath.Contains(l.projectFolders()[0], path) {
			instructions = slices.Concat(instructions, []byte("\n\n"), read(path))
		}
	}
	l.conversation = &geminiConversation{own: own, kept: filepath.Join(users, jobsFolder)}
	l.onSession = l.conversation.follow
	policy := filepath.Join(l.Private, "gemini-policy.toml")
	// Naming a policy drops the user's, unless they are named too.
	l.Args = append(l.Args, "--policy", policy, "--policy", filepath.Join(own, "policies"))
	l.Grants = acp.EditsOnly
	rules := geminiMayRead + geminiMayNotChange
	if l.Writes {
		rules = geminiMayRead + geminiMayWork
	}
	return errors.Join(
		l.conversation.restore(l.Dir, l.Session),
		os.WriteFile(filepath.Join(own, "GEMINI.md"), instructions, 0o600), os.WriteFile(policy, []byte(rules), 0o600))
}

// The highest priority wins, from 0 to 999. So the user's rules can take away what
// these allow, and cannot allow what an advise job is denied.
const (
	geminiMayRead = `[[rule]]
toolName = "*"
decision = "deny"
priority = 0

[[rule]]
toolName = ["read_file", "list_directory", "glob", "grep_search", "write_todos"]
decision = "allow"
priority = 1
`
	geminiMayWork = `
[[rule]]
toolName = "run_shell_command"
decision = "allow"
allowRedirection = true
priority = 1

[[rule]]
toolName = ["write_file", "replace"]
decision = "ask_user"
priority = 1
`
	geminiMayNotChange = `
[[rule]]
toolName = ["run_shell_command", "write_file", "replace", "save_memory", "web_fetch", "enter_plan_mode", "exit_plan_mode", "invoke_agent"]
decision = "deny"
priority = 999
`
)
