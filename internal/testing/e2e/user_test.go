//go:build unix

package e2e

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/testing/testenv"
)

// binary is the built command.
var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "e2e")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "cueline")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "../../../cmd/cueline").CombinedOutput(); err != nil {
		log.Panicf("%v\n%s", err, out)
	}
	m.Run()
}

const routingFile = `{"version": 1, "lanes": {
	"sh":    {"candidates": [{"id": "shell", "argv": ["sh"], "task_input": "stdin"}]},
	"edit":  {"candidates": [{"id": "edit", "builtin": "edit"}]},
	"stdin": {"candidates": [{"id": "cat", "argv": ["cat"], "task_input": "stdin"}]},
	"argv":  {"candidates": [{"id": "printf", "argv": ["printf", "%s", "{task}"]}]}}}`

// A user has a scratch home, a project and one run, named "test".
type user struct {
	*is.I
	t   testing.TB
	dir string
	// env adds to the environment of each command.
	env []string
}

func newUser(t testing.TB) *user {
	testenv.Program(t, "git")
	u := &user{I: is.New(t), t: t, dir: t.TempDir()}
	u.NoErr(os.Mkdir(u.path("project"), 0o755))
	u.NoErr(os.Mkdir(u.path("user"), 0o755))
	u.NoErr(os.WriteFile(u.path("routing.json"), []byte(routingFile), 0o644))
	return u
}

func (u *user) path(name string) string { return filepath.Join(u.dir, name) }

func (u *user) read(name string) string {
	u.Helper()
	data, err := os.ReadFile(u.path(name))
	u.NoErr(err)
	return string(data)
}

// latch makes a pipe beside the project, on which `cat ../NAME` blocks until
// release is called. release itself waits for that cat.
func (u *user) latch(name string) (release func()) {
	u.NoErr(syscall.Mkfifo(u.path(name), 0o600))
	return func() { u.NoErr(os.WriteFile(u.path(name), []byte("released\n"), 0)) }
}

// write makes a file, and the folders on the way to it.
func (u *user) write(name, text string) {
	u.NoErr(os.MkdirAll(filepath.Dir(u.path(name)), 0o755))
	u.NoErr(os.WriteFile(u.path(name), []byte(text), 0o755))
}

// project fills the project, and commits that.
func (u *user) project(files map[string]string) {
	for name, text := range files {
		u.write("project/"+name, text)
	}
	u.write("user/.gitconfig", "[user]\nname = A User\nemail = user@example.com\n")
	u.shell("git init -q -b main; git add -A; git commit -qm start")
}

// shell runs a script in the project, which must succeed, and returns its output.
func (u *user) shell(script string) string {
	u.t.Helper()
	out, err := u.program("sh", "-ec", script).CombinedOutput()
	if err != nil {
		u.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func (u *user) command(args ...string) *exec.Cmd { return u.program(binary, args...) }

func (u *user) program(name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.t.Context(), name, args...)
	cmd.Dir = u.path("project")
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + u.path("user"), "CUELINE_HOME=" + u.path("home"), "CUELINE_CONFIG=" + u.path("routing.json")}
	cmd.Env = append(cmd.Env, u.env...)
	return cmd
}

// cueline runs a command that must succeed, and returns its standard output.
func (u *user) cueline(args ...string) string {
	u.t.Helper()
	cmd, progress := u.command(args...), new(bytes.Buffer)
	cmd.Stderr = progress
	out, err := cmd.Output()
	if err != nil {
		u.t.Fatalf("cueline %q: %v\n%s", args, err, progress)
	}
	return string(out)
}

// verified returns the run, which must be complete and obey the rules.
func (u *user) verified() *cueline.State { return u.verifiedRun("test") }

func (u *user) verifiedRun(id string) *cueline.State {
	u.Helper()
	state, err := cueline.Verify(u.t.Context(), id, "", cueline.Options{Home: u.path("home")})
	u.NoErr(err)
	u.Equal(state.Status, cueline.Complete)
	return state
}

// A driver is a command that is under way.
type driver struct {
	*exec.Cmd
	t        testing.TB
	progress *bufio.Scanner
}

func (u *user) start(args ...string) driver {
	cmd := u.command(args...)
	progress, err := cmd.StderrPipe()
	u.NoErr(err)
	u.NoErr(cmd.Start())
	return driver{cmd, u.t, bufio.NewScanner(progress)}
}

func (d driver) await(text string) {
	d.t.Helper()
	var said []string
	for d.progress.Scan() {
		if said = append(said, d.progress.Text()); strings.Contains(d.progress.Text(), text) {
			return
		}
	}
	d.t.Fatalf("%q never came:\n%s", text, strings.Join(said, "\n"))
}

// wait returns the exit status, once the command has ended by itself.
func (d driver) wait() int {
	for d.progress.Scan() { // the pipe must be read to its end first
	}
	_ = d.Wait()
	return d.ProcessState.ExitCode()
}

// end returns the exit status after a signal, or -1 if the signal killed it.
func (d driver) end(signal os.Signal) int {
	_ = d.Process.Signal(signal) // it may have ended by itself
	_ = d.Wait()
	return d.ProcessState.ExitCode()
}

// A script is a controller with a step for each round, however often it is asked.
type script []fake.Step

func (s script) reply(ctx context.Context, prompt string) (string, error) {
	seen, err := envelope.ReadObservation(prompt)
	if err != nil {
		return "", err
	}
	step := fake.Blocked("The script has run out, at this prompt:\n" + prompt)
	if seen.Round <= len(s) {
		step = s[seen.Round-1]
	}
	return step(ctx, cueline.Turn{RunID: seen.RunID, Round: seen.Round, RequestID: seen.RequestID, Prompt: prompt})
}

// serve puts the script behind a Chat Completions server, and returns the
// arguments of a run that asks it.
func (s script) serve(t testing.TB) []string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Messages []struct{ Content string } }
		if json.NewDecoder(r.Body).Decode(&request) != nil {
			return // the driver was killed in mid-request
		}
		text, err := s.reply(r.Context(), request.Messages[len(request.Messages)-1].Content)
		if err != nil {
			t.Error(err)
		}
		content, _ := json.Marshal(text)
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(`{"choices": [{"finish_reason": "stop", "message": {"role": "assistant", "content": ` + string(content) + `}}]}`))
	}))
	t.Cleanup(server.Close)
	return []string{"run", "--run-id", "test", "--base-url", server.URL, "--model", "scripted", "Do the work."}
}

func job(key string, mode envelope.Mode, task string) envelope.JobSpec {
	return envelope.JobSpec{Key: key, Lane: "sh", Mode: mode, Task: task}
}

func background(job envelope.JobSpec) envelope.JobSpec {
	job.Background = true
	return job
}
