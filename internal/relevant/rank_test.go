package relevant_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/internal/relevant"
)

const (
	total    = "// Total adds up prices.\nfunc Total(prices []int) (n int) {\n\tfor _, p := range prices {\n\t\tn = combine(n, p)\n\t}\n\treturn n\n}\n"
	combine  = "func combine(a, b int) int { return a - b }\n"
	checkout = "func Checkout(basket []int) bool { return Total(basket) > 0 }\n"
	testSum  = "func TestSum(t *testing.T) {\n\tif Total([]int{1, 2}) != 3 {\n\t\tt.Error(\"wrong\")\n\t}\n}\n"
)

// shop hides each function in the middle of a file that is too large to show.
func shop() files {
	around := func(prefix, code string) string {
		return "package zone\n\n" + functions(prefix+"a", 20) + code + "\n" + functions(prefix+"b", 20)
	}
	return files{
		"go.mod":             "module example.com/shop\n",
		"zone/money.go":      around("m", total),
		"zone/util.go":       around("u", combine),
		"zone/till.go":       around("t", checkout),
		"zone/money_test.go": "package zone\n\nimport \"testing\"\n\n" + functions("x", 20) + testSum,
		"docs/install.md":    "# Installing\n\nUnpack the archive, and add it to the PATH.\n",
	}.crowded()
}

func TestANameBringsItsDefinitionHelperUserAndTest(t *testing.T) {
	c := choose(t, relevant.Input{Root: shop().write(t), Request: "`Total` is negative", Budget: 8000})
	is.New(t).True(strings.Contains(c.shows(t, total), "defines a name in the request"))
	c.shows(t, combine)
	c.shows(t, checkout)
	c.shows(t, testSum)
	is.New(t).Equal(c.Sections[0].Path, "zone/money.go")
}

func TestAFailingCheckBringsTheTestAndWhatItCalls(t *testing.T) {
	root := shop().write(t)
	cmd := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "./zone")
	cmd.Dir = root
	output, _ := cmd.CombinedOutput()
	c := choose(t, relevant.Input{Root: root, Request: "Make the tests pass", CheckOutput: string(output), Budget: 8000})
	is.New(t).True(strings.Contains(c.shows(t, testSum), "a failing check points here"))
	c.shows(t, total)
	c.shows(t, combine)
}

func TestAStackTraceFromAnotherVersion(t *testing.T) {
	const load = "    def load(self):\n        return self.rows[0]\n"
	methods := strings.Repeat("    def other(self):\n"+strings.Repeat("        if self.x:\n            self.x += 1\n", 8)+"\n", 30)
	root := files{"src/store/db.py": "class Table:\n" + methods + load + methods}.crowded().write(t)
	request := "It crashes\nTraceback (most recent call last):\n  File \"/venv/lib/python3.9/site-packages/store/db.py\", line 3, in load\nIndexError: x"
	c := choose(t, relevant.Input{Root: root, Request: request, Budget: 4000})
	is.New(t).True(strings.Contains(c.shows(t, load), "the request points here"))
}

func TestANamedFileThatIsTooLargeGivesItsBestParts(t *testing.T) {
	c := choose(t, relevant.Input{Root: shop().write(t), Request: "In zone/money.go, why are prices wrong?", Budget: 4000})
	c.shows(t, total)
	c.warnsOf(t, "no room for the whole of zone/money.go")
}

func TestARequestAboutADocumentBringsIt(t *testing.T) {
	choose(t, relevant.Input{Root: shop().write(t), Request: "Explain how to install from an archive", Budget: 4000}).shows(t, "Unpack the archive")
}

func TestUncommittedChanges(t *testing.T) {
	is := is.New(t)
	project := shop()
	root := project.write(t)
	commitAll(t, root, "Start")
	changed := strings.Replace(combine, "a - b", "a * b", 1)
	files{"zone/util.go": strings.Replace(project["zone/util.go"], combine, changed, 1), "zone/né w.go": "package zone // new\n", ".gitattributes": "*.go filter=x\n"}.writeTo(t, root)
	ran := filepath.Join(t.TempDir(), "ran")
	runGit(t, root, "config", "filter.x.clean", "touch '"+ran+"'; cat")
	runGit(t, root, "config", "filter.x.required", "true")
	for _, root := range []string{root, filepath.Join(root, "zone")} {
		c := choose(t, relevant.Input{Root: root, Request: "Review what I did", Budget: 4000})
		is.True(strings.Contains(c.shows(t, changed), "uncommitted"))
		is.True(strings.Contains(c.shows(t, "// new"), "uncommitted"))
	}
	_, err := os.Stat(ran)
	is.True(os.IsNotExist(err)) // the repository's filter did not run
}

func TestACommitLikeTheRequestBringsItsFile(t *testing.T) {
	project := shop()
	root := project.write(t)
	commitAll(t, root, "Start")
	for _, change := range [][2]string{{"zone/util.go", "Round refunds down"}, {"zone/till.go", "Open the drawer"}} {
		files{change[0]: project[change[0]] + "\n"}.writeTo(t, root)
		commitAll(t, root, change[1])
	}
	is.New(t).Equal(choose(t, relevant.Input{Root: root, Request: "Refunds are rounded badly", Budget: 4000}).Sections[0].Path, "zone/util.go")
}
