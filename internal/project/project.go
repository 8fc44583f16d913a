// Package project recognises how a project is tested from the files that it holds:
// Go, npm and its kin, Python, Cargo and make. It runs nothing.
package project

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/workspace/ignore"
)

// maxFiles bounds the search for tests in a huge project.
const maxFiles = 200_000

// A Guess is what a project's files suggest.
type Guess struct {
	Checks []Check
	// Protect holds patterns that each match a test of the project.
	Protect []string
	// Setup installs the dependencies in a fresh checkout, if that is needed.
	Setup []string
	// Notes says what could not be read.
	Notes []string
}

// A Check is a command that may test the project.
type Check struct {
	Argv []string
	// Optional marks a linter, which is of use only if it passes today. Tests are of
	// use either way.
	Optional bool
	// Fallback is the command to use if Argv prints Missing, which means that its tool
	// is not installed.
	Fallback []string
	Missing  string
}

// A folder is a project's top folder, and what has been guessed of it so far.
type folder struct {
	dir   string
	files []string
	Guess
	// patterns are those that would suit the languages that were found.
	patterns []string
}

// Inspect looks at the project in dir, which is absolute.
func Inspect(ctx context.Context, dir string, ignored ignore.Dir) (Guess, error) {
	f := &folder{dir: dir}
	if err := f.list(ctx, "", ignored); err != nil {
		return Guess{}, err
	}
	f.golang()
	f.node()
	f.python()
	f.cargo()
	if len(f.Checks) == 0 { // otherwise its target most likely runs the same tests again
		f.makefile()
	}
	f.Protect = matching(strings.Join(append([]string{testFolders}, f.patterns...), " "), f.files)
	return f.Guess, nil
}

func (f *folder) list(ctx context.Context, below string, rules ignore.Dir) error {
	entries, _ := os.ReadDir(filepath.Join(f.dir, below)) // a folder that cannot be read shows no tests
	for _, entry := range entries {
		name := entry.Name()
		switch {
		case ctx.Err() != nil || len(f.files) >= maxFiles:
			return ctx.Err()
		case slices.Contains([]string{".git", "node_modules", ".venv", "venv", "vendor"}, name) || rules.Ignores(name, entry.IsDir()):
		case entry.IsDir():
			if err := f.list(ctx, path.Join(below, name), rules.Enter(name)); err != nil {
				return err
			}
		default:
			f.files = append(f.files, path.Join(below, name))
		}
	}
	return nil
}

// first returns the first of the names that exists, or "".
func (f *folder) first(names ...string) string {
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(f.dir, name)); err == nil {
			return name
		}
	}
	return ""
}

func (f *folder) has(names ...string) bool { return f.first(names...) != "" }

func (f *folder) read(name string) ([]byte, error) {
	data, err := disk.Read(os.OpenFile, filepath.Join(f.dir, name), 4<<20)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	return data, err
}

func (f *folder) check(command string) {
	f.Checks = append(f.Checks, Check{Argv: strings.Fields(command)})
}

func (f *folder) lint(command string) {
	f.Checks = append(f.Checks, Check{Argv: strings.Fields(command), Optional: true})
}

// install keeps the first set-up command, since a worktree has only one.
func (f *folder) install(command string) {
	if f.Setup == nil {
		f.Setup = strings.Fields(command)
	} else {
		f.Notes = append(f.Notes, "a worktree also needs `"+command+"`; to run both, save a script as the set-up command")
	}
}

func (f *folder) golang() {
	packages := map[string]string{"go.work": "work", "go.mod": "./..."}[f.first("go.mod", "go.work")]
	if packages != "" {
		f.check("go test " + packages)
		f.lint("go vet " + packages)
		f.patterns = append(f.patterns, goTests)
	}
}

