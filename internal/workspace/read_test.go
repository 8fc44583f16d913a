package workspace

import (
	"fmt"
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
		p.is.Equal(got, want)
	}
}

func TestReadReturnsWhatItCouldBesideTheError(t *testing.T) {
	p := started(t, files{"main.go": "x\n", "bin": "\x00"})
	p.fifo("pipe")
	p.sparse("huge", maxTextBytes+1)
	for task, want := range map[string]string{
		"mian.go": "mian.go: file does not exist; did you mean main.go?", "main.go/x": "does not exist; read a folder", "main.go:5": "has only 1 line",
		"main.go:3-2": "ends before it starts", "bin": "binary", "pipe": "not a regular file", "pipe/x": "does not exist", "huge": "the limit is 32 MiB",
	} {
		got, err := p.Read(t.Context(), ".", task+"\nmain.go")
		p.fails(err, want)
		p.is.Equal(got, "==> main.go (lines 1-1 of 1) <==\nx\n")
	}
	_, err := p.Read(t.Context(), ".", " \n")
	p.fails(err, "names 0 paths")
}

func TestReadSaysWhatItCut(t *testing.T) {
	p := started(t, files{"long": strings.Repeat("fifteen letters\n", 10_000), "wide": strings.Repeat("tokenvalue1 ", 1000)})
	got, err := p.Read(t.Context(), ".", "wide\nlong\nlong:3073-\nlong:7000-\nlong:9999")
	p.is.NoErr(err)
	p.is.True(len(got) <= maxReadBytes)
	p.is.True(strings.Contains(got, "tokenvalue1 [... 8004 more bytes]\n==> long (lines 1-3072 of 10000) <=="))
	p.is.True(strings.Contains(got, "[cut here; for the rest read long:3073-10000]\n"))
	p.is.True(strings.HasSuffix(got, "[output is full; read these in another job: long:9999]\n"))
}

func TestDescribe(t *testing.T) {
	p := started(t, nil)
	p.is.Equal(p.Describe(t.Context()), "(no files)")
	p.write(files{".gitignore": "*.log", "a.log": "", "go.mod": "", "cmd/x/main.go": "", ".git/HEAD": ""})
	p.is.Equal(p.start().Describe(t.Context()), ".gitignore\ncmd/x/main.go\ngo.mod")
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

func TestSearch(t *testing.T) {
	p := started(t, files{
		"a.go": "func A()\r\nend\r\n", "sub/b.go": "\nfunc B()", "sub/c.md": "Func", "[id].ts": "func id", "bin": "func\x00", "link": "-> a.go",
	})
	p.fifo("pipe")
	for _, tc := range [][3]string{
		{".", "func", "[id].ts:1:func id\na.go:1:func A()\nsub/b.go:2:func B()\n"},
		{".", "\\(\\)$\r\n*.go", "a.go:1:func A()\nsub/b.go:2:func B()\n"},
		{".", "(?i)func\nsub/*.{md,txt}", "sub/c.md:1:Func\n"},
		{".", "func\n./*.go", "a.go:1:func A()\n"},
		{".", "func\n[id].ts", "[id].ts:1:func id\n"},
		{".", "func\nsub\nsub/b.go", "sub/b.go:2:func B()\n"},
		{"sub", "func", "b.go:2:func B()\n"},
		{".", "nothing\n**/*.go", "No match in 2 files.\n"},
	} {
		got, err := p.Search(t.Context(), tc[0], tc[1])
		p.is.NoErr(err)
		p.is.Equal(got, tc[2])
	}
	for task, want := range map[string]string{"": "empty", "f(": "RE2", "f\n[": "not a valid glob", "f\nbin": "binary", "f\npipe": "not a regular"} {
		_, err := p.Search(t.Context(), ".", task)
		p.fails(err, want)
	}
	_, err := p.Search(t.Context(), ".", "f\n"+strings.Repeat("{,}", 60)+"x")
	p.fails(err, "one glob a line")
	got, err := p.Search(t.Context(), ".", "end\nb.go\na.go")
	p.fails(err, "b.go: file does not exist")
	p.is.Equal(got, "a.go:2:end\n")
}

func TestSearchSaysWhatItCut(t *testing.T) {
	p := started(t, files{"a.min": strings.Repeat("x ", 5000) + "needle" + strings.Repeat(" y", 5000)})
	p.sparse("b.huge", maxTextBytes+1)
	for i := range 5 {
		p.write(files{fmt.Sprint("f", i): strings.Repeat("needle\n", 60)})
	}
	got, err := p.Search(t.Context(), ".", "needle")
	p.is.NoErr(err)
	p.is.Equal(strings.Count(got, "needle"), maxMatches)
	p.is.True(len(got) < 4000)
	for _, note := range []string{"a.min:1:[...]", "[more matches in f0 from line 51 on]", "[stopped after 200 matches", "not searched: b.huge]"} {
		p.is.True(strings.Contains(got, note))
	}
}
