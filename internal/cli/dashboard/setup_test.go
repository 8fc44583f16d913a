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

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/testing/testenv"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

func TestMain(m *testing.M) {
	_ = os.Unsetenv(runner.DepthEnv) // The tests may themselves be a check of some run.
	status := m.Run()
	stopChromium()
	os.Exit(status)
}

// A rig is a dashboard over runs that have a scripted controller, real
// processes, checkpoints and a log on disk.
type rig struct {
	*is.I
	t       testing.TB
	ctx     context.Context
	opts    cueline.Options
	browser *fake.Browser
	server  *Server
	cable   *cable
	running sync.WaitGroup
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
	g.ctx, cancel = context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(func() {
		cancel()
		g.running.Wait()
	})
	g.serve(Config{Options: cueline.Options{Home: g.opts.Home}, Continue: g.resume, Version: "v1.2.3"})
	return g
}

// serve starts a dashboard, which becomes the rig's.
func (g *rig) serve(config Config) {
	server, err := Listen(0, config)
	g.NoErr(err)
	g.server, g.cable = server, &cable{Listener: server.listener}
	server.listener = g.cable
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

func (g *rig) lastPrompt() string {
	turns := g.browser.Turns()
	return turns[len(turns)-1].Prompt
}

func (g *rig) url(path string, pairs ...any) string {
	return "http://" + g.cable.Addr().String() + g.server.link(path, pairs...)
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

// mouthpiece returns a task that prints what is written to say, and ends when
// that is closed.
func mouthpiece(t testing.TB) (task string, say *os.File) {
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

// A cable is a listener whose connections can be cut.
type cable struct {
	net.Listener
	mu    sync.Mutex
	conns []net.Conn
	down  bool
}

func (c *cable) Accept() (net.Conn, error) {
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

// cut ends every connection, and each new one until mend is called.
func (c *cable) cut() (mend func()) {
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
