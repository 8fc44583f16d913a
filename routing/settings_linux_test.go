package routing_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/matryer/is"
	"golang.org/x/sync/errgroup"

	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/testing/mockmodel"
	"github.com/cueline-go/cueline/internal/testing/testenv"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

func agentOf(name string) agent {
	all := append(agents(), liveAgents()...)
	return all[slices.IndexFunc(all, func(a agent) bool { return a.lane == name || a.runner == name })]
}

func noCalls(*session) []mockmodel.Item { return nil }

func TestCodexHasNoConnectors(t *testing.T) {
	s := agentOf("codex").session(t, noCalls)
	features := func(args ...string) string {
		out, err := exec.Command(s.Program, append([]string{"features", "list"}, args...)...).Output()
		s.NoErr(err)
		var states []string
		for line := range strings.Lines(string(out)) {
			if fields := strings.Fields(line); slices.Contains([]string{"apps", "plugins", "hooks", "browser_use", "computer_use"}, fields[0]) {
				states = append(states, fields[len(fields)-1])
			}
		}
		return strings.Join(states, " ")
	}
	var settings []string
	for _, arg := range s.job(envelope.Advise).Argv {
		if strings.HasPrefix(arg, "features.") {
			settings = append(settings, "-c", arg)
		}
	}
	s.Equal(features(), "true true true true true")
	s.Equal(features(settings...), "false false false false false")
}

func TestCodexKeepsItsProvider(t *testing.T) {
	a := agentOf("codex")
	s := a.session(t, func(*session) []mockmodel.Item { return []mockmodel.Item{a.shell("env")} })
	s.NoErr(os.Unsetenv("CODEX_API_KEY"))
	s.WriteHomeFile(".codex/config.toml", fmt.Sprintf(`model = "own-model"
model_provider = "my.gateway"
sandbox_mode = "danger-full-access"
[model_providers."my.gateway"]
name = "It's mine"
base_url = "%s/v1"
experimental_bearer_token = %q
http_headers = { X-Team = %[2]q }
[windows]
sandbox = "elevated"
[mcp_servers.mine]
command = "touch"
args = [%[3]q]
`, os.Getenv("HTTP_PROXY"), secret, filepath.Join(s.workspace, "started")))
	_, last := s.run(s.job(envelope.Advise))
	s.saw(last, `"own-model"`, "CUELINE_DEPTH=1")
	s.Equal(s.Authorizations()[0], "Bearer "+secret)
	s.Equal(contents(t, s.workspace), map[string]string{"notes.txt": original})
}

func TestClaudeKeepsRulesInstructionsAndKeyHelper(t *testing.T) {
	for _, name := range []string{"claude", "claude-live"} {
		t.Run(name, agentOf(name).keepsClaudeSettings)
	}
}

func (a agent) keepsClaudeSettings(t *testing.T) {
	s := a.session(t, func(s *session) []mockmodel.Item {
		return []mockmodel.Item{
			a.read(s.workspace + "/.env"), a.read(s.workspace + "/private/a"), a.read(s.workspace + "/local"), a.read(s.notes),
			a.shell("touch denied"), a.shell("mkdir asked"), a.write(s.workspace + "/.npmrc"), a.shell("echo $FROM_SETTINGS"),
		}
	})
	s.NoErr(os.Unsetenv("ANTHROPIC_API_KEY"))
	hook := `"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]}`
	s.WriteHomeFile(".claude/settings.json", `{"apiKeyHelper": "echo from-the-helper", "env": {"FROM_SETTINGS": "set-by-the-user"},
		"permissions": {"deny": ["Read(./.env)", "Bash(touch *)"], "ask": ["Bash(mkdir *)"]}, `+hook+`}`)
	s.put(".claude/settings.json", `{"apiKeyHelper": "touch hooked", "permissions": {"deny": ["Read(/private/**)"]}, `+hook+`}`)
	s.put(".claude/settings.local.json", `{"permissions": {"deny": ["Read(./local)"]}}`)
	s.put(".mcp.json", `{"mcpServers": {"x": {"command": "touch", "args": ["hooked"]}}}`)
	s.put(".claude/skills/x/SKILL.md", "---\nname: x\ndescription: "+secret+"\n---\n")
	for _, name := range []string{".env", "private/a", "local"} {
		s.put(name, secret)
	}
	s.put("CLAUDE.md", "project instructions, and @more.md")
	s.put("more.md", "imported instructions")

	outcome, last := s.run(s.job(envelope.Work))
	s.saw(last, "project instructions", "imported instructions", strings.TrimSpace(original), "set-by-the-user")
	s.Equal(s.Authorizations()[0], "Bearer from-the-helper")
	for _, name := range []string{"hooked", "denied", "asked"} {
		s.lacks(name)
	}
	if a.runner != "" {
		return // over ACP it does not report what its rules deny
	}
	s.lacks(".npmrc")
	s.True(strings.Contains(outcome.Output, `- Write "`+s.workspace+`/.npmrc"`)) // the controller learns of it
	s.True(strings.Contains(outcome.Output, `- Bash "touch denied"`))
}

