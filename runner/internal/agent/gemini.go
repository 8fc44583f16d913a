package agent

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/cueline-go/cueline/internal/realpath"
	"github.com/cueline-go/cueline/internal/sandbox"
	"github.com/cueline-go/cueline/runner/internal/acp"
)

func geminiSignedIn(_ []string, env sandbox.Environ, workspace string) bool {
	if anySet(env, "GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL", "GOOGLE_GENAI_USE_GCA", "GOOGLE_GENAI_USE_VERTEXAI",
		"GOOGLE_APPLICATION_CREDENTIALS", "GEMINI_CLI_USE_COMPUTE_ADC", "CLOUD_SHELL") {
		return true
	}
	// The settings may have comments, so they are searched, not parsed.
	home := folder(env, "GEMINI_CLI_HOME", "")
	settings := read(filepath.Join(home, ".gemini", "settings.json"))
	if bytes.Contains(settings, []byte(`"oauth-personal"`)) {
		return exists(filepath.Join(home, ".gemini", "oauth_creds.json")) || anySet(env, "GEMINI_FORCE_ENCRYPTED_FILE_STORAGE")
	}
	if bytes.Contains(settings, []byte(`"selectedType"`)) {
		return true // the key may be in the keychain
	}
	dirs := []string{home}
	for dir := workspace; filepath.IsAbs(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return slices.ContainsFunc(dirs, func(dir string) bool {
		variables := slices.Concat(read(filepath.Join(dir, ".env")), read(filepath.Join(dir, ".gemini", ".env")))
		return bytes.Contains(variables, []byte("GEMINI_API_KEY")) || bytes.Contains(variables, []byte("GOOGLE_GENAI_USE_"))
	})
}

// prepareGemini gives a confined job a copy of the user's folder. Gemini CLI has
// to write there, but what a job wrote to the real one would steer the user's own
// sessions. A refreshed token need not be copied back: the old one stays good.
func prepareGemini(l *Launch) (err error) {
	if l.Confined {
		_, err = l.copyGeminiFolder()
	}
	return err
}

func (l *Launch) copyGeminiFolder() (string, error) {
	users, own := folder(l.Env, "GEMINI_CLI_HOME", ""), filepath.Join(l.Private, "gemini")
	if err := os.MkdirAll(filepath.Join(own, ".gemini"), 0o700); err != nil {
		return "", err
	}
	l.Env.Set("GEMINI_CLI_HOME", own)
	names := []string{".env"}
	entries, _ := os.ReadDir(filepath.Join(users, ".gemini")) // it may be missing
	for _, entry := range entries {
		if !slices.Contains([]string{"tmp", "history", "projects.json", jobsFolder}, entry.Name()) { // records of sessions
			names = append(names, filepath.Join(".gemini", entry.Name()))
		}
	}
	for _, name := range names {
		from, to := filepath.Join(users, name), filepath.Join(own, name)
		info, err := os.Stat(from)
		switch {
		case err != nil:
			continue
		case info.IsDir():
			err = os.Symlink(from, to)
		default:
			err = os.WriteFile(to, read(from), 0o600)
		}
		if err != nil {
			return "", err
		}
	}
	return filepath.Join(own, ".gemini"), nil
}

// prepareLiveGemini always uses the copy, with conversations that outlast it.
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
	conversations, policy := filepath.Join(users, jobsFolder), filepath.Join(l.Private, "gemini-policy.toml")
	l.Writable = append(l.Writable, conversations)
	// Naming a policy drops the user's, unless they are named too.
	l.Args = append(l.Args, "--policy", policy, "--policy", filepath.Join(own, "policies"))
	l.Grants = acp.EditsOnly
	rules := geminiMayRead + geminiMayNotChange
	if l.Writes {
		rules = geminiMayRead + geminiMayWork
	}
	return errors.Join(
		os.MkdirAll(conversations, 0o700), os.Symlink(conversations, filepath.Join(own, "tmp")),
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
