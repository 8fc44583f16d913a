//go:build unix

package e2e

import (
	"bufio"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/envelope"
)

func TestARunSurvivesItsMCPClient(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	finish := u.latch("finish")
	run := script{fake.Dispatch(job("long", envelope.Work, "cat ../finish > result")), fake.Complete("Done.")}.serve(t)
	server := u.command(append([]string{"mcp", "--check-exists", "result"}, run[3:7]...)...)
	client, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: server}, nil)
	u.NoErr(err)
	result, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: "start_run", Arguments: map[string]string{"request": "Do the work.", "run_id": "test"}})
	u.NoErr(err)
	u.True(!result.IsError)
	u.NoErr(client.Close())

	finish()
	u.cueline("log", "-f", "test")
	u.Equal(u.verified().Gates[0].Status, controller.GatePassed)
}

func TestTheDashboardServesAtItsAddress(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.cueline(script{fake.Complete("Done.")}.serve(t)...)
	ui := driver{Cmd: u.command("ui")}
	out, err := ui.StdoutPipe()
	u.NoErr(err)
	u.NoErr(ui.Start())
	address, err := bufio.NewReader(out).ReadString('\n')
	u.NoErr(err)
	u.True(strings.HasPrefix(address, "http://127.0.0.1:"))

	jar, _ := cookiejar.New(nil)
	response, err := (&http.Client{Jar: jar}).Get(strings.TrimSpace(address))
	u.NoErr(err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	u.NoErr(err)
	u.True(strings.Contains(string(page), "Do the work."))
	u.Equal(ui.end(os.Interrupt), 0)
}
