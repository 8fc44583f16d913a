package builtin

import (
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestRead(t *testing.T) {
	p := started(t, files{
		"src/a.go": "1\n2\n3\n4", "dos": "\xef\xbb\xbfx\r\ny\r\n", "wide": "\xfe\xff\x00\xe9", "empty": "", "odd:1": "colon\n", "new\nline": "n\n", "link": "-> src/a.go",
	})
	for task, want := range map[string]string{
		"a.go":             "==> a.go (lines 1-4 of 4) <==\n1\n2\n3\n4\n",
		"a.go:2-3\r\n\r\n": "==> a.go (lines 2-3 of 4) <==\n2\n3\n",
		"a.go:3-\n a.go:1": "==> a.go (lines 3-4 of 4) <==\n3\n4\n==> a.go (lines 1-1 of 4) <==\n1\n",
		"../link:4-99":     "==> a.go (lines 4-4 of 4) <==\n4\n",
		"../dos":           "==> ../dos (lines 1-2 of 2) <==\nx\ny\n",
		"../wide":          "==> ../wide (lines 1-1 of 1) <==\né\n",
		"../empty":         "==> ../empty (empty) <==\n",
		"../odd:1":         "==> ../odd:1 (lines 1-1 of 1) <==\ncolon\n",
		`"../new\nline":1`: "==> \"../new\\nline\" (lines 1-1 of 1) <==\nn\n",
		".":                "==> ./ <==\na.go\n",
	} {
		got, err := p.Read(t.Context(), "src", task)
		p.is.NoErr(err)
		p.is.Equal(got.Output, want)
	}
}

func TestReadReturnsWhatItCouldBesideTheError(t *testing.T) {
	p := started(t, files{"main.go": "x\n", "bin": "\x00"})
	p.fifo("pipe")
	p.sparse("huge", maxFileBytes+1)
	for task, want := range map[string]string{
		"mian.go": "mian.go: file does not exist; did you mean main.go?", "main.go/x": "does not exist; read a folder", "main.go:5": "has only 1 line",
		"main.go:3-2": "ends before it starts", "bin": "binary", "pipe": "not a regular file", "pipe/x": "does not exist", "huge": "the limit is 32 MiB",
	} {
		got, err := p.Read(t.Context(), ".", task+"\nmain.go")
		p.fails(err, want)
		p.is.Equal(got.Output, "==> main.go (lines 1-1 of 1) <==\nx\n")
	}
	_, err := p.Read(t.Context(), ".", " \n")
	p.fails(err, "names 0 paths")
}

func TestReadSaysWhatItCut(t *testing.T) {
	wide := strings.Repeat("x", 10_000)
	p := started(t, files{"long": strings.Repeat("fifteen letters\n", 20_000), "wide": wide, "z": ""})
	p.is.Equal(p.read("wide"), "==> wide (lines 1-1 of 1) <==\n"+wide[:4000]+"[... 6000 more bytes]\n")
	p.is.Equal(p.read("wide:1"), "==> wide (lines 1-1 of 1) <==\n"+wide+"\n")
	p.seen = map[string]string{}
	got := p.read("*\nlong:19999")
	p.is.True(len(got) < 256<<10)
	p.is.True(strings.HasPrefix(got, "==> long (lines 1-14848 of 20000) <=="))
	p.is.True(strings.HasSuffix(got, "[cut here; for the rest read long:14849-20000]\n[output is full; read these in another job: wide, z, long:19999]\n"))
	p.is.Equal(len(p.seen), 1) // only what was shown
}

// headings returns what read showed, without the text.
func headings(output string) string {
	var names []string
	for _, m := range regexp.MustCompile(`(?m)^==> (.*?)(?: \(lines (\d+-\d+) of \d+\))? <==$`).FindAllStringSubmatch(output, -1) {
		names = append(names, strings.TrimSuffix(m[1]+":"+m[2], ":"))
	}
	return strings.Join(names, " ")
}

func TestReadGlobsAndSymbols(t *testing.T) {
	p := started(t, files{
		".gitignore": "*.gen.go\nClose", "x.gen.go": "package x\nfunc Open() {}\n", "a.png": "\x00", "app/[id]/page.ts": "export function Open() {\n}\n",
		"db/db.go": "package db\n\n// Open opens.\nfunc Open() {\n}\n\ntype DB struct{}\n\nfunc (DB) Close() {}\n",
		"pool.py":  "class Pool:\n    def close(self):\n        pass\n",
	})
	for task, want := range map[string]string{
		"*.go": "db/db.go:1-9", "*.{py,go}:1": "db/db.go:1-1 pool.py:1-1", "./*.py\npool.py": "pool.py:1-3", "app/[id]/*.ts": "app/[id]/page.ts:1-2",
		"db/db.go:Open": "db/db.go:3-5", "db/db.go#DB.Close": "db/db.go:9-9", "pool.py::Pool::close": "pool.py:2-3", "db:Close": "db/db.go:9-9",
		"Open": "app/[id]/page.ts:1-2 db/db.go:3-5", "*.go:Open": "db/db.go:3-5", "db.Open()": "db/db.go:3-5", "Close": "db/db.go:9-9", "Pool::close": "pool.py:2-3",
		"- `db/db.go:3-4`": "db/db.go:3-4", "db/db.go:4:6": "db/db.go:4-4", "db/db.go#L3-L5": "db/db.go:3-5",
	} {
		p.is.Equal(task+" "+headings(p.read(task)), task+" "+want)
	}
	p.is.Equal(p.read("*.png"), "[not shown: a.png (binary)]\n")
	for task, want := range map[string]string{
		"*.rs": "no file matches; read a folder", "*.gen.go": "those that git ignores", "db/db.go:Opne": "the file has Open, DB, DB.Close",
		"db:Nope": "no definition of Nope", ".gitignore:Open": "search it for Open", "Nope": "does not exist",
	} {
		_, err := p.Read(t.Context(), ".", task)
		p.fails(err, want)
	}
}

func TestWalkAndLoadAgreeWithRead(t *testing.T) {
	p := started(t, files{".gitignore": "*.log", "a.log": "", "d/cfg": "\ufefftoken: " + token + "\r\nend", "link": "-> d", ".git/HEAD": ""})
	var paths []string
	p.is.NoErr(p.Walk(t.Context(), func(e Entry) error {
		f, err := e.Load()
		paths = append(paths, e.Path)
		p.is.Equal(f.Excerpt(1, 99), p.read(e.Path))
		p.is.Equal(f.Version, p.seen[e.Path])
		return err
	}))
	p.is.Equal(paths, []string{".gitignore", "d/cfg"})
	f, err := p.Load("link/cfg")
	p.is.NoErr(err)
	p.is.Equal([]string{f.Path, f.Text, f.Version}, []string{"d/cfg", "token: [masked]\nend\n", Version([]byte(p.files()["d/cfg"]))})
	p.is.Equal(p.Walk(t.Context(), func(Entry) error { return fs.SkipAll }), fs.SkipAll)
}

func TestDescribe(t *testing.T) {
	p := started(t, nil)
	p.is.Equal(p.Describe(t.Context()), "(no files)")
	p.write(files{".gitignore": "*.log", "a.log": "", "go.mod": "", "cmd/x/main.go": "", ".git/HEAD": ""})
	p.is.Equal(p.reopen().Describe(t.Context()), ".gitignore\ncmd/x/main.go\ngo.mod")
	for i := range 300 {
		p.write(files{fmt.Sprint("big/file", i): ""})
	}
	p.is.Equal(p.Describe(t.Context()), ".gitignore\nbig/ (300 items)\ncmd/x/main.go\ngo.mod")
	for i := range 300 {
		p.write(files{fmt.Sprint("dir", i, "/file"): ""})
	}
	got := p.Describe(t.Context())
	p.is.True(len(got) <= 1500)
	p.is.True(strings.HasSuffix(got, "more not listed; search with a glob finds them]"))
}

func TestAFolderThatCannotBeReadIsNamed(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("root can read everything")
	}
	p := started(t, files{"a": "", "closed/b": ""})
	p.is.NoErr(os.Chmod(p.path("closed"), 0))
	t.Cleanup(func() { p.is.NoErr(os.Chmod(p.path("closed"), 0o700)) })
	p.is.Equal(p.Describe(t.Context()), "a\nclosed/ (unreadable)")
	p.is.Equal(p.search("x"), "No match in 1 file.\n[not searched: closed (permission denied)]\n")
}
