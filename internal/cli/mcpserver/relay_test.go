package mcpserver

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
)

func TestClientLeadsARelayRun(t *testing.T) {
	is := is.New(t)
	b := newBench(t, cueline.Options{})
	first := b.lead("r")
	is.True(strings.Contains(first.Prompt, "You are the controller"))
	is.Equal(call[turn](b.client, "get_prompt", args{"run_id": "r"}).TurnID, first.TurnID)
	is.True(strings.Contains(call[status](b.client, "run_status", args{"run_id": "r"}).Next, "get_prompt"))

	repair := b.answer(first, fake.Text("I forgot the tags."))
	is.Equal(repair.Round, 1)
	b.refuses("answer_prompt", args{"run_id": "r", "turn_id": first.TurnID, "text": "Again."}, "does not await a reply")

	second := b.answer(repair, writeHello())
	is.Equal(second.Round, 2)
	is.True(!strings.Contains(second.Prompt, "You are the controller")) // briefed once
	written, err := os.ReadFile(filepath.Join(b.root, "hello.txt"))
	is.NoErr(err)
	is.Equal(string(written), "Hello.\n")

	end := b.answer(second, fake.Complete("Written."))
	is.Equal(end.Status, cueline.Complete)
	is.Equal(end.Prompt, "")
}

func TestClientCannotSpeakForAnotherController(t *testing.T) {
	b := newBench(t, cueline.Options{Browser: cueline.BrowserFunc(thinks)})
	call[status](b.client, "start_run", args{"request": "Think.", "run_id": "r"})
	b.refuses("get_prompt", args{"run_id": "r"}, string(codeNotRelay))
	b.refuses("answer_prompt", args{"run_id": "r", "turn_id": "any", "text": "Done."}, string(codeNotRelay))
}

func TestReplyOutlivesADriverThatCannotStart(t *testing.T) {
	is := is.New(t)
	b := newBench(t, cueline.Options{})
	first := b.lead("r")
	b.running.Wait()

	broken := b.config(b.root)
	broken.Runs.StartDriver = func(context.Context, string) error { return errors.New("no more processes") }
	serveTo(t, broken).refuses("answer_prompt",
		args{"run_id": "r", "turn_id": first.TurnID, "text": replyTo(t, first.Prompt, fake.Complete("Done."))},
		"the reply is on record")

	is.True(strings.Contains(call[turn](b.client, "get_prompt", args{"run_id": "r"}).Next, "continue_run"))
	call[status](b.client, "continue_run", args{"run_id": "r"})
	is.Equal(b.untilStopped("r").FinalDeliveryText, "Done.")
}
