package skill

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/internal/testing/mockmodel"
)

// Each real agent must offer the skill to its model, and accept the command that
// registers the server.
func TestRealAgents(t *testing.T) {
	if testing.Short() {
		t.Skip("starts the real agent CLIs")
	}
	for i, a := range []struct {
		name, homeEnv, config string
		start                 func(testing.TB, ...mockmodel.Item) *mockmodel.Model
		answer                mockmodel.Item
		ask                   []string
	}{
		{"codex", "CODEX_HOME", "config.toml", mockmodel.Codex, mockmodel.CodexAnswer("Hello."), []string{"exec", "--skip-git-repo-check", "--ephemeral"}},
		{"claude", "CLAUDE_CONFIG_DIR", ".claude.json", mockmodel.Claude, mockmodel.ClaudeAnswer("Hello."), []string{"-p", "--no-session-persistence"}},
	} {
		t.Run(a.name, func(t *testing.T) {
			is := is.New(t)
			model, agentHome := a.start(t, a.answer), newHome(t)
			t.Setenv(a.homeEnv, agentHome)
			run := func(argv ...string) {
				cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
				cmd.Dir, cmd.Stdin = t.TempDir(), strings.NewReader("Hello.")
				cmd.Env = append(slices.Clone(model.Env), a.homeEnv+"="+agentHome)
				if out, err := cmd.CombinedOutput(); err != nil {
					t.Fatalf("%q: %v\n%s", argv, err, out)
				}
			}

			_, err := Install(model.Home)
			is.NoErr(err)
			run(slices.Concat([]string{model.Program}, a.ask, model.Args)...)
			is.True(strings.Contains(model.Requests()[0], "Hand a task to cueline"))

			const exe = "/opt/it's here/$(not run)/cueline"
			run("/bin/sh", "-c", RegisterCommands(exe)[i])
			config, err := os.ReadFile(filepath.Join(agentHome, a.config))
			is.NoErr(err)
			is.True(strings.Contains(string(config), `"`+exe+`"`))
		})
	}
}
