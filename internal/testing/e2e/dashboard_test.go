//go:build unix

package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/proto"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/testing/testbrowser"
	"github.com/cueline-go/cueline/internal/testing/testenv"
)

// A dashboardTab is a page in a Chromium of its own.
type dashboardTab struct {
	u    *user
	page *rod.Page
}

func (u *user) newDashboardTab() dashboardTab {
	browser, stop, err := testbrowser.Start(testenv.Chromium(u.t), u.t.TempDir())
	u.NoErr(err)
	u.t.Cleanup(stop)
	page, err := browser.Page(proto.TargetCreateTarget{})
	u.NoErr(err)
	return dashboardTab{u, page}
}

// open starts a dashboard outside the project, with more variables, and goes to a path of it.
func (d dashboardTab) open(path string, env ...string) {
	ui := driver{Cmd: d.u.command("ui")}
	ui.Dir, ui.Env = d.u.path("user"), append(ui.Env, env...)
	out, err := ui.StdoutPipe()
	d.u.NoErr(err)
	d.u.NoErr(ui.Start())
	d.u.t.Cleanup(func() { ui.end(os.Interrupt) })
	address, err := bufio.NewReader(out).ReadString('\n')
	d.u.NoErr(err)
	d.u.NoErr(d.page.Navigate(strings.Replace(strings.TrimSpace(address), "/?", path+"?", 1)))
}

const findEnabled = `(selector, pattern) => document.readyState === "complete" &&
	[...document.querySelectorAll(selector)].find((e) => !e.disabled && new RegExp(pattern).test(e.innerText)) || null`

// see waits for an enabled element whose text matches, on a page whose scripts have run.
func (d dashboardTab) see(selector, pattern string) *rod.Element {
	d.u.t.Helper()
	element, err := d.page.Timeout(time.Minute).ElementByJS(rod.Eval(findEnabled, selector, pattern))
	if err != nil {
		d.u.t.Fatalf("%s %q: %v\n%s", selector, pattern, err, d.page.MustEval(`() => document.body.innerText`))
	}
	return element
}

func (d dashboardTab) click(selector, pattern string) {
	d.u.t.Helper()
	_, err := d.see(selector, pattern).Eval(`() => this.click()`)
	d.u.NoErr(err)
}

func (d dashboardTab) send(form, text, button string) {
	d.u.t.Helper()
	d.see(form+" button", button)
	d.u.NoErr(d.see(form+" textarea", ".*").Input(text))
	d.click(form+" button", button)
}

// inProject runs a script as the user would.
func (u *user) inProject(script string) string {
	u.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = u.path("project"), u.command().Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		u.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

const startRepository = "git init -qb main; git config user.name User; git config user.email user@example.com; git commit -qm start --allow-empty"

func TestARunIsTheSameFromADashboardInAnotherEnvironment(t *testing.T) {
	t.Parallel()
	const password = "MY_DB_PASSWORD=dummy-database-password"
	u := newUser(t)
	u.inProject(`mkdir ../tools; printf '#!/bin/sh\necho "$APP_ENV $(cat db.conf)"\n' >../tools/migrate; chmod +x ../tools/migrate; echo dummy-database-password >db.conf`)
	run := u.command(append(script{fake.Finish("Migrated.", job("migrate", envelope.Work, "migrate"))}.serve(t), "--work", "ask", "--env", "APP_ENV", "--context", "none")...)
	run.Env = append(run.Env, "PATH="+u.path("tools")+":"+os.Getenv("PATH"), "APP_ENV=staging", password)
	_ = run.Run()
	u.Equal(run.ProcessState.ExitCode(), 4) // paused for the approval

	tab := u.newDashboardTab()
	tab.open("/runs/last", "APP_ENV=production")
	tab.click("#now button", "Approve")
	tab.see(".message", "MY_DB_PASSWORD was set when the run started")
	tab.click("#now button", "Continue")
	tab.see("#now .fault", "MY_DB_PASSWORD")
	u.Equal(u.cueline("jobs"), "No jobs.\n")

	tab.open("/runs/te", "APP_ENV=production", password)
	tab.click("#now button", "Continue")
	tab.see("#ending", "Migrated")
	u.Equal(u.verified().Jobs[0].Output, "staging [masked]\n")

	tab.open("/runs/test")
	tab.send("#note", "Again.", "Follow up")
	tab.see("#note .fault", "MY_DB_PASSWORD")
}

func TestADaysWorkOnTheDashboard(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.inProject(startRepository + `; printf '#!/bin/sh\ncat >../notified\n' >../notify; chmod +x ../notify`)
	run := script{
		func(ctx context.Context, turn cueline.Turn) (string, error) {
			if strings.Contains(turn.Prompt, "Also say goodbye.") {
				return fake.Finish("Say goodbye.", job("part", envelope.Work, "echo bye >farewell"))(ctx, turn)
			}
			return fake.Ask("In which language?")(ctx, turn)
		},
		fake.Finish("Greet.", job("greet", envelope.Work, "echo hello >greeting")),
	}.serve(t)
	for name, value := range map[string]string{"check": "test -s greeting", "controller": "openai", "base-url": run[4], "model": "scripted", "notify": u.path("notify")} {
		u.cueline("config", "set", "--project", name, value)
	}

	tab := u.newDashboardTab()
	start := func() {
		tab.open("/")
		tab.click("button", "New run")
		tab.see(".projects label", "test -s greeting")
		tab.send("#new-run", "Greet.", "Start run")
		tab.see("#now", "In which language")
	}
	start()
	tab.send("#note", "English.", "Answer")
	tab.see("#ending", "Greet")
	tab.see("#gates [data-tone=passed]", "failed before")
	tab.send("#note", "Also say goodbye.", "Follow up")
	tab.see("#ending", "Say goodbye")
	tab.click("#ending button", "Commit")
	tab.click("#commit button", "Commit")
	tab.see(".message", "Committed")
	u.Equal(u.inProject("git show --format=%s --name-only; git status --short"), "Greet\n\nfarewell\ngreeting\n")

	start()
	u.inProject("until grep -qs QUESTION_ASKED ../notified; do sleep 0.05; done")
	tab.click("button", "Cancel run…")
	tab.click("#cancel button", "Cancel run")
	tab.see("#ending", "Cancelled")
	u.inProject("until grep -qs run_cancelled ../notified; do sleep 0.05; done")
}

// callTool returns the JSON of a tool's result, or its error.
func (u *user) callTool(server *mcp.ClientSession, name, arguments string) string {
	result, err := server.CallTool(u.t.Context(), &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)})
	u.NoErr(err)
	return result.Content[0].(*mcp.TextContent).Text
}

