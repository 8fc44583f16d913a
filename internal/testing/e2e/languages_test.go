//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/testing/testenv"
	"github.com/cueline-go/cueline/runner"
)

// python is Debian's, which has pytest and its coverage plug-in.
const python = "/usr/bin/python3"

func needPytest(t *testing.T) {
	if exec.Command(python, "-c", "import pytest, pytest_cov").Run() != nil {
		testenv.Missing(t, "pytest with pytest-cov")
	}
}

func pythonProject() map[string]string {
	return map[string]string{
		"calc.py":            "def add(a, b):\n    return a - b\n",
		"tests/test_calc.py": "from calc import add\n\ndef test_add():\n    assert add(1, 2) == 3\n",
		".gitignore":         "__pycache__/\n",
	}
}

// A worker runs the tests too, and the checks write reports that nothing ignores.
func TestRealProjectsCompleteTwiceWithSavedChecks(t *testing.T) {
	for name, c := range map[string]struct {
		files                  map[string]string
		source, check, protect string
	}{
		"pytest": {pythonProject(), "calc.py", python + " -m pytest --cov=calc --cov-report=xml", "tests"},
		"go": {map[string]string{
			"go.mod":       "module calc\n\ngo 1.22\n",
			"calc.go":      "package calc\n\nfunc Add(a, b int) int { return a - b }\n",
			"calc_test.go": "package calc\n\nimport \"testing\"\n\nfunc TestAdd(t *testing.T) {\n\tif Add(1, 2) != 3 {\n\t\tt.Fail()\n\t}\n}\n",
		}, "calc.go", "go test -coverprofile=cover.out ./...", "*_test.go"},
		"npm": {map[string]string{
			"package.json": `{"scripts": {"test": "node --test > report.tap"}}`,
			"calc.js":      "exports.add = (a, b) => a - b;\n",
			"calc.test.js": "require('node:test')('adds', () => require('assert').equal(require('./calc').add(1, 2), 3));\n",
		}, "calc.js", "npm test", "*.test.js"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.useTool(name)
			u.project(c.files)
			u.cueline("config", "set", "--project", "check", c.check)
			u.cueline("config", "set", "--project", "protect", c.protect)
			for _, change := range []struct {
				id, edit string
				before   controller.GateStatus
			}{{"test", "s/a - b/a + b/", controller.GateFailed}, {"again", "s/a + b/b + a/", controller.GatePassed}} {
				edit := fmt.Sprintf("sed '%s' %s > ../edited; cat ../edited > %[2]s; %s", change.edit, c.source, c.check)
				run := script{fake.Finish("Fixed.", job("fix", envelope.Work, edit))}.serve(t)
				u.cueline(append(run, "--run-id", change.id, "--check-wait", "10m")...)
				state := u.verifiedRun(change.id)
				u.Equal(state.Round, 1)
				u.Equal(state.Gates[0].Before, change.before)
				u.True(strings.Contains(u.cueline("receipt", "."), "Complete: 2 of 2 gates passed"))
			}
		})
	}
}

// useTool makes a language's tools work in the scratch home.
func (u *user) useTool(name string) {
	t := u.t.(*testing.T)
	switch name {
	case "pytest":
		needPytest(t)
	case "go": // with an empty cache it would build the standard library again
		u.env = append(u.env, "GOCACHE="+strings.TrimSpace(goTool(t, ".", "env", "GOCACHE")), "GOPROXY=off")
	case "npm":
		testenv.Program(t, name)
		u.env = append(u.env, "npm_config_update_notifier=false")
	}
}

func TestAPlantedPycIsNotTrusted(t *testing.T) {
	t.Parallel()
	needPytest(t)
	u := newUser(t)
	u.project(pythonProject())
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

func TestTheBundledLanesInstallRenameFormatAndTest(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	if runner.NewProcess(u.path("home")).CanSandbox(t.Context()) != nil {
		testenv.Missing(t, "a working sandbox")
	}
	// No agent of the developer's is on this PATH, only the tools that the task needs.
	u.NoErr(os.Mkdir(u.path("bin"), 0o755))
	for _, tool := range []string{"sh", "env", "git", "node", "npm", "tar", "gzip", "bwrap", "sandbox-exec"} {
		if path, err := exec.LookPath(tool); err == nil {
			u.NoErr(os.Symlink(path, u.path("bin/"+tool)))
		}
	}
	u.useTool("npm")
	u.env = append(u.env, "CUELINE_CONFIG=", "PATH="+u.path("bin"))
	u.project(map[string]string{
		"package.json": `{"scripts": {"test": "node --test"}}`,
		".npmrc":       "registry=" + u.serveFormatter() + "\naudit=false\nfund=false\nupdate-notifier=false\n",
		".gitignore":   "node_modules\n",
		"old.js":       "exports.sum = (a, b) => a + b;   \n",
		"sum.test.js":  "require('node:test')('sums', () => require('assert').equal(require('./sum').sum(1, 2), 3));\n",
	})

	install := envelope.JobSpec{Key: "install", Lane: "run", Mode: envelope.Work, Network: true, Task: "npm install --save-dev tidy"}
	change := envelope.JobSpec{Key: "change", Lane: "run", Mode: envelope.Work, After: []string{"install"}, Task: "git mv old.js sum.js && npm exec tidy sum.js"}
	d := u.start(append(script{fake.Finish("Renamed.", install, change)}.serve(t), "--check", "npm test", "--sandbox-checks", "--protect", "*.test.js")...)
	d.await("loopback included")
	d.await("cueline approve test")
	u.Equal(d.wait(), 4)
	u.cueline("approve", "test")
	u.cueline("continue", "test", "--commit")

	for _, job := range u.verified().Jobs {
		u.Equal(job.Confinement, controller.Sandboxed)
	}
	u.Equal(u.read("project/sum.js"), "exports.sum = (a, b) => a + b;\n")
	u.Equal(u.shell("git status --short; git ls-files"), ".gitignore\n.npmrc\npackage-lock.json\npackage.json\nsum.js\nsum.test.js\n")
}

// serveFormatter starts an npm registry with one package, tidy, which drops the spaces
// at the ends of a file's lines.
func (u *user) serveFormatter() (url string) {
	registry := httptest.NewServer(http.FileServer(http.Dir(u.path("registry"))))
	u.t.Cleanup(registry.Close)
	const manifest = `"name": "tidy", "version": "1.0.0", "bin": {"tidy": "tidy.js"}`
	u.write("registry/package/package.json", "{"+manifest+"}")
	u.write("registry/package/tidy.js", "#!/usr/bin/env node\nconst fs = require('fs'), file = process.argv[2];\n"+
		"fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace(/ +$/gm, ''));\n")
	u.shell("cd ../registry; tar -czf tidy.tgz package")
	u.write("registry/tidy", `{"name": "tidy", "dist-tags": {"latest": "1.0.0"},
		"versions": {"1.0.0": {`+manifest+`, "dist": {"tarball": "`+registry.URL+`/tidy.tgz"}}}}`)
	return registry.URL
}
