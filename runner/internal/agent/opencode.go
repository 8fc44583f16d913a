package agent

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tailscale/hujson"

	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/realpath"
	"github.com/cueline-go/cueline/runner/internal/acp"
)

// opencodeRules holds what is denied, by tool.
type opencodeRules map[string]deniedPatterns

// deniedPatterns has the action "deny" for each pattern.
type deniedPatterns map[string]string

// MarshalJSON writes a lone action where it can, since some tools take no patterns.
func (p deniedPatterns) MarshalJSON() ([]byte, error) {
	if action, all := p["*"]; all {
		return json.Marshal(action)
	}
	return json.Marshal(map[string]string(p))
}

func (r opencodeRules) deny(tool, pattern string) {
	if r[tool] == nil {
		r[tool] = deniedPatterns{}
	}
	r[tool][pattern] = "deny"
}

// opencodeSettings is what matters here of a project's settings file.
type opencodeSettings struct {
	Permission      json.RawMessage
	Plugin, Plugins []json.RawMessage
}

// opencodeProject reads the settings of the job's folder and of all above it, but
// for the user's own in their home.
func (l *Launch) opencodeProject() (all []opencodeSettings, err error) {
	const loadsPlugins = "it would run the plugins in %s, whatever its options say; use another agent"
	for dir := realpath.Of(l.Dir); dir != filepath.Dir(dir) && dir != realpath.Of(l.Env.Home()); dir = filepath.Dir(dir) {
		for _, name := range []string{"plugin", "plugins"} {
			if path := filepath.Join(dir, ".opencode", name); exists(path) {
				return nil, fmt.Errorf(loadsPlugins, path)
			}
		}
		for _, name := range []string{"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"} {
			path, settings := filepath.Join(dir, name), opencodeSettings{}
			data := read(path)
			if len(bytes.TrimSpace(data)) == 0 {
				continue
			}
			if data, err = hujson.Standardize(append(data, '\n')); err == nil {
				err = json.Unmarshal(data, &settings)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w; fix that file", path, err)
			}
			if len(settings.Plugin)+len(settings.Plugins) > 0 {
				return nil, fmt.Errorf(loadsPlugins, path)
			}
			all = append(all, settings)
		}
	}
	return all, nil
}

func refuseOpencode(l *Launch) error {
	_, err := l.opencodeProject()
	return err
}

// prepareOpencode defines the mode "cueline". Its rules come after the user's and
// only deny, so the user's own denials hold. A project's settings could start
// programs, so only their rules and the instructions are kept.
func prepareOpencode(l *Launch) error {
	project, err := l.opencodeProject()
	if err != nil {
		return err
	}
	rules := opencodeRules{}
	for _, settings := range project {
		rules.addDenials(settings.Permission)
	}
	// The tools of MCP servers have an underscore in their names. So has the rule
	// for paths outside the project.
	denied := []string{"*_*", "task", "skill", "question", "webfetch", "websearch"}
	if !l.Writes {
		denied = append(denied, "edit", "bash")
	}
	var instructions []string
	for _, dir := range l.projectFolders() {
		if path := filepath.Join(dir, "AGENTS.md"); exists(path) {
			instructions = append(instructions, path)
		}
	}
	for _, tool := range denied {
		rules.deny(tool, "*")
	}
	type mode struct {
		Mode  string        `json:"mode"`
		Rules opencodeRules `json:"permission"`
	}
	settings, err := json.Marshal(struct {
		Modes        map[string]mode `json:"agent"`
		Instructions []string        `json:"instructions,omitempty"`
		Share        string          `json:"share"`
		Snapshot     bool            `json:"snapshot"`
		Experimental map[string]bool `json:"experimental"`
	}{map[string]mode{"cueline": {"primary", rules}}, instructions, "disabled", false, map[string]bool{"continue_loop_on_deny": true}})
	if err != nil {
		return err
	}
	l.Env.Set("OPENCODE_CONFIG_CONTENT", string(settings))
	l.Env.Set("OPENCODE_DISABLE_PROJECT_CONFIG", "1")
	l.Env.Set("OPENCODE_DISABLE_AUTOUPDATE", "1")
	l.Env.Set("OPENCODE_SERVER_PASSWORD", rand.Text()) // it listens on a port, for itself
	l.Grants = acp.Nothing                             // it asks only where a rule says "ask"
	return l.useOwnOpencodeRecords()
}

// addDenials adds those of a project's rules that deny or ask.
func (r opencodeRules) addDenials(permission json.RawMessage) {
	for tool, patterns := range byPattern(permission) {
		for pattern, action := range byPattern(patterns) {
			if string(action) != `"allow"` {
				r.deny(tool, pattern)
			}
		}
	}
}

// byPattern reads an object. A lone action stands for {"*": action}.
func byPattern(value json.RawMessage) (object map[string]json.RawMessage) {
	if len(value) > 0 && json.Unmarshal(value, &object) != nil {
		return map[string]json.RawMessage{"*": value}
	}
	return object
}

// useOwnOpencodeRecords keeps jobs' conversations apart from the user's, and lets a
// confined job write just what opencode cannot do without. Moving XDG_DATA_HOME
// instead would hide from the job's commands the tools that are installed there.
func (l *Launch) useOwnOpencodeRecords() (err error) {
	dir := func(variable, usual string) string {
		return filepath.Join(cmp.Or(l.Env.Get(variable), filepath.Join(l.Env.Home(), usual)), "opencode")
	}
	data := dir("XDG_DATA_HOME", ".local/share")
	// Each conversation has a database of its own, since agents that start together
	// fail to set up a shared one. A file named after the session says which it is.
	jobs, name := filepath.Join(data, jobsFolder), rand.Text()
	if isSessionID(l.Session) {
		if earlier := string(read(filepath.Join(jobs, l.Session))); isSessionID(earlier) {
			name = earlier
		}
	}
	l.onSession = func(session string) {
		_ = disk.Write(filepath.Join(jobs, session), []byte(name)) // a job that would resume it says that it is missing
	}
	own := filepath.Join(jobs, name)
	for _, path := range []string{own, filepath.Join(data, "repos"), dir("XDG_CONFIG_HOME", ".config")} {
		err = errors.Join(err, os.MkdirAll(path, 0o700)) // it stops if it cannot create them
	}
	l.Env.Set("OPENCODE_DB", filepath.Join(own, "opencode.db"))
	l.Writable = append(l.Writable, own, filepath.Join(data, "log"), filepath.Join(data, "tool-output"), filepath.Join(dir("XDG_STATE_HOME", ".local/state"), "locks"))
	if signIn := filepath.Join(data, "auth.json"); exists(signIn) {
		l.Writable = append(l.Writable, signIn)
	}
	return err
}
