package sandbox

import (
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/internal/realpath"
)

// No list could name every program's credentials. So of the user's home folder
// the sandbox shows only the ordinary folders, such as ~/src, and the
// toolchains. Files that lie directly in it, and names that begin with a dot,
// are hidden.

const (
	// systemPrivate holds other users' files, sockets, and the system's secrets.
	systemPrivate = `/home /Users /root /mnt/c/Users /run /var/run /tmp /var/tmp /var/folders
		/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh /etc/ssl/private /etc/krb5.keytab /etc/kubernetes /Library/Keychains`
	// systemToolchains lie in those folders.
	systemToolchains = `/run/current-system /run/opengl-driver /var/run/com.apple.security.cryptexd`

	// sharedFolders hold many programs' files. A toolchain inside one is shown,
	// but never the folder as a whole.
	sharedFolders = `.cache .config .local .local/share .local/state .var snap Library Library/Caches Library/Application*Support`
	// credentials stay hidden even if they are links into an ordinary folder, or
	// if the person allows the folder around them.
	credentials = `.ssh .gnupg .aws .azure .kube .docker .oci .netrc .pgpass .pg_service.conf .git-credentials .pypirc .npmrc
		.vault-token .password-store .terraform.d .pulumi .fly .cueline .codex .claude .claude.json .gemini .cursor .mozilla
		.cargo/credentials .cargo/credentials.toml .gem/credentials .m2/settings.xml .gradle/gradle.properties
		.config/gcloud .config/gh .config/git/credentials .config/github-copilot .config/google-chrome .config/chromium
		.config/BraveSoftware .config/microsoft-edge .local/share/keyrings Library/Keychains`
	// credentialVariables move some of those.
	credentialVariables = `CODEX_HOME CLAUDE_CONFIG_DIR GEMINI_CLI_HOME GNUPGHOME KUBECONFIG DOCKER_CONFIG GH_CONFIG_DIR NETRC
		AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE AWS_WEB_IDENTITY_TOKEN_FILE AZURE_CONFIG_DIR CLOUDSDK_CONFIG
		GOOGLE_APPLICATION_CREDENTIALS PGPASSFILE PGSERVICEFILE PGSSLKEY PASSWORD_STORE_DIR XAUTHORITY
		XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME XDG_RUNTIME_DIR`

	// homeToolchains are places that PATH does not always lead to.
	homeToolchains = `.rustup .cargo/bin .nvm .volta .fnm .bun .pyenv .rbenv .rvm .gem .asdf .sdkman .jdks .m2/repository .ghcup .opam
		.dotnet .nuget/packages .conda/envs .virtualenvs .nix-profile .tool-versions .node-version .python-version .editorconfig
		.local/bin .local/lib .local/libexec .local/include .local/pipx .local/share/pipx .local/share/virtualenvs
		.local/share/uv/python .local/share/uv/tools .local/share/mise .local/share/fnm .local/share/pnpm .local/share/gem
		.local/state/mise .config/mise .config/git/ignore .config/git/attributes
		Library/Python Library/Java Library/pnpm Library/Android/sdk Library/Developer/Toolchains Library/Application*Support/fnm`
)

// inFolder joins dir to each name of a list, in which * stands for a space.
func inFolder(dir, list string) (paths []string) {
	for name := range strings.FieldsSeq(list) {
		paths = append(paths, filepath.Join(dir, strings.ReplaceAll(name, "*", " ")))
	}
	return paths
}

// homes returns the user's home folder. There are several if HOME was changed.
func (p Policy) homes() []string {
	homes := []string{p.Env.Home(), os.Getenv("HOME")}
	if account, err := user.Current(); err == nil {
		homes = append(homes, account.HomeDir)
	}
	slices.Sort(homes)
	return slices.DeleteFunc(slices.Compact(homes), func(home string) bool {
		// A system account's home may be a folder such as / or /usr/sbin.
		return !filepath.IsAbs(home) || slices.Contains([]string{"/", "/bin", "/sbin", "/usr/bin", "/usr/sbin", "/tmp", "/dev"}, filepath.Clean(home)) ||
			!isDir(home) || within(realpath.Of(home), realpath.Of(p.Workspace))
	})
}

