package builtin

import (
	"strings"
	"testing"
)

func TestDependenciesMayBeReadButNotChanged(t *testing.T) {
	const site = "lib/python3.13/site-packages/"
	p := started(t, files{
		".gitignore": "node_modules/\nprivate", "private": "no\n",
		"go.mod": "module m\nrequire (\n\texample.com/Big v1.0.0\n\texample.com/old v1.0.0\n)\nreplace example.com/old => example.com/fork v1.1.0\n",

		"node_modules/.pnpm/a/index.js": "needle\n", "node_modules/a": "-> .pnpm/a", "node_modules/.pnpm/a/.env": "no\n", "node_modules/trick": "-> ../private",
		".venv/pyvenv.cfg": "", ".venv/.gitignore": "*", ".venv/bin/activate": "no\n", ".venv/" + site + "b.py": "needle\n",

		"../node_modules/c/index.js": "needle\n", "../other/node_modules/d.js": "no\n", "../notes": "no\n", "../node_modules/trick": "-> ../notes",
		"../env/pyvenv.cfg": "", "../env/" + site + "e.py": "needle\n", "../env/bin/activate": "no\n",
		"../go/pkg/mod/example.com/!big@v1.0.0/sub/f.go": "package sub\nfunc Needle() {}\n", "../go/pkg/mod/example.com/fork@v1.1.0/g.go": "needle\n",
		"../go/pkg/mod/cache/vcs/x@v1/config": "no\n",
	})
	home := p.path("..")
	t.Setenv("VIRTUAL_ENV", home+"/env")
	for task, want := range map[string]string{
		"node_modules/a/index.js": "node_modules/.pnpm/a/index.js:1-1", "node_modules/a/*": "node_modules/.pnpm/a/index.js:1-1",
		".venv/**": ".venv/" + site + "b.py:1-1", "../node_modules/c/index.js": home + "/node_modules/c/index.js:1-1", home + "/env/**": home + "/env/" + site + "e.py:1-1",
		"example.com/Big/sub:Needle": "example.com/!big@v1.0.0/sub/f.go:2-2", "example.com/!big@v1.0.0/sub/f.go": "example.com/!big@v1.0.0/sub/f.go:1-2",
		"example.com/old/*.go": "example.com/fork@v1.1.0/g.go:1-1", home + "/go/pkg/mod/example.com/fork@v1.1.0/g.go": "example.com/fork@v1.1.0/g.go:1-1",
		"example.com/Big": "example.com/!big@v1.0.0/",
	} {
		p.is.Equal(headings(p.read(task)), want)
		p.is.True(strings.Contains(strings.ToLower(p.search("(?i)needle\n"+strings.TrimSuffix(task, ":Needle"))), "needle"))
	}
	p.is.Equal(len(p.seen), 0)
	p.is.True(strings.HasPrefix(p.search("needle"), "No match")) // only where they are named

	for _, name := range []string{
		"node_modules/a/.env", "node_modules/trick", ".venv/bin/activate", "../other/node_modules/d.js", "../node_modules/trick", "../env/bin/activate",
		"../go/pkg/mod/cache/vcs/x@v1/config", "example.com/Big/../../../../../notes", "../go/pkg/mod",
	} {
		if got, err := p.Read(t.Context(), ".", name); err == nil {
			t.Errorf("%s was read: %s", name, got.Output)
		}
	}
	for _, name := range []string{"node_modules/a/index.js", ".venv/" + site + "b.py", "../node_modules/c/index.js", "example.com/old/g.go"} {
		_, err := p.edit(change(name, "needle\n", "x\n"))
		p.fails(err, "no file was changed")
	}

	p.write(files{"../.config/go/env": "GOPATH=/nowhere\nGOMODCACHE=" + home + "/cache\n", "../cache/example.com/fork@v1.1.0/g.go": "moved\n"})
	t.Setenv("GOENV", home+"/.config/go/env")
	p.is.True(strings.HasSuffix(p.read("example.com/old/g.go"), "moved\n"))
}
