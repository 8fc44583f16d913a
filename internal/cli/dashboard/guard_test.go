package dashboard

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
)

func TestGuardCoversEveryRoute(t *testing.T) {
	g := newRig(t)
	before := g.run("A private request.")
	_, port, err := net.SplitHostPort(g.listener.Addr().String())
	g.NoErr(err)
	strangers := map[string]func(*http.Request){
		"no token":                 func(r *http.Request) { r.URL.RawQuery = "" },
		"empty token":              func(r *http.Request) { r.URL.RawQuery = "token=" },
		"part of the token":        func(r *http.Request) { r.URL.RawQuery = "token=" + g.server.token[:25] },
		"foreign host":             func(r *http.Request) { r.Host = "other.test:" + port },
		"host that begins as ours": func(r *http.Request) { r.Host = "localhost.other.test:" + port },
		"host without the port":    func(r *http.Request) { r.Host = "127.0.0.1" },
		"foreign origin":           func(r *http.Request) { r.Header.Set("Origin", "http://other.test") },
		"origin on another port":   func(r *http.Request) { r.Header.Set("Origin", "http://127.0.0.1") },
		"opaque origin":            func(r *http.Request) { r.Header.Set("Origin", "null") },
	}
	routes := map[string][]string{
		http.MethodGet: {
			"/", "/events", "/alerts", "/assets/page.js", "/runs/test", "/runs/test/events", "/runs/test/rounds", "/runs/test/text/1",
			"/runs/test/jobs/x", "/runs/test/diff", "/runs/test/receipt", "/runs/test/receipt.md", "/runs/test/receipt.json", "/unknown",
			"/projects", "/runs/test/chain",
		},
		http.MethodPost: {
			"/runs/test/approve", "/runs/test/deny", "/runs/test/answer", "/runs/test/note", "/runs/test/cancel", "/runs/test/continue",
			"/runs/test/question", "/runs/test/accept", "/runs/test/redirect", "/runs/test/pause", "/runs", "/runs/test/followup",
			"/runs/test/commit", "/runs/test/apply", "/runs/test/undo", "/runs/test/redo",
		},
	}
	for name, change := range strangers {
		for method, paths := range routes {
			for _, path := range paths {
				r := g.request(method, g.url(path), "text=hello")
				change(r)
				got := g.do(r)
				if got.status != http.StatusForbidden {
					t.Errorf("%s: %s %s got %d", name, method, path, got.status)
				}
				g.lacks(got.body, g.server.token, "private")
			}
		}
	}
	g.Equal(g.state().Head, before.Head)

	own := g.request(http.MethodPost, g.url("/runs/test/note"), "text=hello")
	own.Host = "localhost:" + port
	own.Header.Set("Origin", "http://localhost:"+port)
	g.Equal(g.do(own).status, http.StatusNoContent)
}

func TestURLIsOnLoopbackWithItsOwnToken(t *testing.T) {
	g := newRig(t)
	address, err := url.Parse(g.server.URL())
	g.NoErr(err)
	g.True(g.listener.Addr().(*net.TCPAddr).IP.IsLoopback())
	g.True(len(address.Query().Get("token")) >= 26) // 128 bits
	g.True(g.server.token != newRig(t).server.token)

	got := g.do(g.request(http.MethodGet, g.server.URL(), ""))
	g.has(got.body, "v1.2.3")
	policy := got.header.Get("Content-Security-Policy")
	g.has(policy, "default-src 'none'", "script-src 'self';", "frame-ancestors 'none'")
	g.lacks(policy, "unsafe", "http", "data:", "*")
	g.Equal(got.header.Get("Referrer-Policy"), "same-origin") // the token is in the URL
	g.Equal(got.header.Get("X-Content-Type-Options"), "nosniff")
	g.Equal(got.header.Get("Set-Cookie"), "")
}

const hostile = `"'></pre></textarea><img id=planted src=x onerror=alert(1)><script>alert(2)</script>` +
	"\x1b[31m\x1b]0;title\a\u202e [link](javascript:alert(3)) ![image](/x.png)\r\n\nevent: end\ndata: null\n\n"

// hostileRun has that text in every place that a user, a controller or a worker
// can fill, and awaits an approval.
func hostileRun(t *testing.T) *rig {
	source := filepath.Join(t.TempDir(), "text")
	g := newRig(t,
		fake.Text(hostile),
		saying(hostile, fake.Dispatch(work("print", fmt.Sprintf("tee '<img id=planted>' <%q; exit 1\n%s", source, hostile)))),
		saying(hostile, fake.Dispatch(work("held", hostile))),
		fake.Ask(hostile),
		fake.Complete(hostile),
	)
	g.NoErr(os.WriteFile(source, []byte(hostile), 0o600))
	g.opts.Policy.Work = cueline.WorkAsk
	hash := g.run(hostile).Approval.CommandHash
	g.Equal(g.post("note", url.Values{"text": {hostile}}).status, http.StatusNoContent)
	g.Equal(g.post("approve", url.Values{"hash": {hash}}).status, http.StatusNoContent)
	g.await("round 2: the dispatch awaits approval")
	return g
}

func TestHostileTextIsEscaped(t *testing.T) {
	g := hostileRun(t)
	check := func(html string) {
		t.Helper()
		g.has(html, "&lt;img id=planted")
		g.lacks(html, "<img id", "<script>", `href="javascript`, `src="/x.png`, "\x1b", "\u202e")
	}
	page := g.get("/runs/test")
	check(page)
	g.has(page, "‹U&#43;202E›") // a task that awaits approval hides nothing

	g.post("deny", url.Values{"hash": {g.state().Approval.CommandHash}, "reason": {hostile}})
	g.await("round 3: ask")
	check(g.get("/runs/test"))
	g.Equal(g.post("question", url.Values{"text": {hostile}}).status, http.StatusNoContent)
	g.await("run complete")
	for _, path := range []string{"/", "/runs/test", "/runs/test/text/1", "/runs/test/jobs/print", "/runs/test/diff", "/runs/test/receipt"} {
		check(g.get(path))
	}
	stream := g.get("/runs/test/events")
	check(stream)
	check(g.post("undo", nil).body)
	check(g.get("/", "q", hostile[:40]))
	g.Equal(strings.Count(stream, "\nevent: end\n"), 1)
}

func TestHostileTextStaysTextInChromium(t *testing.T) {
	g := hostileRun(t)
	b := g.open("/runs/test")
	b.click(".job summary", "print")
	b.see(".job .output", "<script>alert(2)</script>")
	b.see(".job .file summary", "<img id=planted>")
	b.fill("#now input[name=reason]", "<img id=planted>")
	b.click("#now button", "Deny")
	b.see("#now .prose", "<script>")
	b.fill("#note textarea", "<img id=planted>")
	b.click("#note button", "Answer")
	b.see("#ending", "[link](javascript:alert(3))")
	b.click("nav a", "Receipt")
	b.see("#receipt article", "<script>")
	g.Equal(b.count("#planted, main img, body script, .prose a"), 0)

	// Even markup that did get in would not run.
	b.eval(`() => document.body.insertAdjacentHTML("beforeend", "<button id=planted onclick='window.ran = true'>x</button>")`)
	b.click("#planted", "x")
	b.until(`() => faults.length`)
	g.Equal(b.eval(`() => faults.splice(0) + " " + window.ran`), "script-src-attr inline undefined")
}
