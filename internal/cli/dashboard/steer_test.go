package dashboard

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/adapters/relay"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/runner"
)

func TestDenyThenApprove(t *testing.T) {
	for name, awaits := range map[string]bool{"paused": false, "driven": true} {
		t.Run(name, func(t *testing.T) {
			g := newRig(t, fake.Dispatch(work("rash", "touch rash")), fake.Dispatch(work("careful", "touch careful")), fake.Complete("Done."))
			g.opts.Policy.Work, g.opts.AwaitApproval = cueline.WorkAsk, awaits
			g.start("Make a file.")
			b := g.open("/runs/test")
			b.see(".proposal", "touch rash")
			b.fill("#now input[name=reason]", "too rash")
			b.click("#now button", "Deny")

			b.see(".proposal", "touch careful")
			g.has(g.lastPrompt(), "too rash")
			g.Equal(b.eval(`() => document.querySelector("#now input[name=reason]").value`), "")
			b.click("#now button", "Approve")
			b.see(".badge", "Complete")
			g.lacks(b.eval(`() => document.querySelector("#rounds").innerText`), "run paused", "run continued") // the answers say it all
			made, err := filepath.Glob(filepath.Join(g.opts.Workdir, "*"))
			g.NoErr(err)
			g.Equal(made, []string{filepath.Join(g.opts.Workdir, "careful")})
		})
	}
}

func TestNoteAndContinue(t *testing.T) {
	g := newRig(t, fake.Dispatch(advise("look", "true")), fake.Complete("Done."))
	g.opts.Policy.MaxRounds = 1
	g.run("Look around.")
	b := g.open("/runs/test")
	b.see("#now", string(controller.CodeMaxRounds))
	b.see("#now", "cueline continue test")

	b.fill("#note textarea", "  ")
	b.click("#note button", "Add note")
	b.see("#note .fault", "the note is empty")
	b.fill("#note textarea", "Mind the gap & the step.")
	b.click("#note button", "Add note")
	b.see(".round .person", "Mind the gap & the step.")
	b.until(`() => document.querySelector("#note textarea").value === ""`)

	b.click("#now button", "Continue")
	b.see(".badge", "Complete")
	b.see(".notice", "run continued")
	g.has(g.lastPrompt(), "Mind the gap")
}

func TestCancelAJobThenTheRun(t *testing.T) {
	task, _ := mouthpiece(t)
	g := newRig(t, fake.Dispatch(advise("first", task), advise("second", task)))
	g.start("Wait for ever.")
	b := g.open("/runs/test")
	b.click(".job[data-tone=running] summary", "first")
	b.click(".job button", "Cancel job")
	b.see(".job[data-tone=cancelled]", "first")

	b.click("button", "Cancel run…")
	b.click("dialog button", "Keep it")
	g.Equal(b.count("dialog[open]"), 0)
	g.Equal(g.state().Jobs[1].Status, runner.Running)

	b.click("button", "Cancel run…")
	b.fill("dialog input", "wrong folder")
	b.click("dialog button", "Cancel run")
	b.see("#ending", "wrong folder")
	g.Equal(g.state().Status, cueline.Cancelled)
}

func TestCarryARelayTurn(t *testing.T) {
	g := newRig(t)
	g.opts.Browser = relay.New(relay.Options{})
	first := g.run("Say <b>hello</b> &amp;\n\n  goodbye 🙂").Turn
	b := g.open("/runs/test")
	b.allow(proto.BrowserPermissionTypeClipboardReadWrite, proto.BrowserPermissionTypeClipboardSanitizedWrite)
	b.click("#now button", "Copy prompt")
	b.see("#now button", "Copied")
	g.Equal(b.eval(`() => navigator.clipboard.readText()`), first.Prompt)

	b.fill("#reply", "No command here.")
	b.click("#now button", "Send reply")
	b.see(".setback", "Reply rejected")
	b.see("#now section:not(#relay-"+first.ID+")", "Copy prompt")

	observation, err := envelope.ReadObservation(first.Prompt)
	g.NoErr(err)
	reply := "Here:\n" + envelope.Command{Identity: observation.Identity, Action: envelope.Complete, FinalDeliveryText: "1 + 1 = 2 🙂"}.Envelope()
	b.eval(`(text) => navigator.clipboard.writeText(text)`, reply)
	b.click("#reply", "")
	b.press(input.ControlLeft, input.KeyV)
	b.until(`(text) => document.querySelector("#reply").value === text`, reply)
	b.click("#now button", "Send reply")
	b.see("#ending", "1 + 1 = 2 🙂")
}

func TestKeyboardAlone(t *testing.T) {
	last, _ := held(fake.Complete("Never."))
	g := newRig(t, fake.Dispatch(work("write", "echo typed | tee file")), last)
	g.opts.Policy.Work = cueline.WorkAsk
	g.run("Use no mouse.")
	b := g.open("/")
	b.tabTo("a", "Use no mouse.")
	b.press(input.Enter)
	b.see("#run-head", "Needs approval")
	b.see("#connection", "Live")

	b.tabTo("#note textarea", "")
	g.NoErr(b.page.InsertText("By hand."))
	b.press(input.ControlLeft, input.Enter)
	b.see(".round .person", "By hand.")
	b.tabTo("button", "Approve")
	b.press(input.Enter)

	b.tabTo(".job[data-tone=succeeded] summary", "write")
	b.press(input.Enter)
	b.see(".job .output", "typed")
	_, err := os.Stat(filepath.Join(g.opts.Workdir, "file"))
	g.NoErr(err)
	b.tabTo("nav a", "Changes")
	b.press(input.Enter)
	b.see("#changes .ins", "typed")

	b.tabTo("button", "Cancel run…")
	b.press(input.Enter)
	b.see("dialog", "Cancel this run?")
	b.press(input.Escape)
	g.Equal(b.eval(`() => document.activeElement.innerText`), "Cancel run…")
	b.press(input.Enter)
	b.tabTo("dialog button", "Cancel run")
	b.press(input.Enter)
	b.see(".badge", "Cancelled")
}
