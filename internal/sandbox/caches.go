package sandbox

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/realpath"
)

// Build tools trust their caches: whoever can write one can change what the
// user's next build does. So jobs get caches of their own, a set for each
// project, and may only read the user's.

const (
	cachesFolder = "cueline-packages"
	// cacheLife is how long a project's caches are kept after their last use.
	cacheLife = 30 * 24 * time.Hour
	// installedInCache are programs that get installed in the user's cache folder.
	installedInCache = `ms-playwright puppeteer Cypress selenium node pypoetry`
)

// ProjectCaches is for an agent that has a sandbox of its own, without network.
// It returns the environment to use, and the folders to make writable.
func ProjectCaches(p Policy) (env Environ, folders []string, err error) {
	p.Env = slices.Clone(p.Env)
	l := &Limits{Policy: p, view: newView(p)}
	if err := l.useProjectCaches("agents", false); err != nil {
		return nil, nil, err
	}
	return l.Env, l.writablePaths(), nil
}

// useProjectCaches points the tools at the project's caches. Each level of trust
// has a set of its own, so that a sandboxed job cannot plant code for an agent.
func (l *Limits) useProjectCaches(set string, network bool) error {
	root, err := l.makeCaches(set)
	if err != nil {
		return fmt.Errorf("make the project's package caches: %w", err)
	}
	user := l.Policy // its environment stays as it is now
	l.useGoCaches(user, filepath.Join(root, "go"), network)
	l.useDownloads("npm_config_cache", user.npmCache(), filepath.Join(root, "npm"), "_cacache", network)
	l.useDownloads("CARGO_HOME", user.cargoHome(), filepath.Join(root, "cargo"), "registry", network)
	l.copyCargoSettings(user.cargoHome(), filepath.Join(root, "cargo"))

	other := filepath.Join(root, "other")
	l.view.allow(other, writable)
	l.Env.Set("XDG_CACHE_HOME", other)
	for variable, name := range map[string]string{"GOCACHE": "go-build", "PIP_CACHE_DIR": "pip", "UV_CACHE_DIR": "uv", "PNPM_HOME": "pnpm"} {
		l.Env.Set(variable, filepath.Join(other, name))
	}
	for _, installed := range inFolder(user.cacheHome(), installedInCache) {
		l.linkTo(installed, other)
	}
	return nil
}

// makeCaches returns the folder that holds one set of caches. A job can write in
// the folders inside it, but cannot replace them.
func (l *Limits) makeCaches(set string) (string, error) {
	project := realpath.Of(cmp.Or(l.Original, l.Workspace))
	if repo, ok := repoOf(project); ok {
		project = repo.Common // so that worktrees share
	}
	all := filepath.Join(realpath.Of(l.cacheHome()), cachesFolder)
	dir := filepath.Join(all, fmt.Sprintf("%.8x", sha256.Sum256([]byte(project))))
	isNew := !exists(dir)
	if !filepath.IsAbs(l.cacheHome()) || within(all, append(l.mustNotWrite(), realpath.Of(l.Workspace))...) ||
		within(all, realPaths(l.Hidden)...) || os.MkdirAll(dir, 0o700) != nil {
		dir, isNew = filepath.Join(realpath.Of(l.Private), "caches"), false // for this job alone
	}
	_ = os.Chtimes(dir, time.Time{}, time.Now()) // at worst they are removed early
	if isNew {
		removeUnused(all)
	}
	for _, folder := range inFolder(filepath.Join(dir, set), "go npm cargo other") {
		if realpath.Of(folder) != folder {
			return "", fmt.Errorf("%s leads through a link; delete %s", folder, dir)
		}
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return "", err
		}
	}
	l.view.jobWritten = append(l.view.jobWritten, dir)
	return filepath.Join(dir, set), nil
}

func removeUnused(all string) {
	entries, _ := os.ReadDir(all) // they are removed another time
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > cacheLife {
			_ = disk.RemoveAll(filepath.Join(all, entry.Name())) // the next new project tries again
		}
	}
}

// useGoCaches offers the user's modules as a module proxy, which is a use that
// Go documents for the folder cache/download.
func (l *Limits) useGoCaches(user Policy, own string, network bool) {
	l.view.allow(own, writable)
	l.Env.Set("GOPATH", own)
	l.Env.Set("GOMODCACHE", filepath.Join(own, "pkg", "mod"))
	l.linkTo(filepath.Join(user.goPath(), "bin"), own)

	proxies := user.goEnv("GOPROXY", "https://proxy.golang.org,direct")
	for _, path := range pathsIn(proxies) {
		l.view.reveal(path)
	}
	downloads := filepath.Join(user.goModules(), "cache", "download")
	if !isDir(downloads) {
		return
	}
	l.view.reveal(user.goModules())
	cached := (&url.URL{Scheme: "file", Path: filepath.ToSlash(downloads)}).String()
	if network && proxies != "off" {
		// It comes last, or "latest" would mean the latest that the user has.
		if proxies, direct := strings.CutSuffix(proxies, ",direct"); direct {
			l.Env.Set("GOPROXY", proxies+"|"+cached+",direct")
		} else if proxies != "direct" {
			l.Env.Set("GOPROXY", strings.TrimSuffix(proxies, ",off")+"|"+cached)
		}
		return
	}
	if strings.HasPrefix(proxies, "file://") {
		cached += "," + proxies
	}
	l.Env.Set("GOPROXY", cached)
	l.Env.Set("GONOPROXY", "none") // private modules too
	l.Env.Set("GOSUMDB", "off")    // they were checked when the user got them
}