func (f *folder) node() {
	var manifest struct {
		Scripts                       map[string]any
		PackageManager                string
		Dependencies, DevDependencies map[string]any
	}
	data, err := f.read("package.json")
	if err == nil {
		err = json.Unmarshal(data, &manifest)
	}
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			f.Notes = append(f.Notes, fmt.Sprintf("cannot read package.json: %v", err))
		}
		return
	}
	lock := f.first("pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb", "package-lock.json", "npm-shrinkwrap.json")
	named, _, _ := strings.Cut(manifest.PackageManager, "@")
	manager := "npm"
	for _, other := range []string{"pnpm", "yarn", "bun"} {
		if named == other || named == "" && strings.HasPrefix(lock, other) {
			manager = other
		}
	}

	// npm init writes a test script that only fails.
	if script, _ := manifest.Scripts["test"].(string); script != "" && !strings.Contains(script, "no test specified") {
		f.check(cmp.Or(map[string]string{"bun": "bun run"}[manager], manager) + " test") // "bun test" would ignore the script
	}
	for _, name := range []string{"typecheck", "lint"} {
		// A script that fixes what it finds would rewrite the project when it is tried.
		if script, _ := manifest.Scripts[name].(string); script != "" && !strings.Contains(script, "--fix") && !strings.Contains(script, "--write") {
			f.lint(manager + " run " + name)
		}
	}
	f.patterns = append(f.patterns, scriptTests)

	switch {
	case manager == "npm" && lock != "":
		f.install("npm ci")
	case manager == "yarn" && f.has(".yarnrc.yml"):
		f.install("yarn install --immutable")
	case lock != "":
		f.install(manager + " install --frozen-lockfile")
	case len(manifest.Dependencies)+len(manifest.DevDependencies) == 0:
	case manager == "npm":
		f.install("npm install --no-package-lock")
	default:
		f.install(manager + " install")
	}
}

func (f *folder) python() {
	inTests := func(file string) bool {
		return path.Ext(file) == ".py" && (strings.HasPrefix(file, "tests/") || strings.HasPrefix(file, "test/") ||
			strings.HasPrefix(path.Base(file), "test_") || strings.HasSuffix(file, "_test.py"))
	}
	declared := f.has("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "requirements.txt")
	// A stray script does not make a Go or JavaScript project a Python one.
	if !slices.ContainsFunc(f.files, inTests) || !declared && len(f.Checks) > 0 {
		return
	}
	f.patterns = append(f.patterns, pythonTests)
	python := "python3"
	switch own := f.first(".venv/bin/python", "venv/bin/python", ".venv/Scripts/python.exe"); {
	case f.has("uv.lock"):
		python = "uv run python"
		f.install("uv sync --locked")
	case f.has("poetry.lock"):
		python = "poetry run python"
		f.install("poetry install")
	case own != "":
		python = own
		f.Notes = append(f.Notes, "a worktree will lack "+own+"; save a set-up command that makes it")
	case runtime.GOOS == "windows":
		python = "python"
	}
	unittest := python + " -m unittest discover"
	if tests := f.first("tests", "test"); tests != "" && !f.has(tests+"/__init__.py") {
		unittest += " -s " + tests // from the top it would find no test, and pass
	}
	f.Checks = append(f.Checks, Check{Argv: strings.Fields(python + " -m pytest"), Missing: "No module named pytest"})
	if f.usesUnittest(inTests) {
		f.Checks[len(f.Checks)-1].Fallback = strings.Fields(unittest)
	}
}

// usesUnittest reports whether all test files are written for unittest, which would
// pass over any other in silence.
func (f *folder) usesUnittest(inTests func(string) bool) bool {
	found := false
	for _, file := range f.files {
		if !inTests(file) || !strings.Contains(path.Base(file), "test") {
			continue
		}
		if text, _ := f.read(file); !bytes.Contains(text, []byte("TestCase")) || !strings.HasPrefix(path.Base(file), "test") {
			return false
		}
		found = true
	}
	return found
}

func (f *folder) cargo() {
	manifest, err := f.read("Cargo.toml")
	if err != nil {
		return
	}
	if regexp.MustCompile(`(?m)^\s*\[workspace\]`).Match(manifest) {
		f.check("cargo test --workspace")
	} else {
		f.check("cargo test")
	}
	f.patterns = append(f.patterns, "**/tests")
}

func (f *folder) makefile() {
	text, _ := f.read(f.first("GNUmakefile", "makefile", "Makefile")) // without the file there is no target
	for _, target := range []string{"test", "tests", "check"} {
		if regexp.MustCompile(`(?m)^([\w.-]+ +)*` + target + `( +[\w.-]+)* *::?([^=]|$)`).Match(text) {
			f.check("make " + target)
			return
		}
	}
}
