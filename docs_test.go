package cueline_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/matryer/is"
)

// manual returns the text of each page by its path.
func manual(is *is.I) map[string]string {
	paths, err := filepath.Glob("docs/*.md")
	is.NoErr(err)
	pages := map[string]string{}
	for _, path := range append(paths, "README.md") {
		text, err := os.ReadFile(path)
		is.NoErr(err)
		pages[path] = string(text)
	}
	return pages
}

func TestEveryErrorCodeIsDocumented(t *testing.T) {
	is := is.New(t)
	var all string
	for _, text := range manual(is) {
		all += text
	}
	declaration, found := regexp.MustCompile(`\b[cC]ode\w* +(?:\S+ +)?= "([A-Z]+_[A-Z_]+)"`), 0
	for path := range strings.Lines(goList(t, "-f", `{{range .GoFiles}}{{$.Dir}}/{{println .}}{{end}}`, "./...")) {
		source, err := os.ReadFile(strings.TrimSuffix(path, "\n"))
		is.NoErr(err)
		for _, match := range declaration.FindAllStringSubmatch(string(source), -1) {
			if found++; !strings.Contains(all, "`"+match[1]+"`") {
				t.Errorf("no page names %s", match[1])
			}
		}
	}
	is.True(found > 50) // the pattern still finds the declarations
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages := manual(is.New(t))
	for path, text := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^):#]+\.\w+|[^):#]*/[^):#]+)(?:#([^)]+))?\)`).FindAllStringSubmatch(text, -1) {
			target, heading := filepath.Join(filepath.Dir(path), link[1]), strings.ReplaceAll(link[2], "-", " ")
			if _, err := os.Stat(target); err != nil || heading != "" && !strings.Contains(strings.ToLower(pages[target]), "# "+heading+"\n") {
				t.Errorf("%s: %s leads nowhere", path, link[0])
			}
		}
	}
}

func TestTheEmbeddingPageCompiles(t *testing.T) {
	is := is.New(t)
	_, program, _ := strings.Cut(manual(is)[filepath.Join("docs", "embedding.md")], "```go\n")
	program, _, _ = strings.Cut(program, "```")
	imports := `package main; import ("context"; "errors"; "fmt"; "log"; "M"; "M/adapters/openai"; "M/controller");`
	file := filepath.Join(t.TempDir(), "main.go")
	is.NoErr(os.WriteFile(file, []byte(strings.ReplaceAll(imports, `"M`, `"`+module)+program), 0o600))
	if out, err := exec.Command("go", "vet", file).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