// useDownloads sets up a tool that knows only one cache. A cache has downloads
// if it has the marker. With network the job fills the project's cache. Without,
// it sees both caches as one if that can be done, and otherwise the project's
// once that has anything.
func (l *Limits) useDownloads(variable, users, own, marker string, network bool) {
	switch {
	case network || !isDir(filepath.Join(users, marker)) || l.view.leadsThroughJobLink(users) || within(realpath.Of(users), l.view.jobWritten...):
	case l.tool != nil && l.tool.Overlay:
		l.view.allow(users, writable)
		l.view.rules[realpath.Of(users)] = rule{access: writable, overlay: own}
		return
	case !isDir(filepath.Join(own, marker)):
		l.view.reveal(users)
		return
	}
	l.view.allow(own, writable)
	l.Env = l.Env.Without(strings.ToUpper(variable))
	l.Env.Set(variable, own)
}

// copyCargoSettings keeps the user's mirrors and flags, which cargo reads from
// the same folder as its cache.
func (l *Limits) copyCargoSettings(users, own string) {
	if l.tool == nil {
		l.linkTo(filepath.Join(users, "credentials.toml"), own)
	}
	text := cmp.Or(readSettings(filepath.Join(users, "config")), readSettings(filepath.Join(users, "config.toml")))
	inside(own, func(root *os.Root) error {
		if l.tool != nil {
			text = withoutSecrets(text)
		}
		if old, err := root.Lstat("config.toml"); err == nil && old.Mode().IsRegular() && old.Size() == int64(len(text)) {
			if same, _ := root.ReadFile("config.toml"); string(same) == text {
				return nil // another job may be reading it
			}
		}
		if err := root.RemoveAll("config.toml"); err != nil || text == "" {
			return err
		}
		return root.WriteFile("config.toml", []byte(text), 0o600)
	})
}

// linkTo makes something of the user's readable, under the same name in dir.
func (l *Limits) linkTo(target, dir string) {
	if exists(target) {
		l.view.reveal(target)
		inside(dir, func(root *os.Root) error { return root.Symlink(target, filepath.Base(target)) })
	}
}

// inside changes a folder that jobs write to, without following their links out
// of it. A failure is dropped: mostly the file is there already, and otherwise
// only jobs of this project miss it.
func inside(dir string, change func(*os.Root) error) {
	if root, err := os.OpenRoot(dir); err == nil {
		_ = errors.Join(change(root), root.Close())
	}
}

// userCaches returns the user's own caches, of the tools that are there. It
// leaves out the folders with the tools' programs and settings.
func (p Policy) userCaches() []string {
	paths := []string{p.cacheHome(), p.Env.Get("PIP_CACHE_DIR"), p.Env.Get("UV_CACHE_DIR")}
	home := p.Env.Home()
	add := func(program string, caches ...string) {
		dirs := append(filepath.SplitList(p.Env.Get("PATH")), filepath.Dir(p.Program))
		if slices.ContainsFunc(dirs, func(dir string) bool { return exists(filepath.Join(dir, program)) }) || exists(caches[0]) {
			paths = append(paths, caches...)
		}
	}
	add("go", p.goModules(), filepath.Join(p.goPath(), "pkg", "sumdb"), p.goEnv("GOCACHE", ""))
	add("npm", p.npmCache())
	add("cargo", inFolder(p.cargoHome(), "registry git")...)
	add("mvn", filepath.Join(home, ".m2", "repository"))
	add("gradle", inFolder(cmp.Or(p.Env.Get("GRADLE_USER_HOME"), filepath.Join(home, ".gradle")), "caches wrapper daemon native .tmp")...)
	// Cargo's lock files are writable if they are there, and it does without them.
	for _, lock := range inFolder(p.cargoHome(), ".package-cache .package-cache-mutate") {
		if exists(lock) {
			paths = append(paths, lock)
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsAbs(path) })
}

func realPaths(paths []string) (resolved []string) {
	for _, path := range paths {
		resolved = append(resolved, realpath.Of(path))
	}
	return resolved
}
