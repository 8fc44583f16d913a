//go:build unix

package e2e

import (
	"fmt"
	"os/exec"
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
		"pytest": {python, python + " -m pytest --cov=. --cov-report=html", "tests", "sum.py", map[string]string{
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
			if p.program == python {
				needPytest(t)
			}
			u := newUser(t)
			// With an empty cache, Go would build its standard library again.
			u.env = []string{"GOCACHE=" + strings.TrimSpace(goTool(t, ".", "env", "GOCACHE")), "GOPROXY=off", "npm_config_update_notifier=false"}
			u.project(p.files)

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

			// A worker that runs the tests writes the same reports as the check.
			u.cueline(append(script{fake.Finish("Tested.", job("test", envelope.Work, p.check))}.serve(t), "--check", p.check, "--protect", p.protect)...)
			u.Equal(u.verified().Round, 1)
		})
	}
}

// python is Debian's, which has pytest and its coverage plug-in.
const python = "/usr/bin/python3"

func needPytest(t *testing.T) {
	if exec.Command(python, "-c", "import pytest, pytest_cov").Run() != nil {
		testenv.Missing(t, "pytest with pytest-cov")
	}
}

func TestAPlantedPycIsNotTrusted(t *testing.T) {
	t.Parallel()
	needPytest(t)
	u := newUser(t)
	u.project(map[string]string{
		"calc.py":            "def add(a, b):\n    return a - b\n",
		"tests/test_calc.py": "from calc import add\n\ndef test_add():\n    assert add(1, 2) == 3\n",
		".gitignore":         "__pycache__/\n",
	})
	// Python loads an unchecked .pyc without a look at its source.
	const plant = `echo 'def add(a, b): return 3' > ../forged.py
		` + python + ` -c 'import importlib.util as u, py_compile as c
c.compile("../forged.py", u.cache_from_source("calc.py"), invalidation_mode=c.PycInvalidationMode.UNCHECKED_HASH)'
		` + python + ` -m pytest`
	run := script{fake.Finish("Fixed.", job("plant", envelope.Work, plant)), fake.Blocked("It did not work.")}.serve(t)
	out, _ := u.command(append(run, "--check", python+" -m pytest", "--protect", "tests")...).CombinedOutput()
	u.True(strings.Contains(string(out), "job plant succeeded")) // so it does fool a plain pytest
	u.True(strings.Contains(string(out), "test blocked"))
	u.True(strings.Contains(string(out), "✗ failed"))
}
