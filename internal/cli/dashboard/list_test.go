package dashboard

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-rod/rod"
	"github.com/matryer/is"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
)

func TestTitle(t *testing.T) {
	for text, want := range map[string]string{
		"# Task\n\nFix the **cart** in `total.go`.\nMore.":       "Fix the cart in total.go.",
		"\uFEFF# Task\r\n## Goal\r\n- [ ] Round half up\r\n":     "Round half up",
		"---\ntitle: x\n---\n<!-- template -->\nTask:\n> Do it.": "Do it.",
		"## Bug in the shop\n\nSee [this](https://a.test/1).":    "Bug in the shop: See this.",
		"```go\nfunc f() {}\n```":                                "func f() {}",
		"Open __init__.py, then rm *.o a*.c **/*.go **/x":        "Open __init__.py, then rm *.o a*.c **/*.go **/x",
		"# 修复购物车总价的舍入错误":                                         "修复购物车总价的舍入错误",
		"# Task":                                                 "Task",
		"---":                                                    "---",
		"#1 bug.":                                                "#1 bug.",
		"":                                                       "",
	} {
		is.New(t).Equal(title(text), want)
	}
}

func TestSearchAndOlderRuns(t *testing.T) {
	g := newRig(t)
	g.opts.Runner = &fake.Runner{}
	shop, blog := filepath.Join(g.opts.Workdir, "shop"), filepath.Join(g.opts.Workdir, "blog")
	run := func(id, dir, request string, step fake.Step) {
		g.NoErr(os.MkdirAll(dir, 0o700))
		g.opts.RunID, g.opts.Workdir, g.opts.Browser = id, dir, cueline.BrowserFunc(step)
		g.run("# Task\n\n" + request)
	}
	run("oldest", shop, "Fix the Cart total.", fake.Complete("Done."))
	run("stuck", shop, "Fix the login.", fake.Blocked("No."))
	run("asks", blog, "Fix the cart link.", fake.Ask("Which?"))
	for i := range finishedShown {
		run(fmt.Sprint("post", i), blog, fmt.Sprint("Write post ", i), fake.Complete("Done."))
	}
	b := g.open("/")
	lists := func(ids string) {
		t.Helper()
		b.until(`(ids) => [...document.querySelectorAll(".listed li")].map((row) => row.id.slice(7)).join(" ") === ids`, ids)
	}
	choose := func(name, option string) {
		g.NoErr(b.see("select[name="+name+"]", "").Select([]string{option}, true, rod.SelectorTypeText))
	}

	b.see("#listed-post7", "Write post 7")
	b.see("#listed-post7 .project", "blog")
	b.eval(`() => document.querySelector("#older").scrollIntoView()`)
	place := b.eval(`() => scrollY`)
	b.click("#older", "Show 2 older runs")
	b.see("#listed-oldest", "Fix the Cart total.")
	g.True(place != "0" && b.eval(`() => scrollY`) == place)

	b.fill("#search input", "cart FIX")
	lists("asks oldest")
	g.Equal(b.eval(`() => document.activeElement.value`), "cart FIX")
	choose("project", "shop")
	lists("oldest")
	choose("status", "Blocked")
	b.see("main", "No run matches")

	g.NoErr(b.page.Navigate(g.url("/", "project", shop, "status", "blocked")))
	lists("stuck")
	choose("project", "All projects")
	choose("status", "Needs you")
	lists("asks")
	g.has(b.eval(`() => location.search`), "status=waiting")
}