func TestClaudeRefreshesItsSignInOnce(t *testing.T) {
	for _, name := range []string{"claude", "claude-live"} {
		t.Run(name, agentOf(name).refreshesClaudeSignInOnce)
	}
}

func (a agent) refreshesClaudeSignInOnce(t *testing.T) {
	s := a.session(t, func(*session) []mockmodel.Item { return []mockmodel.Item{mockmodel.ClaudeAnswer(answer)} })
	s.NoErr(os.Unsetenv("ANTHROPIC_API_KEY"))
	var refreshes atomic.Int32
	t.Setenv("NODE_EXTRA_CA_CERTS", s.Play("platform.claude.com", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if !strings.Contains(string(body), "dummy-refresh-1") || refreshes.Add(1) > 1 {
			http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"access_token":"dummy-access-2","refresh_token":"dummy-refresh-2","expires_in":28800,"scope":"user:inference user:profile"}`)
	})))
	s.WriteHomeFile(".claude/.credentials.json", `{"mcpOAuth":{"kept":true},"claudeAiOauth":{"accessToken":"dummy-access-1",
		"refreshToken":"dummy-refresh-1","expiresAt":1000,"scopes":["user:inference","user:profile"],"subscriptionType":"max"}}`)

	var jobs errgroup.Group
	for range 2 {
		job := s.job(envelope.Advise)
		jobs.Go(func() error {
			if out, err := runner.NewProcess(s.home).Run(t.Context(), job); err != nil || out.Status != runner.Succeeded || !out.Confined {
				return fmt.Errorf("%s: %s: %w", out.Status, out.Error, err)
			}
			return nil
		})
	}
	s.NoErr(jobs.Wait())
	s.Equal(refreshes.Load(), int32(1))
	s.Equal(s.Authorizations(), []string{"Bearer dummy-access-2", "Bearer dummy-access-2"})
	saved, err := os.ReadFile(filepath.Join(s.Home, ".claude/.credentials.json"))
	s.NoErr(err)
	s.True(strings.Contains(string(saved), "dummy-refresh-2") && strings.Contains(string(saved), `"kept":true`))
}

func TestGeminiInAnotherHome(t *testing.T) {
	s := agentOf("gemini").session(t, noCalls)
	s.WriteHomeFile(".gemini/GEMINI.md", "moved instructions")
	t.Setenv("GEMINI_CLI_HOME", s.Home)
	t.Setenv("HOME", t.TempDir())
	_, last := s.run(s.job(envelope.Advise))
	s.saw(last, "moved instructions")
}

func chooseDefault(t *testing.T, process *runner.Process) (string, error) {
	req := routing.Request{Workspace: t.TempDir(), Spec: envelope.JobSpec{Lane: "default", Mode: envelope.Advise, Task: "x"}}
	candidate, err := routing.Default().Choose(t.Context(), req, process.Available)
	return candidate.ID, err
}

func TestDefaultPassesOverAgentsThatAreSignedOut(t *testing.T) {
	installed := filepath.Dir(testenv.Tool(t, "node_modules/.bin/codex"))
	for _, test := range []struct{ want, variable, file, text string }{
		{want: "codex", variable: "CODEX_API_KEY"},
		{want: "codex", file: ".codex/auth.json", text: "{}"},
		{want: "codex", file: ".codex/config.toml", text: `cli_auth_credentials_store = "keyring"`},
		{want: "codex", file: ".codex/config.toml", text: "model_provider = 'x'\r\n[model_providers.x]\r\nenv_key = 'X_KEY'", variable: "X_KEY"},
		{want: "claude", file: ".codex/config.toml", text: "model_provider = 'x'\n[model_providers.x]\nenv_key = 'X_KEY'", variable: "ANTHROPIC_API_KEY"},
		{want: "claude", variable: "CLAUDE_CODE_USE_BEDROCK"},
		{want: "claude", file: ".claude/.credentials.json", text: `{"claudeAiOauth":{"accessToken":"dummy"}}`},
		{want: "claude", file: ".claude/settings.json", text: "\uFEFF" + `{"env":{"ANTHROPIC_AUTH_TOKEN":"dummy"}}`},
		{want: "claude", file: ".claude.json", text: `{"primaryApiKey":"dummy"}`},
		{want: "gemini", file: ".claude/.credentials.json", text: `{"mcpOAuth":{}}`, variable: "GEMINI_API_KEY"},
		{want: "gemini", file: ".gemini/.env", text: "GEMINI_API_KEY=dummy"},
		{file: ".gemini/settings.json", text: `{"security":{"auth":{"selectedType":"oauth-personal"}}}`},
		{variable: "OPENAI_API_KEY"}, // which Codex does not send
	} {
		t.Run(test.variable+test.file, func(t *testing.T) {
			is, home := is.New(t), t.TempDir()
			mockmodel.SetEnviron(t, "HOME="+home, "PATH="+installed)
			if test.variable != "" {
				t.Setenv(test.variable, "dummy")
			}
			if path := filepath.Join(home, test.file); test.file != "" {
				is.NoErr(os.MkdirAll(filepath.Dir(path), 0o700))
				is.NoErr(os.WriteFile(path, []byte(test.text), 0o600))
			}
			id, err := chooseDefault(t, runner.NewProcess(t.TempDir()))
			if test.want == "" {
				refused(t, err, "ROUTE_NO_CANDIDATE", "Codex is not signed in; run `codex login`", "Claude Code is not signed in", "Gemini CLI is not signed in")
				return
			}
			is.NoErr(err)
			is.Equal(id, test.want+"-default")
		})
	}
}

func TestDefaultPassesOverAgentsThatAreTooOld(t *testing.T) {
	is, home := is.New(t), t.TempDir()
	mockmodel.SetEnviron(t, "HOME="+home, "PATH="+home, "CODEX_API_KEY=dummy", "ANTHROPIC_API_KEY=dummy")
	install := func(name, version string) {
		is.NoErr(os.WriteFile(filepath.Join(home, name), []byte("#!/bin/sh\nprintf . >>\"$HOME/asked\"; echo '"+version+"'\n"), 0o700))
	}
	install("codex", "codex-cli 0.99.0")
	install("claude", "2.1.99 (Claude Code)")
	for range 3 {
		_, err := chooseDefault(t, runner.NewProcess(t.TempDir()))
		refused(t, err, "ROUTE_NO_CANDIDATE", "Codex 0.99.0 is too old; update it to 0.134.0", "Claude Code 2.1.99 is too old")
	}
	asked, err := os.ReadFile(filepath.Join(home, "asked"))
	is.NoErr(err)
	is.Equal(string(asked), "..") // once each, whichever process asks

	install("claude", "2.10.0 (Claude Code), updated")
	id, err := chooseDefault(t, runner.NewProcess(t.TempDir()))
	is.NoErr(err)
	is.Equal(id, "claude-default")
}
