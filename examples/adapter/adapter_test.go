package adapter

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/cueline-go/cueline/adapters/adaptertest"
	"github.com/cueline-go/cueline/controller"
)

func TestWebhookConforms(t *testing.T) {
	adaptertest.TestBrowser(t, func(t *testing.T, model adaptertest.Model) adaptertest.BrowserHarness {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			text, _ := io.ReadAll(r.Body)
			_, _ = io.WriteString(w, model(r.Context(), string(text)))
		}))
		t.Cleanup(server.Close)
		return adaptertest.BrowserHarness{SendsHistory: true, Open: func() controller.BrowserAdapter { return Webhook{server.URL} }}
	})
}
