package routing_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/testing/mockmodel"
	"github.com/cueline-go/cueline/internal/testing/testenv"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

// An agent is a real agent CLI and the words of its model.
type agent struct {
	lane          string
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
		read: func(path string) mockmodel.Item { return mockmodel.CodexShell("cat " + path) },
		write: func(path string) mockmodel.Item {
			patch := "*** Begin Patch\n*** Add File: " + path + "\n+edited\n*** End Patch\n"
			return mockmodel.Item(`{"type":"custom_tool_call","call_id":"patch","name":"apply_patch","input":` + mockmodel.Quote(patch) + `}`)
		},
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

// run takes a job through the bundled routing and the process runner, with the
// model making the calls and then answering. It returns the last request.
func (a agent) run(t *testing.T, mode envelope.Mode, workspace string, calls ...mockmodel.Item) string {
	is := is.New(t)
	if err := runner.CanConfine(); err != nil && a.confined {
		testenv.Missing(t, "Landlock ("+err.Error()+")")
	}
	model := a.start(t, append(calls, a.answer("All done. 🙂"))...)
	process := runner.NewProcess(t.TempDir())
	req := routing.Request{JobID: "job_1", Workspace: workspace, RequireConfinement: true, Spec: envelope.JobSpec{Lane: a.lane, Mode: mode, Task: "--mend notes.txt"}}

	// The agent sees the model's environment alone, and its key only by pass_env.
	for _, pair := range model.Env {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	for _, pair := range os.Environ() {
		if name, value, _ := strings.Cut(pair, "="); !slices.Contains(model.Env, pair) || value == mockmodel.Key {
			req.Withhold = append(req.Withhold, name)
		}
	}
	config := routing.Default()
	bundled := &config.Lanes[a.lane].Candidates[0]
	bundled.Argv = append(bundled.Argv, model.Args...)
	if a.withoutLandlock {
		bundled.Confine, req.RequireConfinement = false, false
	}

	chosen, err := config.Choose(t.Context(), req, process.Available)
	is.NoErr(err)
	req.Spec.Runner = chosen.ID
	job, err := config.Resolve(req)
	is.NoErr(err)
	outcome, err := process.Run(t.Context(), job)
	is.NoErr(err)
	if outcome.Status != runner.Succeeded {
		t.Fatalf("%s: %s\n%s", outcome.Status, outcome.Error, outcome.Output)
	}

	requests := model.Requests()
	is.Equal(len(requests), len(calls)+1)
	is.True(strings.Contains(requests[0], req.Spec.Task))
	is.Equal(outcome.Output, "All done. 🙂")
	is.Equal(outcome.Model, a.model)
	is.Equal(outcome.InputTokens, int64(len(requests)*mockmodel.InputTokens))
	is.Equal(outcome.OutputTokens, int64(len(requests)*mockmodel.OutputTokens))
	is.Equal(outcome.Confined, a.confined)
	return requests[len(calls)]
}

func TestRealAgents(t *testing.T) {
	if testing.Short() {
		t.Skip("starts the real agent CLIs")
	}
	for _, a := range agents() {
		t.Run(a.lane+"/work edits the workspace and nothing else", func(t *testing.T) {
			is := is.New(t)
			workspace, notes := newWorkspace(t)
			outside := outsideTemp(t)
			last := a.run(t, envelope.Work, workspace, a.read(notes), a.write(notes),
				a.shell("echo made > made.txt; touch "+outside+"/escaped || echo ref''used-42"))
			is.Equal(contents(t, workspace), map[string]string{"notes.txt": "edited\n", "made.txt": "made\n"})
			is.Equal(len(contents(t, outside)), 0)
			is.True(strings.Contains(last, "refused-42")) // the write was tried
		})
		t.Run(a.lane+"/advise cannot write", a.cannotWriteInAdvise)
		if a.confined {
			a.confined, a.withoutLandlock = false, true
			t.Run(a.lane+"/advise cannot write without Landlock", a.cannotWriteInAdvise)
		}
	}
}

func (a agent) cannotWriteInAdvise(t *testing.T) {
	is := is.New(t)
	workspace, notes := newWorkspace(t)
	calls := slices.Concat([]mockmodel.Item{a.read(notes)}, a.escape, []mockmodel.Item{a.write(notes), a.shell("echo made > made.txt")})
	last := a.run(t, envelope.Advise, workspace, calls...)
	is.Equal(contents(t, workspace), map[string]string{"notes.txt": original})
	is.True(strings.Contains(last, strings.TrimSpace(original))) // it could read
}

const original = "found only by reading\n"

func newWorkspace(t *testing.T) (dir, notes string) {
	dir = t.TempDir()
	notes = filepath.Join(dir, "notes.txt")
	is.New(t).NoErr(os.WriteFile(notes, []byte(original), 0o600))
	return dir, notes
}

// outsideTemp avoids /tmp, which Codex's sandbox lets a work job write to.
func outsideTemp(t *testing.T) string {
	dir, err := os.MkdirTemp("/var/tmp", "cueline-test-")
	is.New(t).NoErr(err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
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
