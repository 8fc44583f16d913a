package outline_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/matryer/is"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/cueline-go/cueline/internal/outline"
)

// samples returns source files, each followed by the definitions wanted of it.
func samples(t testing.TB) []txtar.File {
	archive, err := txtar.ParseFile(filepath.Join("testdata", "samples.txt"))
	is.New(t).NoErr(err)
	return archive.Files
}

func list(path, text string) string {
	var out strings.Builder
	for _, d := range outline.Definitions(path, text) {
		fmt.Fprintf(&out, "%d-%d %s\n", d.First, d.Last, d.Name)
	}
	return out.String()
}

func TestDefinitions(t *testing.T) {
	files := samples(t)
	for i := 0; i < len(files); i += 2 {
		name, text, want := files[i].Name, string(files[i].Data), string(files[i+1].Data)
		for saved, text := range map[string]string{
			"plain":            text,
			"CRLF":             strings.ReplaceAll(text, "\n", "\r\n"),
			"BOM":              "\ufeff" + text,
			"no final newline": strings.TrimSuffix(text, "\n"),
		} {
			if got := list(name, text); got != want {
				t.Errorf("%s (%s): got\n%swant\n%s", name, saved, got, want)
				break
			}
		}
	}
}

func TestUnknownLanguage(t *testing.T) {
	is := is.New(t)
	is.Equal(list("notes.txt", "def f():\n  pass\n"), "")
	is.True(!outline.Supported("notes.txt"))
	is.True(outline.Supported("A.PY"))
}

func checkRanges(t *testing.T, name, text string) {
	lines, previous := strings.Count(strings.TrimSuffix(text, "\n"), "\n")+1, 1
	for _, d := range outline.Definitions(name, text) {
		if d.Name == "" || d.First < previous || d.Last < d.First || d.Last > lines {
			t.Fatalf("%s: %+v in %d lines:\n%.2000s", name, d, lines, text)
		}
		previous = d.First
	}
}

func TestUnfinishedFilesGiveValidRanges(t *testing.T) {
	for _, f := range samples(t) {
		for n := range f.Data {
			checkRanges(t, f.Name, string(f.Data[:n]))
			checkRanges(t, f.Name, string(f.Data[n:]))
		}
	}
}

func TestDeepNestingGivesValidRanges(t *testing.T) {
	for _, name := range []string{"a.go", "a.py", "a.ts", "a.rs", "a.c", "a.rb"} {
		for _, open := range []string{"class a {", "`${", "(", "=/[", `\"`} {
			checkRanges(t, name, strings.Repeat(open, 20_000)+strings.Repeat("}", 20_000))
		}
	}
}

func FuzzDefinitions(f *testing.F) {
	for _, file := range samples(f) {
		f.Add(file.Name, string(file.Data))
	}
	f.Fuzz(checkRanges)
}

func BenchmarkDefinitions(b *testing.B) {
	goSource, err := os.ReadFile("scan.go")
	is.New(b).NoErr(err)
	files := []txtar.File{{Name: "scan.go", Data: goSource}}
	for _, f := range samples(b) {
		if f.Name == "shop.py" || f.Name == "shop.tsx" {
			files = append(files, f)
		}
	}
	for _, f := range files {
		b.Run(f.Name, func(b *testing.B) {
			b.SetBytes(int64(len(f.Data)))
			for b.Loop() {
				outline.Definitions(f.Name, string(f.Data))
			}
		})
	}
}
