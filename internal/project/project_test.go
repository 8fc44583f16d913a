package project_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/internal/project"
	"github.com/cueline-go/cueline/internal/workspace"
)

// inspect takes files as NAME or NAME=CONTENT, and returns "checks | patterns | set-up".
func inspect(t *testing.T, files ...string) string {
	is, dir := is.New(t), t.TempDir()
	for _, file := range files {
		name, content, _ := strings.Cut(file, "=")
		is.NoErr(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		is.NoErr(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	rules, err := workspace.ReadRules(t.Context(), dir)
	is.NoErr(err)
	guess, err := project.Inspect(t.Context(), dir, rules.Root(dir))
	is.NoErr(err)
	var checks []string
	for _, c := range guess.Checks {
		checks = append(checks, strings.TrimSuffix(strings.Join(c.Argv, " ")+" or "+strings.Join(c.Fallback, " "), " or "))
	}
	return fmt.Sprintf("%s | %s | %s", strings.Join(checks, ", "), strings.Join(guess.Protect, " "), strings.Join(guess.Setup, " "))
}

func TestInspect(t *testing.T) {
	const tested = `package.json={"scripts": {"test": "node --test"}, "devDependencies": {"a": "1"}}`
	for want, files := range map[string][]string{
		"go test ./..., go vet ./... | *_test.go **/testdata | ": {"go.mod", "a/a_test.go", "a/testdata/x", "tools/test_x.py"},
		"go test work, go vet work |  | ":                        {"go.work", ".gitignore=build\n", "build/a_test.go"},

		"npm test | test | npm ci":                               {tested, "package-lock.json", "test/a.test.js", "node_modules/b/b.spec.js"},
		"npm test |  | npm install --no-package-lock":            {strings.Replace(tested, "=", "=\ufeff", 1)},
		"pnpm test |  | pnpm install --frozen-lockfile":          {tested, "pnpm-lock.yaml"},
		"yarn test |  | yarn install --immutable":                {tested, "yarn.lock", ".yarnrc.yml"},
		"bun run test |  | bun install --frozen-lockfile":        {tested, "bun.lock"},
		"npm run typecheck | **/__tests__ | ":                    {`package.json={"scripts": {"test": "echo no test specified", "typecheck": "tsc", "lint": "eslint --fix"}}`, "src/__tests__/a.js"},
		"python3 -m pytest | tests **/conftest.py | ":            {"pyproject.toml", "tests/test_a.py", "conftest.py"},
		"uv run python -m pytest | test_*.py | uv sync --locked": {"uv.lock", "pkg/test_a.py"},

		"python3 -m pytest or python3 -m unittest discover -s tests | tests | ": {"tests/test_a.py=class T(unittest.TestCase): pass"},

		"cargo test --workspace | **/tests | ": {"Cargo.toml=[workspace]\r\n", "core/tests/a.rs", "Makefile=test:\n"},
		"make check |  | ":                     {"Makefile=test := 1\n.PHONY: test\nall check: lib\n"},
		" |  | ":                               {"package.json={", "README"},
	} {
		if got := inspect(t, files...); got != want {
			t.Errorf("%q:\n got %q\nwant %q", files, got, want)
		}
	}
}

func TestLooksLikeTest(t *testing.T) {
	for want, paths := range map[bool]string{
		true: `a/b_test.go a/testdata/x.txt conftest.py src/test_a.py pytest.ini sitecustomize.py web/package.json a.spec.tsx jest.config.js
			vitest.config.mts __snapshots__/a.snap crate/tests/a.rs src/FooTest.java spec/a_spec.rb Makefile run_test.sh .cargo/config.toml`,
		false: "latest.go contest.py src/attest.ts docs/testing.md testimony/a.go README.md main.go",
	} {
		for path := range strings.FieldsSeq(paths) {
			if project.LooksLikeTest(path) != want {
				t.Errorf("%s: want %t", path, want)
			}
		}
	}
}