func (l *Limits) hideUserData() {
	homes := l.homes()
	paths := slices.Concat(inFolder("/", systemPrivate), homes, l.Hidden, []string{filepath.Dir(l.Private)})
	for _, home := range homes {
		paths = append(paths, inFolder(home, sharedFolders+" "+credentials)...)
	}
	for name := range strings.FieldsSeq(credentialVariables) {
		paths = append(paths, filepath.SplitList(l.Env.Get(name))...)
	}
	paths = append(paths, inFolder(l.cargoHome(), "credentials credentials.toml")...)
	for _, path := range paths {
		// A link to /dev/null is a common way to switch a file off.
		if filepath.IsAbs(path) && exists(path) && !within(realpath.Of(path), "/dev/null") && realpath.Of(path) != "/" {
			l.view.hide(path)
		}
	}
	for _, home := range homes {
		l.view.reveal(home) // for the links on the way to it
	}
	if l.Network {
		l.view.reveal("/etc/resolv.conf") // often a link into /run
	}
}

func (l *Limits) showToolchains() {
	paths := inFolder("/", systemToolchains)
	for _, home := range l.homes() {
		entries, _ := os.ReadDir(home) // a home that cannot be listed shows nothing
		for _, entry := range entries {
			if path := filepath.Join(home, entry.Name()); entry.Name()[0] != '.' && isDir(path) {
				l.view.reveal(path)
			}
		}
		paths = append(paths, inFolder(home, homeToolchains)...)
	}
	for _, pair := range l.Env.Without("PATH").named(toolchainVariables, certificateVariables) {
		_, value, _ := strings.Cut(pair, "=")
		paths = append(paths, pathsIn(value)...)
	}
	for _, path := range paths {
		l.view.reveal(path)
	}
	for _, dir := range filepath.SplitList(l.Env.Get("PATH")) {
		if filepath.IsAbs(dir) {
			l.showInstallation(filepath.Clean(dir))
			l.showLinkedPrograms(dir)
		}
	}
}

// pathsIn returns what may be paths in a value such as "/a:/b", "-I/a" or
// "file:///a,direct".
func pathsIn(value string) []string {
	paths := filepath.SplitList(value)
	for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(" ,|=", r) }) {
		for _, prefix := range []string{"file://", "-I", "-L", ""} {
			if path, ok := strings.CutPrefix(word, prefix); ok && filepath.IsAbs(path) && path != value {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// showInstallation shows a folder of programs with the libraries that go with
// it. For ~/.zig/bin that is ~/.zig, less any file in it that looks like a login.
func (l *Limits) showInstallation(dir string) {
	if l.view.leadsThroughJobLink(dir) {
		return
	}
	l.view.reveal(dir)
	root := realpath.Of(dir)
	if before, _, ok := strings.Cut(root, "/node_modules/"); ok {
		root = filepath.Join(before, "node_modules")
	} else if slices.Contains([]string{"bin", "sbin", "shims", "libexec"}, filepath.Base(root)) {
		root = filepath.Dir(root)
	}
	if _, named := l.view.rules[root]; !named && l.view.accessTo(root) == hidden {
		l.view.reveal(root)
	}
	if r := l.view.rules[root]; r.access != readOnly || root == "/" || within(root, l.view.jobWritten...) {
		return
	}
	entries, _ := os.ReadDir(root) // then the job cannot list it either
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 == 0 && looksLikeLogin(entry.Name()) {
			l.view.hide(filepath.Join(root, entry.Name()))
		}
	}
}

func looksLikeLogin(name string) bool {
	name = strings.ToLower(name)
	return slices.Contains([]string{".env", "auth", "auth.json", "auth.toml", "config.yml", "config.yaml", "config.json"}, name) ||
		slices.ContainsFunc([]string{"credential", "token", "secret"}, func(word string) bool { return strings.Contains(name, word) })
}

// showLinkedPrograms follows links such as ~/.local/bin/ruff.
func (l *Limits) showLinkedPrograms(dir string) {
	dir = realpath.Of(dir)
	if slices.Contains([]string{"/bin", "/sbin", "/usr/bin", "/usr/sbin"}, dir) || runtime.GOOS == "linux" && within(dir, "/mnt/c") {
		return // these are large, and do not lead into a home folder
	}
	entries, _ := os.ReadDir(dir) // PATH may name a folder that is missing
	for _, entry := range entries {
		if entry.Type() != os.ModeSymlink {
			continue
		}
		link := filepath.Join(dir, entry.Name())
		target, _ := os.Readlink(link)
		if !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		if l.view.accessTo(target) == hidden {
			l.showProgram(link)
		}
	}
}

func (l *Limits) showProgram(path string) {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && !l.view.leadsThroughJobLink(path) {
		l.showInstallation(filepath.Dir(realpath.Of(path)))
		l.view.reveal(path)
	}
}
