//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/internal/testing/testenv"
)

const module = "github.com/cueline-go/cueline"

func goTool(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd, complaint := exec.Command("go", args...), new(strings.Builder)
	cmd.Dir, cmd.Stderr, cmd.Env = dir, complaint, append(os.Environ(), "GOFLAGS=-mod=mod -buildvcs=false", "GOWORK=off")
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go %q: %v\n%s", args, err, complaint)
	}
	return string(out)
}

// The README's program is built and run as a module of its own.
func TestAnotherModuleRunsTheLoopOnTheFakes(t *testing.T) {
	t.Parallel()
	is, root, dir := is.New(t), testenv.Root(t), t.TempDir()
	readme, err := os.ReadFile(filepath.Join(root, "README.md"))
	is.NoErr(err)
	_, program, _ := strings.Cut(string(readme), "```go\n")
	program, _, _ = strings.Cut(program, "```")
	sums, err := os.ReadFile(filepath.Join(root, "go.sum"))
	is.NoErr(err)
	is.NoErr(os.WriteFile(filepath.Join(dir, "main.go"), []byte(program), 0o644))
	is.NoErr(os.WriteFile(filepath.Join(dir, "go.sum"), sums, 0o644))
	goTool(t, dir, "mod", "init", "embedder")
	goTool(t, dir, "mod", "edit", "-require", module+"@v0.0.0", "-replace", module+"="+root)
	is.Equal(goTool(t, dir, "run", "."), "complete Fixed.\n")
}

// This installs the last commit, not the files as they are.
func TestGoInstallWorksFromAClone(t *testing.T) {
	t.Parallel()
	is, root, dir := is.New(t), testenv.Root(t), t.TempDir()
	head, err := exec.Command("git", "-C", root, "rev-parse", "HEAD").Output()
	if err != nil || os.Getenv("CI") == "" || testing.Short() {
		t.Skip("it needs a git checkout, and runs only in CI, since it leaves a copy in Go's module cache")
	}
	install := exec.Command("go", "install", module+"/cmd/cueline@"+strings.TrimSpace(string(head)))
	install.Dir, install.Env = dir, append(os.Environ(), "GOBIN="+dir, "GOPRIVATE="+module,
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url."+root+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
	if out, err := install.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	version, err := exec.Command(filepath.Join(dir, "cueline"), "version").Output()
	is.NoErr(err)
	is.True(strings.HasPrefix(string(version), "1."))
}
