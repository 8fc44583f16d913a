//go:build unix

package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"testing"

	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/testing/testenv"
	"github.com/cueline-go/cueline/runner"
)

func TestTheBundledLanesInstallRenameFormatAndTest(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	if runner.NewProcess(u.path("home")).CanSandbox(t.Context()) != nil {
		testenv.Missing(t, "a working sandbox")
	}
	// No agent of the developer's is on this PATH, only the tools that the task needs.
	u.NoErr(os.Mkdir(u.path("bin"), 0o755))
	for _, tool := range []string{"sh", "bash", "cat", "env", "git", "node", "npm", "tar", "gzip", "bwrap", "sandbox-exec"} {
		if path, err := exec.LookPath(tool); err == nil {
			u.NoErr(os.Symlink(path, u.path("bin/"+tool)))
		}
	}
	testenv.Program(t, "npm")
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
