//go:build unix

package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"
	"github.com/matryer/is"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/testing/testenv"
)

const ctrlC = "\x03"

// A session is a user at a terminal, whose run is named "test".
type session struct {
	*is.I
	t   *testing.T
	dir string
	env []string
	cmd *exec.Cmd
	pty *os.File
	// screen is all that was printed, and unread what no expect has passed.
	screen, unread string
}

func newSession(t *testing.T, script string, env ...string) *session {
	t.Parallel()
	term := &session{I: is.New(t), t: t, dir: t.TempDir()}
	vars, err := scratch(term.dir)
	term.NoErr(err)
	term.NoErr(os.WriteFile(filepath.Join(term.dir, "script"), []byte(script), 0o644))
	term.NoErr(syscall.Mkfifo(filepath.Join(term.dir, "never"), 0o600))
	term.env = append(append(vars, "PATH="+os.Getenv("PATH"), "TERM=xterm"), env...)
	return term
}

func (term *session) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(term.t.Context(), program, args...)
	cmd.Dir, cmd.Env = filepath.Join(term.dir, "project"), term.env
	return cmd
}

// start runs cueline on a new terminal.
func (term *session) start(args ...string) {
	term.cmd, term.screen, term.unread = term.command("cueline", args...), "", ""
	file, err := pty.StartWithSize(term.cmd, &pty.Winsize{Rows: 30, Cols: 100})
	term.NoErr(err)
	term.pty = file
	term.t.Cleanup(func() { file.Close() })
}

// piped runs cueline without a terminal, and returns what it printed.
func (term *session) piped(args ...string) string {
	term.t.Helper()
	out, err := term.command("cueline", args...).CombinedOutput()
	if err != nil {
		term.t.Fatalf("cueline %q: %v\n%s", args, err, out)
	}
	return string(out)
}

func runOnTerminal(t *testing.T, script string, env []string, flags ...string) *session {
	term := newSession(t, script, env...)
	term.start(append([]string{"run", "--run-id", "test", "Do it."}, flags...)...)
	return term
}

// read returns false once the program has let go of the terminal.
func (term *session) read() bool {
	chunk := make([]byte, 4096)
	n, err := term.pty.Read(chunk)
	term.screen, term.unread = term.screen+string(chunk[:n]), term.unread+string(chunk[:n])
	return err == nil
}

func (term *session) expect(text string) {
	term.t.Helper()
	for !strings.Contains(term.unread, text) {
		if !term.read() {
			term.t.Fatalf("%q never came:\n%s", text, ansi.Strip(term.screen))
		}
	}
	_, term.unread, _ = strings.Cut(term.unread, text)
}

func (term *session) send(keys string) {
	_, err := term.pty.WriteString(keys)
	term.NoErr(err)
}

func (term *session) exits(status int) {
	term.t.Helper()
	for open := true; open; {
		open = term.read()
	}
	if err := term.cmd.Wait(); term.cmd.ProcessState.ExitCode() != status {
		term.t.Fatalf("got %v, want exit status %d:\n%s", err, status, ansi.Strip(term.screen))
	}
}

func (term *session) options() cueline.Options {
	return cueline.Options{Home: filepath.Join(term.dir, "home")}
}

func (term *session) state() *cueline.State {
	state, err := cueline.LoadState(term.t.Context(), "test", term.options())
	term.NoErr(err)
	return state
}

const (
	hangs = `{"action": "dispatch", "jobs": [{"job_key": "slow", "lane": "sh", "mode": "advise", "task": "printf 'first\\n\\033]0;title\\007latest line\\n'; cat ../never"}]}`
	asks  = `{"action": "dispatch", "jobs": [{"job_key": "wrong", "lane": "sh", "mode": "work", "task": "touch wrong"}]}
{"action": "dispatch", "jobs": [{"job_key": "right", "lane": "sh", "mode": "work", "task": "touch right"}]}
{"action": "complete", "final_delivery_text": "Done."}`
)

func TestBoardShowsAJobAndCtrlCPauses(t *testing.T) {
	term := runOnTerminal(t, hangs, nil)
	term.expect("latest line")
	term.send(ctrlC)
	term.exits(4)
	term.True(strings.Contains(term.screen, "\x1b[36mrunning"))
	term.True(!strings.Contains(term.screen, "\x1b]0;")) // the worker's escape
	term.True(strings.HasSuffix(term.screen, "cueline continue test\r\n"))
	term.Equal(string(term.state().Jobs[0].Status), "cancelled")
}

func TestNoColorKeepsTheBoard(t *testing.T) {
	term := runOnTerminal(t, hangs, []string{"NO_COLOR=1"})
	term.expect("latest line")
	term.send(ctrlC)
	term.exits(4)
	term.True(!strings.Contains(term.screen, ansi.ResetStyle))
}

