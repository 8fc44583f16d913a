package cueline_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/matryer/is"
)

const module = "github.com/cueline-go/cueline"

// layers orders the packages from the bottom up, by their paths in the module.
// A package may import its own layer and those below.
var layers = [][]string{
	{"/internal"},
	{"/envelope", "/eventlog", "/runner"},
	{"/routing"},
	{"/controller"},
	{""},
	{"/adapters", "/receipt"},
	{"/internal/cli"},
	{"/cmd", "/examples", "/internal/testing/bench", "/internal/testing/e2e", "/internal/testing/testbrowser"},
}

func layerOf(t *testing.T, pkg string) int {
	path := strings.TrimPrefix(pkg, module)
	layer := -1 // the last match, so that /internal/cli is not /internal
	for i, roots := range layers {
		if slices.ContainsFunc(roots, func(root string) bool { return path == root || root != "" && strings.HasPrefix(path, root+"/") }) {
			layer = i
		}
	}
	if layer < 0 {
		t.Fatalf("%s has no layer; give it one", pkg)
	}
	return layer
}

func goList(t *testing.T, args ...string) string {
	out, err := exec.Command("go", append([]string{"list", "-buildvcs=false"}, args...)...).Output()
	is.New(t).NoErr(err)
	return string(out)
}

func TestImportsRunOneWay(t *testing.T) {
	for line := range strings.Lines(goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")) {
		packages := strings.Fields(line)
		for _, imported := range packages[1:] {
			if strings.HasPrefix(imported, module) && layerOf(t, imported) > layerOf(t, packages[0]) {
				t.Errorf("%s imports %s, which is above it", packages[0], imported)
			}
		}
	}
}

func TestAProgramLinksOnlyTheAdaptersThatItImports(t *testing.T) {
	linked := goList(t, "-deps", ".", "./adapters/fake", "./adapters/command", "./adapters/relay", "./receipt")
	for _, heavy := range []string{"go-rod", "jackc", "openai", "modelcontextprotocol", "spf13", "temporal"} {
		if strings.Contains(linked, heavy) {
			t.Errorf("the core links %s", heavy)
		}
	}
}

// The linter forbids the clock and the few functions of these packages that do I/O.
func TestTheCoreImportsNothingForIO(t *testing.T) {
	allowed := strings.Fields(`bytes cmp context crypto/sha256 encoding/hex encoding/json errors fmt maps path path/filepath
		regexp slices strings time unicode unicode/utf8 /controller/runstate /envelope /eventlog /internal/failures /internal/filetree /routing /runner
		github.com/bmatcuk/doublestar/v4`)
	for imported := range strings.FieldsSeq(goList(t, "-f", `{{join .Imports " "}}`, "./controller/internal/core", "./controller/runstate", "./internal/filetree")) {
		if !slices.Contains(allowed, strings.TrimPrefix(imported, module)) {
			t.Errorf("the core imports %s", imported)
		}
	}
}
