package cueline_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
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

// codeBlocks returns the text of a page's blocks in one language.
func codeBlocks(is *is.I, page, language string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(manual(is)[filepath.Join("docs", page)], -1) {
		blocks = append(blocks, match[1])
	}
	is.True(len(blocks) > 0)
	return blocks
}

// vet checks a program in a module of this repository. M stands for the main module's path.
func vet(t *testing.T, dir, imports, program string) {
	file := filepath.Join(t.TempDir(), "main.go")
	is.New(t).NoErr(os.WriteFile(file, []byte("package main; import ("+strings.ReplaceAll(imports, `"M`, `"`+module)+");"+program), 0o600))
	if out, err := exec.Command("go", "-C", dir, "vet", file).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestTheEmbeddingPageCompiles(t *testing.T) {
	vet(t, ".", `"context"; "errors"; "fmt"; "log"; "M"; "M/adapters/openai"; "M/controller"; "M/envelope"`, strings.Join(codeBlocks(is.New(t), "embedding.md", "go"), ""))
}

func TestTheTemporalPageCompiles(t *testing.T) {
	if os.Getenv("CI") == "" {
		t.Skip("builds Temporal's SDK, which only CI should have to fetch")
	}
	program := "var (ctx context.Context; c client.Client; home string; r cueline.Runner)\n"
	for _, block := range codeBlocks(is.New(t), "temporal.md", "go") {
		program += "func _() {\n" + block + "_, _ = r, err\n}\n"
	}
	vet(t, "adapters/temporal", `"context"; "go.temporal.io/sdk/client"; "M"; "M/adapters/temporal"; "M/routing"; "M/runner"`, program)
}

func TestTheProtocolPagesReplyFinishesARun(t *testing.T) {
	g := onDisk(t, fake.Wait(), func(_ context.Context, turn cueline.Turn) (string, error) {
		return strings.ReplaceAll(codeBlocks(is.New(t), "protocol.md", "reply")[0], "msg_5f1c", turn.RequestID), nil
	})
	g.opts.RunID = "nightly"
	g.write("sum.go", "\treturn a - b\n")
	g.completes(g.start())
	g.Equal(g.read("sum.go"), "\treturn a + b\n")
}
