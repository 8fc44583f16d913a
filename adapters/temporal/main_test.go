//go:build linux

package temporal_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/matryer/is"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc"

	"github.com/cueline-go/cueline/adapters/adaptertest"
	"github.com/cueline-go/cueline/adapters/temporal"
	"github.com/cueline-go/cueline/internal/testing/testenv"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

// TestMain also plays the suite's program, a worker and a driver.
func TestMain(m *testing.M) {
	runner.Keeper()
	var err error
	switch role := os.Args[len(os.Args)-1]; role {
	case "play":
		task, _ := io.ReadAll(os.Stdin)
		var code int
		if code, err = adaptertest.PlayJob(context.Background(), string(task), os.Stdout); err == nil {
			syscall.Exit(code)
		}
	case "worker", "driver":
		err = play(role)
	default:
		os.Exit(m.Run())
	}
	if err != nil {
		log.Fatal(err)
	}
}

type orders struct {
	Address string
	Worker  temporal.WorkerOptions
	Job     runner.Job
}

func play(role string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	var o orders
	if err := json.NewDecoder(os.Stdin).Decode(&o); err != nil {
		return err
	}
	c, err := dial(o.Address)
	if err != nil {
		return err
	}
	defer c.Close()
	if role == "worker" {
		return temporal.Serve(ctx, c, o.Worker)
	}
	r, err := temporal.New(ctx, c, temporal.Options{TaskQueue: o.Worker.TaskQueue})
	if err == nil {
		_, err = r.Run(ctx, o.Job)
	}
	return err
}

func dial(address string, options ...grpc.DialOption) (client.Client, error) {
	return client.Dial(client.Options{
		HostPort: address, Logger: slog.New(slog.DiscardHandler), ConnectionOptions: client.ConnectionOptions{DialOptions: options},
	})
}

// A devServer is Temporal's development server, on loopback.
type devServer struct {
	address, dir string
	cmd          *exec.Cmd
	client       client.Client
}

func startServer(t *testing.T) *devServer {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	is.New(t).NoErr(err)
	s := &devServer{address: listener.Addr().String(), dir: t.TempDir()}
	listener.Close()
	s.start(t)
	t.Cleanup(s.client.Close)
	return s
}

func (s *devServer) start(t *testing.T) {
	host, port, _ := net.SplitHostPort(s.address)
	s.cmd = exec.Command(testenv.Tool(t, "conda/bin/temporal"), "server", "start-dev", "--headless",
		"--ip", host, "--port", port, "--db-filename", filepath.Join(s.dir, "db"), "--log-level", "never")
	s.cmd.Env = []string{"HOME=" + s.dir, "TEMPORAL_VERSION_CHECK_DISABLED=1"}
	startChild(t, s.cmd)
	await(t, "the server", func() bool {
		if s.client == nil {
			s.client, _ = dial(s.address)
			return false
		}
		_, err := temporal.New(t.Context(), s.client, temporal.Options{})
		return err == nil
	})
}

func startChild(t *testing.T, cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	is.New(t).NoErr(cmd.Start())
	t.Cleanup(func() { kill(cmd) })
}

func kill(cmd *exec.Cmd) {
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for began := time.Now(); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Since(began) > 2*time.Minute {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

// A fleet is one task queue, with a workspace that its workers allow.
type fleet struct {
	*is.I
	t      *testing.T
	server *devServer
	dir    string
	opts   temporal.WorkerOptions
}

func (s *devServer) fleet(t *testing.T) fleet {
	lane := func(argv ...string) routing.Lane {
		return routing.Lane{Candidates: []routing.Candidate{{ID: "it", Argv: argv, TaskInput: routing.TaskOnStdin}}}
	}
	lanes := map[string]routing.Lane{
		"play": lane(os.Args[0], "play"), "sh": lane("sh"), "missing": lane("no-such-program-anywhere"), "agent": lane("cat"),
	}
	lanes["agent"].Candidates[0].Agent = true
	dir := t.TempDir()
	return fleet{is.New(t), t, s, dir, temporal.WorkerOptions{
		TaskQueue: rand.Text(), Home: t.TempDir(), Workspaces: []string{dir}, Withhold: []string{"WORKER_SECRET"},
		Routing: &routing.Config{Version: 1, Lanes: lanes},
	}}
}

func (f fleet) start(role string, job runner.Job) *exec.Cmd {
	data, err := json.Marshal(orders{f.server.address, f.opts, job})
	f.NoErr(err)
	cmd := exec.Command(os.Args[0], role)
	cmd.Stdin, cmd.Stderr = strings.NewReader(string(data)), os.Stderr
	cmd.Env = append(os.Environ(), "WORKER_SECRET=1", "DRIVER_SECRET=2", "PLAIN=3")
	startChild(f.t, cmd)
	return cmd
}

func (f fleet) worker() *exec.Cmd { return f.start("worker", runner.Job{}) }

func (f fleet) runner(opts temporal.Options) *temporal.Runner {
	opts.TaskQueue, opts.Heartbeat = f.opts.TaskQueue, 200*time.Millisecond
	r, err := temporal.New(f.t.Context(), f.server.client, opts)
	f.NoErr(err)
	return r
}

func (f fleet) job(lane, task string) runner.Job {
	return runner.Job{ID: "job_" + rand.Text(), Key: "k", Lane: lane, Candidate: "it", Task: task, Workspace: f.dir, Dir: f.dir}
}

// held is a script that reports its pid and its worker's, and waits for release.
const held = `echo . >>starts; echo $$ >program; cut -d' ' -f4 /proc/$PPID/stat >worker
while [ ! -e release ] && [ -d "$PWD" ]; do sleep 0.02; done; echo result`

func (f fleet) release() { f.NoErr(os.WriteFile(filepath.Join(f.dir, "release"), nil, 0o600)) }

func (f fleet) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(f.dir, name))
	return string(data)
}

func (f fleet) pid(name string) int {
	await(f.t, name, func() bool { return strings.HasSuffix(f.read(name), "\n") })
	pid, err := strconv.Atoi(strings.TrimSpace(f.read(name)))
	f.NoErr(err)
	return pid
}

// begin runs a job in the background, and returns a wait for its end.
func begin(ctx context.Context, r runner.Runner, job runner.Job) func() (runner.Outcome, error) {
	var out runner.Outcome
	done := make(chan error, 1)
	go func() {
		var err error
		out, err = r.Run(ctx, job)
		done <- err
	}()
	return func() (runner.Outcome, error) {
		err := <-done
		return out, err
	}
}

func alive(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}
