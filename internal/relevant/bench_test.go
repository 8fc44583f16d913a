package relevant_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/internal/relevant"
)

// copyOfGo makes a repository of n files from Go's own source, which it repeats
// as often as needed.
func copyOfGo(b *testing.B, n int) (root string, bytes int64) {
	is := is.New(b)
	out, err := exec.Command("go", "env", "GOROOT").Output()
	is.NoErr(err)
	source := os.DirFS(filepath.Join(strings.TrimSpace(string(out)), "src"))
	root = files{}.write(b)
	for round := 0; n > 0; round++ {
		is.NoErr(fs.WalkDir(source, ".", func(name string, _ fs.DirEntry, err error) error {
			if err != nil || n == 0 || !strings.HasSuffix(name, ".go") || strings.Contains(name, "vendor/") {
				return err
			}
			if data, err := fs.ReadFile(source, name); err == nil { // a folder may end in .go too
				files{fmt.Sprintf("copy%d/%s", round, name): string(data)}.writeTo(b, root)
				n, bytes = n-1, bytes+int64(len(data))
			}
			return nil
		}))
	}
	commitAll(b, root, "Start")
	return root, bytes
}

func BenchmarkChoose(b *testing.B) {
	request := "Reader.ReadSlice loses the last line when the buffer is full\n" +
		"Reading a compressed archive through a small buffer returns an unexpected error at the end of the file. " +
		"The header is parsed correctly, but `ReadString` then gives an empty string and no value for the remaining bytes."
	for _, n := range []int{5000, 50_000} {
		b.Run(fmt.Sprint(n, " files"), func(b *testing.B) {
			root, bytes := copyOfGo(b, n)
			b.SetBytes(bytes)
			for b.Loop() {
				choose(b, relevant.Input{Root: root, Request: request, Budget: 52_000})
			}
			var stats runtime.MemStats
			runtime.ReadMemStats(&stats)
			b.ReportMetric(float64(stats.Sys>>20), "peak-MiB")
			b.ReportMetric(float64(bytes>>20), "source-MiB")
		})
	}
}
