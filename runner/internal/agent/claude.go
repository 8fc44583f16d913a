package agent

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/internal/git"
	"github.com/cueline-go/cueline/internal/sandbox"
)

// claudeSettings are the settings that a job keeps.
type claudeSettings struct {
	Permissions struct {
		Deny []string `json:"deny,omitempty"`
		// Ask denies as well, since nobody is there to ask.
		Ask []string `json:"ask,omitempty"`
	} `json:"permissions"`
	DisableAllHooks bool `json:"disableAllHooks"`

	// The rest can run programs or redirect the key, so only the user's count.
	Model               string                     `json:"model,omitempty"`
	Env                 map[string]json.RawMessage `json:"env,omitempty"`
	APIKeyHelper        string                     `json:"apiKeyHelper,omitempty"`
	AWSAuthRefresh      string                     `json:"awsAuthRefresh,omitempty"`
	AWSCredentialExport string                     `json:"awsCredentialExport,omitempty"`
	GCPAuthRefresh      string                     `json:"gcpAuthRefresh,omitempty"`
}

func claudeFolder(env sandbox.Environ) string { return folder(env, "CLAUDE_CONFIG_DIR", ".claude") }

// claudeState is the file in which Claude Code keeps the account.
func claudeState(env sandbox.Environ) string {
	return filepath.Join(folder(env, "CLAUDE_CONFIG_DIR", ""), ".claude.json")
}

// rootedRule matches a rule such as Read(/secrets/**), whose path starts at the
// folder that the settings belong to. Two slashes would start at the root.
var rootedRule = regexp.MustCompile(`^(Read|Edit|Write|Glob|Grep|NotebookEdit)\(/([^/])`)

// readClaudeSettings makes such rules absolute, since they move to another file.
func readClaudeSettings(path, root string) (settings claudeSettings) {
	readJSON(path, &settings)
	if volume := filepath.VolumeName(root); volume != "" { // C:\a is /c/a
		root = "/" + strings.ToLower(volume[:1]) + root[len(volume):]
	}
	root = strings.NewReplacer("*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "$", "$$").Replace(filepath.ToSlash(root))
	for _, rules := range [][]string{settings.Permissions.Deny, settings.Permissions.Ask} {
		for i, rule := range rules {
			rules[i] = rootedRule.ReplaceAllString(rule, "${1}(/"+root+"/${2}")
		}
	}
	return settings
}

func claudeSignedIn(_ []string, env sandbox.Environ, _ string) bool {
	dir := claudeFolder(env)
	settings := readClaudeSettings(filepath.Join(dir, "settings.json"), dir)
	signsIn := func(name string) bool {
		return strings.HasPrefix(name, "CLAUDE_CODE_USE_") || strings.HasPrefix(name, "CLAUDE_CODE_OAUTH_") || slices.Contains([]string{
			"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_PROFILE", "ANTHROPIC_FEDERATION_RULE_ID", "CLAUDE_SECURESTORAGE_CONFIG_DIR",
		}, name)
	}
	for name := range settings.Env {
		if signsIn(name) {
			return true
		}
	}
	if settings.APIKeyHelper != "" || slices.ContainsFunc(env.Names(), func(name string) bool { return signsIn(name) && env.Get(name) != "" }) {
		return true
	}
	if readLogin(filepath.Join(dir, credentialsFile)).valid() {
		return true
	}
	// An organisation's settings may sign in too.
	if slices.ContainsFunc([]string{"/etc/claude-code", "/Library/Application Support/ClaudeCode", `C:\Program Files\ClaudeCode`}, exists) {
		return true
	}
	var state struct {
		APIKey  string           `json:"primaryApiKey"`
		Account *json.RawMessage `json:"oauthAccount"`
	}
	readJSON(claudeState(env), &state)
	return state.APIKey != "" || state.Account != nil && runtime.GOOS != "linux" // the token is in the keychain
}

func prepareClaude(l *Launch) error {
	settings, instructionsFile, err := l.setUpClaude()
	encoded, jsonErr := json.Marshal(settings)
	settingsFile := filepath.Join(l.Private, "claude-settings.json")
	options := []string{"--settings", settingsFile}
	for _, dir := range l.claudeFolders() {
		options = append(options, "--add-dir="+dir)
	}
	if instructionsFile != "" {
		options = append(options, "--append-system-prompt-file", instructionsFile)
	}
	l.Args = slices.Insert(l.Args, 1, options...)
	return errors.Join(err, jsonErr, os.WriteFile(settingsFile, encoded, 0o600))
}

// setUpClaude prepares the environment, and returns what else Claude Code is to be
// given. There may be no file of instructions.
func (l *Launch) setUpClaude() (settings claudeSettings, instructionsFile string, err error) {
	dir := claudeFolder(l.Env)
	settings = readClaudeSettings(filepath.Join(dir, "settings.json"), dir)
	settings.DisableAllHooks = true
	for _, project := range l.claudeProjects() {
		for _, name := range []string{"settings.json", "settings.local.json"} {
			rules := readClaudeSettings(filepath.Join(project, ".claude", name), project).Permissions
			settings.Permissions.Deny = append(settings.Permissions.Deny, rules.Deny...)
			settings.Permissions.Ask = append(settings.Permissions.Ask, rules.Ask...)
		}
	}
	// It would lead a confined job back to the folder that it cannot write.
	delete(settings.Env, "CLAUDE_CONFIG_DIR")
	// Even with --restricted, this loads the CLAUDE.md of the added folders.
	l.Env.Set("CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD", "1")
	if instructions := l.claudeInstructions(dir); len(instructions) > 0 {
		instructionsFile = filepath.Join(l.Private, "claude-instructions.md")
		err = os.WriteFile(instructionsFile, instructions, 0o600)
	}
	if err == nil && l.Confined {
		err = l.useOwnClaudeFolder(dir)
	}
	return settings, instructionsFile, err
}

// claudeFolders returns the folders that the job's file tools may use.
func (l *Launch) claudeFolders() []string {
	if l.Workspace != "" && l.Workspace != l.Dir {
		return []string{l.Dir, l.Workspace}
	}
	return []string{l.Dir}
}

// claudeProjects returns the folders whose .claude may hold rules for the job.
func (l *Launch) claudeProjects() []string {
	dirs := []string{l.Dir, l.Workspace, l.Original}
	if repo, ok := git.Around(l.Workspace); ok {
		dirs = append(dirs, repo.Top)
	}
	slices.Sort(dirs)
	return slices.DeleteFunc(slices.Compact(dirs), func(dir string) bool { return !filepath.IsAbs(dir) })
}

// claudeInstructions joins the user's own CLAUDE.md and those of the folders
// above the workspace, which the job is not given.
func (l *Launch) claudeInstructions(userFolder string) (text []byte) {
	var files []string
	for dir := l.Workspace; filepath.IsAbs(dir) && dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		files = append(files, filepath.Join(dir, "CLAUDE.md"))
	}
	for _, file := range slices.Backward(append(files, filepath.Join(userFolder, "CLAUDE.md"))) {
		if content := read(file); len(content) > 0 {
			text = slices.Concat(text, []byte("Instructions from "+file+":\n\n"), content, []byte("\n\n"))
		}
	}
	return text
}
