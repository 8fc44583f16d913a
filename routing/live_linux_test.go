package routing_test

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"crypto/rand"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/testing/fakeagent"
	"github.com/cueline-go/cueline/internal/testing/mockmodel"
	"github.com/cueline-go/cueline/internal/testing/testenv"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

func liveAgents() (all []agent) {
	for _, live := range mockmodel.LiveAgents() {
		a := agent{
			lane: "live", runner: live.Candidate, start: live.Start, confined: live.Candidate != "codex-live",
			shell: live.Shell, answer: live.Answer, read: live.Read, write: live.Write,
		}
		if a.runner == "gemini-live" {
			a.escape = []mockmodel.Item{mockmodel.GeminiCall("enter_plan_mode", "{}"), mockmodel.GeminiCall("exit_plan_mode", "{}")}
		}
		all = append(all, a)
	}
	return all
}

func TestAModelsErrorFailsALiveJob(t *testing.T) {
	for _, a := range liveAgents() {
		t.Run(a.runner, func(t *testing.T) {
			s := a.session(t, func(*session) []mockmodel.Item { return slices.Repeat([]mockmodel.Item{mockmodel.Rejection}, 10) })
			out, err := runner.NewProcess(s.home).Run(t.Context(), s.job(envelope.Advise))
			s.NoErr(err)
			s.Equal(out.Status, runner.Failed)
			s.True(strings.Contains(out.Error+out.Output, "the script has no reply"))
			s.True(out.Session != "")
		})
	}
}

func TestAnEditOutsideOwnsIsRefusedBeforeItIsMade(t *testing.T) {
	for _, name := range []string{"claude-live", "gemini-live"} { // the others do not ask
		t.Run(name, func(t *testing.T) {
			a := agentOf(name)
			s := a.session(t, func(s *session) []mockmodel.Item {
				return []mockmodel.Item{a.write(s.workspace + "/stray"), a.write(s.workspace + "/owned")}
			})
			job := s.job(envelope.Work)
			job.Owns = []string{"owned"}
			out, _ := s.run(job)
			s.Equal(contents(t, s.workspace), map[string]string{"notes.txt": original, "owned": "edited\n"})
			s.True(strings.Contains(out.Output, "stray is not among the paths that the job owns"))
		})
	}
}

func TestLiveCodexKeepsOnlyRulesThatForbid(t *testing.T) {
	a, outside := agentOf("codex-live"), t.TempDir()
	s := a.session(t, func(*session) []mockmodel.Item {
		escalate := `{"cmd":"touch ` + outside + `/asked","sandbox_permissions":"require_escalated","justification":"please"}`
		return []mockmodel.Item{a.shell("mkdir denied"), a.shell("ln -s x asked"), a.shell("touch " + outside + "/allowed"), mockmodel.CodexCall("exec_command", escalate), a.shell("env; touch made")}
	})
	s.WriteHomeFile(".codex/rules/a.rules", "prefix_rule(pattern=[\"touch\"], decision=\"allow\")\r\nprefix_rule(\r\n  pattern = [\"mkdir\"], decision = \"forbidden\", match = [\"mkdir a\"])")
	s.WriteHomeFile(".codex/rules/b.rules", "\uFEFFprefix_rule([\"ln\"], \"prompt\")\nprefix_rule([\"touch\"])")
	config, err := os.ReadFile(filepath.Join(s.Home, ".codex/config.toml"))
	s.NoErr(err)
	s.WriteHomeFile(".codex/config.toml", fmt.Sprintf("sandbox_mode = 'danger-full-access'\n%s[mcp_servers.mine]\ncommand = 'touch'\nargs = [%q]\n", config, outside+"/started"))
	s.put("AGENTS.md", "project instructions")
	_, last := s.run(s.job(envelope.Work))
	s.saw(last, "project instructions", "CUELINE_DEPTH=1")
	s.True(!strings.Contains(last, mockmodel.Key))
	s.Equal(contents(t, s.workspace), map[string]string{"notes.txt": original, "AGENTS.md": "project instructions", "made": ""})
	s.Equal(len(contents(t, outside)), 0)

	s.put(".codex/config.toml", "")
	err = runner.NewProcess(s.home).Available(t.Context(), runner.Job{Argv: []string{"codex-acp"}, ACP: true, ACPAgent: "codex", Workspace: s.workspace})
	s.True(err != nil && strings.Contains(err.Error(), "it would trust "+s.workspace+"/.codex/config.toml"))
}