func (u *user) connectMCP(args ...string) *mcp.ClientSession {
	transport := &mcp.CommandTransport{Command: u.command(append([]string{"mcp"}, args...)...)}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(u.t.Context(), transport, nil)
	u.NoErr(err)
	u.t.Cleanup(func() { session.Close() })
	return session
}

func TestAJobThatEndsAfterItsDriverDiedShowsAsEnded(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	started, finish := u.latch("started"), u.latch("finish")
	d := u.start(script{fake.Finish("Done.", job("long", envelope.Work, "cat ../started ../finish >result"))}.serve(t)...)
	started()
	d.end(os.Kill)
	server := u.connectMCP()
	u.True(strings.Contains(u.callTool(server, "run_status", `{"run_id": "test"}`), `"changes_unknown":"job long has not ended"`))

	finish()
	for !strings.Contains(u.cueline("status", "test"), "succeeded") {
		u.NoErr(t.Context().Err())
	}
	status := u.callTool(server, "run_status", `{"run_id": "test"}`)
	u.True(strings.Contains(status, `"status":"succeeded"`) && strings.Contains(status, "recorded only when the run continues"))
	u.cueline("continue", "test")
	u.Equal(u.verified().Changes.Total, 1)
}

func TestAnMCPClientWorksUnderTheSavedChecks(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.inProject(startRepository + "; mkdir sub")
	server := u.connectMCP("--worktree")
	for name, value := range map[string]string{"check": "test -s greeting", "setup": "cp .git prepared"} {
		u.cueline("config", "set", "--project", name, value)
	}
	u.cueline("config", "set", "evidence", "plain")
	u.True(strings.Contains(u.callTool(server, "start_run", `{"request": "x", "relay": true, "workdir": "sub"}`), "MCP_BEYOND_LIMITS"))

	server = u.connectMCP("--worktree")
	lead := func(runID string, step fake.Step) string {
		var turn struct {
			ID     string `json:"turn_id"`
			Prompt string
		}
		u.NoErr(json.Unmarshal([]byte(u.callTool(server, "get_prompt", `{"run_id": "`+runID+`"}`)), &turn))
		reply, err := script{step, step}.reply(t.Context(), turn.Prompt)
		u.NoErr(err)
		arguments, err := json.Marshal(map[string]string{"run_id": runID, "turn_id": turn.ID, "text": reply})
		u.NoErr(err)
		return u.callTool(server, "answer_prompt", string(arguments))
	}
	u.callTool(server, "start_run", `{"request": "Greet.", "relay": true, "run_id": "first"}`)
	u.True(strings.Contains(lead("first", fake.Finish("Early.", job("look", envelope.Advise, "ls"))), `\"output\":\"prepared\\n\"`))
	lead("first", fake.Finish("Greet.", job("greet", envelope.Work, "echo hello >greeting")))
	u.callTool(server, "follow_up", `{"run_id": "first", "request": "More.", "new_run_id": "test"}`)
	lead("test", fake.Finish("Part.", job("part", envelope.Work, "echo bye >farewell")))
	u.Equal(u.verified().Gates[0].Name, "test -s greeting")
	u.callTool(server, "apply_run", `{"run_id": "test"}`)
	u.Equal(u.inProject("cat greeting farewell"), "hello\nbye\n")

	u.inProject(`sed 's/"cat"\]/"tee"]/' ../routing.json >../freer.json`)
	_ = u.command("run", "--controller", "relay", "--worktree", "--config", "../freer.json", "--run-id", "freer", "Anything.").Run() // it pauses
	u.True(strings.Contains(u.callTool(server, "get_prompt", `{"run_id": "freer"}`), "the server's routing"))
}
