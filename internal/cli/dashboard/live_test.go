package dashboard

import (
	"fmt"
	"os"
	"testing"

	"github.com/go-rod/rod/lib/proto"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
)

func TestPageFollowsARun(t *testing.T) {
	task, say := pipedTask(t)
	first, think := held(saying("First the **build**.", fake.Dispatch(advise("build", task), work("write", "echo hello >greeting", "build"))))
	g := newRig(t, first, fake.Complete("All *done*."))
	g.opts.Policy.Checks = []cueline.Check{{Name: "greeted", Path: "greeting"}}
	g.start("Write a greeting.")
	b := g.open("/runs/test")
	b.see("#now", "Waiting for the controller")
	b.fill("#note textarea", "half a thought")

	think()
	b.see("#round-1 .prose strong", "build")
	b.see("#now", "Running build")
	b.see(".job[data-tone=pending]", "write")
	g.Equal(b.count("#timeline .bars rect"), 2)
	g.Equal(b.count("#timeline .links line"), 2) // one elbow, from build to write
	fmt.Fprintln(say, "compiling")
	b.see(".job samp", "compiling")
	g.Equal(b.eval(`() => document.activeElement.value`), "half a thought") // updates leave focus and text alone

	b.click("#timeline a", "build")
	fmt.Fprintln(say, "linking")
	b.see(".job[open] .output", "compiling\nlinking")

	g.NoErr(say.Close())
	b.see("#now em", "done")
	b.see(".job[open][data-tone=succeeded]", "exit status 0")
	b.see("#gates [data-tone=passed]", "greeted")
	b.see("#files", "greeting")
	g.Equal(b.eval(`() => document.title`), "Complete · test · cueline")
	b.see("#note button", "Follow up")
	g.Equal(b.eval(`() => document.querySelector("#note textarea").value`), "half a thought")
	b.click("nav a", "Changes")
	b.see("#changes .ins", "hello")
	b.click("nav a", "Receipt")
	b.see("#receipt", g.state().Head.Hash)
}

func TestPagePicksUpAfterALostConnection(t *testing.T) {
	second, think := held(fake.Dispatch(advise("two", "echo 2")))
	last, finish := held(fake.Complete("Counted."))
	g := newRig(t, fake.Dispatch(advise("one", "echo first output")), second, fake.Dispatch(advise("three", "echo 3")), last)
	g.start("Count.")
	b := g.open("/runs/test")
	b.see("#round-2", "Prompt")
	b.click(".job summary", "one")
	b.see(".output", "first output")

	restore := g.listener.cut()
	b.see("#connection", "Reconnecting")
	b.fill("#note textarea", "Anyone there?")
	b.click("#note button", "Add note")
	b.see("#note .fault", "cannot be reached")
	think()
	g.await("job three succeeded")
	restore()

	b.see("#connection", "Live")
	b.see("#round-3 .job[data-tone=succeeded]", "three")
	finish()
	b.see("#now", "Counted.")
	g.Equal(b.eval(`() => [...document.querySelectorAll(".round")].map((r) => r.id).join()`), "round-1,round-2,round-3,round-4")
	b.see(".output", "first output")
	g.Equal(b.eval(`() => document.querySelector("#note textarea").value`), "Anyone there?")
}

func TestHiddenPageGivesUpItsConnection(t *testing.T) {
	step, think := held(fake.Complete("Finished unseen."))
	g := newRig(t, step)
	g.start("Work unseen.")
	b := g.open("/runs/test")
	const hide = `(hidden) => {
		Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
		document.dispatchEvent(new Event("visibilitychange"));
		return source.readyState === EventSource.CLOSED;
	}`
	g.Equal(b.eval(hide, true), "true")
	think()
	g.await("run complete")
	g.Equal(b.eval(hide, false), "false")
	b.see("#now", "Finished unseen.")
}

func TestListFollowsRunsAndNotifies(t *testing.T) {
	step, think := held(fake.Dispatch(work("edit", "true")))
	g := newRig(t, step)
	g.opts.Policy.Work = cueline.WorkAsk
	b := g.open("/")
	b.see(".empty", "cueline login")
	b.allow(proto.BrowserPermissionTypeNotifications)
	b.eval(`() => {
		window.shown = [];
		window.Notification = class extends Notification {
			constructor(title, options) { super(title, options); shown.push(this.title + " | " + this.body); }
		};
		window.EventSource = class extends EventSource {
			constructor(url) { super(url); this.addEventListener("open", () => (window.listening = true)); }
		};
	}`)
	b.click("#alerts", "Notifications")
	b.until(`() => window.listening`)

	g.start("Edit a file.")
	b.see("#running", "Edit a file.")
	think()
	b.see("#waiting", "Needs approval")
	g.Equal(b.eval(`() => document.title`), "(1) Runs · cueline")
	b.until(`() => shown.length`)
	g.Equal(b.eval(`() => shown.join()`), "Needs approval: test | Edit a file.")

	b.click("#waiting a", "Edit a file.")
	b.see("#now", "asks to run 1 job")
	b.see("#alerts[aria-pressed=true]", "Notifications") // the choice is kept
}

func TestEarlierRoundsLoadOnDemand(t *testing.T) {
	g := newRig(t)
	g.longRun(3*roundsShown + 5)
	b := g.open("/runs/test")
	g.Equal(b.count(".round"), roundsShown)
	b.click("#earlier", "45")
	b.see("#earlier", "25")
	g.Equal(b.count(".round"), 2*roundsShown)

	b.eval(`(id) => { location.hash = "job-" + id }`, g.state().Jobs[0].ID)
	b.see("#round-1 .job[open] .output", "0001")
	b.see(".person", "Go on and on.")
	g.Equal(b.count(".round"), 3*roundsShown+5)
}

func TestPageSaysWhenItsRunIsGone(t *testing.T) {
	g := newRig(t)
	g.run("Pause at once.")
	b := g.open("/runs/test")
	restore := g.listener.cut()
	b.see("#connection", "Reconnecting")
	g.NoErr(os.RemoveAll(g.opts.Home))
	restore()
	b.see("#connection", "Disconnected")
	g.NoErr(b.page.Reload())
	b.see("main", "RUN_NOT_FOUND")
}
