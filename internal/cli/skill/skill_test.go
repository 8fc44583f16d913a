package skill

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/matryer/is"
)

func newHome(t *testing.T) string {
	t.Setenv("CODEX_HOME", "")
	t.Setenv("CLAUDE_CONFIG_DIR", "")
	return t.TempDir()
}

func codexFolder(home string) string { return filepath.Join(home, ".codex", "skills", "cueline") }

func put(t *testing.T, path, content string) {
	is := is.New(t)
	is.NoErr(os.MkdirAll(filepath.Dir(path), 0o700))
	is.NoErr(os.WriteFile(path, []byte(content), 0o600))
}

// files maps each file and link under dir to its content or target.
func files(t *testing.T, dir string) map[string]string {
	found := map[string]string{}
	is.New(t).NoErr(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || entry.IsDir():
		case entry.Type() == fs.ModeSymlink:
			found[path], err = os.Readlink(path)
		default:
			var data []byte
			data, err = os.ReadFile(path)
			found[path] = string(data)
		}
		return err
	}))
	return found
}

func outcomes(t *testing.T, change func(string) ([]Result, error), home string) (all []Outcome) {
	results, err := change(home)
	is.New(t).NoErr(err)
	for _, r := range results {
		all = append(all, r.Outcome)
	}
	return all
}

func TestInstallAndUninstall(t *testing.T) {
	is := is.New(t)
	home := newHome(t)
	put(t, filepath.Join(home, ".claude", "skills", "other", "SKILL.md"), "somebody else's")
	before := files(t, home)
	is.Equal(outcomes(t, Uninstall, home), []Outcome{NotInstalled, NotInstalled})

	results, err := Install(home)
	is.NoErr(err)
	is.Equal(results, []Result{
		{"Codex", codexFolder(home), Installed},
		{"Claude Code", filepath.Join(home, ".claude", "skills", "cueline"), Installed},
	})
	installed := files(t, home)
	is.Equal(len(installed), len(before)+2)
	for _, r := range results {
		is.True(strings.HasPrefix(installed[filepath.Join(r.Path, "SKILL.md")], "---\nname: cueline\n"))
	}
	is.Equal(outcomes(t, Install, home), []Outcome{AlreadyInstalled, AlreadyInstalled})

	is.Equal(outcomes(t, Uninstall, home), []Outcome{Removed, Removed})
	is.Equal(files(t, home), before)
	_, err = os.Stat(codexFolder(home))
	is.True(os.IsNotExist(err))
}

func TestAgentsOwnVariablesWin(t *testing.T) {
	is := is.New(t)
	home, elsewhere := newHome(t), t.TempDir()
	t.Chdir(elsewhere)
	t.Setenv("CODEX_HOME", filepath.Join(elsewhere, "my codex"))
	t.Setenv("CLAUDE_CONFIG_DIR", "relative")

	results, err := Install(home)
	is.NoErr(err)
	is.Equal(results[0].Path, filepath.Join(elsewhere, "my codex", "skills", "cueline"))
	is.Equal(results[1].Path, filepath.Join(elsewhere, "relative", "skills", "cueline"))
	is.Equal(len(files(t, elsewhere)), 2)
	is.Equal(len(files(t, home)), 0)
}

func TestForeignPathsAreLeftAlone(t *testing.T) {
	link := func(t *testing.T, target, path string) {
		is.New(t).NoErr(os.MkdirAll(filepath.Dir(path), 0o700))
		if err := os.Symlink(target, path); err != nil {
			t.Skip("cannot make links:", err)
		}
	}
	for name, occupy := range map[string]func(t *testing.T, dir string){
		"a file":          func(t *testing.T, dir string) { put(t, dir, "notes") },
		"another skill":   func(t *testing.T, dir string) { put(t, filepath.Join(dir, fileName), "mine") },
		"other files":     func(t *testing.T, dir string) { put(t, filepath.Join(dir, "notes.txt"), "mine") },
		"ours, edited":    func(t *testing.T, dir string) { put(t, filepath.Join(dir, fileName), "# Mine\n"+sealed(text)) },
		"ours, added to":  func(t *testing.T, dir string) { put(t, filepath.Join(dir, fileName), sealed(text)+"More.\n") },
		"a dangling link": func(t *testing.T, dir string) { link(t, "nowhere", dir) },
		"a link to a folder": func(t *testing.T, dir string) {
			put(t, filepath.Join(dir+"-real", fileName), sealed(text))
			link(t, dir+"-real", dir)
		},
		"a link to a file": func(t *testing.T, dir string) {
			put(t, dir+".md", sealed(text))
			link(t, dir+".md", filepath.Join(dir, fileName))
		},
	} {
		t.Run(name, func(t *testing.T) {
			is := is.New(t)
			home := newHome(t)
			occupy(t, codexFolder(home))
			before := files(t, home)
			is.Equal(outcomes(t, Install, home), []Outcome{Foreign, Installed})
			is.Equal(outcomes(t, Uninstall, home), []Outcome{Foreign, Removed})
			is.Equal(files(t, home), before)
		})
	}
}

func TestOlderSkillIsUpdatedAndItsNeighboursStay(t *testing.T) {
	is := is.New(t)
	home := newHome(t)
	skill, notes := filepath.Join(codexFolder(home), fileName), filepath.Join(codexFolder(home), "notes.txt")
	put(t, skill, sealed("An earlier wording.\n"))
	put(t, notes, "mine")

	is.Equal(outcomes(t, Install, home)[0], Installed)
	is.Equal(files(t, codexFolder(home)), map[string]string{skill: sealed(text), notes: "mine"})
	is.Equal(outcomes(t, Uninstall, home)[0], Removed)
	is.Equal(files(t, home), map[string]string{notes: "mine"})
}

func TestEmptyFolderIsUsed(t *testing.T) {
	is := is.New(t)
	home := newHome(t)
	is.NoErr(os.MkdirAll(codexFolder(home), 0o700)) // as after an install that was cut short
	is.Equal(outcomes(t, Install, home), []Outcome{Installed, Installed})
}

func TestOneFailureDoesNotStopTheOtherAgent(t *testing.T) {
	is := is.New(t)
	home := newHome(t)
	put(t, filepath.Join(home, ".codex"), "not a folder")

	results, err := Install(home)
	is.True(err != nil && strings.Contains(err.Error(), "for Codex") && strings.Contains(err.Error(), "CODEX_HOME"))
	is.Equal(len(results), 1)
	is.Equal(results[0].Agent, "Claude Code")
}

func TestUnknownHomeIsNotTheCurrentFolder(t *testing.T) {
	is := is.New(t)
	here := newHome(t)
	t.Chdir(here)
	_, err := Install("")
	is.True(err != nil)
	is.Equal(len(files(t, here)), 0)
}
