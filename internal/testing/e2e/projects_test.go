//go:build unix

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/testing/testenv"
)

// Real test runners write caches and coverage, also beside the tests.
func TestRealProjectsCompleteTwiceWithTheirTestsProtected(t *testing.T) {
	t.Parallel()
	for name, p := range map[string]struct {
		program, check, protect, source string
		files                           map[string]string
	}{
		"pytest": {"/usr/bin/python3", "/usr/bin/python3 -m pytest --cov=. --cov-report=html", "tests", "sum.py", map[string]string{
			"sum.py":            "def add(a, b):\n    return a - b\n",
			"tests/test_sum.py": "from sum import add\n\ndef test_add():\n    assert add(2, 3) == 5\n",
		}},
		"go": {"go", "go test -coverprofile=cover.out ./...", "*_test.go", "sum.go", map[string]string{
			"go.mod":      "module sum\n\ngo 1.22\n",
			"sum.go":      "package sum\n\nfunc Add(a, b int) int { return a - b }\n",
			"sum_test.go": "package sum\n\nimport \"testing\"\n\nfunc TestAdd(t *testing.T) {\n\tif Add(2, 3) != 5 {\n\t\tt.Fail()\n\t}\n}\n",
		}},
		"npm": {"npm", "npm test", "test", "sum.js", map[string]string{
			"package.json":     `{"scripts": {"test": "NODE_V8_COVERAGE=coverage node --test"}}`,
			"sum.js":           "exports.add = (a, b) => a - b\n",
			"test/sum.test.js": "require('node:test')('add', () => require('node:assert').equal(require('../sum').add(2, 3), 5))\n",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			testenv.Program(t, p.program)
			u := newUser(t)
			for path, content := range p.files {
				u.NoErr(os.MkdirAll(filepath.Dir(u.path("project/"+path)), 0o755))
				u.NoErr(os.WriteFile(u.path("project/"+path), []byte(content), 0o644))
			}
			u.NoErr(exec.Command("sh", "-c", `cd "$0" && git init -q && git add .`, u.path("project")).Run())
			u.NoErr(os.WriteFile(u.path("routing.json"), []byte(`{"version": 1, "extends_bundled": true}`), 0o644))

			// Each edit keeps the file's size, which is what a stale Python cache is keyed by.
			for i, edit := range [][2]string{{"a - b", "a + b"}, {"a + b", "b + a"}} {
				id := fmt.Sprint("run", i)
				text := strings.Replace(u.read("project/"+p.source), edit[0], edit[1], 1)
				fix := envelope.JobSpec{Lane: "edit", Task: p.source + "\n<<<<<<< WRITE\n" + text + ">>>>>>> END\n"}
				run := script{fake.Finish("Fixed.", fix)}.serve(t)
				u.Equal(u.cueline(append(run, "--run-id", id, "--check", p.check, "--protect", p.protect)...), "Fixed.\n")

				state, err := cueline.Verify(t.Context(), id, "", cueline.Options{Home: u.path("home")})
				u.NoErr(err)
				u.True(state.Round == 1 && state.Gates[1].Status == controller.GatePassed && !state.Gates[1].Unmatched)
				for _, change := range state.Changes.Files {
					u.Equal(change.Output, change.Path != p.source)
				}
			}
		})
	}
}
