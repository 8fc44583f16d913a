package skill

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/matryer/is"
)

func TestOneLineIsAddedToCodexsConfig(t *testing.T) {
	// "@" is where the line belongs, with its ending after it.
	for name, want := range map[string]string{
		"between others": "[mcp_servers.a]\nenv_vars = []\n\n[mcp_servers.cueline]\n@\ncommand = 'x'\n\n  [mcp_servers.b]\nenv_vars = []\n",
		"from Windows":   "\uFEFF[mcp_servers.cueline]\r\n@\r\ncommand = 'x'\r\n\r\n[mcp_servers.b]\r\nenv_vars = []",
		"by hand":        "# [mcp_servers.cueline]\n[ mcp_servers.\"cueline\" ] # mine\n@\n# env_vars = []\nargs = [\n  'mcp',\n]",
		"a similar name": "[mcp_servers.cueline2]\n[mcp_servers.cueline.env]\n[mcp_servers.cueline]\n@\n",
		"the user's own": "[mcp_servers.cueline]\r\nargs = [\r\n  'mcp',\r\n]\r\n\r\n\tenv_vars=['MINE']",
	} {
		t.Run(name, func(t *testing.T) {
			is := is.New(t)
			home := newHome(t)
			config := filepath.Join(home, ".codex", "config.toml")
			put(t, config, regexp.MustCompile(`@\r?\n`).ReplaceAllString(want, ""))
			for _, wantAdded := range []bool{strings.Contains(want, "@"), false} {
				path, added, err := PassEnvThroughCodex(home, nil)
				is.NoErr(err)
				is.True(path == config && added == wantAdded)
				is.Equal(regexp.MustCompile(`env_vars = \[".*"DISPLAY".*"\]`).ReplaceAllString(files(t, home)[config], "@"), want)
			}
		})
	}
}

func TestCodexsConfigKeepsItsLinkAndPermissions(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs links and permission bits")
	}
	is := is.New(t)
	home := newHome(t)
	t.Setenv("CODEX_HOME", home)
	_, _, err := PassEnvThroughCodex("", nil)
	is.True(err != nil && strings.Contains(err.Error(), "codex mcp add"))
	is.Equal(len(files(t, home)), 0)

	link, target := filepath.Join(home, "config.toml"), filepath.Join(home, "dotfiles", "codex.toml")
	put(t, target, "[mcp_servers.cueline]\n")
	is.NoErr(os.Chmod(target, 0o640))
	is.NoErr(os.Symlink(target, link))
	_, _, err = PassEnvThroughCodex("", nil)
	is.NoErr(err)
	info, err := os.Stat(target)
	is.NoErr(err)
	is.Equal(info.Mode().Perm(), os.FileMode(0o640))
	is.True(files(t, home)[link] == target && strings.Contains(files(t, home)[target], "env_vars"))
}
