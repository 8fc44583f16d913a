package cli_test

import (
	"bufio"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/testing/testenv"
)

// startDisplay starts an X server of the test's own, and returns its variable.
func startDisplay(t *testing.T) string {
	is := is.New(t)
	testenv.Program(t, "xclip")
	server := exec.Command(testenv.Program(t, "Xvfb"), "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "16x16x8")
	out, err := server.StdoutPipe()
	is.NoErr(err)
	is.NoErr(server.Start())
	t.Cleanup(func() { // which also ends each xclip that holds a selection
		_ = server.Process.Signal(os.Interrupt)
		_ = server.Wait()
	})
	number, err := bufio.NewReader(out).ReadString('\n')
	is.NoErr(err)
	return "DISPLAY=:" + strings.TrimSpace(number)
}

// awaitClipboard waits for the text, since xclip does not say when it owns the selection.
func (term *session) awaitClipboard(want string) {
	term.t.Helper()
	for began := time.Now(); ; {
		text, _ := term.command("xclip", "-out", "-selection", "clipboard").Output()
		if string(text) == want {
			return
		} else if time.Since(began) > time.Minute {
			term.t.Fatalf("the clipboard holds %.200q, want %.200q", text, want)
		}
	}
}

// copy keeps xclip in the foreground, with -quiet. In the background it can fail unseen.
func (term *session) copy(text string) {
	term.t.Helper()
	xclip := term.command("xclip", "-in", "-quiet", "-selection", "clipboard")
	var said strings.Builder
	xclip.Stdin, xclip.Stderr = strings.NewReader(text), &said
	term.NoErr(xclip.Start())
	term.t.Cleanup(func() {
		if err := xclip.Wait(); term.t.Failed() {
			term.t.Logf("xclip ended with %v:\n%.500s", err, &said)
		}
	})
	term.awaitClipboard(text)
}

func (term *session) copyReply(c envelope.Command) {
	seen, err := envelope.ReadObservation(term.state().Turn.Prompt)
	term.NoErr(err)
	c.Identity = seen.Identity
	term.copy(strings.ReplaceAll("Here — voilà:\n"+c.Envelope(), "\n", "\r\n"))
}

func TestRelayGoesThroughTheClipboard(t *testing.T) {
	const ready = "then press Enter."
	term := runOnTerminal(t, "", []string{startDisplay(t)}, "--controller", "relay")
	term.expect(ready)
	term.awaitClipboard(term.state().Turn.Prompt)
	term.True(!strings.Contains(term.screen, "You are the controller")) // it is not printed

	// Neither the prompt itself nor some other text is taken for a reply.
	term.send("\r")
	term.expect("that is a prompt")
	term.copy("my password")
	term.send("\r")
	term.expect("holds no command")

	term.piped("say", "test", "Be brief.")
	term.expect("Press c")
	term.send("c")
	term.expect(ready)
	term.True(strings.Contains(term.state().Turn.Prompt, "Be brief."))
	term.awaitClipboard(term.state().Turn.Prompt)

	term.copyReply(envelope.Command{Action: envelope.Dispatch, Jobs: []envelope.JobSpec{{Lane: "sh", Mode: envelope.Advise, Task: "true"}}})
	term.send("\r")
	term.expect("The prompt of round 2 is on your clipboard")
	term.expect(ready)
	term.send(ctrlC)
	term.exits(4)

	// Coming back with the reply does not overwrite it.
	term.copyReply(envelope.Command{Action: envelope.Complete, FinalDeliveryText: "Carried."})
	term.start("answer", "test")
	term.expect("hold the reply already")
	term.expect(ready)
	term.send("\r")
	term.exits(0)
	term.Equal(term.state().Usage[0].Replies, 2)
}
