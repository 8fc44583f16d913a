//go:build linux

package runner_test

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/testing/testenv"
	"github.com/cueline-go/cueline/runner"
)

func needSandbox(t testing.TB) {
	if err := runner.NewProcess("unused").CanSandbox(t.Context()); err != nil {
		testenv.Missing(t, "a sandbox ("+err.Error()+")")
	}
}

func sandboxed(job runner.Job, writes bool) runner.Job {
	job.Writes, job.Sandbox = writes, &runner.Sandbox{}
	return job
}

// A machine is a bench whose user has a scratch home and a clean environment.
// cueline's home and the workspace are in that home, as they usually are.
type machine struct {
	bench
	user string
}

func newMachine(t testing.TB) machine {
	needLandlock(t)
	m := machine{bench: newBench(t, true)}
	// The name has a space, and is short enough for a socket.
	top, err := os.MkdirTemp("", "m")
	m.NoErr(err)
	t.Cleanup(func() { _ = disk.RemoveAll(top) })
	m.user = filepath.Join(top, "a b")
	m.home, m.dir = m.at(".cueline"), m.at("src/app")
	m.Process = runner.NewProcess(m.home)
	m.NoErr(os.MkdirAll(m.dir, 0o700))

	realHome, _ := os.UserHomeDir()
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); name != "PATH" && name != "CI" && name != "RUSTUP_HOME" {
			t.Setenv(name, "") // for its restoring
			m.NoErr(os.Unsetenv(name))
		}
	}
	if os.Getenv("RUSTUP_HOME") == "" {
		t.Setenv("RUSTUP_HOME", filepath.Join(realHome, ".rustup"))
	}
	t.Setenv("HOME", m.user)
	needSandbox(t)
	m.put(".gitconfig", "[user]\n\tname = Tester\n\temail = t@example.com\n[protocol \"file\"]\n\tallow = always\n")
	return m
}

// at returns a path in the user's home.
func (m machine) at(name string) string { return filepath.Join(m.user, name) }

func (m machine) put(name, text string) {
	m.NoErr(os.MkdirAll(filepath.Dir(m.at(name)), 0o700))
	m.NoErr(os.WriteFile(m.at(name), []byte(text), 0o700))
}

// shell runs a script as the user would, outside any job.
func (m machine) shell(script string, args ...string) string {
	m.t.Helper()
	cmd := exec.Command("bash", append([]string{"-ec", script, "bash"}, args...)...)
	cmd.Dir = m.dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		m.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func (m machine) bash(script string, args ...string) runner.Job {
	job := m.job(append([]string{"bash", "-ec", script, "bash"}, args...)...)
	job.Writes = true
	return job
}

// work, advise and online are sandboxed jobs, and check is a confined one.

func (m machine) work(script string, args ...string) runner.Job {
	return sandboxed(m.bash(script, args...), true)
}

func (m machine) advise(script string, args ...string) runner.Job {
	return sandboxed(m.bash(script, args...), false)
}

func (m machine) online(script string, args ...string) runner.Job {
	return runner.CheckLimits{Sandbox: true, Network: true}.Apply(m.bash(script, args...))
}

func (m machine) check(script string, args ...string) runner.Job {
	return runner.CheckLimits{Required: true}.Apply(m.bash(script, args...))
}

// can runs a job that must succeed, and returns its output.
func (m machine) can(job runner.Job) string {
	m.t.Helper()
	out := m.try(job)
	if out.Status != runner.Succeeded {
		m.t.Fatalf("%q: %s\n%s", job.Argv[1:], out.Error, out.Output)
	}
	return out.Output
}

// cannot runs a job that must start and fail, and returns its error.
func (m machine) cannot(job runner.Job) string {
	m.t.Helper()
	out := m.try(job)
	if out.Status != runner.Failed || strings.HasPrefix(out.Output, "bwrap:") {
		m.t.Errorf("%q: %s\n%s", job.Argv[1:], out.Status, out.Output)
	}
	return out.Error
}

func (m machine) try(job runner.Job) runner.Outcome {
	m.t.Helper()
	out, err := m.Run(m.t.Context(), job)
	m.NoErr(err)
	if out.Sandboxed != (job.Sandbox != nil) || out.Confined != (job.Confine != nil) {
		m.t.Fatalf("%q ran without its limits, or not at all: %s", job.Argv[1:], out.Error)
	}
	return out
}

func (m machine) says(text string, parts ...string) {
	m.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			m.t.Errorf("%q is not in: %s", part, text)
		}
	}
}

// listen returns the socket's path, or the port on loopback if there is none.
func (m machine) listen(socket string) string {
	network, address := "unix", socket
	if socket == "" {
		network, address = "tcp", "127.0.0.1:0"
	}
	listener, err := net.Listen(network, address)
	m.NoErr(err)
	m.t.Cleanup(func() { listener.Close() })
	if tcp, ok := listener.Addr().(*net.TCPAddr); ok {
		return strconv.Itoa(tcp.Port)
	}
	return socket
}

const (
	python = "/usr/bin/python3"
	// dialPort and dialSocket connect to their first argument.
	dialPort   = `true <>/dev/tcp/127.0.0.1/$1`
	dialSocket = python + ` -c 'import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1].replace("@", "\0"))' "$1"`
	// useSharedMemory also needs a socket of its own, for the manager.
	useSharedMemory = python + ` -c 'import multiprocessing as m; m.Lock(); print(m.Pool(2).map(abs, [-1]), m.Manager().list([2]))'`
)

// TestLimitsHoldForAnOrdinaryUser runs the tests of limits again as nobody. Root
// and other users get different namespaces and capabilities.
func TestLimitsHoldForAnOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("the other tests already run as an ordinary user")
	}
	if testing.Short() {
		t.Skip("repeats the tests of limits")
	}
	const nobody = 65534
	b := newBench(t, false)
	dir, err := os.MkdirTemp("", "nobody")
	b.NoErr(err)
	defer os.RemoveAll(dir)
	b.NoErr(os.Chown(dir, nobody, nobody))
	b.NoErr(exec.Command("install", "-m", "755", os.Args[0], dir).Run())

	// Cargo is often installed in root's home.
	cmd := exec.Command(filepath.Join(dir, filepath.Base(os.Args[0])), "-test.run", "^Test(Sandbox|Confine|Check|Caches|Cop)", "-test.skip", "/cargo", "-test.v")
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "CI=" + os.Getenv("CI")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	out, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "--- PASS: TestSandboxWrites") {
		t.Fatalf("%v\n%s", err, out)
	}
}
