package testbrowser_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/go-rod/rod/lib/proto"
	"github.com/matryer/is"

	"github.com/cueline-go/cueline/internal/testing/testbrowser"
	"github.com/cueline-go/cueline/internal/testing/testenv"
)

func TestAScriptWhosePageGoesRunsOnTheNext(t *testing.T) {
	is := is.New(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<p>A page</p>") }))
	defer server.Close()
	browser, stop, err := testbrowser.Start(testenv.Chromium(t), t.TempDir())
	is.NoErr(err)
	defer stop()
	page, err := browser.Page(proto.TargetCreateTarget{URL: server.URL})
	is.NoErr(err)
	path, err := page.Eval(`() => location.pathname === "/" ? new Promise(() => location.assign("/next")) : location.pathname`)
	is.NoErr(err)
	is.Equal(path.Value.Str(), "/next")
}
