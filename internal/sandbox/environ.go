package sandbox

import (
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/internal/secret"
)

// An Environ is a list of NAME=value pairs, in which the last of a name counts.
type Environ []string

// Get returns a variable's value, or "".
func (e Environ) Get(name string) string {
	for _, pair := range slices.Backward(e) {
		if n, value, _ := strings.Cut(pair, "="); sameName(n, name) {
			return value
		}
	}
	return ""
}

// Set gives a variable a new value.
func (e *Environ) Set(name, value string) { *e = append(e.Without(name), name+"="+value) }

// Without returns a copy that lacks the named variables.
func (e Environ) Without(names ...string) Environ {
	return slices.DeleteFunc(slices.Clone(e), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.ContainsFunc(names, func(other string) bool { return sameName(name, other) })
	})
}

// Names returns the variables' names.
func (e Environ) Names() (names []string) {
	for _, pair := range e {
		name, _, _ := strings.Cut(pair, "=")
		names = append(names, name)
	}
	return names
}

// Home returns the user's home folder.
func (e Environ) Home() string {
	if runtime.GOOS == "windows" {
		return e.Get("USERPROFILE")
	}
	return e.Get("HOME")
}

func sameName(a, b string) bool {
	return a == b || runtime.GOOS == "windows" && strings.EqualFold(a, b)
}

// In these lists, a name that ends with * stands for all that begin so. Case
// does not count, since npm and the proxy variables come in both.
const (
	// toolchainVariables choose the tools that a build uses, and their settings.
	toolchainVariables = `PATH
		GOROOT GOPATH GOBIN GOCACHE GOMODCACHE GOENV GOFLAGS GOWORK GOTOOLCHAIN GOEXPERIMENT GODEBUG GOOS GOARCH GOAMD64
		GOARM GOARM64 GOMAXPROCS GOPROXY GONOPROXY GOPRIVATE GOSUMDB GONOSUMDB GOINSECURE GOVCS GOFIPS140 CGO_*
		NODE_ENV NODE_OPTIONS NODE_PATH NPM_CONFIG_* NVM_* FNM_* VOLTA_HOME COREPACK_* PNPM_HOME YARN_* BUN_INSTALL DENO_DIR
		PYTHON* PIP_* UV_* POETRY_* PYENV_* VIRTUAL_ENV CONDA_PREFIX CONDA_DEFAULT_ENV
		CARGO_* RUST* JAVA_HOME JAVA_OPTS JAVA_TOOL_OPTIONS JDK_HOME CLASSPATH MAVEN_HOME MAVEN_OPTS M2_HOME GRADLE_* SDKMAN_*
		ANDROID_HOME ANDROID_SDK_ROOT GEM_HOME GEM_PATH RBENV_* RUBYLIB RUBYOPT BUNDLE_PATH BUNDLE_GEMFILE PERL5LIB DOTNET_*
		ASDF_* MISE_* HOMEBREW_PREFIX NIX_CC* NIX_CFLAGS_* NIX_LDFLAGS NIX_BINTOOLS* NIX_LD* PLAYWRIGHT_BROWSERS_PATH
		CC CXX AR LD CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH LD_LIBRARY_PATH
		PKG_CONFIG_* CMAKE_* SDKROOT DEVELOPER_DIR MACOSX_DEPLOYMENT_TARGET`
	certificateVariables = `SSL_CERT_FILE SSL_CERT_DIR NIX_SSL_CERT_FILE NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO`
	sessionVariables     = `HOME USER LOGNAME SHELL PWD TMPDIR LANG LANGUAGE LC_* LOCALE_ARCHIVE TZ TERM NO_COLOR CI SOURCE_DATE_EPOCH
		XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME GIT_AUTHOR_* GIT_COMMITTER_* GIT_CONFIG_GLOBAL GIT_CONFIG_NOSYSTEM`
	proxyVariables = `HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY`
)

// named returns the variables that one of the lists names.
func (e Environ) named(lists ...string) (found Environ) {
	patterns := strings.Fields(strings.Join(lists, " "))
	for _, pair := range e {
		name, _, _ := strings.Cut(strings.ToUpper(pair), "=")
		if slices.ContainsFunc(patterns, func(pattern string) bool {
			prefix, wild := strings.CutSuffix(pattern, "*")
			return name == pattern || wild && strings.HasPrefix(name, prefix)
		}) {
			found = append(found, pair)
		}
	}
	return found
}

// Toolchain returns PATH and the variables that choose and set up build tools,
// except those that hold a secret.
func (e Environ) Toolchain() Environ {
	return slices.DeleteFunc(e.named(toolchainVariables), func(pair string) bool {
		clean, ok := withoutSecret(pair)
		return !ok || clean != pair
	})
}

// allowed returns what a sandboxed program gets.
func (e Environ) allowed(network bool, keep []string) (kept Environ) {
	lists := []string{toolchainVariables, certificateVariables, sessionVariables}
	if network {
		lists = append(lists, proxyVariables)
	}
	for _, pair := range e.Without(keep...).named(lists...) {
		if clean, ok := withoutSecret(pair); ok {
			kept = append(kept, clean)
		}
	}
	return append(kept, e.Without(e.Without(keep...).Names()...)...)
}

var urlUser = regexp.MustCompile(`(https?|socks5h?)://[^/\s]*@`)

// withoutSecret takes a setting such as "name=value" or "name: value". It drops
// the user and password of a URL, and says false if the rest is secret too.
func withoutSecret(setting string) (clean string, ok bool) {
	name, _, found := strings.Cut(setting, "=")
	if first, _, spaced := strings.Cut(strings.TrimSpace(setting), " "); !found || spaced && len(first) < len(strings.TrimSpace(name)) {
		name = first
	}
	lower := strings.ToLower(name)
	if secret.LooksSecret(name) || strings.Contains(lower, "authident") || strings.Contains(lower, "extraheader") {
		return "", false
	}
	if clean = setting; strings.Contains(setting, "@") {
		clean = urlUser.ReplaceAllString(setting, "$1://")
	}
	return clean, secret.NewMasker(nil, nil).Mask(clean) == clean
}
