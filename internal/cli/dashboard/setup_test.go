package dashboard

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/matryer/is"
	"go.uber.org/goleak"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/cli/steer"
	"github.com/cueline-go/cueline/internal/testing/testenv"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

func TestMain(m *testing.M) {
	cueline.Keeper()
	_ = os.Unsetenv(runner.DepthEnv) // The tests may themselves be a check of some run.
	goleak.VerifyTestMain(withChromium{m})
}

// withChromium stops the browser before goleak looks for goroutines.
type withChromium struct{ *testing.M }

func (m withChromium) Run() int {
	defer http.DefaultClient.CloseIdleConnections()
	defer stopChromium()
	return m.M.Run()
}

// A rig is a dashboard over runs that have a scripted controller, real
// processes, checkpoints and a log on disk.
type rig struct {
	*is.I
	t        testing.TB
	ctx      context.Context
	opts     cueline.Options
	browser  *fake.Browser
	server   *Server
	listener *breakableListener
	running  sync.WaitGroup
}

func newRig(t testing.TB, steps ...fake.Step) *rig {
	testenv.Program(t, "git")
	g := &rig{I: is.New(t), t: t, browser: fake.NewBrowser(steps...)}
	g.opts = cueline.Options{
		Browser: g.browser, Home: t.TempDir(), Workdir: t.TempDir(), RunID: "test",
		Routing: &routing.Config{Version: 1, Lanes: map[string]routing.Lane{
			"sh": {Candidates: []routing.Candidate{{ID: "shell", Argv: []string{"sh"}, TaskInput: routing.TaskOnStdin}}},
		}},
	}
	var cancel context.CancelFunc
	g.ctx, cancel = context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(func() {
		cancel()
		g.running.Wait()
	})
	g.serve(g.config())
	return g
}

// config drives runs in goroutines, where the command starts processes.
func (g *rig) config() Config {
	return Config{
		Runs: steer.Runs{Options: cueline.Options{Home: g.opts.Home}, StartDriver: g.resume}, Version: "v1.2.3",
		Projects: func(context.Context) ([]Project, error) {
			return []Project{{Dir: filepath.Join(g.opts.Home, "other")}, {Dir: g.opts.Workdir, Checks: g.opts.Policy.Checks}}, nil
		},
		Start: func(_ context.Context, launch Launch) (string, error) {
			return g.opts.RunID, g.drive(func(opts cueline.Options) (*cueline.State, error) {
				if opts.Workdir = launch.Dir; launch.Worktree {
					opts.Worktree = &cueline.WorktreeOptions{}
				}
				return cueline.Start(g.ctx, launch.Request, opts)
			})
		},
		FollowUp: func(_ context.Context, parentID, request string) (string, error) {
			return parentID + "-next", g.drive(func(opts cueline.Options) (*cueline.State, error) {
				opts.RunID = parentID + "-next"
				return cueline.FollowUp(g.ctx, parentID, request, opts)
			})
		},
	}
}

// sh runs a script in the workdir, as the user would.
func (g *rig) sh(script string) string {
	g.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = g.opts.Workdir
	out, err := cmd.CombinedOutput()
	if err != nil {
		g.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// commitAll makes the workdir a repository, with what the script writes committed.
func (g *rig) commitAll(script string) {
	g.t.Helper()
	g.sh(script + "; git init -qb main; git config user.name User; git config user.email user@example.com; git config commit.gpgsign false; git add -A; git commit -qm start")
}

// serve starts a dashboard, which becomes the rig's.
func (g *rig) serve(config Config) {
	server, err := Listen(0, config)
	g.NoErr(err)
	g.server, g.listener = server, &breakableListener{Listener: server.listener}
	server.listener = g.listener
	g.running.Go(func() {
		if err := server.Serve(g.ctx); err != nil {
			g.t.Error(err)
		}
	})
}

// run drives a new run until it ends or pauses.
func (g *rig) run(request string) *cueline.State {
	g.t.Helper()
	state, err := cueline.Start(g.ctx, request, g.opts)
	if state == nil {
		g.t.Fatal(err)
	}
	return state
}

// start leaves a new run going.
func (g *rig) start(request string) {
	g.NoErr(g.drive(func(opts cueline.Options) (*cueline.State, error) { return cueline.Start(g.ctx, request, opts) }))
}

func (g *rig) resume(_ context.Context, runID string) error {
	return g.drive(func(opts cueline.Options) (*cueline.State, error) { return cueline.Continue(g.ctx, runID, opts) })
}

// drive returns once the driver has appended an event, or given up.
func (g *rig) drive(driver func(cueline.Options) (*cueline.State, error)) error {
	held := make(chan error, 1)
	var once sync.Once
	opts := g.opts
	opts.OnEvent = func(cueline.Event) { once.Do(func() { held <- nil }) }
	g.running.Go(func() {
		_, err := driver(opts)
		once.Do(func() { held <- err })
	})
	return <-held
}

func (g *rig) state() *cueline.State {
	state, err := cueline.LoadState(g.ctx, g.opts.RunID, g.opts)
	g.NoErr(err)
	return state
}

// await returns once the run's log has an event whose summary holds the text.
func (g *rig) await(summary string) {
	g.t.Helper()
	for event, err := range cueline.Follow(g.ctx, g.opts.RunID, 0, g.opts) {
		g.NoErr(err)
		if strings.Contains(event.Summary, summary) {
			return
		}
	}
	g.t.Fatalf("the run ended without %q", summary)
}

// reply words a step's reply to the prompt that waits.
func (g *rig) reply(step fake.Step) string {
	seen, err := envelope.ReadObservation(g.state().Turn.Prompt)
	g.NoErr(err)
	text, err := step(g.ctx, cueline.Turn{RunID: seen.RunID, Round: seen.Round, RequestID: seen.RequestID})
	g.NoErr(err)
	return text
}

func (g *rig) lastPrompt() string {
	turns := g.browser.Turns()
	return turns[len(turns)-1].Prompt
}

func (g *rig) url(path string, pairs ...any) string {
	return "http://" + g.listener.Addr().String() + g.server.link(path, pairs...)
}

type response struct {
	status int
	header http.Header
	body   string
}

func (g *rig) request(method, url, body string) *http.Request {
	r, err := http.NewRequestWithContext(g.ctx, method, url, strings.NewReader(body))
	g.NoErr(err)
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return r
}

func (g *rig) do(r *http.Request) response {
	answer, err := http.DefaultClient.Do(r)
	g.NoErr(err)
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	g.NoErr(err)
	return response{answer.StatusCode, answer.Header, string(body)}
}

// get returns the body of a response that must succeed.
func (g *rig) get(path string, pairs ...any) string {
	g.t.Helper()
	got := g.do(g.request(http.MethodGet, g.url(path, pairs...), ""))
	if got.status != http.StatusOK {
		g.t.Fatalf("GET %s: %d %s", path, got.status, got.body)
	}
	return got.body
}

func (g *rig) post(action string, form url.Values) response {
	return g.do(g.request(http.MethodPost, g.url("/runs/"+g.opts.RunID+"/"+action), form.Encode()))
}

// listen opens a stream. The function returned reads the data of its next event
// with the given name.
func (g *rig) listen(r *http.Request) func(event string, data any) {
	answer, err := http.DefaultClient.Do(r)
	g.NoErr(err)
	g.t.Cleanup(func() { _ = answer.Body.Close() })
	lines := bufio.NewReader(answer.Body)
	return func(event string, data any) {
		for previous := ""; ; {
			line, err := lines.ReadString('\n')
			g.NoErr(err)
			if previous == "event: "+event+"\n" {
				g.NoErr(json.Unmarshal([]byte(strings.TrimPrefix(line, "data: ")), data))
				return
			}
			previous = line
		}
	}
}

func (g *rig) has(text string, parts ...string) {
	g.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			g.t.Fatalf("%q is not in:\n%.6000s", part, text)
		}
	}
}

