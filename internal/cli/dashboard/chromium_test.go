package dashboard

import (
	"os"
	"sync"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"
	"github.com/go-rod/rod/lib/utils"

	"github.com/cueline-go/cueline/internal/testing/testbrowser"
	"github.com/cueline-go/cueline/internal/testing/testenv"
)

// chromium is started by the first test that needs it.
var chromium struct {
	once    sync.Once
	home    string
	browser *rod.Browser
	stop    func()
	err     error
}

func startChromium(program string) (err error) {
	if chromium.home, err = os.MkdirTemp("", "dashboard-test"); err == nil {
		chromium.browser, chromium.stop, err = testbrowser.Start(program, chromium.home)
	}
	return err
}

func stopChromium() {
	if chromium.stop != nil {
		chromium.stop()
	}
	_ = os.RemoveAll(chromium.home)
}

// A tab is a page in Chromium, used as a person would use it.
type tab struct {
	*rig
	page *rod.Page
}

// noteFaults lets a test fail on any exception, or breach of the content policy.
const noteFaults = `
	window.faults = [];
	addEventListener("error", (e) => faults.push(e.message));
	addEventListener("unhandledrejection", (e) => faults.push(String(e.reason)));
	addEventListener("securitypolicyviolation", (e) => faults.push(e.violatedDirective + " " + e.blockedURI));`

func (g *rig) open(path string) *tab {
	g.t.Helper()
	program := testenv.Chromium(g.t)
	chromium.once.Do(func() { chromium.err = startChromium(program) })
	g.NoErr(chromium.err)
	page, err := chromium.browser.Page(proto.TargetCreateTarget{})
	g.NoErr(err)
	g.t.Cleanup(func() {
		defer page.Close()
		// A later test may get the same port, and with it this one's storage.
		if faults, err := page.Eval(`() => (localStorage.clear(), faults.join("\n"))`); err != nil {
			g.t.Error(err)
		} else if faults.Value.Str() != "" {
			g.t.Errorf("the page met faults:\n%s", faults.Value.Str())
		}
	})
	often := func() utils.Sleeper { return utils.BackoffSleeper(10*time.Millisecond, 50*time.Millisecond, nil) }
	b := &tab{g, page.Context(g.ctx).Sleeper(often)}
	_, err = b.page.EvalOnNewDocument(noteFaults)
	g.NoErr(err)
	b.resize(1280, 800)
	g.NoErr(b.page.Navigate(g.url(path)))
	b.until(`() => document.querySelector("#connection")?.dataset.state`)
	return b
}

func (b *tab) resize(width, height int) {
	b.NoErr(b.page.SetViewport(&proto.EmulationSetDeviceMetricsOverride{Width: width, Height: height, DeviceScaleFactor: 1}))
}

func (b *tab) scheme(name string) {
	b.NoErr(proto.EmulationSetEmulatedMedia{Features: []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: name}}}.Call(b.page))
}

func (b *tab) allow(permissions ...proto.BrowserPermissionType) {
	b.NoErr(proto.BrowserGrantPermissions{Permissions: permissions, Origin: "http://" + b.listener.Addr().String()}.Call(chromium.browser))
}

// eval returns the result of a function, as text.
func (b *tab) eval(function string, args ...any) string {
	b.t.Helper()
	result, err := b.page.Eval(function, args...)
	if err != nil {
		b.t.Fatalf("%s: %v", function, err)
	}
	return result.Value.Str()
}

// until waits for a function to return something true, on a page whose scripts have run.
func (b *tab) until(function string, args ...any) {
	b.t.Helper()
	if err := b.page.Timeout(time.Minute).Wait(rod.Eval(`(...args) => document.readyState === "complete" && Boolean((`+function+`)(...args))`, args...)); err != nil {
		b.t.Fatalf("%s %q: %v\nThe page says:\n%.4000s", function, args, err, b.eval(`() => document.body.innerText`))
	}
}

const findShown = `(selector, text) => [...document.querySelectorAll(selector)].find((e) => e.checkVisibility() && e.innerText.includes(text))`

// see waits for a visible element that holds the text.
func (b *tab) see(selector, text string) *rod.Element {
	b.t.Helper()
	b.until(findShown, selector, text)
	element, err := b.page.ElementByJS(rod.Eval(findShown, selector, text))
	b.NoErr(err)
	return element
}

func (b *tab) text(selector string) string {
	b.t.Helper()
	return b.eval(`(selector) => document.querySelector(selector).innerText`, selector)
}

func (b *tab) count(selector string) int {
	result, err := b.page.Eval(`(selector) => document.querySelectorAll(selector).length`, selector)
	b.NoErr(err)
	return result.Value.Int()
}

// aim makes the next click count only if it lands on this element.
const aim = `() => {
	sessionStorage.hit = false;
	window.aiming?.abort();
	window.aiming = new AbortController();
	addEventListener("click", (e) => {
		sessionStorage.hit = this.contains(e.target);
		if (this.contains(e.target)) return;
		e.preventDefault();
		e.stopPropagation();
	}, { capture: true, once: true, signal: aiming.signal });
}`

// click tries again if an update moves the element from under the pointer.
func (b *tab) click(selector, text string) {
	b.t.Helper()
	for range 5 {
		b.until(`(selector, text) => (`+findShown+`)(selector, text)?.matches(":not(:disabled)")`, selector, text)
		element := b.see(selector, text)
		_, err := element.Eval(aim)
		b.NoErr(err)
		if err := element.Timeout(time.Minute).Click(proto.InputMouseButtonLeft, 1); err != nil {
			b.t.Fatalf("cannot click %s %q, which something may cover: %v", selector, text, err)
		}
		if b.eval(`() => sessionStorage.hit`) == "true" {
			return
		}
	}
	b.t.Fatalf("no click lands on %s %q", selector, text)
}

func (b *tab) fill(selector, text string) {
	b.t.Helper()
	b.click(selector, "")
	b.NoErr(b.page.InsertText(text))
}

func (b *tab) press(keys ...input.Key) {
	last := len(keys) - 1
	b.NoErr(b.page.KeyActions().Press(keys[:last]...).Type(keys[last]).Do())
}

// tabTo presses Tab until the focus is on such an element.
func (b *tab) tabTo(selector, text string) {
	b.t.Helper()
	b.see(selector, text)
	for range 60 {
		b.press(input.Tab)
		if b.eval(`(selector, text) => document.activeElement.matches(selector) && document.activeElement.innerText.includes(text)`, selector, text) == "true" {
			return
		}
	}
	b.t.Fatalf("Tab never reaches %s %q", selector, text)
}
