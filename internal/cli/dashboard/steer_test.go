package dashboard

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/adapters/relay"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/routing"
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
	b.see("#note .fault", "The note is empty")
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
	task, _ := pipedTask(t)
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

	b.fill("#reply", first.Prompt)
	b.click("#now button", "Send reply")
	b.see("#now .fault", "That is a prompt, not the chat's reply")
	b.eval(`() => document.querySelector("#reply").value = ""`)

	b.fill("#reply", "No command here.")
	b.click("#now button", "Send reply")
	b.see(".problem", "Reply rejected")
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

func TestADoubleClickApprovesOnce(t *testing.T) {
	g := newRig(t, fake.Dispatch(work("first", "true")), fake.Dispatch(work("second", "true")), fake.Complete("Done."))
	g.opts.Policy.Work = cueline.WorkAsk
	g.run("Ask twice.")
	b := g.open("/runs/test")
	// The second click comes just as the next approval appears.
	b.eval(`() => new MutationObserver((_, observer) => {
		if (!document.querySelector(".proposal")?.innerText.includes("second")) return;
		const button = document.querySelector("#now .primary");
		button.click();
		window.sentAgain = String(button.form.ariaBusy === "true");
		observer.disconnect();
	}).observe(document.body, { childList: true, subtree: true })`)
	b.click("#now button", "Approve")
	b.until(`() => window.sentAgain`)
	g.Equal(b.eval(`() => sentAgain`), "false")
	g.Equal(g.state().Approval.Jobs[0].Key, "second")

	b.fill("#now input[name=reason]", "  ")
	b.click("#now button", "Deny")
	b.see(".badge", "Complete")
	g.has(g.lastPrompt(), "none given")
}

func TestTypedTextOutlastsItsForm(t *testing.T) {
	g := newRig(t, fake.Dispatch(work("held", "true")))
	g.opts.Policy.Work = cueline.WorkAsk
	g.run("Wait for approval.")
	b := g.open("/runs/test")
	b.fill("#now input[name=reason]", "half a reason")
	b.fill("#note textarea", "half a note")
	_, err := cueline.Signal(g.ctx, "test", cueline.Cancel{}, g.opts)
	g.NoErr(err)
	b.see(".message pre", "half a reason")
	b.see(".message pre", "half a note")
	b.click(".message [data-dismiss]", "")
	g.Equal(b.count(".message"), 1)
}

func TestANoteSaysWhetherItWasDelivered(t *testing.T) {
	g := newRig(t)
	g.opts.Browser = relay.New(relay.Options{})
	g.run("Wait for a reply.")
	b := g.open("/runs/test")
	note := func(text string) {
		b.fill("#note textarea", text)
		b.click("#note button", "Add note")
		b.see("#now pre", text)
		b.see(".person:has(.delivery)", text+"\n\nIn the prompt")
	}
	note("Be brief.")
	b.see("#now", "copy it again")
	b.fill("#reply", g.reply(fake.Dispatch(advise("look", "true"))))
	b.click("#now button", "Send reply")
	b.see("#round-2", "Prompt")
	g.Equal(b.count(".delivery"), 0)

	note("Too late.")
	g.post("cancel", nil)
	b.see(".delivery", "Not delivered")
}

func TestJobsOfARunWithNoDriver(t *testing.T) {
	ends, say := pipedTask(t)
	stays, _ := pipedTask(t)
	first, second := advise("ends", ends+"; exit 3"), work("stays", "echo $$ >pid; echo begun; "+stays+"; touch late")
	first.Background, second.Background = true, true
	g := newRig(t)
	g.opts.Browser = relay.New(relay.Options{})
	g.run("Work in the background.")
	b := g.open("/runs/test")
	b.fill("#reply", g.reply(fake.Dispatch(first, second)))
	b.click("#now button", "Send reply")
	b.see(".job[data-tone=running]", "begun")
	b.see("#round-2", "Prompt")
	for g.state().Driven { // until the driver has paused for the reply
		b.see("#now", "Copy prompt")
	}
	head := g.state().Head

	fmt.Fprintln(say, "last words")
	b.see(".job samp", "last words")
	g.NoErr(say.Close())
	b.click(".job[data-tone=failed] summary", "exit status 3")
	b.see(".job .output", "last words")
	g.Equal(g.state().Head, head) // the log knows nothing of it

	b.click("nav a", "Changes")
	b.see("#changes", "Job stays has not ended")
	g.lacks(b.text("#changes"), "no file")
	b.click("nav a", "Conversation")
	b.click(".job summary", "stays")
	b.click(".job button", "Cancel job")
	b.see(".job[data-tone=cancelled]", "stays")
	g.sh(`! kill -0 $(cat pid) 2>/dev/null && test ! -e late`)
}

