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
	"github.com/cueline-go/cueline/adapters/relay"
	"github.com/cueline-go/cueline/internal/cli/steer"
	"github.com/cueline-go/cueline/receipt"
)

func TestListenRefusesABadPort(t *testing.T) {
	g := newRig(t)
	for _, port := range []int{-1, 65536, g.listener.Addr().(*net.TCPAddr).Port} {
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
		{http.MethodPost, "/runs/test/question", "round=1&text=yes", http.StatusConflict},
		{http.MethodPost, "/runs/test/accept", "round=1", http.StatusConflict},
		{http.MethodPost, "/runs/test/redirect", "job=held&text=+", http.StatusBadRequest},
		{http.MethodPost, "/runs/test/pause", "job=missing", http.StatusNotFound},
		{http.MethodPost, "/runs/test/followup", "text=more", http.StatusConflict},
		{http.MethodPost, "/runs/test/commit", "", http.StatusConflict},
		{http.MethodPost, "/runs/test/apply", "", http.StatusConflict},
		{http.MethodPost, "/runs", "text=work&project=" + url.QueryEscape(t.TempDir()), http.StatusBadRequest},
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

	g.serve(Config{Runs: steer.Runs{Options: g.opts, StartDriver: func(context.Context, string) error { return errors.New("no browser") }}})
	g.has(g.post("approve", url.Values{"hash": {hash}}).body, "on record", "no browser")

	g.serve(Config{Runs: steer.Runs{Options: g.opts}})
	page := g.get("/runs/test")
	g.has(page, "The answer is on record", "cueline continue test")
	g.lacks(page, ">Continue<")
	g.lacks(g.get("/"), "New run")
	g.Equal(g.post("continue", nil).status, http.StatusConflict)
	g.Equal(g.post("followup", url.Values{"text": {"More."}}).status, http.StatusConflict)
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
	g.serve(Config{Runs: steer.Runs{Options: cueline.Options{Home: copied}}})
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
	g.has(g.get("/runs/test/receipt"), `download="receipt-test.md"`, `download="receipt-test.json"`)
}

func TestARefusedTextSaysWhatToDo(t *testing.T) {
	g := newRig(t)
	g.opts.Browser = relay.New(relay.Options{})
	turn := g.run("Wait for a reply.").Turn
	long := strings.Repeat("x", 17_000)
	for want, got := range map[string]response{
		"The note is empty. Give its text.":          g.post("note", url.Values{"text": {" "}}),
		"The reply is empty. Give its text.":         g.post("answer", url.Values{"turn": {turn.ID}}),
		"and the limit is 16384. Shorten it.":        g.post("note", url.Values{"text": {long}}),
		"The text has 17000 bytes":                   g.post("cancel", url.Values{"reason": {long}}),
		"The text is too long. Shorten it":           g.post("note", url.Values{"text": {strings.Repeat(long, 5)}}),
		"The request is empty. Say what should be d": g.do(g.request(http.MethodPost, g.url("/runs"), "project="+url.QueryEscape(g.opts.Workdir))),
	} {
		g.has(got.body, want)
	}
}

func TestCancellingARunWithNoDriverNotifies(t *testing.T) {
	g := newRig(t)
	g.run("Pause at once.")
	config, ended := g.config(), make(chan cueline.Status, 1)
	config.Runs.Notify = func(_ *cueline.State, e cueline.Event) { ended <- e.Status }
	g.serve(config)
	g.Equal(g.post("cancel", nil).status, http.StatusNoContent)
	g.Equal(len(ended), 1)
	g.Equal(<-ended, cueline.Cancelled)
}
