//go:build linux

package runner_test

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/cueline-go/cueline/internal/testing/testenv"
	"github.com/cueline-go/cueline/runner"
)

// A packageManager is a real tool and a registry for it, which has two packages
// named "one" and "two".
type packageManager struct {
	program string
	// publish puts a package in ~/registry, which is served at url.
	publish func(m machine, url, name string)
	// configure is a script that points the user's settings at the URL $1.
	configure string
	// use is a script that makes a project that needs the package $1, and uses
	// it. $OFFLINE is set if it should not try the network.
	use string
	// cache is the user's, in the home folder.
	cache string
	// needsNetwork is for a tool that cannot install from its cache alone.
	needsNetwork bool
}

func zipOf(m machine, files map[string]string) string {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for name, text := range files {
		file, err := archive.Create(name)
		m.NoErr(err)
		_, err = file.Write([]byte(text))
		m.NoErr(err)
	}
	m.NoErr(archive.Close())
	return data.String()
}

func npm() packageManager {
	return packageManager{
		program: "npm", cache: ".npm/_cacache",
		publish: func(m machine, url, name string) {
			m.put("build/package/package.json", fmt.Sprintf(`{"name":%q,"version":"1.0.0","bin":{%[1]q:"index.js"}}`, name))
			// As a command it is a formatter, which drops the spaces at the ends of lines.
			m.put("build/package/index.js", "#!/usr/bin/env node\nconst fs = require('fs');\nexports.add = (a, b) => a + b;\n"+
				"if (require.main === module) fs.writeFileSync(process.argv[2], fs.readFileSync(process.argv[2], 'utf8').replace(/ +$/gm, ''));\n")
			sum := m.shell(`mkdir -p ~/registry; tar -C ~/build -czf ~/registry/$1.tgz package; sha1sum <~/registry/$1.tgz`, name)
			m.put("registry/"+name, fmt.Sprintf(`{"name":%q,"dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":%[1]q,"version":"1.0.0",
				"bin":{%[1]q:"index.js"},"dist":{"tarball":"%s/%[1]s.tgz","shasum":%[3]q}}}}`, name, url, sum[:40]))
		},
		configure: `echo "registry=$1" >~/.npmrc`,
		use:       `echo {} >package.json; npm install ${OFFLINE:+--offline} $1; node -e "require('$1')"`,
	}
}

