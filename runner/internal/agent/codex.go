package agent

import (
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/cueline-go/cueline/internal/realpath"
	"github.com/cueline-go/cueline/internal/sandbox"
)

// codexConfig is the part of config.toml that says where the model is and how
// to sign in. Without Windows.Sandbox, a work job on Windows can only read.
type codexConfig struct {
	Model            string                   `toml:"model,omitempty"`
	Provider         string                   `toml:"model_provider,omitempty"`
	Providers        map[string]codexProvider `toml:"model_providers,omitempty"`
	OpenAIURL        string                   `toml:"openai_base_url,omitempty"`
	ChatGPTURL       string                   `toml:"chatgpt_base_url,omitempty"`
	CredentialsStore string                   `toml:"cli_auth_credentials_store,omitempty"`
	LoginMethod      string                   `toml:"forced_login_method,omitempty"`
	Windows          struct {
		Sandbox string `toml:"sandbox,omitempty"`
	} `toml:"windows,omitempty"`
}

// A codexProvider is passed on whole, with whatever keys Codex adds to it.
type codexProvider map[string]any

func readCodexConfig(env sandbox.Environ) (config codexConfig, err error) {
	path := filepath.Join(folder(env, "CODEX_HOME", ".codex"), "config.toml")
	if err := toml.Unmarshal(read(path), &config); err != nil {
		return config, fmt.Errorf("%s: %w; fix that file", path, err)
	}
	maps.DeleteFunc(config.Providers, func(name string, _ codexProvider) bool { return name != config.Provider })
	return config, nil
}

func codexSignedIn(args []string, env sandbox.Environ, _ string) bool {
	config, err := readCodexConfig(env)
	ownProvider := slices.ContainsFunc(args, func(arg string) bool { return arg == "--oss" || strings.HasPrefix(arg, "model_provider=") })
	if key, ok := config.Providers[config.Provider]["env_key"].(string); ok && !ownProvider {
		return env.Get(key) != ""
	}
	return err != nil || // the job reports that
		ownProvider || config.Provider != "" && config.Provider != "openai" ||
		config.CredentialsStore == "keyring" || config.CredentialsStore == "auto" ||
		anySet(env, "CODEX_API_KEY", "CODEX_ACCESS_TOKEN") || exists(filepath.Join(folder(env, "CODEX_HOME", ".codex"), "auth.json"))
}

func prepareCodex(l *Launch) error {
	config, err := readCodexConfig(l.Env)
	if err != nil {
		return err
	}
	l.moveSecretsToEnv(config.Providers[config.Provider])
	options, err := codexOptions(config)
	if err != nil {
		return err
	}
	// On Windows, only Codex's sandbox for administrators can deny a read.
	if i := slices.Index(l.Args, "-s"); i > 0 && i+1 < len(l.Args) && runtime.GOOS != "windows" {
		if base, ok := map[string]string{"read-only": ":read-only", "workspace-write": ":workspace"}[l.Args[i+1]]; ok {
			permissions, err := l.codexPermissions(base)
			if err != nil {
				return err
			}
			more, err := codexOptions(permissions)
			if err != nil {
				return err
			}
			options, l.Args = append(options, more...), slices.Delete(l.Args, i, i+2) // -s would override them
		}
	}
	// They go first, so that the routing's own options override them.
	l.Args = slices.Insert(l.Args, max(slices.Index(l.Args, "exec"), 0)+1, options...)
	return nil
}

// moveSecretsToEnv keeps a provider's token and headers off the command line,
// which other users can read. Codex hides names with KEY from its commands.
func (l *Launch) moveSecretsToEnv(provider codexProvider) {
	if token, ok := provider["experimental_bearer_token"].(string); ok {
		delete(provider, "experimental_bearer_token")
		if provider["env_key"] == nil {
			provider["env_key"] = "CUELINE_CODEX_KEY"
			l.Env.Set("CUELINE_CODEX_KEY", token)
		}
	}
	headers, _ := provider["http_headers"].(map[string]any)
	if len(headers) == 0 {
		return
	}
	fromEnv := map[string]any{}
	for header, value := range headers {
		name := fmt.Sprint("CUELINE_CODEX_HEADER_KEY_", len(fromEnv))
		fromEnv[header] = name
		l.Env.Set(name, fmt.Sprint(value))
	}
	own, _ := provider["env_http_headers"].(map[string]any)
	maps.Copy(fromEnv, own)
	provider["env_http_headers"] = fromEnv
	delete(provider, "http_headers")
}

// codexPermissions are the settings that define a sandbox and choose it.
type codexPermissions struct {
	Default  string                  `toml:"default_permissions" json:"default_permissions"`
	Profiles map[string]codexProfile `toml:"permissions" json:"permissions"`
}

type codexProfile struct {
	Extends    string            `toml:"extends" json:"extends"`
	Filesystem map[string]string `toml:"filesystem" json:"filesystem"`
}

// codexPermissions returns one of Codex's own sandboxes, with
// the hidden paths denied and the project's package caches added.
func (l *Launch) codexPermissions(base string) (*codexPermissions, error) {
	paths := map[string]string{}
	if l.Writes && base == ":workspace" {
		env, caches, err := sandbox.ProjectCaches(l.Policy)
		if err != nil {
			return nil, err
		}
		l.Env = env
		// When it has paths to deny, Codex often leaves the empty folders behind on
		// which it mounts. So it gets a temporary folder of its own instead of /tmp,
		// and those in the job's folder are removed afterwards.
		l.Env.Set("TMPDIR", l.Private)
		paths[":slash_tmp"] = "read"
		for _, name := range []string{".git", ".codex", ".agents", ".aws"} {
			if path := filepath.Join(l.Dir, name); !exists(path) {
				l.litter = append(l.litter, path)
			}
		}
		for _, dir := range caches {
			paths[dir] = "write"
		}
	}
	for _, path := range l.Hidden {
		if exists(path) { // Codex fails on one whose parent is missing
			paths[realpath.Of(path)] = "deny"
		}
	}
	return &codexPermissions{"cueline", map[string]codexProfile{"cueline": {base, paths}}}, nil
}

// codexOptions returns a "-c key=value" for each field of a struct.
func codexOptions(settings any) (options []string, err error) {
	var text strings.Builder
	if err := toml.NewEncoder(&text).SetTablesInline(true).Encode(settings); err != nil {
		return nil, err
	}
	for line := range strings.Lines(text.String()) {
		if key, value, ok := strings.Cut(strings.TrimSpace(line), " = "); ok {
			options = append(options, "-c", key+"="+value)
		}
	}
	return options, nil
}
