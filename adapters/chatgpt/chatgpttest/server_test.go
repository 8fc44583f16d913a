package chatgpttest

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/matryer/is"
)

func TestMarkdownAltersACommandOutsideAFence(t *testing.T) {
	is := is.New(t)
	const command = `<CueLineControl>{"task": "__init__.py C:\\new"}</CueLineControl>`
	is.Equal(render(command), "<p>&lt;CueLineControl&gt;{&quot;task&quot;: &quot;<strong>init</strong>.py C:\\new&quot;}&lt;/CueLineControl&gt;</p>\n")
	is.True(strings.Contains(render("```\n"+command+"\n```"), `__init__.py C:\\new`))
	is.Equal(render("<script>\nx\n</script>"), "<p>&lt;script&gt;\nx\n&lt;/script&gt;</p>\n")
}

func TestAPromptStaysTextInThePageAndCloseEndsItsResponder(t *testing.T) {
	is := is.New(t)
	asked := make(chan []string, 1)
	s, err := NewServer(Options{Respond: func(ctx context.Context, prompts []string) (string, error) {
		asked <- prompts
		<-ctx.Done()
		return "", ctx.Err()
	}})
	is.NoErr(err)
	fetch := func(method, path, body string) string {
		request, err := http.NewRequestWithContext(t.Context(), method, s.URL+path, strings.NewReader(body))
		is.NoErr(err)
		response, err := http.DefaultClient.Do(request)
		is.NoErr(err)
		defer response.Body.Close()
		content, err := io.ReadAll(response.Body)
		is.NoErr(err)
		return string(content)
	}
	id := fetch(http.MethodPost, "/stand-in/conversation", `{"text": "</script><b>"}`)
	is.Equal(<-asked, []string{"</script><b>"})
	is.Equal(s.Prompts(), []string{"</script><b>"})
	is.True(strings.Contains(fetch(http.MethodGet, "/c/"+id, ""), `"\u003c/script\u003e\u003cb\u003e"`))
	is.NoErr(s.Close())
}

func TestNewServerRefusesBadOptions(t *testing.T) {
	is := is.New(t)
	_, err := NewServer(Options{})
	is.True(err != nil && strings.Contains(err.Error(), "Respond"))
	_, err = NewServer(Options{Layout: "b"})
	is.True(err != nil && strings.Contains(err.Error(), "use A, B or C"))
}
