package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"

	"github.com/pelletier/go-toml/v2"

	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/realpath"
	"github.com/cueline-go/cueline/runner/internal/acp"
)

// codex-acp has no option to ignore the user's settings, so jobs get a Codex home
// of their own, inside the user's. It holds the settings that a job keeps, a link
// to the sign-in, and the conversations.

func refuseLiveCodex(l *Launch) error {
	config, _ := readCodexConfig(l.Env) // the job reports that
	users := folder(l.Env, "CODEX_HOME", ".codex")
	switch {
	case runtime.GOOS == "windows":
		return errors.New("on Windows its sandbox cannot be set up for a job; use the lane codex")
	case (config.CredentialsStore == "keyring" || config.CredentialsStore == "auto") && !anySet(l.Env, "CODEX_API_KEY") && !exists(filepath.Join(users, "auth.json")):
		return errors.New("a sign-in in the keyring cannot be shared with a job; set CODEX_API_KEY, or use the lane codex")
	}
	for _, dir := range l.projectFolders() {
		for _, name := range []string{"config.toml", "rules"} {
			if path := filepath.Join(dir, ".codex", name); exists(path) && filepath.Dir(path) != realpath.Of(users) {
				return fmt.Errorf("it would trust %s, which can run programs outside its sandbox; use the lane codex, which ignores it", path)
			}
		}
	}
	return nil
}

func prepareLiveCodex(l *Launch) error {
	config, err := readCodexConfig(l.Env)
	if err != nil {
		return err
	}
	users := realpath.Of(folder(l.Env, "CODEX_HOME", ".codex"))
	own, shared := filepath.Join(users, jobsFolder, "login"), []string{"AGENTS.md", "AGENTS.override.md", "auth.json"}
	config.CredentialsStore = "file"
	l.Env = l.Env.Without("DEFAULT_AUTH_REQUEST", "MODEL_PROVIDER", "CODEX_SQLITE_HOME")
	if anySet(l.Env, "CODEX_API_KEY") { // it wins over a saved sign-in, and must not replace it
		own, shared, config.CredentialsStore = filepath.Join(users, jobsFolder, "key"), shared[:2], "ephemeral"
		l.Env.Set("DEFAULT_AUTH_REQUEST", `{"methodId":"api-key"}`)
	}
	if err := os.MkdirAll(filepath.Join(own, "rules"), 0o700); err != nil {
		return err
	}
	// Codex saves a refreshed token in place, and so through the link.
	for _, name := range shared {
		if err := os.Symlink(filepath.Join(users, name), filepath.Join(own, name)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	l.moveSecretsToEnv(config.Providers[config.Provider])
	base := ":read-only"
	if l.Writes {
		base = ":workspace"
	}
	permissions, err := l.codexPermissions(base)
	if err != nil {
		return err
	}
	forJob, jsonErr := json.Marshal(permissions)
	forAll, tomlErr := toml.Marshal(config)
	l.Env.Set("CODEX_HOME", own)
	l.Env.Set("CODEX_CONFIG", string(forJob))
	l.Env.Set("INITIAL_AGENT_MODE", "permission-profile:cueline")
	l.Env.Set("NO_BROWSER", "1")
	l.Grants = acp.Nothing // it asks only to leave its sandbox
	return errors.Join(jsonErr, tomlErr,
		disk.Write(filepath.Join(own, "config.toml"), append([]byte(liveCodexSettings), forAll...)),
		disk.Write(filepath.Join(own, "rules", "user.rules"), forbiddingRules(filepath.Join(users, "rules"))))
}

// liveCodexSettings switch off what acts outside the sandbox. A login shell may
// reset PATH. A profile is offered as a mode only if this file has it; each job
// then overrides it.
const liveCodexSettings = `allow_login_shell = false
approval_policy = "never"
default_permissions = "cueline"
permissions.cueline.extends = ":read-only"
shell_environment_policy.ignore_default_excludes = false
features = {apps = false, plugins = false, hooks = false, browser_use = false, computer_use = false, unbounded_connection_retries = false}
`

var ruleCall = regexp.MustCompile(`\b(prefix_rule|network_rule)(\s*\()`)

// forbiddingRules returns the user's rules without those that allow, since an
// allowed command runs outside the sandbox. Rules are Starlark programs, so their
// calls are sent through functions that drop those.
func forbiddingRules(dir string) []byte {
	rules := bytes.NewBufferString(`def cueline_prefix_rule(pattern, decision = "allow", *args, **more):
    if decision != "allow":
        prefix_rule(pattern, "forbidden", *args, **more)

def cueline_network_rule(*args, **more):
    pass
`)
	entries, _ := os.ReadDir(dir) // it may be missing
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".rules" {
			fmt.Fprintf(rules, "\n%s\n", ruleCall.ReplaceAll(read(filepath.Join(dir, entry.Name())), []byte("cueline_$1$2")))
		}
	}
	return rules.Bytes()
}
