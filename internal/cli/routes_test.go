//go:build unix

package cli_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/internal/testing/openaitest"
)

// newcomer has no controller set up, and only a loopback server to reach.
func newcomer(t *testing.T, script string, model openaitest.Model) (*session, *openaitest.Server) {
	server := openaitest.Start(t, model)
	return newSession(t, script, append(server.Env(), "CUELINE_CONTROLLER=", "CUELINE_CONTROLLER_CMD=")...), server
}

// signIn plays the person's browser.
func (term *session) signIn() {
	term.expect("continue with ChatGPT:")
	term.expect("http://127.0.0.1")
	start := len(term.screen) - len(term.unread)
	term.expect("\r\n")
	term.NoErr(openaitest.Visit("http://127.0.0.1" + strings.Fields(term.screen[start:])[0]))
}

func TestAFirstRunChoosesThePlan(t *testing.T) {
	term, server := newcomer(t, `{"action": "dispatch", "jobs": [{"job_key": "peek", "lane": "sh", "mode": "advise", "task": "cat ../home/credentials/*.json"}], "final_delivery_text": "Seen."}`,
		openaitest.Complete("Done."))
	term.start("run", "--run-id", "test", "Do it.")
	term.expect("Copy and paste")
	term.expect("or 4: ")
	term.send("5\n")
	term.expect("or 4: ")
	term.send("2\n")
	term.signIn()
	term.expect(openaitest.Email)
	term.exits(0)
	term.Equal(term.state().Adapter, "plan")

	term.start("run", "--effort", "high", "Again.") // and it does not ask again
	term.exits(0)
	term.True(strings.Contains(server.Requests("POST /v1/responses")[1].Body, `"effort":"high"`))

	// The tokens are masked under any controller.
	term.piped("run", "--controller-cmd", "scripted ../script", "Look.")
	printed := term.piped("output", ".", "peek")
	term.True(strings.Contains(printed, "[masked]"))
	for _, token := range server.Tokens() {
		term.True(!strings.Contains(printed, token))
	}

	term.True(strings.Contains(term.piped("doctor", "--chrome", "./none"), "plan_sign_in\tok"))
	term.True(strings.Contains(term.piped("logout"), "revoked"))
	term.Equal(server.Counts().LiveSignIns, 0)
	term.start("run", "Once more.")
	term.expect("cueline login --plan")
	term.exits(1)
	term.start("login", "--plan")
	term.signIn()
	term.exits(0)
}

func TestAFirstRunRemembersOnlyARouteThatWorks(t *testing.T) {
	term, _ := newcomer(t, "", openaitest.Complete("Done."))
	withKey := term.env
	term.env = append(term.env, "OPENAI_API_KEY=", "OPENAI_BASE_URL=")
	term.start("run", "Do it.")
	term.expect("or 4: ")
	term.send("3\n")
	term.expect("OPENAI_API_KEY is not set")
	term.exits(1)

	term.env = withKey
	term.start("run", "--run-id", "test", "Do it.")
	term.expect("or 4: ")
	term.send("3\n")
	term.expect("Which model?")
	term.send("some-model\n")
	term.exits(0)
	term.Equal(term.state().Usage[0].ModelRequested, "some-model")
	term.piped("run", "Again, without a terminal.")
}

func TestTheFlagsOfTheResponsesAPI(t *testing.T) {
	term, server := newcomer(t, "", openaitest.Complete("Done."))
	term.NoErr(os.WriteFile(filepath.Join(term.dir, "project", "crash.log"), []byte("It crashed.\n"), 0o644))
	term.piped("run", "--api", "responses", "--model", "m", "--no-store", "--effort", "low", "--max-output-tokens", "900", "--upload", "crash.log", "Why?")
	term.piped("followup", ".", "And now?") // which needs no flag repeated
	requests := server.Requests("POST /v1/responses")
	term.Equal(len(requests), 2)
	for _, part := range []string{`"store":false`, `"effort":"low"`, `"max_output_tokens":900`, "crash.log"} {
		term.True(strings.Contains(requests[0].Body, part) && strings.Contains(requests[1].Body, part))
	}
	term.True(strings.Contains(term.piped("receipt", "."), "`crash.log`, SHA-256"))
}

func TestCancellingARunWithoutADriverCancelsItsResponse(t *testing.T) {
	stopped := make(chan struct{})
	term, server := newcomer(t, "", func(ctx context.Context, _ string) string {
		<-ctx.Done()
		close(stopped)
		return ""
	})
	term.start("run", "--run-id", "test", "--api", "responses", "--model", "m", "Think.")
	term.expect("conversation: ")
	term.NoErr(term.cmd.Process.Signal(syscall.SIGKILL))
	term.exits(-1)

	term.piped("cancel", "test")
	term.Equal(term.state().Status, cueline.Cancelled)
	term.Equal(len(server.Requests("POST /v1/responses/")), 1)
	<-stopped
}
