package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/realpath"
)

// A file such as ~/.npmrc names the registry, which a job needs, beside a token,
// which it must not get. The sandbox shows a copy without the secrets.

// showSettings shows such copies of the package managers' and git's settings.
func (l *Limits) showSettings(config gitConfig) error {
	home := l.Env.Home()
	files := []struct{ path, variable string }{
		{l.npmrc(), "npm_config_userconfig"},
		{l.goEnvFile(), "GOENV"},
		{filepath.Join(home, ".pip", "pip.conf"), "PIP_CONFIG_FILE"},
		{filepath.Join(l.configHome(), "pip", "pip.conf"), "PIP_CONFIG_FILE"},
		{l.Env.Get("PIP_CONFIG_FILE"), "PIP_CONFIG_FILE"},
		{filepath.Join(l.configHome(), "uv", "uv.toml"), "UV_CONFIG_FILE"},
		{filepath.Join(l.cargoHome(), "config.toml"), ""},
		{filepath.Join(l.cargoHome(), "config"), ""},
		{filepath.Join(home, ".yarnrc"), ""},
		{filepath.Join(home, ".yarnrc.yml"), ""},
	}
	for i, file := range files {
		if text := readSettings(file.path); text != "" {
			if err := l.showCopy(strconv.Itoa(i), file.path, file.variable, withoutSecrets(text)); err != nil {
				return err
			}
		}
	}
	for _, key := range []string{"core.excludesfile", "core.attributesfile"} {
		for _, entry := range config {
			if entry.key == key && entry.scope == "global" {
				l.view.reveal(l.expand(entry.value, ""))
			}
		}
	}
	return l.showCopy("git", cmp.Or(l.Env.Get("GIT_CONFIG_GLOBAL"), filepath.Join(home, ".gitconfig")), "GIT_CONFIG_GLOBAL", config.forSandbox())
}

// showCopy shows text at path. Where that cannot be done, it points the tool's
// variable at the text instead.
func (l *Limits) showCopy(name, path, variable, text string) error {
	allowed := slices.Contains(realPaths(l.Readable), realpath.Of(path))
	if allowed || within(realpath.Of(path), l.view.jobWritten...) || l.view.leadsThroughJobLink(path) {
		return nil
	}
	file := filepath.Join(realpath.Of(l.Private), "settings-"+name)
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		return err
	}
	info, err := os.Stat(path)
	isFile := err == nil && info.Mode().IsRegular()
	if canMount && (isFile || !exists(path) && filepath.IsAbs(path) && l.view.accessTo(realpath.Of(path)) == hidden) {
		l.view.allow(path, readOnly)
		l.view.rules[realpath.Of(path)] = rule{access: readOnly, source: file}
		return nil
	}
	if variable != "" {
		l.Env.Set(variable, file)
		if isFile {
			l.view.hide(path)
		}
	}
	return nil
}

// readSettings returns "" for a file that cannot be read, as the tools treat it.
func readSettings(path string) string {
	if !filepath.IsAbs(path) {
		return ""
	}
	data, _ := disk.Read(os.OpenFile, path, 1<<20)
	return string(data)
}

// inlineSecret matches a secret in a table on one line, as in a = { token = "b" }.
var inlineSecret = regexp.MustCompile(`(?i)\{.*(token|password)"?\s*[=:]`)

func withoutSecrets(text string) string {
	var clean strings.Builder
	for line := range strings.Lines(text) {
		// An old token often survives in a comment.
		if start := strings.TrimSpace(line); strings.HasPrefix(start, "#") || strings.HasPrefix(start, ";") {
			continue
		}
		if line, ok := withoutSecret(line); ok && !inlineSecret.MatchString(line) {
			clean.WriteString(line)
		}
	}
	return clean.String()
}

// settingIn returns the last value of a file of name=value lines.
func settingIn(path, name string) (value string) {
	for line := range strings.Lines(readSettings(path)) {
		if n, v, ok := strings.Cut(line, "="); ok && strings.TrimSpace(n) == name {
			value = strings.Trim(strings.TrimSpace(v), `"'`)
		}
	}
	return value
}

// expand makes a path from a settings file absolute.
func (p Policy) expand(path, base string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(p.Env.Home(), rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}

func (p Policy) configHome() string {
	return cmp.Or(p.Env.Get("XDG_CONFIG_HOME"), filepath.Join(p.Env.Home(), ".config"))
}

// cacheHome is [os.UserCacheDir] for the program's environment.
func (p Policy) cacheHome() string {
	switch runtime.GOOS {
	case "darwin":
		return filepath.Join(p.Env.Home(), "Library", "Caches")
	case "windows":
		return p.Env.Get("LocalAppData")
	}
	return cmp.Or(p.Env.Get("XDG_CACHE_HOME"), filepath.Join(p.Env.Home(), ".cache"))
}

func (p Policy) cargoHome() string {
	return cmp.Or(p.Env.Get("CARGO_HOME"), filepath.Join(p.Env.Home(), ".cargo"))
}

func (p Policy) npmrc() string {
	return cmp.Or(p.Env.Get("npm_config_userconfig"), p.Env.Get("NPM_CONFIG_USERCONFIG"), filepath.Join(p.Env.Home(), ".npmrc"))
}

func (p Policy) npmCache() string {
	return p.expand(cmp.Or(p.Env.Get("npm_config_cache"), p.Env.Get("NPM_CONFIG_CACHE"), settingIn(p.npmrc(), "cache"), "~/.npm"), p.Dir)
}

func (p Policy) goEnvFile() string {
	dir := p.configHome()
	if runtime.GOOS == "darwin" {
		dir = filepath.Join(p.Env.Home(), "Library", "Application Support")
	}
	return cmp.Or(p.Env.Get("GOENV"), filepath.Join(dir, "go", "env"))
}

// goEnv is what "go env NAME" would print, without the time that takes.
func (p Policy) goEnv(name, otherwise string) string {
	return cmp.Or(p.Env.Get(name), settingIn(p.goEnvFile(), name), otherwise)
}

func (p Policy) goPath() string {
	return filepath.SplitList(p.goEnv("GOPATH", filepath.Join(p.Env.Home(), "go")))[0]
}

func (p Policy) goModules() string {
	return p.goEnv("GOMODCACHE", filepath.Join(p.goPath(), "pkg", "mod"))
}