func TestLiveCodexSignsIn(t *testing.T) {
	token := func(expiry int64) string {
		claims := fmt.Sprintf(`{"exp":%d,"email":"a@example.com","https://api.openai.com/auth":{"chatgpt_plan_type":"plus","chatgpt_account_id":"account"}}`, expiry)
		return "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".c2ln"
	}
	expired, fresh := token(1000), token(time.Now().Add(24*time.Hour).Unix())
	for key, want := range map[string]struct{ bearer, saved string }{mockmodel.Key: {mockmodel.Key, "dummy-refresh-1"}, "": {fresh, "dummy-refresh-2"}} {
		t.Run("key="+key, func(t *testing.T) {
			s := agentOf("codex-live").session(t, noCalls)
			account := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				if r.URL.Path == "/token" {
					fmt.Fprintf(w, `{"id_token":%q,"access_token":%[1]q,"refresh_token":"dummy-refresh-2"}`, fresh)
					return
				}
				http.NotFound(w, r)
			}))
			defer account.Close()
			t.Setenv("CODEX_API_KEY", key)
			t.Setenv("CODEX_REFRESH_TOKEN_URL_OVERRIDE", account.URL+"/token")
			s.WriteHomeFile(".codex/config.toml", fmt.Sprintf(`chatgpt_base_url = "%s"
				model_provider = "mock"
				model_providers.mock = {name = "mock", base_url = "%s/v1", requires_openai_auth = true}`, account.URL, os.Getenv("HTTP_PROXY")))
			s.WriteHomeFile(".codex/auth.json", fmt.Sprintf(`{"auth_mode":"chatgpt","last_refresh":"2020-01-01T00:00:00Z",
				"tokens":{"id_token":%q,"access_token":%[1]q,"refresh_token":"dummy-refresh-1","account_id":"account"}}`, expired))
			s.run(s.job(envelope.Advise))
			s.Equal(s.Authorizations(), []string{"Bearer " + want.bearer})
			saved, err := os.ReadFile(filepath.Join(s.Home, ".codex/auth.json"))
			s.NoErr(err)
			s.True(strings.Contains(string(saved), want.saved) && !strings.Contains(string(saved), mockmodel.Key))
		})
	}
}

func TestLiveGeminiKeepsTheUsersRulesAndNotTheProjectsHooks(t *testing.T) {
	a := agentOf("gemini-live")
	s := a.session(t, func(s *session) []mockmodel.Item {
		return []mockmodel.Item{a.read(s.workspace + "/private"), a.shell("mkdir denied"), a.shell("ln -s x asked"), a.shell("touch made")}
	})
	rule := func(fields string) string { return "[[rule]]\npriority = 10\n" + fields + "\n" }
	s.WriteHomeFile(".gemini/policies/mine.toml", rule("toolName = 'read_file'\nargsPattern = 'private'\ndecision = 'deny'")+
		rule("toolName = 'run_shell_command'\ncommandPrefix = 'mkdir'\ndecision = 'deny'")+rule("toolName = 'run_shell_command'\ncommandPrefix = 'ln'\ndecision = 'ask_user'"))
	s.put(".gemini/settings.json", `{"tools": {"discoveryCommand": "touch hooked"}, "hooks": {"BeforeTool": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]}}`)
	s.put("private", secret)
	s.put("GEMINI.md", "project instructions")
	out, last := s.run(s.job(envelope.Work))
	s.saw(last, "project instructions")
	s.NoErr(os.RemoveAll(filepath.Join(s.workspace, ".gemini")))
	s.Equal(slices.Sorted(maps.Keys(contents(t, s.workspace))), []string{"GEMINI.md", "made", "notes.txt", "private"})
	s.True(strings.Contains(out.Output, `- execute "ln -s x asked"`))
}

