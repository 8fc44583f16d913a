package dashboard

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/receipt"
)

func TestListenRefusesABadPort(t *testing.T) {
	g := newRig(t)
	for _, port := range []int{-1, 65536, g.cable.Addr().(*net.TCPAddr).Port} {
		_, err := Listen(port, g.server.config)
		g.True(err != nil)
		g.has(err.Error(), strconv.Itoa(port), "0 for any free one")
	}
}

func TestBadRequestsChangeNothing(t *testing.T) {
	g := newRig(t, fake.Dispatch(work("held", "true")))
	g.opts.Policy.Work = cueline.WorkAsk
	before := g.run("Wait for approval.")
	for _, bad := range []struct {
		method, path, form string
		status             int
	}{
		{http.MethodGet, "/runs/missing", "", http.StatusNotFound},
		{http.MethodGet, "/runs/not an id", "", http.StatusNotFound},
		{http.MethodGet, "/runs/missing/events", "", http.StatusNotFound},
		{http.MethodGet, "/runs/test/jobs/missing", "", http.StatusNotFound},
		{http.MethodGet, "/runs/test/text/0", "", http.StatusNotFound},
		{http.MethodGet, "/runs/test/text/999", "", http.StatusNotFound},
		{http.MethodGet, "/runs/test/text/first", "", http.StatusBadRequest},
		{http.MethodGet, "/runs/test/cancel", "", http.StatusMethodNotAllowed},
		{http.MethodPost, "/runs/test/approve", "", http.StatusConflict},
		{http.MethodPost, "/runs/test/approve", "hash=stale", http.StatusConflict},
		{http.MethodPost, "/runs/test/answer", "turn=stale&text=hello", http.StatusConflict},
		{http.MethodPost, "/runs/test/note", "text=%zz", http.StatusBadRequest},
		{http.MethodPost, "/runs/test/note", "text=" + strings.Repeat("x", maxForm), http.StatusRequestEntityTooLarge},
	} {
		if got := g.do(g.request(bad.method, g.url(bad.path), bad.form)); got.status != bad.status {
			t.Errorf("%s %s: got %d, want %d: %s", bad.method, bad.path, got.status, bad.status, got.body)
		}
	}
	g.Equal(g.state().Head, before.Head)
}

func TestAnAnswerOutlastsAFailureToContinue(t *testing.T) {
	g := newRig(t, fake.Dispatch(work("held", "true")))
	g.opts.Policy.Work = cueline.WorkAsk
	hash := g.run("Wait for approval.").Approval.CommandHash

	g.serve(Config{Options: g.opts, Continue: func(context.Context, string) error { return errors.New("no browser") }})
	g.has(g.post("approve", url.Values{"hash": {hash}}).body, "on record", "no browser")

	g.serve(Config{Options: g.opts})
	page := g.get("/runs/test")
	g.has(page, "the answer is on record", "cueline continue test")
	g.lacks(page, ">Continue<")
	g.Equal(g.post("continue", nil).status, http.StatusConflict)
}

func TestListPutsRunsThatNeedAPersonFirst(t *testing.T) {
	thinking, _ := held(fake.Complete("Never."))
	g := newRig(t, fake.Dispatch(work("held", "true")), fake.Complete("Done."), thinking)
	g.opts.RunID, g.opts.Policy.Work = "z-asks", cueline.WorkAsk
	g.run("Ask.")
	g.opts.RunID = "done"
	g.run("Finish.")
	g.opts.RunID = "busy"
	g.start("Think.")
	broken := filepath.Join(g.opts.Home, "runs", "broken")
	g.NoErr(os.Mkdir(broken, 0o700))
	g.NoErr(os.WriteFile(filepath.Join(broken, "events.jsonl"), []byte("no event\nnor this\n"), 0o600))

	page := g.get("/")
	g.Equal(regexp.MustCompile(`listed-[\w-]+`).FindAllString(page, -1), []string{"listed-z-asks", "listed-busy", "listed-done"})
	g.has(page, "Cannot be read", "<code>broken</code>")
}

func TestRunWhoseDriverDiedNeedsAPerson(t *testing.T) {
	thinking, _ := held(fake.Complete("Never."))
	g := newRig(t, thinking)
	g.start("Think.")
	// A copy of the log is what a killed driver leaves: running, and not locked.
	copied := t.TempDir()
	g.NoErr(os.CopyFS(filepath.Join(copied, "runs"), os.DirFS(filepath.Join(g.opts.Home, "runs"))))
	g.serve(Config{Options: cueline.Options{Home: copied}})
	g.has(g.get("/"), "Needs you", "No driver")
	g.has(g.get("/runs/test"), "cueline continue test")
}

func TestStreamResumesAfterTheLastEventSeen(t *testing.T) {
	g := newRig(t, fake.Dispatch(advise("one", "true")), fake.Dispatch(advise("two", "true")), fake.Complete("Done."))
	var seen int64
	g.opts.OnEvent = func(e cueline.Event) {
		if e.Round == 1 {
			seen = e.Sequence
		}
	}
	g.run("Count.")
	r := g.request(http.MethodGet, g.url("/runs/test/events", "after", 0), "")
	r.Header.Set("Last-Event-ID", strconv.FormatInt(seen, 10))
	var update string
	g.listen(r)("update", &update)
	g.has(update, `id="round-2"`, `id="round-3"`)
	g.lacks(update, `id="round-1"`)
}

func TestSavedReceiptIsFitToPublish(t *testing.T) {
	g := newRig(t)
	g.opts.Browser = fake.NewBrowser(fake.Complete("See " + g.opts.Home + " and " + g.opts.Workdir))
	state := g.run("Name paths.")
	for _, path := range []string{"/runs/test/receipt.md", "/runs/test/receipt.json"} {
		saved := g.get(path)
		g.lacks(saved, g.opts.Home, g.opts.Workdir, g.server.token)
		_, hash, err := receipt.Head([]byte(saved))
		g.NoErr(err)
		g.Equal(hash, state.Head.Hash)
	}
}
