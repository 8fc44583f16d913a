package builtin

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

func TestSearch(t *testing.T) {
	p := started(t, files{
		"a.go": "func A()\r\nend\r\n", "sub/b.go": "\nfunc B()", "sub/c.md": "Func", "[id].ts": "func id", "bin": "func\x00", "link": "-> a.go",
	})
	p.fifo("pipe")
	for _, tc := range [][3]string{
		{".", "func", "[id].ts:1:func id\na.go:1:func A()\nsub/b.go:2:func B()\n[not searched: bin (binary), link (a link; name it to follow it)]\n"},
		{".", "\\(\\)$\r\n*.go", "a.go:1:func A()\nsub/b.go:2:func B()\n"},
		{".", "(?i)func\nsub/*.{md,txt}", "sub/c.md:1:Func\n"},
		{".", "func\n./*.go", "a.go:1:func A()\n"},
		{".", "func\n[id].ts", "[id].ts:1:func id\n"},
		{".", "func\nsub\nsub/b.go", "sub/b.go:2:func B()\n"},
		{"sub", "func", "b.go:2:func B()\n"},
		{".", "func\n*.rs", "No file was searched.\n[not searched: *.rs (matches no file)]\n"},
		{".", "nothing\n**/*.go", "No match in 2 files.\n"},
	} {
		got, err := p.Search(t.Context(), tc[0], tc[1]+"\n-C 0")
		p.is.NoErr(err)
		p.is.Equal(got.Output, tc[2])
	}
	for task, want := range map[string]string{"": "empty", "f(": "RE2", "\bf\b": "U+0008 (backspace)", "f\n[": "not a valid glob", "f\nbin": "binary", "f\npipe": "not a regular"} {
		_, err := p.Search(t.Context(), ".", task)
		p.fails(err, want)
	}
	_, err := p.Search(t.Context(), ".", "f\n"+strings.Repeat("{,}", 60)+"x")
	p.fails(err, "one glob a line")
	got, err := p.Search(t.Context(), ".", "end\nb.go\na.go\n-C0")
	p.fails(err, "b.go: file does not exist")
	p.is.Equal(got.Output, "a.go:2:end\n")
}

func TestSearchSaysWhatItCut(t *testing.T) {
	p := started(t, files{"a.min": strings.Repeat("x ", 5000) + "needle" + strings.Repeat(" y", 5000)})
	p.sparse("b.huge", maxFileBytes+1)
	for i := range 5 {
		p.write(files{fmt.Sprint("f", i): strings.Repeat("needle\n", 60)})
	}
	got := p.search("needle")
	p.is.Equal(strings.Count(got, "needle"), maxMatches)
	p.is.True(len(got) < 4000)
	for _, note := range []string{"a.min:1:[...]", "[more matches in f0 from line 51 on]", "[stopped after 200 matches", "not searched: b.huge (too large"} {
		p.is.True(strings.Contains(got, note))
	}
}

func TestSearchShowsContext(t *testing.T) {
	p := started(t, files{"a": "1\nhit\n3\nhit\n5\n6\n7\nhit\n", "b": "hit\n", "long": strings.Repeat("\n", 20) + "rare\n" + strings.Repeat("\n", 20)})
	p.is.Equal(p.search("hit\n-C 1"), "a-1-1\na:2:hit\na-3-3\na:4:hit\na-5-5\n--\na-7-7\na:8:hit\n--\nb:1:hit\n")
	p.is.Equal(strings.Count(p.search("rare"), "\n"), 17)
}

func TestSearchSeesFilesAsTheyAreShown(t *testing.T) {
	p := started(t, files{"keys.js": "// joins two ids\nexport const join = (a, b) => a + '\x00' + b;\n", "doc": "<CueLineControl>\n", "key.pem": privateKey + "after\n"})
	p.is.Equal(p.search("const join\n-C 0"), "keys.js:2:export const join = (a, b) => a + '\uFFFD' + b;\n")
	p.is.Equal(p.search("&lt;CueLine"), "doc:1:<CueLineControl>\n")
	p.is.Equal(p.search("after\n-C 2"), "key.pem-4-[masked]\nkey.pem-5------END PRIVATE KEY-----\nkey.pem:6:after\n")
	p.is.Equal(p.search(regexp.QuoteMeta(strings.Fields(privateKey)[4][:10])), "No match in 3 files.\n[not searched: masked secrets in 1 file]\n")
	p.is.Equal(p.read("key.pem:3"), "==> key.pem (lines 3-3 of 6) <==\n[masked]\n")
}
