//go:build unix

package e2e

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/testing/testenv"
	"github.com/cueline-go/cueline/runner"
)

var update = flag.Bool("update", false, "write the commands' output into the guide and the README")

func replaceInCart(old, with string) envelope.JobSpec {
	return envelope.JobSpec{Key: "fix", Lane: "edit", Task: "cart.go\n<<<<<<< SEARCH\n" + old + "\n=======\n" + with + "\n>>>>>>> REPLACE\n"}
}

// guideController gives the guide's replies, one after the other.
func guideController() script {
	const rounded = "\treturn (cents*(100-percent) + 50) / 100"
	steps := []fake.Step{
		fake.Finish("Discounted cut off the fraction of a cent. It now rounds to the nearest one.", replaceInCart("\treturn cents * (100 - percent) / 100", rounded)),
		fake.Ask("Should a percentage over 100 be an error, or count as 100?"),
		fake.Finish("A percentage over 100 now counts as 100.", replaceInCart(rounded, "\tpercent = min(percent, 100)\n"+rounded)),
	}
	var asked atomic.Int32
	next := func(ctx context.Context, turn cueline.Turn) (string, error) { return steps[asked.Add(1)-1](ctx, turn) }
	return script{next, next}
}

// TestTheDocsTranscriptsAreReal runs each command of a page's console blocks.
func TestTheDocsTranscriptsAreReal(t *testing.T) {
	t.Parallel()
	if runner.NewProcess(t.TempDir()).CanSandbox(t.Context()) != nil { // init would say so
		testenv.Missing(t, "a working sandbox")
	}
	block, prompt := regexp.MustCompile("(?s)```console\n(.*?)```"), regexp.MustCompile(`(?m)^\$ (.*)$`)
	volatile := regexp.MustCompile(`\d\d:\d\d:\d\d|run_[0-9a-f]+|\b[0-9a-f]{7,}\b|(\d+m ?)?[\d.]+m?s\b|\d+ characters|127\.0\.0\.1:\d+`)
	cache := filepath.Join(t.TempDir(), "cache") // shared, so that Go's own packages are compiled once
	for _, page := range []string{"docs/guide.md", "README.md"} {
		u, path := newUser(t), filepath.Join(testenv.Root(t), page)
		u.NoErr(os.CopyFS(u.path("user/shop"), os.DirFS(filepath.Join(testenv.Root(t), "examples", "testdata", "shop"))))
		u.env = []string{
			"PATH=" + filepath.Dir(binary) + string(filepath.ListSeparator) + os.Getenv("PATH"), "XDG_CACHE_HOME=" + cache,
			"CUELINE_CONFIG=", "CUELINE_CONTROLLER=openai", "CUELINE_MODEL=scripted", "CUELINE_BASE_URL=" + guideController().serve(t)[4],
		}
		shell := func(line string) string {
			cmd := u.command()
			cmd.Path, cmd.Args, cmd.Dir = "/bin/sh", []string{"sh", "-c", line}, u.path("user/shop")
			out, _ := cmd.CombinedOutput() // a pause is no success, and its output is compared too
			return strings.ReplaceAll(string(out), u.path("user"), "~")
		}
		shell("git config --global user.name You; git config --global user.email you@example.com; git init -b main; git add .; git commit -m Start")

		text, err := os.ReadFile(path)
		u.NoErr(err)
		u.True(block.Match(text))
		actual := block.ReplaceAllStringFunc(string(text), func(shown string) (ran string) {
			for _, command := range prompt.FindAllStringSubmatch(shown, -1) {
				ran += command[0] + "\n" + shell(command[1])
			}
			if ran = "```console\n" + ran + "```"; !*update && volatile.ReplaceAllString(ran, "#") != volatile.ReplaceAllString(shown, "#") {
				t.Errorf("%s shows\n%s\nbut the commands print\n%s\nIf that is right, run this test with -update.", page, shown, ran)
			}
			return ran
		})
		if *update {
			u.NoErr(os.WriteFile(path, []byte(actual), 0o644))
		}
	}
}

// Each other command that the docs show must at least exist, with its flags.
func TestTheDocsCommandsParse(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	pages, err := filepath.Glob(filepath.Join(testenv.Root(t), "docs", "*.md"))
	u.NoErr(err)
	command, flagName := regexp.MustCompile("(?m)(?:^|`)cueline ([a-z]+)\\b([^`\n|#]*)"), regexp.MustCompile(`(?:^| |\[)(--[a-z-]+)`)
	help, found := map[string]string{}, 0
	for _, page := range append(pages, filepath.Join(testenv.Root(t), "README.md")) {
		text, err := os.ReadFile(page)
		u.NoErr(err)
		for _, match := range command.FindAllStringSubmatch(inCode(string(text)), -1) {
			name := match[1]
			if words := strings.Fields(match[2]); name == "config" && len(words) > 0 {
				name += " " + words[0]
			}
			if found++; help[name] == "" {
				help[name] = u.cueline(append(strings.Fields(name), "--help")...)
			}
			if !strings.Contains(help[name], "cueline "+name) {
				t.Errorf("%s: there is no command %q", filepath.Base(page), name)
			}
			for _, flag := range flagName.FindAllStringSubmatch(regexp.MustCompile(`"[^"]*"`).ReplaceAllString(match[2], ""), -1) {
				if !regexp.MustCompile(flag[1] + `[ \[]`).MatchString(help[name]) {
					t.Errorf("%s: cueline %s has no flag %s", filepath.Base(page), name, flag[1])
				}
			}
		}
	}
	u.True(found > 80) // the pattern still finds them
}

// inCode returns a page's shell blocks and inline code, each on lines of its own.
func inCode(page string) string {
	var code []string
	for _, match := range regexp.MustCompile("(?s)```(\\w*)\n(.*?)```|`([^`\n]+)`").FindAllStringSubmatch(page, -1) {
		if match[1] == "sh" || match[3] != "" {
			code = append(code, match[2]+match[3])
		}
	}
	return strings.Join(code, "\n")
}
