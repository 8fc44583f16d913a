package checkpoint

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/cueline-go/cueline/internal/workspace/ignore"
)

func TestRulesAgreeWithGit(t *testing.T) {
	names := []string{"a", "b.log", "c1", "{x,y}", "x", "#n", "!n", "sp ", "[z]", "é"}
	tree := files{}
	for _, dir := range []string{"", "d/", "d/d/", "d/e/", "e/", "e/a.d/", "e/d/f/"} {
		for _, name := range names {
			tree[dir+name] = "."
		}
	}
	pool := []string{
		"a", "/a", "a/", "*.log", "d", "d/", "/d", "d/*", "d/**", "d/**/", "**/d", "**/d/a", "d/**/a", "e/**/f/", "*", "*/", "/*",
		"**", "*/a", "?", "c[0-9]", "c[!0-9]", "[^a]", "c[[:digit:]]", "[[:alpha:]]", "[[:punct:]]n", "{x,y}", "{x,*}", `\#n`, "#n",
		`\!n`, `sp\ `, "sp ", "a  ", `\[z\]`, "[z", "*[]]", "d/e", "e/*.d", "b**g", "d**", "é", `a\`, "/", "d/*/", "**/", "/**/x",
	}
	p := newProject(t, tree)
	p.git("init", "-q")
	random := rand.New(rand.NewPCG(1, 2))
	pick := func() (text string) {
		for range random.IntN(4) {
			text += []string{"", "", "!"}[random.IntN(3)] + pool[random.IntN(len(pool))] + "\n"
		}
		return text
	}
	for i := range len(pool) + 80 {
		rules := files{".gitignore": pick(), "d/.gitignore": pick(), ".git/info/exclude": pick()}
		if i < len(pool) {
			rules = files{".gitignore": pool[i]}
		}
		p.write(rules)
		p.start()
		seen := records(p.git("ls-files", "-z", "--others", "--exclude-standard"))
		for name := range tree {
			if ignored := p.rules().IgnoresPath(name, false); ignored == slices.Contains(seen, name) {
				t.Errorf("%q: ignored is %t, unlike in git, under %q", name, ignored, rules)
				break
			}
		}
	}
}

func TestRulesComeFromEverySource(t *testing.T) {
	p := newProject(t, files{
		".gitignore": "\xef\xbb\xbf*.outer\r\n/app/anchored\r\nvendor/\r\n", "app/.gitignore": "caf\xe9\n!keep.outer\n",
		"app/main": "", "app/a.outer": "", "app/keep.outer": "", "app/anchored": "", "app/sub/anchored": "", "app/caf\xe9": "",
		"app/a.global": "", "app/a.local": "", "app/vendor/tracked": "", "app/vendor/stray": "",
		"app/sub/.gitignore": "\xff\xfew\x00\r\x00\n\x00", "app/sub/w": "",
		"app/nested/a.outer": "", "app/nested/.gitignore": "*.own", "app/nested/a.own": "", "app/nested/a.global": "",
		"app/vendor/module/code": "",
	})
	p.is.NoErr(os.WriteFile(filepath.Join(os.Getenv("HOME"), "excludes"), []byte("*.global"), 0o600))
	p.git("config", "--global", "core.excludesFile", "~/excludes")
	p.git("init", "-q")
	p.write(files{".git/info/exclude": "*.local"})
	p.commit("app/nested")
	p.commit("app/vendor/module")
	p.git("add", "-f", "app/vendor/tracked", "app/vendor/module")
	p.cfg.Root = p.path("app")
	p.is.Equal(p.start().stored(), []string{
		".gitignore", "keep.outer", "main", "nested/.gitignore", "nested/a.outer",
		"sub/.gitignore", "sub/anchored", "vendor/module/code", "vendor/tracked",
	})
}

func TestRulesStayAsTheyWere(t *testing.T) {
	p := started(t, files{".gitignore": "secret", "secret": ""})
	p.write(files{".gitignore": "hidden", "hidden": "", "new/.gitignore": "*", "new/file": "", "new/secret": ""})
	p.is.Equal(p.stored(), []string{".gitignore", "hidden", "new/.gitignore", "new/file"})
}

func TestAWorkdirThatItsRepositoryIgnoresStillWorks(t *testing.T) {
	p := newProject(t, files{".gitignore": "*\n.env", "tmp/work/a": "", "tmp/work/.env": ""})
	p.git("init", "-q")
	p.cfg.Root = p.path("tmp/work")
	p.is.Equal(p.start().stored(), []string{"a"})
}

func TestRulesFoldCaseWhereGitDoes(t *testing.T) {
	p := newProject(t, files{".gitignore": ".env", ".ENV": ""})
	p.git("init", "-q")
	p.git("config", "core.ignoreCase", "true")
	p.is.Equal(p.start().stored(), []string{".gitignore"})
}

func TestWithoutGit(t *testing.T) {
	p := newProject(t, files{".gitignore": "secret", "secret": "", "a": "", "b.global": ""})
	t.Setenv("PATH", t.TempDir())
	p.write(files{"config/git/ignore": "*.global\nconfig"})
	t.Setenv("XDG_CONFIG_HOME", p.path("config"))
	rules := p.start().rules()
	p.is.True(rules.Ignores("secret", false) && rules.Ignores("b.global", false) && !rules.Ignores("a", false))
	_, err := p.Take(t.Context(), Options{})
	p.fails(err, "checkpoints are unavailable: git is not installed")
}

func TestAFolderTooLargeToReadStillHidesWhatIsIgnored(t *testing.T) {
	p := newProject(t, nil)
	for i := range 6 {
		p.write(files{fmt.Sprintf("d%d/e/.gitignore", i): "secret", fmt.Sprintf("d%d/e/secret", i): "hidden"})
	}
	for limit := range 18 {
		var err error
		p.cfg.Rules, err = ignore.Read(t.Context(), p.cfg.Root, limit)
		p.is.NoErr(err)
		w := Open(p.cfg)
		for i := range 6 {
			p.is.True(w.rules().IgnoresPath(fmt.Sprintf("d%d/e/secret", i), false))
		}
		_, err = w.Take(t.Context(), Options{})
		p.fails(err, "checkpoints are unavailable")
	}
}