func TestAnswerAQuestion(t *testing.T) {
	g := newRig(t, fake.Ask("Round **up** or down?"), fake.Complete("Done."))
	g.run("Round the total.")
	b := g.open("/runs/test")
	b.see(".badge", "Needs an answer")
	b.see("#now strong", "up")
	g.Equal(g.post("question", url.Values{"round": {"7"}, "text": {"To another question."}}).status, http.StatusConflict)
	b.fill("#note textarea", "Half up.")
	b.click("#note button", "Answer")
	b.see(".badge", "Complete")
	b.see("#round-1", "Round up or down?")
	b.see(".person", "Your answer")
	g.has(g.lastPrompt(), "Half up.")
}

func TestAcceptAChangeToGit(t *testing.T) {
	g := newRig(t, fake.Finish("Done.", work("hook", "git config core.fsmonitor ./watch; git branch -qD old")), fake.Complete("Done."), fake.Complete("It stays."))
	g.commitAll("touch file")
	g.sh("git branch old")
	g.run("Set git up.")
	b := g.open("/runs/test")
	b.see("#now pre", "core.fsmonitor")
	b.see("#git-activity", "deleted branch old")
	g.Equal(g.post("accept", url.Values{"round": {"1"}}).status, http.StatusConflict)
	b.click("#now button", "Accept the change")
	b.see(".badge", "Complete")
	b.see(".person", "accepted the change")
}

func TestApprovalShowsItsRisks(t *testing.T) {
	g := newRig(t, fake.Dispatch(envelope.JobSpec{Key: "install", Lane: "run", Mode: envelope.Work, Task: "npm install", Network: true}))
	g.opts.Routing, g.opts.Runner = g.opts.Routing.WithRunLane(), &fake.Runner{}
	g.run("Install.")
	g.has(g.get("/runs/test"), "wants the network", "Risk:</strong> job install would share this machine&#39;s network")
}

func TestPauseAndRedirectALiveAgent(t *testing.T) {
	g := newRig(t, fake.Finish("Done.", envelope.JobSpec{Key: "port", Lane: "agent", Mode: envelope.Advise, Task: "Port it."}))
	g.opts.Routing.Lanes["agent"] = routing.Lane{Candidates: []routing.Candidate{{ID: "live", Argv: []string{"agent"}, TaskInput: routing.TaskOnStdin, ACP: true}}}
	g.opts.Runner = &fake.Runner{Func: func(ctx context.Context, job runner.Job) (runner.Outcome, error) {
		if strings.Contains(job.Task, "v3") {
			return runner.Outcome{Output: "ported in " + job.Session}, nil
		}
		<-ctx.Done()
		return runner.Outcome{Status: runner.Cancelled, Session: "chat-1"}, nil
	}}
	g.start("Port it.")
	b := g.open("/runs/test")
	b.click(".job[data-tone=running] summary", "port")
	b.fill(".job input[name=text]", "Use the v2 API")
	b.click(".job button", "Redirect")
	b.see(".person", "redirected job port: Use the v2 API")

	b.click(".job[data-tone=running] summary", "continues port")
	b.click(".job[data-tone=running] button", "Pause")
	b.see(".badge", "Needs direction")
	b.fill("#now input[name=text]", "No, v3")
	b.click("#now button", "Redirect")
	b.see(".badge", "Complete")
	g.Equal(g.state().Jobs[2].Output, "ported in chat-1")
	g.Equal(b.count(".job[data-tone=paused], .message"), 0)
}
