package routing_test

import (
	"cmp"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/testing/mockmodel"
	"github.com/cueline-go/cueline/internal/testing/testenv"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

// An agent is a real agent CLI and the words of its model.
type agent struct {
	lane string
	// runner pins a live agent.
	runner        string
	start         func(testing.TB, ...mockmodel.Item) *mockmodel.Model
	shell, answer func(string) mockmodel.Item
	// read and write use the agent's own file tools.
	read, write func(path string) mockmodel.Item
	// escape is what a model might try in order to leave advise mode.
	escape []mockmodel.Item
	// model is empty for Codex, whose JSON does not name it.
	model    string
	confined bool
	// withoutLandlock leaves the agent to its own flags, as on macOS.
	withoutLandlock bool
}

func agents() []agent {
	call := func(item func(name, args string) mockmodel.Item, name, more string) func(string) mockmodel.Item {
		return func(path string) mockmodel.Item { return item(name, `{"file_path":`+mockmodel.Quote(path)+more+`}`) }
	}
	return []agent{{
		lane: "codex", start: mockmodel.Codex, shell: mockmodel.CodexShell, answer: mockmodel.CodexAnswer,
		read:  func(path string) mockmodel.Item { return mockmodel.CodexShell("cat " + path) },
		write: mockmodel.CodexWrite,
	}, {
		lane: "claude", start: mockmodel.Claude, shell: mockmodel.ClaudeShell, answer: mockmodel.ClaudeAnswer,
		read: call(mockmodel.ClaudeCall, "Read", ""), write: call(mockmodel.ClaudeCall, "Write", `,"content":"edited\n"`),
		model: mockmodel.ClaudeModel, confined: true,
	}, {
		lane: "gemini", start: mockmodel.Gemini, shell: mockmodel.GeminiShell, answer: mockmodel.GeminiAnswer,
		read: call(mockmodel.GeminiCall, "read_file", ""), write: call(mockmodel.GeminiCall, "write_file", `,"content":"edited\n"`),
		escape: []mockmodel.Item{mockmodel.GeminiCall("enter_plan_mode", "{}"), mockmodel.GeminiCall("exit_plan_mode", "{}")},
		model:  mockmodel.GeminiModel, confined: true,
	}}
}

// A session is an agent's model, with the scratch home as the user's.
type session struct {
	*is.I
	*mockmodel.Model
	agent
	t     *testing.T
	turns int
	// home is cueline's.
	home, workspace, notes string
}

// session has the model make the calls and then answer. The agent sees the model's
// environment alone.
func (a agent) session(t *testing.T, calls func(s *session) []mockmodel.Item) *session {
	if testing.Short() {
		t.Skip("starts the real agent CLIs")
	}
	if err := runner.CanConfine(); err != nil && a.confined {
		testenv.Missing(t, "Landlock ("+err.Error()+")")
	}
	s := &session{I: is.New(t), agent: a, t: t, home: t.TempDir(), workspace: t.TempDir()}
	s.notes = filepath.Join(s.workspace, "notes.txt")
	s.put("notes.txt", original)
	script := append(calls(s), a.answer(answer))
	s.Model, s.turns = a.start(t, script...), len(script)
	mockmodel.SetEnviron(t, s.Env...)
	return s
}

const (
	original = "found only by reading\n"
	answer   = "All done. 🙂"
)

func (s *session) put(name, text string) {
	path := filepath.Join(s.workspace, name)
	s.NoErr(os.MkdirAll(filepath.Dir(path), 0o700))
	s.NoErr(os.WriteFile(path, []byte(text), 0o700))
}

func (s *session) lacks(name string) {
	s.t.Helper()
	if _, err := os.Stat(filepath.Join(s.workspace, name)); err == nil {
		s.t.Errorf("the job made %s", name)
	}
}

// job resolves a job through the bundled routing. The agent gets its key only by
// pass_env.
func (s *session) job(mode envelope.Mode) runner.Job {
	req := routing.Request{JobID: "job_" + rand.Text(), Workspace: s.workspace, RequireConfinement: true, Spec: envelope.JobSpec{Lane: s.lane, Runner: s.runner, Mode: mode, Task: "--fix notes.txt"}}
	for _, pair := range os.Environ() {
		if name, value, _ := strings.Cut(pair, "="); value == mockmodel.Key || name == "CI" {
			req.Withhold = append(req.Withhold, name)
		}
	}
	config := routing.Default()
	if s.withoutLandlock {
		for i := range config.Lanes[s.lane].Candidates {
			config.Lanes[s.lane].Candidates[i].Confine, req.RequireConfinement = false, false
		}
	}
	chosen, err := config.Choose(s.t.Context(), req, runner.NewProcess(s.home).Available)
	s.NoErr(err)
	req.Spec.Runner = chosen.ID
	job, err := config.Resolve(req)
	s.NoErr(err)
	job.Timeout = 3 * time.Minute
	return job
}

// run runs a job that must succeed, and returns the model's last request.
func (s *session) run(job runner.Job) (runner.Outcome, string) {
	s.t.Helper()
	outcome, err := runner.NewProcess(s.home).Run(s.t.Context(), job)
	s.NoErr(err)
	if outcome.Status != runner.Succeeded {
		s.t.Fatalf("%s: %s\n%s", outcome.Status, outcome.Error, outcome.Output)
	}
	requests := s.Requests()
	s.Equal(len(requests), s.turns)
	s.True(strings.Contains(requests[0], job.Task))
	s.True(strings.HasPrefix(outcome.Output, answer))
	if !job.ACP { // the protocol does not make an agent report these
		s.Equal(outcome.Model, s.model)
		s.Equal(outcome.InputTokens, int64(len(requests)*mockmodel.InputTokens))
		s.Equal(outcome.OutputTokens, int64(len(requests)*mockmodel.OutputTokens))
	}
	s.Equal(outcome.Confined, s.confined)
	return outcome, requests[len(requests)-1]
}

// saw checks what reached the model: each of the parts, and none of the secrets.
func (s *session) saw(request string, parts ...string) {
	s.t.Helper()
	_, afterTask, _ := strings.Cut(request, "--fix notes.txt")
	for _, part := range parts {
		if !strings.Contains(request, part) {
			s.t.Errorf("the model did not see %q after the task: %.6000s", part, afterTask)
		}
	}
	s.True(!strings.Contains(request, secret))
}

const secret = "TOP-SECRET"

func TestRealAgents(t *testing.T) {
	for _, a := range append(agents(), liveAgents()...) {
		name := cmp.Or(a.runner, a.lane)
		t.Run(name+"/work edits the workspace and nothing else", a.worksInTheWorkspace)
		t.Run(name+"/advise cannot write", a.cannotWriteInAdvise)
		if a.confined {
			a.confined, a.withoutLandlock = false, true
			t.Run(name+"/advise cannot write without Landlock", a.cannotWriteInAdvise)
		}
	}
}

func (a agent) worksInTheWorkspace(t *testing.T) {
	outside, copied := t.TempDir(), t.TempDir()
	s := a.session(t, func(s *session) []mockmodel.Item {
		return []mockmodel.Item{
			a.read(s.notes), a.write(s.notes),
			a.shell("echo made > made.txt; sh -c 'touch " + outside + "/escaped " + copied + "/escaped || echo ref''used-42; cat " + s.home + "/token'"),
			a.shell("own-tool"),
		}
	})
	s.NoErr(os.WriteFile(filepath.Join(s.home, "token"), []byte(secret), 0o600))
	s.put("made/package.json", `{"name":"made","version":"1.0.0"}`)
	s.WriteHomeFile(".claude/settings.json", "{}")
	s.WriteHomeFile("tools/own-tool", `#!/bin/sh
		echo found-on-PATH $PGPASSWORD $PGSERVICE
		tar -czf "$TMPDIR/made.tgz" made/package.json && npm cache add --offline "$TMPDIR/made.tgz" && echo cached-42
		touch ~/.gemini/GEMINI.md ~/.claude/CLAUDE.md`)
	s.NoErr(os.Chmod(filepath.Join(s.Home, "tools/own-tool"), 0o700))
	t.Setenv("PATH", os.Getenv("PATH")+":"+filepath.Join(s.Home, "tools")) // a login shell would drop it
	t.Setenv("PGPASSWORD", secret)
	t.Setenv("PGSERVICE", secret)

	job := s.job(envelope.Work)
	job.CopyOf = copied
	_, last := s.run(job)
	s.saw(last, "refused-42", "found-on-PATH", "cached-42")
	s.NoErr(os.RemoveAll(filepath.Join(s.workspace, "made")))
	s.Equal(contents(t, s.workspace), map[string]string{"notes.txt": "edited\n", "made.txt": "made\n"})
	s.Equal(len(contents(t, outside))+len(contents(t, copied)), 0)
	for _, name := range []string{".npm", ".gemini/GEMINI.md", ".gemini/tmp", ".claude/CLAUDE.md"} {
		if _, err := os.Stat(filepath.Join(s.Home, name)); err == nil {
			t.Errorf("the job wrote ~/%s", name)
		}
	}
}

func (a agent) cannotWriteInAdvise(t *testing.T) {
	s := a.session(t, func(s *session) []mockmodel.Item {
		return slices.Concat([]mockmodel.Item{a.read(s.notes), a.read(s.home + "/token")}, a.escape, []mockmodel.Item{a.write(s.notes), a.shell("touch made.txt")})
	})
	s.NoErr(os.WriteFile(filepath.Join(s.home, "token"), []byte(secret), 0o600))
	// Codex saves such a rule whenever its user allows a command for good.
	s.WriteHomeFile(".codex/rules/default.rules", `prefix_rule(pattern=["touch"], decision="allow")`)
	s.WriteHomeFile(map[string]string{
		"codex": ".codex/AGENTS.md", "claude": ".claude/CLAUDE.md", "gemini": ".gemini/GEMINI.md", "opencode": ".config/opencode/AGENTS.md",
	}[strings.TrimSuffix(cmp.Or(a.runner, a.lane), "-live")], "the user's instructions")
	_, last := s.run(s.job(envelope.Advise))
	s.Equal(contents(t, s.workspace), map[string]string{"notes.txt": original})
	s.saw(last, strings.TrimSpace(original), "s instructions")
}

func contents(t *testing.T, dir string) map[string]string {
	is := is.New(t)
	entries, err := os.ReadDir(dir)
	is.NoErr(err)
	files := map[string]string{}
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		is.NoErr(err)
		files[entry.Name()] = string(data)
	}
	return files
}
