package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/matryer/is"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/adapters/relay"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/cli/steer"
	"github.com/cueline-go/cueline/internal/testing/testenv"
	"github.com/cueline-go/cueline/routing"
)

// drivers runs the real loop in goroutines, where the command starts processes.
type drivers struct {
	life     context.Context
	opts     cueline.Options
	worktree bool
	running  sync.WaitGroup
}

func (d *drivers) config(root string) Config {
	return Config{
		Runs: steer.Runs{Options: d.opts, StartDriver: d.resume}, Root: root, Worktree: d.worktree, Version: "1.2.3",
		Start: d.start, FollowUp: d.followUp,
	}
}

func (d *drivers) start(_ context.Context, launch Launch) (string, error) {
	opts := d.opts
	if opts.Workdir, opts.RunID, opts.Policy = launch.Workdir, launch.RunID, launch.Policy; d.worktree {
		opts.Worktree = &cueline.WorktreeOptions{}
	}
	return d.spawn(cueline.Start, launch.Request, opts, launch.Relay)
}

func (d *drivers) followUp(_ context.Context, parentID, request, runID string) (string, error) {
	opts := d.opts
	opts.RunID = runID
	return d.spawn(func(ctx context.Context, request string, opts cueline.Options) (*cueline.State, error) {
		return cueline.FollowUp(ctx, parentID, request, opts)
	}, request, opts, opts.Browser == nil)
}

func (d *drivers) resume(ctx context.Context, runID string) error {
	run, err := cueline.LoadState(ctx, runID, d.opts)
	if err == nil {
		_, err = d.spawn(cueline.Continue, runID, d.opts, isRelay(run))
	}
	return err
}

// spawn returns at the driver's first event.
func (d *drivers) spawn(drive func(context.Context, string, cueline.Options) (*cueline.State, error), what string, opts cueline.Options, relayed bool) (string, error) {
	if relayed {
		opts.Browser = relay.New(relay.Options{})
	}
	var first sync.Once
	var runID string
	begun := make(chan error, 1)
	opts.OnEvent = func(e cueline.Event) { first.Do(func() { runID = e.RunID; begun <- nil }) }
	d.running.Go(func() {
		_, err := drive(d.life, what, opts)
		first.Do(func() { begun <- err })
	})
	err := <-begun
	return runID, err
}

// A client is the SDK's, connected to a server.
type client struct {
	t *testing.T
	*mcp.ClientSession
}

func connect(t *testing.T, transport mcp.Transport) client {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	is.New(t).NoErr(err)
	t.Cleanup(func() { session.Close() })
	return client{t, session}
}

func serveTo(t *testing.T, config Config) client {
	ours, theirs := mcp.NewInMemoryTransports()
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := serve(t.Context(), config, theirs); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(serving.Wait)
	return connect(t, ours)
}

// A bench is a server on a new root, with a client.
type bench struct {
	client
	*drivers
	root string
}

func newBench(t *testing.T, opts cueline.Options) bench {
	opts.Home, opts.Routing = t.TempDir(), cmp.Or(opts.Routing, routing.Default())
	d, root := &drivers{life: t.Context(), opts: opts}, resolve("", t.TempDir())
	t.Cleanup(d.running.Wait)
	return bench{serveTo(t, d.config(root)), d, root}
}

// runAsUser starts a relay run behind the server's back, up to its first prompt.
func (b bench) runAsUser(runID string, change func(*cueline.Options)) *cueline.State {
	opts := b.opts
	opts.RunID, opts.Workdir, opts.Browser = runID, b.root, relay.New(relay.Options{})
	change(&opts)
	run, err := cueline.Start(b.t.Context(), "The user's own run.", opts)
	if run == nil || run.Turn == nil {
		b.t.Fatal(err)
	}
	return run
}

func (b bench) folder(name string) string {
	dir := filepath.Join(b.root, name)
	is.New(b.t).NoErr(os.MkdirAll(dir, 0o700))
	return dir
}

// sh runs a script in the root, as the user would.
func (b bench) sh(script string) string {
	b.t.Helper()
	cmd := exec.Command(testenv.Program(b.t, "sh"), "-ec", script)
	cmd.Dir = b.root
	out, err := cmd.CombinedOutput()
	if err != nil {
		b.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

const newRepository = "git init -qb main; git config user.name User; git config user.email user@example.com; git config commit.gpgsign false; git commit -qm start --allow-empty"

// args are written out, as a client would, to pin the names on the wire.
type args map[string]any

func (c client) try(tool string, in args) (text string, failed bool) {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: in})
	if err != nil {
		c.t.Fatalf("%s: %v", tool, err)
	}
	return result.Content[0].(*mcp.TextContent).Text, result.IsError
}

func call[Out any](c client, tool string, in args) (out Out) {
	c.t.Helper()
	if text, failed := c.try(tool, in); failed || json.Unmarshal([]byte(text), &out) != nil {
		c.t.Fatalf("%s: %s", tool, text)
	}
	return out
}

// refuses demands an error that holds the given words.
func (c client) refuses(tool string, in args, words string) {
	c.t.Helper()
	if text, failed := c.try(tool, in); !failed || !strings.Contains(text, words) {
		c.t.Errorf("%s %v: want an error with %q, got %s", tool, in, words, text)
	}
}

// untilStopped polls as an agent is told to.
func (c client) untilStopped(runID string) status {
	c.t.Helper()
	for {
		if s := call[status](c, "run_status", args{"run_id": runID, "wait": true}); s.Status != cueline.Running {
			return s
		}
	}
}

// replyTo words a step's reply from the prompt alone.
func replyTo(t *testing.T, prompt string, step fake.Step) string {
	is := is.New(t)
	seen, err := envelope.ReadObservation(prompt)
	is.NoErr(err)
	text, err := step(t.Context(), cueline.Turn{RunID: seen.RunID, Round: seen.Round, RequestID: seen.RequestID})
	is.NoErr(err)
	return text
}

func (c client) answer(to turn, step fake.Step) turn {
	c.t.Helper()
	return call[turn](c, "answer_prompt", args{"run_id": to.RunID, "turn_id": to.TurnID, "text": replyTo(c.t, to.Prompt, step)})
}

// lead starts a relay run and fetches its first prompt.
func (c client) lead(runID string) turn {
	c.t.Helper()
	call[status](c, "start_run", args{"request": "Write hello.txt.", "run_id": runID, "relay": true})
	return call[turn](c, "get_prompt", args{"run_id": runID})
}

func write(path, text string) envelope.JobSpec {
	return envelope.JobSpec{Key: "write", Lane: "edit", Mode: envelope.Work, Task: path + "\n<<<<<<< WRITE\n" + text + "\n>>>>>>> END\n"}
}

func writeHello() fake.Step { return fake.Dispatch(write("hello.txt", "Hello.")) }

// thinks is a controller that never replies.
func thinks(ctx context.Context, _ cueline.Turn) (string, error) {
	<-ctx.Done()
	return "", ctx.Err()
}