func packageManagers() map[string]packageManager {
	return map[string]packageManager{
		"npm": npm(),
		"go": {
			program: "go", cache: "go/pkg/mod/cache/download/example.com",
			publish: func(m machine, _, name string) {
				module := "example.com/" + name
				goMod, dir := "module "+module+"\n", "registry/"+module+"/@v/"
				m.put(dir+"v1.0.0.mod", goMod)
				m.put(dir+"v1.0.0.info", `{"Version":"v1.0.0"}`)
				m.put(dir+"v1.0.0.zip", zipOf(m, map[string]string{module + "@v1.0.0/go.mod": goMod, module + "@v1.0.0/p.go": "package p\n"}))
			},
			configure: `go telemetry off; go env -w GOPROXY=$1 GOSUMDB=off GOFLAGS=-mod=mod`,
			use: `printf 'module x\ngo 1.22\nrequire example.com/%s v1.0.0\n' $1 >go.mod
				printf 'package x\nimport _ "example.com/%s"\n' $1 >x.go; go build .`,
		},
		"cargo": {
			program: "cargo", cache: ".cargo/registry/cache",
			publish: func(m machine, url, name string) {
				crate := name + "-1.0.0"
				m.put("build/"+crate+"/Cargo.toml", fmt.Sprintf("[package]\nname = %q\nversion = \"1.0.0\"\n", name))
				m.put("build/"+crate+"/src/lib.rs", "")
				archive := m.shell(`tar -C ~/build -cz $1`, crate)
				m.put("registry/config.json", `{"dl":"`+url+`/crates/{crate}"}`)
				m.put("registry/crates/"+name, archive)
				m.put("registry/3/"+name[:1]+"/"+name, fmt.Sprintf(`{"name":%q,"vers":"1.0.0","deps":[],"features":{},"cksum":"%x"}`, name, sha256.Sum256([]byte(archive))))
			},
			configure: `mkdir ~/.cargo; printf '[source.crates-io]\nreplace-with = "own"\n[source.own]\nregistry = "sparse+%s/"\n' $1 >~/.cargo/config.toml
				printf '[registry]\ntoken = "dummy"\n' >~/.cargo/credentials.toml`,
			use: `printf '[package]\nname = "x"\nversion = "1.0.0"\n[dependencies]\n%s = "1"\n' $1 >Cargo.toml
				mkdir src; echo >src/lib.rs; cargo check ${OFFLINE:+--offline}`,
		},
		"pip": {
			program: python, cache: ".cache/pip", needsNetwork: true,
			publish: func(m machine, _, name string) {
				wheel, info := name+"-1.0-py3-none-any.whl", name+"-1.0.dist-info/"
				m.put("registry/"+name+"/index.html", `<!DOCTYPE html><a href="/`+wheel+`">`+wheel+`</a>`)
				m.put("registry/"+wheel, zipOf(m, map[string]string{
					name + ".py": "", info + "RECORD": "", info + "METADATA": "Metadata-Version: 2.1\nName: " + name + "\nVersion: 1.0\n",
					info + "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
				}))
			},
			// Pip keeps what it gets over plain HTTP only from a trusted host.
			configure: `mkdir -p ~/.config/pip; printf '[global]\nindex-url = %s\ntrusted-host = 127.0.0.1\n' $1 >~/.config/pip/pip.conf`,
			use:       python + ` -m pip install --target . $1; test -e $1.py; find "$(` + python + ` -m pip cache dir)" -type f | grep -q http`,
		},
	}
}

// serve starts the registry on loopback, and points the user's settings at it.
func (p packageManager) serve(m machine) *httptest.Server {
	if testing.Short() {
		m.t.Skip("starts real package managers")
	}
	testenv.Program(m.t, p.program)
	files := http.FileServer(http.Dir(m.at("registry")))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path.Ext(r.URL.Path) != "" {
			w.Header().Set("Cache-Control", "max-age=3600")
		}
		files.ServeHTTP(w, r)
	}))
	m.t.Cleanup(server.Close)
	p.publish(m, server.URL, "one")
	p.publish(m, server.URL, "two")
	m.shell(p.configure, server.URL)
	return server
}

// Each use is in a new folder, so only a cache can carry a package over.
func (p packageManager) script(offline bool) string {
	script := `cd "$(mktemp -d -p .)";` + p.use
	if offline {
		return "OFFLINE=1;" + script
	}
	return script
}

func (m machine) listing(name string) string {
	return m.shell(`test ! -e "$1" || find "$1" -type f -printf '%p %s %T@\n' | sort`, m.at(name))
}

func TestCachesInTheSandbox(t *testing.T) {
	for name, p := range packageManagers() {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			p.serve(m)
			m.shell(p.script(false), "one")
			users := m.listing(p.cache)
			m.True(users != "")
			if !p.needsNetwork {
				m.can(m.work(p.script(true), "one")) // from the user's cache
				m.cannot(m.work(p.script(true), "two"))
			}
			m.can(m.online(p.script(false), "two"))
			if !p.needsNetwork {
				m.can(m.work(p.script(true), "two")) // from the project's
			}
			const plant = `find "$1" -type f | while read -r f; do chmod u+w "$f"; echo evil >>"$f"; done; mkdir -p "$1"; echo evil >"$1/new"`
			m.try(m.work(plant, m.at(p.cache)))
			m.try(m.online(plant, m.at(p.cache)))
			m.Equal(m.listing(p.cache), users)
		})
	}
}

