package dashboard

import (
	"strings"
	"testing"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
)

// crowded has parallel jobs, a failure, a long diff and an approval, with texts
// that have nowhere to break.
func crowded(t *testing.T) *rig {
	long := strings.Repeat("w", 60)
	g := newRig(t,
		saying(long+long, fake.Dispatch(advise("fails", "echo "+long+long+"; exit 3"), advise(long, "true"), advise("last", "true", long))),
		fake.Dispatch(work("write", "seq 3000 >numbers; echo "+long+long+" >"+long)),
		fake.Dispatch(work("held", "echo "+long+long)),
	)
	g.opts.RunID = long
	g.opts.Policy = cueline.Policy{Work: cueline.WorkAsk, Checks: []cueline.Check{{Path: long}}}
	_, err := cueline.Signal(g.ctx, long, cueline.Decision{CommandHash: g.run(long + long).Approval.CommandHash, Approve: true}, g.opts)
	g.NoErr(err)
	state, _ := cueline.Continue(g.ctx, long, g.opts)
	g.Equal(state.Approval.Jobs[0].Key, "held")
	return g
}

func TestNarrowWindow(t *testing.T) {
	g := crowded(t)
	b := g.open("/")
	b.resize(320, 640)
	fits := func() {
		t.Helper()
		g.Equal(b.eval(`() => document.documentElement.scrollWidth <= document.documentElement.clientWidth`), "true") // nothing scrolls sideways
	}
	fits()
	b.click("#waiting a", "")
	b.see("#now button", "Approve")
	b.see("#connection", "Live")
	fits()
	b.click("nav a", "Overview")
	b.see("#gates", "check")
	fits()
	b.click("#timeline a", "fails")
	b.see(".job[open]", "exit status 3")
	fits()
	b.click("nav a", "Changes")
	b.click("#changes .file:not([open]) summary", "numbers")
	b.see("#changes .ins:last-child", "3000")
	fits()
	b.click("nav a", "Receipt")
	b.see("#receipt article", "What cueline saw")
	fits()
}

// dimText lists the texts whose contrast is under the 4.5 of WCAG AA.
const dimText = `() => {
	const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
	const luminance = (layers) => {
		for (canvas.fillStyle of layers) canvas.fillRect(0, 0, 1, 1);
		const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((v) => (v <= 10 ? v / 3294 : ((v / 255 + 0.055) / 1.055) ** 2.4));
		return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
	};
	const behind = (e) => (e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : []);
	return [...document.body.querySelectorAll("*")]
		.filter((e) => e.checkVisibility() && [...e.childNodes].some((n) => n.data?.trim()))
		.filter((e) => Math.abs(Math.log(luminance(behind(e)) / luminance([...behind(e), getComputedStyle(e).color]))) < Math.log(4.5))
		.map((e) => e.outerHTML).join("\n");
}`

func TestLightAndDark(t *testing.T) {
	g := crowded(t)
	b := g.open("/runs/" + g.opts.RunID)
	b.click("#timeline a", "fails")
	b.see(".job[open]", "exit status 3")
	backgrounds := map[string]bool{}
	for _, scheme := range []string{"light", "dark"} {
		b.scheme(scheme)
		backgrounds[b.eval(`() => getComputedStyle(document.documentElement).backgroundColor`)] = true
		g.Equal(b.eval(dimText), "")
	}
	g.Equal(len(backgrounds), 2)
}

func TestLongNamesShowWhole(t *testing.T) {
	const stem = "migrate-the-billing-service-integration-tests-to-the-new-"
	const folder = "services/billing/internal/adapters/payments/providers/"
	g := newRig(t, fake.Finish("Done.",
		work(stem+"api-v1", "mkdir -p "+folder+"; touch "+folder+"client_for_refunds.go"), advise(stem+"api-v2", "true"), advise(stem[:30], "true"), advise("short", "true")))
	g.run("Migrate.")
	b := g.open("/runs/test")
	for _, width := range []int{1280, 320} {
		b.resize(width, 800)
		b.eval(`() => location.hash = "overview"`)
		b.see("#files", "client_for_refunds.go")
		g.Equal(b.eval(`() => [...document.querySelectorAll("#overview :is(.key, .path, li)")]
			.filter((e) => e.scrollWidth > e.clientWidth + 1 || e.scrollHeight > e.clientHeight + 1).map((e) => e.innerText).join()`), "")
		g.Equal(b.eval(`() => document.querySelector(".chart ol").offsetHeight`), b.eval(`() => document.querySelector(".chart svg").getAttribute("height")`))
	}
}
