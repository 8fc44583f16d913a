package skill

import (
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
	"github.com/matryer/is"

	"github.com/cueline-go/cueline/internal/testing/mockmodel"
)

// cuelineEnv makes the test binary play `cueline install --codex-env`.
const cuelineEnv = "SKILL_TEST_AS_CUELINE"

func TestMain(m *testing.M) {
	if os.Getenv(cuelineEnv) == "" {
		m.Run()
	} else if _, _, err := PassEnvThroughCodex("", []string{"CUELINE_MODEL"}); err != nil || !slices.Equal(os.Args[1:], []string{"install", "--" + CodexEnvFlag}) {
		log.Fatal(os.Args, err)
	}
}

// Each real agent must offer the skill to its model, and the command that registers
// the server must work as it is printed.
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

			exe := filepath.Join(t.TempDir(), "it's here", "$(not run)", "cueline")
			put(t, exe, "#!/bin/sh\n"+`[ "$1" = mcp ] && { env >"$0.env"; exit; }; `+cuelineEnv+"=1 exec "+shellquote.Join(os.Args[0])+` "$@"`)
			is.NoErr(os.Chmod(exe, 0o700))
			run("/bin/sh", "-c", RegisterCommands(exe)[i])
			config, err := os.ReadFile(filepath.Join(agentHome, a.config))
			is.NoErr(err)
			is.True(strings.Contains(string(config), `"`+exe+`"`))
			if a.name != "codex" {
				return // Claude Code passes a server its whole environment
			}

			// The values are set only now, as at a later login. The program is no real
			// server, so Codex waits for it and then gives up.
			passed := []string{
				"DISPLAY=:77", "WAYLAND_DISPLAY=none", "XAUTHORITY=/none", "XDG_RUNTIME_DIR=" + t.TempDir(), "DBUS_SESSION_BUS_ADDRESS=disabled:",
				"OPENAI_API_KEY=dummy", "ANTHROPIC_API_KEY=dummy", "CUELINE_STORE=dummy", "CUELINE_MODEL=dummy", "NO_PROXY=127.0.0.1",
			}
			codex := exec.CommandContext(t.Context(), model.Program, slices.Concat(a.ask, model.Args, []string{"-c", "mcp_servers.cueline.required=true", "Hello."})...)
			codex.Dir, codex.Env = t.TempDir(), slices.Concat(model.Env, passed, []string{a.homeEnv + "=" + agentHome, "UNRELATED=1"})
			out, _ := codex.CombinedOutput()
			env, err := os.ReadFile(exe + ".env")
			if err != nil {
				t.Fatalf("Codex did not start the server:\n%s", out)
			}
			for _, pair := range passed {
				is.True(slices.Contains(strings.Split(string(env), "\n"), pair))
			}
			is.True(!strings.Contains(string(env), "UNRELATED"))
		})
	}
}