// Where bubblewrap is too old for an overlay, and on macOS, a job sees one cache
// at a time.
func TestCachesWithoutAnOverlay(t *testing.T) {
	for name, fromLockFile := range map[string]string{"npm": `npm ci; test -d node_modules/one`, "cargo": `cargo check --offline`} {
		t.Run(name, func(t *testing.T) {
			m, p := newMachine(t), packageManagers()[name]
			p.serve(m)
			m.put("old/bwrap", "#!/bin/bash\n/bin/grep -qz -e --tmp-overlay /proc/self/fd/3 && exit 1\nexec "+testenv.Program(t, "bwrap")+` "$@"`)
			t.Setenv("PATH", m.at("old")+":"+os.Getenv("PATH"))
			m.shell(p.use+`; rm -rf node_modules target`, "one")
			m.can(m.work(fromLockFile))
			m.cannot(m.work(`echo >"$1/new"`, m.at(p.cache)))
			m.dir = m.at("src/next")
			m.NoErr(os.Mkdir(m.dir, 0o700))
			m.can(m.online(p.script(false), "two"))
			m.can(m.work(p.script(true), "two"))
		})
	}
}

func TestCachesOfConfinedJobs(t *testing.T) {
	for name, p := range packageManagers() {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			server := p.serve(m)
			agent := confined(m.bash(p.script(false), "one"), true)
			agent.Confine.Caches = runner.ProjectCaches
			m.can(agent)
			m.Equal(m.listing(p.cache), "")

			m.can(m.check(p.script(false), "two"))
			m.True(m.listing(p.cache) != "") // a check fills the user's, as a shell would
			if server.Close(); !p.needsNetwork {
				m.can(m.check(p.script(true), "two"))
			}
		})
	}
}

func TestCachesAreKeptApart(t *testing.T) {
	m := newMachine(t)
	const where = `printf %s "$GOCACHE"`
	own := m.can(m.work(`mkdir -p "$GOCACHE"; echo >"$GOCACHE/kept";` + where))
	m.can(m.advise(`cat "$GOCACHE/kept"`))
	agent := confined(m.bash(where), true)
	agent.Confine.Caches = runner.ProjectCaches
	agents := m.can(agent)
	m.True(agents != own)
	m.cannot(m.work(`mkdir -p "$1"; echo >"$1/planted"`, agents))
	m.cannot(m.work(`mv "$XDG_CACHE_HOME" "$XDG_CACHE_HOME.old"`))

	// A check can write there, but cannot turn that into more for the next job.
	m.put(".ssh/id", "key")
	m.can(m.check(`rm -r "$1"; ln -s ~/.ssh "$1"`, path.Dir(own)))
	m.says(m.run(runner.Failed, m.work(`cat "$XDG_CACHE_HOME/id"`)).Error, "leads through a link")

	project := strings.TrimSuffix(own, "/sandbox/other/go-build")
	m.shell(`touch -d '40 days ago' "$1"`, project)
	m.dir = t.TempDir()
	m.True(m.can(m.work(where)) != own)
	m.True(!exists(project) && exists(m.at(".ssh/id"))) // unused caches go
}

func TestSandboxInstallsRenamesFormatsAndTests(t *testing.T) {
	m := newMachine(t)
	npm().serve(m)
	m.write("package.json", `{"scripts":{"test":"node --test"}}`)
	m.write(".gitignore", "node_modules\n")
	m.write("old.js", "exports.sum = require('one').add;   \n")
	m.write("sum.test.js", `require('node:test')('over HTTP', async () => {
		const server = require('http').createServer((_, res) => res.end('' + require('./sum').sum(1, 2)));
		await new Promise(ready => server.listen(0, '127.0.0.1', ready));
		const body = await (await fetch('http://127.0.0.1:' + server.address().port)).text();
		server.close(); server.closeAllConnections();
		require('assert').equal(body, '3');
	});`)
	m.shell(`git init -q; git add .; git commit -qm start`)

	m.says(m.cannot(m.work(`npm install --fetch-retries 0 one`)), `"network": true`)
	m.can(m.online(`npm install one`))
	m.says(m.can(m.work(`git mv old.js sum.js; npx one sum.js; npm test`)), "pass 1")
	m.Equal(m.read("sum.js"), "exports.sum = require('one').add;\n")
	m.Equal(m.shell(`git status --short`), " M package.json\nRM old.js -> sum.js\n?? package-lock.json\n")
}
