//go:build linux

package runner_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/matryer/is"
	"go.uber.org/goleak"
	"golang.org/x/sys/unix"

	"github.com/cueline-go/cueline/adapters/adaptertest"
	"github.com/cueline-go/cueline/internal/testing/fakeagent"
	"github.com/cueline-go/cueline/runner"
)

// TestMain also plays the suite's worker, a live agent, and a host that tests can kill.
func TestMain(m *testing.M) {
	runner.Keeper()
	runner.SetKeeper(false)
	switch os.Args[len(os.Args)-1] {
	case "play":
		task, _ := io.ReadAll(os.Stdin)
		code, err := adaptertest.PlayJob(context.Background(), string(task), os.Stdout)
		if err != nil {
			log.Fatal(err)
		}
		syscall.Exit(code)
	case "syscalls":
		_, keyErr := unix.KeyctlGetKeyringID(unix.KEY_SPEC_USER_KEYRING, false)
		_, vsockErr := unix.Socket(unix.AF_VSOCK, unix.SOCK_STREAM, 0)
		fmt.Print(keyErr, ", ", vsockErr)
		syscall.Exit(0)
	case "agent":
		if err := fakeagent.Serve(os.Args[1], strings.Fields(os.Args[2])...); err != nil {
			log.Fatal(err)
		}
		syscall.Exit(0)
	case "host":
		if err := playHost(); err != nil {
			log.Fatal(err)
		}
		syscall.Exit(0)
	}
	goleak.VerifyTestMain(m)
}

type hostOrders struct {
	Home   string
	Keeper bool
	Job    runner.Job
	// Lock is a file to lock and hand to the job.
	Lock string
	// FileLimit makes writes past that size fail, as on a full disk.
	FileLimit uint64
}

type hostReport struct {
	Outcome runner.Outcome
	PeakKiB int
}

// playHost prints a line when it has its orders, and then its report.
func playHost() error {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	fmt.Println("ready")
	var orders hostOrders
	if err := json.NewDecoder(os.Stdin).Decode(&orders); err != nil {
		return err
	}
	runner.SetKeeper(orders.Keeper)
	if orders.Lock != "" {
		lock, err := lockFile(orders.Lock)
		if err != nil {
			return err
		}
		orders.Job.Hold = []*os.File{lock}
	}
	if n := orders.FileLimit; n > 0 {
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: n, Max: n}); err != nil {
			return err
		}
	}
	out, err := runner.NewProcess(orders.Home).Run(context.Background(), orders.Job)
	if err != nil {
		return err
	}
	peak, _ := strconv.Atoi(procStatus(os.Getpid(), "VmHWM"))
	return json.NewEncoder(os.Stdout).Encode(hostReport{out, peak})
}

func lockFile(path string) (*os.File, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// A bench is a runner with a home and a workspace.
type bench struct {
	*is.I
	*runner.Process
	t         testing.TB
	keeper    bool
	home, dir string
}

func newBench(t testing.TB, keeper bool) bench {
	runner.SetKeeper(keeper)
	t.Cleanup(func() { runner.SetKeeper(false) })
	home := filepath.Join(t.TempDir(), "home")
	return bench{is.New(t), runner.NewProcess(home), t, keeper, home, t.TempDir()}
}

// bothWays runs a test with each kind of supervisor.
func bothWays(t *testing.T, test func(b bench)) {
	t.Run("goroutine", func(t *testing.T) { test(newBench(t, false)) })
	t.Run("keeper", func(t *testing.T) { test(newBench(t, true)) })
}

func (b bench) job(argv ...string) runner.Job {
	return runner.Job{ID: "job_" + rand.Text(), Argv: argv, Workspace: b.dir, Dir: b.dir, Origin: b.Origin()}
}

func (b bench) sh(script string, args ...string) runner.Job {
	return b.job(append([]string{"sh", "-c", script, "sh"}, args...)...)
}

// untilReleased is a script that waits for release, or for the test's end.
const untilReleased = `while [ ! -e release ] && [ -d "$PWD" ]; do sleep 0.01; done;`

func (b bench) release() { b.write("release", "") }

func (b bench) path(name string) string { return filepath.Join(b.dir, name) }

func (b bench) write(name, text string) {
	b.NoErr(os.WriteFile(b.path(name), []byte(text), 0o700))
}

func (b bench) read(name string) string {
	data, _ := os.ReadFile(b.path(name))
	return string(data)
}

func (b bench) run(want runner.Status, job runner.Job) runner.Outcome {
	b.t.Helper()
	out, err := b.Run(b.t.Context(), job)
	if err != nil || out.Status != want {
		b.t.Fatalf("got %s (%s), error %v, output %.300q; want %s", out.Status, out.Error, err, out.Output, want)
	}
	return out
}

// begin runs a job in the background, and returns a wait for its end.
func (b bench) begin(ctx context.Context, job runner.Job) func() (runner.Outcome, error) {
	var out runner.Outcome
	done := make(chan error, 1)
	go func() {
		var err error
		out, err = b.Run(ctx, job)
		done <- err
	}()
	return func() (runner.Outcome, error) {
		err := <-done
		return out, err
	}
}

func (b bench) await(what string, done func() bool) {
	b.t.Helper()
	for began := time.Now(); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			b.t.Fatalf("still waiting for %s", what)
		}
	}
}

// pid waits for the line that a process writes to the named file.
func (b bench) pid(name string) int {
	b.t.Helper()
	b.await(name, func() bool { return strings.HasSuffix(b.read(name), "\n") })
	pid, err := strconv.Atoi(strings.TrimSpace(b.read(name)))
	b.NoErr(err)
	return pid
}

func procStatus(pid int, field string) string {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if _, rest, ok := strings.Cut(string(data), "\n"+field+":"); ok {
		return strings.Fields(rest)[0]
	}
	return ""
}

func alive(pid int) bool { return !slices.Contains([]string{"", "Z", "X"}, procStatus(pid, "State")) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func TestConforms(t *testing.T) {
	t.Setenv("HOME", t.TempDir()) // for the sandbox's caches
	t.Setenv("XDG_CACHE_HOME", "")
	for name, keeper := range map[string]bool{"goroutine": false, "keeper": true} {
		t.Run(name, func(t *testing.T) {
			adaptertest.TestRunner(t, func(t *testing.T) adaptertest.RunnerHarness {
				b := newBench(t, keeper)
				return adaptertest.RunnerHarness{
					Open: func() runner.Runner { return runner.NewProcess(b.home) },
					Job: func(task string) runner.Job {
						job := b.job(os.Args[0], "play")
						job.Stdin = task
						return job
					},
					Unavailable: b.job("no-such-program-anywhere"),
				}
			})
		})
	}
}
