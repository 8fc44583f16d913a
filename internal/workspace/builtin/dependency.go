package builtin

import (
	"cmp"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/filetree"
	"github.com/cueline-go/cueline/internal/realpath"
	"github.com/cueline-go/cueline/internal/secret"
	"github.com/cueline-go/cueline/internal/workspace"
)

// dependency finds name among the project's dependencies. rel and refusal are
// what editable said of it.
func (l *Lanes) dependency(dir, name, rel string, refusal error) (p place, ok bool) {
	outside := errors.Is(refusal, workspace.ErrOutside)
	switch {
	case outside:
		p, ok = l.dependencyOutside(dir, name)
	case refusal != nil && !errors.Is(refusal, errIgnored):
	case refusal != nil && inPackages(l.at(rel)), l.isIgnoredVenv(rel):
		p, ok = l.at(rel), true
	case !l.named(dir, name):
		p, ok = l.goImport(dir, name)
	}
	p.dependency = true
	return p, ok && !inGitDir(p.rel) && !holdsCredentials(path.Base(p.rel))
}

// holdsCredentials recognises files that a package may have shipped by accident.
func holdsCredentials(name string) bool { return secret.IsEnvFile(name) || name == ".npmrc" }

// inPackages reports whether p is in node_modules or in a virtual environment's libraries.
func inPackages(p place) bool {
	for ; p.rel != "."; p = p.child("..") {
		if name := path.Base(p.rel); name == "node_modules" || isVenvLibrary(name) && isVenv(p.child("..").abs()) {
			return true
		}
	}
	return false
}

func isVenv(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "pyvenv.cfg"))
	return err == nil
}

// isVenvLibrary names the part of a virtual environment that may be read. The
// rest has bin/activate, where people export their keys.
func isVenvLibrary(name string) bool { return name == "lib" || name == "lib64" || name == "Lib" }

// isIgnoredVenv asks about a file inside, since Python ignores a new environment
// by a .gitignore in the environment itself.
func (l *Lanes) isIgnoredVenv(rel string) bool {
	return rel != "." && isVenv(l.at(rel).abs()) && l.workspace.IgnoreRules().IgnoresPath(path.Join(rel, "pyvenv.cfg"), false)
}

// dependencyOutside finds a path in the Go module cache, in the active virtual
// environment, or in the packages of dir or a folder above it.
func (l *Lanes) dependencyOutside(dir, name string) (place, bool) {
	target, err := realpath.From(l.workspace.Root(), dir, name)
	if err != nil {
		return place{}, false
	}
	if p, ok := inGoModuleCache(target); ok {
		return p, true
	}
	homes := []string{os.Getenv("VIRTUAL_ENV")}
	for _, folder := range foldersUp(l.at(dir).abs()) {
		homes = append(homes, filepath.Join(folder, "node_modules"), filepath.Join(folder, ".venv"), filepath.Join(folder, "venv"))
	}
	for _, home := range homes {
		if home = realpath.Of(home); !realpath.Contains(home, target) || realpath.Contains(home, l.workspace.Root()) {
			continue
		}
		p := placeIn(home, target, filepath.ToSlash(home))
		top, _, _ := strings.Cut(p.rel, "/")
		if filepath.Base(home) == "node_modules" || isVenv(home) && (top == "." || isVenvLibrary(top)) {
			return p, true
		}
	}
	return place{}, false
}

func placeIn(root, target, label string) place {
	rel, _ := filepath.Rel(root, target) // the caller has checked that root contains target
	return place{root: root, rel: filepath.ToSlash(rel), label: label}
}

func foldersUp(dir string) []string {
	folders := []string{dir}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		folders = append(folders, filepath.Dir(dir))
	}
	return folders
}

// inGoModuleCache accepts a path in an unpacked module, such as
// golang.org/x/text@v0.3.0. The cache's own files can hold a repository's password.
func inGoModuleCache(target string) (place, bool) {
	cache := goModuleCache()
	if cache == "" || !realpath.Contains(cache, target) {
		return place{}, false
	}
	parts := strings.Split(placeIn(cache, target, "").rel, "/")
	last := slices.IndexFunc(parts, func(part string) bool { return strings.Contains(part, "@v") })
	if last < 0 || parts[0] == "cache" {
		return place{}, false
	}
	label := path.Join(parts[:last+1]...)
	return placeIn(filepath.Join(cache, label), target, label), true
}

// goModuleCache works out `go env GOMODCACHE` without running the go command,
// which might download a toolchain.
func goModuleCache() string {
	config, _ := os.UserConfigDir()
	saved, _ := disk.Read(os.OpenFile, cmp.Or(os.Getenv("GOENV"), filepath.Join(config, "go", "env")), 1<<20)
	setting := func(name string) string {
		_, rest, _ := strings.Cut("\n"+string(saved), "\n"+name+"=")
		value, _, _ := strings.Cut(rest, "\n")
		return cmp.Or(os.Getenv(name), value)
	}
	home, _ := os.UserHomeDir()
	gopath := filepath.SplitList(cmp.Or(setting("GOPATH"), filepath.Join(home, "go")))[0]
	cache := cmp.Or(setting("GOMODCACHE"), filepath.Join(gopath, "pkg", "mod"))
	if !filepath.IsAbs(cache) {
		return ""
	}
	return realpath.Of(cache)
}

// goImport finds a path such as golang.org/x/text/width/width.go in the version
// that the nearest go.mod requires, or in the one written after an @.
func (l *Lanes) goImport(dir, name string) (place, bool) {
	host, _, nested := strings.Cut(name, "/")
	if !nested || strings.Index(host, ".") < 1 || l.named(dir, host) {
		return place{}, false
	}
	if !strings.Contains(name, "@v") {
		required, inside := requiredModule(l.at(dir).abs(), name)
		escapedPath, err1 := module.EscapePath(required.Path)
		escapedVersion, err2 := module.EscapeVersion(required.Version)
		if err1 != nil || err2 != nil {
			return place{}, false
		}
		name = escapedPath + "@" + escapedVersion + inside
	}
	return inGoModuleCache(realpath.Of(filepath.Join(goModuleCache(), name)))
}

// requiredModule returns the module that provides an import path, and the rest of the path.
func requiredModule(dir, name string) (found module.Version, inside string) {
	for _, folder := range foldersUp(dir) {
		data, err := disk.Read(os.OpenFile, filepath.Join(folder, "go.mod"), 1<<20)
		if err != nil {
			continue
		}
		file, err := modfile.Parse("go.mod", data, nil)
		if err != nil {
			break
		}
		for _, r := range file.Require {
			if filetree.Within(name, []string{r.Mod.Path}) && len(r.Mod.Path) > len(found.Path) {
				found, inside = r.Mod, strings.TrimPrefix(name, r.Mod.Path)
			}
		}
		for _, r := range file.Replace {
			if r.Old.Path == found.Path && (r.Old.Version == "" || r.Old.Version == found.Version) {
				return r.New, inside
			}
		}
		break
	}
	return found, inside
}