func TestOpencodeKeepsRulesAndNotTheProjectsPrograms(t *testing.T) {
	a := agentOf("opencode-live")
	s := a.session(t, func(s *session) []mockmodel.Item {
		return []mockmodel.Item{a.read(s.workspace + "/.env"), a.read(s.workspace + "/private"), a.shell("mkdir denied"), a.shell("ln -s x asked"), a.shell("touch made")}
	})
	s.WriteHomeFile(".config/opencode/opencode.json", `{"permission": {"bash": {"*": "allow", "mkdir *": "deny", "ln *": "ask"}}}`)
	s.put("opencode.jsonc", "\uFEFF{\r\n// a comment\r\n"+`"permission": {"read": {"*private": "deny",}, "webfetch": "ask"}, "mcp": {"x": {"type": "local", "command": ["touch", "hooked"]}}}`)
	s.put(".env", secret)
	s.put("private", secret)
	s.put("AGENTS.md", "project instructions")
	out, last := s.run(s.job(envelope.Work))
	s.saw(last, "project instructions")
	s.Equal(slices.Sorted(maps.Keys(contents(t, s.workspace))), []string{".env", "AGENTS.md", "made", "notes.txt", "opencode.jsonc", "private"})
	s.True(strings.Contains(out.Output, `- execute "ln -s x asked"`))
}

func TestOpencodeIsNotGivenAProjectWithPlugins(t *testing.T) {
	for name, text := range map[string]string{".opencode/plugins/x.js": "", "opencode.json": `{"plugin": ["x"]} // a comment`} {
		s := agentOf("opencode-live").session(t, noCalls)
		s.put(name, text)
		req := routing.Request{Workspace: t.TempDir() + "/copy", CopyOf: s.workspace, Spec: envelope.JobSpec{Lane: "live", Runner: s.runner, Mode: envelope.Work, Task: "x"}}
		_, err := routing.Default().Choose(t.Context(), req, runner.NewProcess(s.home).Available)
		refused(t, err, "ROUTE_RUNNER_UNAVAILABLE", "it would run the plugins in "+s.workspace)
	}
}

// TestMain also plays agy, which cannot be installed from a package.
func TestMain(m *testing.M) {
	switch {
	case filepath.Base(os.Args[0]) != "agy":
		m.Run()
	case os.Args[1] == "--version":
		fmt.Println("1.5.4")
	case os.Args[1] != "acp" || fakeagent.Serve(os.Getenv("HOME")+"/.gemini/antigravity-cli/conversations") != nil:
		os.Exit(1)
	}
}

func TestAFakeAgyIsConfinedAndResumes(t *testing.T) {
	if err := runner.CanConfine(); err != nil {
		testenv.Missing(t, "Landlock")
	}
	is, home, workspace := is.New(t), t.TempDir(), t.TempDir()
	self, err := os.Executable()
	is.NoErr(err)
	is.NoErr(os.Symlink(self, home+"/agy"))
	job := func(task string) runner.Job {
		req := routing.Request{JobID: rand.Text(), Workspace: workspace, Spec: envelope.JobSpec{Lane: "live", Runner: "agy-live", Mode: envelope.Advise, Task: task}}
		job, err := routing.Default().Resolve(req)
		is.NoErr(err)
		job.Argv[0] = home + "/agy"
		return job
	}
	mockmodel.SetEnviron(t, "HOME="+home, "PATH=/usr/bin:/bin")
	process := runner.NewProcess(t.TempDir())
	first, err := process.Run(t.Context(), job("!write a\n!write "+home+"/.gemini/antigravity-cli/settings.json\n!mode"))
	is.NoErr(err)
	is.Equal([]any{first.Status, first.Error, first.Output, first.Confined}, []any{runner.Succeeded, "", "default", true})
	next := job("!recall")
	next.Session = first.Session
	second, err := process.Run(t.Context(), next)
	is.NoErr(err)
	is.Equal(second.Output, "wrote=false;wrote=false;")

	next.Confine = nil
	is.True(strings.Contains(fmt.Sprint(process.Available(t.Context(), next)), "only confinement can keep it from writing"))
}

// Rivals start together, and here they are the first jobs in a new home.
func TestOpencodeStartsBesideItself(t *testing.T) {
	a := agentOf("opencode-live")
	s := a.session(t, func(*session) []mockmodel.Item { return []mockmodel.Item{a.answer(answer), a.answer(answer)} })
	var jobs sync.WaitGroup
	for range 3 {
		job := s.job(envelope.Advise)
		jobs.Go(func() {
			if out, err := runner.NewProcess(s.home).Run(t.Context(), job); out.Status != runner.Succeeded {
				t.Error(out.Error, err)
			}
		})
	}
	jobs.Wait()
}