func TestApprovalAtTheTerminal(t *testing.T) {
	testenv.Program(t, "git")
	term := runOnTerminal(t, asks, nil, "--work", "ask")
	term.expect("touch wrong")
	term.expect("and a reason: ")
	term.send("yes but not that\n") // no plain yes
	term.expect("and a reason: ")
	term.send("no Name it right.\n")
	term.expect("touch right")
	term.expect("and a reason: ")
	term.send("yes\n")
	term.exits(0)

	changes := term.state().Changes.Files
	term.Equal(len(changes), 1)
	term.Equal(changes[0].Path, "right")
	prompt, err := os.ReadFile(filepath.Join(term.dir, "prompt.2"))
	term.NoErr(err)
	term.True(strings.Contains(string(prompt), "Name it right."))
}

func TestAnswerFromElsewhereWithdrawsTheQuestion(t *testing.T) {
	testenv.Program(t, "git")
	term := runOnTerminal(t, asks, nil, "--work", "ask")
	for range 2 {
		term.expect("and a reason: ")
		_, err := cueline.Signal(t.Context(), "test", cueline.Decision{CommandHash: term.state().Approval.CommandHash, Approve: true}, term.options())
		term.NoErr(err)
	}
	term.exits(0)
	term.Equal(term.state().Changes.Total, 2)
}

func TestRelayIsOnePasteLoop(t *testing.T) {
	term := runOnTerminal(t, "", nil, "--controller", "relay")
	reply := func(c envelope.Command) string {
		term.expect("Paste the reply here.")
		seen, err := envelope.ReadObservation(term.state().Turn.Prompt)
		term.NoErr(err)
		c.Identity = seen.Identity
		return strings.ReplaceAll(c.Envelope(), "\n", "\r") // as a terminal pastes
	}
	long := "echo " + strings.Repeat("x", 10_000) // more than a terminal's line holds
	first := reply(envelope.Command{Action: envelope.Dispatch, Jobs: []envelope.JobSpec{{Key: "long", Lane: "sh", Mode: envelope.Advise, Task: long}}})
	term.send(ansi.BracketedPasteStart + first + ansi.BracketedPasteEnd)

	term.expect("Paste the reply here.")
	term.send(ansi.BracketedPasteStart + first + ansi.BracketedPasteEnd)
	term.expect("that is the reply of round 1")
	term.send(reply(envelope.Command{Action: envelope.Complete, FinalDeliveryText: "Carried."})) // an unmarked paste
	term.exits(0)

	term.Equal(term.state().Jobs[0].Spec.Task, long)
	term.Equal(term.state().Usage[0].Replies, 2)
	term.Equal(term.state().Policy.Evidence, cueline.EvidencePlain)
}

func TestCtrlCPausesARelay(t *testing.T) {
	term := runOnTerminal(t, "", nil, "--controller", "relay")
	term.expect("Paste the reply here.")
	term.send(ctrlC)
	term.exits(4)
	term.True(strings.Contains(term.screen, "cueline answer test"))
	term.True(term.state().Turn != nil)
}

const questions = `{"action": "ask", "question": "Which colour?"}
{"action": "ask", "question": "Which size?"}
{"action": "complete", "final_delivery_text": "Done."}`

func TestAQuestionIsAnsweredAtTheTerminalOrElsewhere(t *testing.T) {
	term := runOnTerminal(t, questions, nil)
	term.expect("Which colour?")
	term.expect("paused): ")
	term.send("Blue,\nnot green.\n")
	term.expect("Which size?")
	term.expect("paused): ")
	term.piped("say", "test", "Large.")
	term.exits(0)
	for round, answer := range map[string]string{"2": `Blue,\nnot green.`, "3": "Large."} {
		prompt, err := os.ReadFile(filepath.Join(term.dir, "prompt."+round))
		term.NoErr(err)
		term.True(strings.Contains(string(prompt), answer))
	}
}

func TestCtrlCLeavesAQuestionOpen(t *testing.T) {
	term := runOnTerminal(t, questions, nil)
	term.expect("paused): ")
	term.send(ctrlC)
	term.exits(4)
	term.Equal(term.state().Question, "Which colour?")
}

func TestUndoLastAsksBeforeItChangesAnotherProject(t *testing.T) {
	testenv.Program(t, "git")
	term := newSession(t, asks)
	other := t.TempDir()
	term.piped("run", "--workdir", other, "Do it.")
	for _, try := range []struct {
		answer        string
		status, files int
	}{{"\n", 1, 2}, {"y\n", 0, 0}} {
		term.start("undo", "last")
		term.expect("is of another project")
		term.expect("[y/N] ")
		term.send(try.answer)
		term.exits(try.status)
		files, err := os.ReadDir(other)
		term.NoErr(err)
		term.Equal(len(files), try.files)
	}
}

func TestInitAsksBeforeItSaves(t *testing.T) {
	testenv.Program(t, "git")
	term := newSession(t, "")
	for _, answer := range []string{"n\n", "\n"} {
		term.start("init", "--check", "test 1")
		term.expect("[Y/n] ")
		term.send(answer)
		term.exits(0)
		term.Equal(strings.Contains(term.piped("config", "show"), "test 1"), answer == "\n")
	}
}