func (g *rig) lacks(text string, parts ...string) {
	g.t.Helper()
	for _, part := range parts {
		if at := strings.Index(text, part); at >= 0 {
			g.t.Fatalf("%q is in:\n%.400s", part, text[max(0, at-200):])
		}
	}
}

func advise(key, task string, after ...string) envelope.JobSpec {
	return envelope.JobSpec{Key: key, Lane: "sh", Mode: envelope.Advise, Task: task, After: after}
}

func work(key, task string, after ...string) envelope.JobSpec {
	return envelope.JobSpec{Key: key, Lane: "sh", Mode: envelope.Work, Task: task, After: after}
}

// saying puts words ahead of a step's command.
func saying(words string, step fake.Step) fake.Step {
	return func(ctx context.Context, turn cueline.Turn) (string, error) {
		command, err := step(ctx, turn)
		return words + "\n\n" + command, err
	}
}

// held returns a step that thinks until release is called.
func held(step fake.Step) (_ fake.Step, release func()) {
	gate, release := context.WithCancel(context.Background())
	return func(ctx context.Context, turn cueline.Turn) (string, error) {
		select {
		case <-gate.Done():
			return step(ctx, turn)
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}, release
}

// pipedTask returns a task that prints what is written to say, and ends when
// that is closed.
func pipedTask(t testing.TB) (task string, say *os.File) {
	is := is.New(t)
	path := filepath.Join(t.TempDir(), "pipe")
	is.NoErr(exec.Command(testenv.Program(t, "mkfifo"), path).Run())
	say, err := os.OpenFile(path, os.O_RDWR, 0)
	is.NoErr(err)
	t.Cleanup(func() { _ = say.Close() })
	return fmt.Sprintf("cat %q", path), say
}

// longRun completes a run that has one job, with 1 KiB of output, in each round.
func (g *rig) longRun(rounds int) {
	g.opts.Runner, g.opts.Policy.MaxRounds = &fake.Runner{}, rounds
	g.opts.Browser = cueline.BrowserFunc(func(ctx context.Context, turn cueline.Turn) (string, error) {
		if turn.Round == rounds {
			return fake.Complete("Done.")(ctx, turn)
		}
		job := advise(fmt.Sprint("job", turn.Round), strings.Repeat(fmt.Sprintf("%063d\n", turn.Round), 16))
		return saying("One **more** job.", fake.Dispatch(job))(ctx, turn)
	})
	g.Equal(g.run("Go on and on.").Status, cueline.Complete)
}

// A breakableListener has connections that can be cut.
type breakableListener struct {
	net.Listener
	mu    sync.Mutex
	conns []net.Conn
	down  bool
}

func (c *breakableListener) Accept() (net.Conn, error) {
	conn, err := c.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.conns = append(c.conns, conn); c.down {
		_ = conn.Close()
	}
	return conn, nil
}

// cut ends every connection, and each new one until restore is called.
func (c *breakableListener) cut() (restore func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.down = true
	for _, conn := range c.conns {
		_ = conn.Close()
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.down = false
	}
}
