package chrome

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-rod/rod/lib/proto"

	"github.com/cueline-go/cueline/internal/filelock"
)

// Files in a profile. Chromium writes the first.
const (
	portFile  = "DevToolsActivePort"
	argsFile  = "cueline-args"
	logFile   = "cueline-browser.log"
	gateFile  = "cueline-start.lock"
	usersFile = "cueline-users.lock"
)

const retryInterval = 20 * time.Millisecond

// ErrNoSandbox says that the browser ended because the system gives it no
// sandbox, as in many containers.
var ErrNoSandbox = errors.New("the system gives it no sandbox")

// Config says which browser to open.
type Config struct {
	// Executable returns the program to start. It is called only if one must be.
	Executable func() (string, error)
	Dir        string
	Headless   bool
	Args       []string
	// Offline says that Args keep the browser off the network. It then goes
	// without a sandbox where the system has none.
	Offline bool
}

func (c Config) args() []string {
	args := []string{"--remote-debugging-port=0", "--no-first-run", "--no-default-browser-check", "--hide-crash-restore-bubble"}
	if c.Headless {
		args = append(args, "--headless=new", "--window-size=1280,900")
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium refuses to sandbox root.
	}
	return append(args, c.Args...)
}

// A profile is a folder whose browser any number of processes share. Each
// holds a shared lock on users, so the last to leave knows that it is last,
// however the others ended. The gate admits one to start or quit at a time.
type profile struct {
	dir     string
	users   *os.File      // holds the shared lock
	process *os.Process   // nil unless this process started the browser
	exited  chan struct{} // closed when process has ended
}

// Open connects to the profile's browser, and starts it if none is running.
func Open(ctx context.Context, config Config) (*Browser, error) {
	if err := os.MkdirAll(config.Dir, 0o700); err != nil {
		return nil, err
	}
	p := &profile{dir: config.Dir}
	gate, err := filelock.Open(ctx, p.path(gateFile), filelock.Exclusive)
	if err != nil {
		return nil, err
	}
	defer filelock.Release(gate)

	b, err := p.connect(ctx)
	if err == nil && !p.startedWith(config) && p.unused() {
		// What was left behind may have no window, or no network.
		if _, unstartable := config.Executable(); unstartable == nil {
			p.quit(b)
			b = nil
		}
	}
	if b == nil {
		b, err = p.start(ctx, config)
		if errors.Is(err, ErrNoSandbox) && config.Offline {
			b, err = p.start(ctx, config, "--no-sandbox")
		}
		if err != nil {
			return nil, err
		}
	}
	b.profile = p
	if p.users, err = filelock.Open(ctx, p.path(usersFile), filelock.Shared); err != nil {
		b.Detach()
		return nil, err
	}
	return b, nil
}

// MayBeRunning reports, without connecting, whether a browser may have the profile open.
func MayBeRunning(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, portFile))
	return err == nil
}

func (p *profile) path(name string) string { return filepath.Join(p.dir, name) }

func (p *profile) startedWith(config Config) bool {
	recorded, _ := os.ReadFile(p.path(argsFile))
	return string(recorded) == strings.Join(config.args(), "\n")
}

func (p *profile) unused() bool {
	alone, _ := filelock.TryOpen(p.path(usersFile), filelock.Exclusive)
	filelock.Release(alone)
	return alone != nil
}

// connect reaches the browser that the port file names. The path in that file
// is random, so another program that has taken the port does not pass for it.
func (p *profile) connect(ctx context.Context) (*Browser, error) {
	content, err := os.ReadFile(p.path(portFile))
	if err != nil {
		return nil, err
	}
	lines := strings.Fields(string(content))
	if len(lines) != 2 || !strings.HasPrefix(lines[1], "/") {
		return nil, fmt.Errorf("%s is incomplete", portFile)
	}
	port, err := strconv.Atoi(lines[0])
	if err != nil {
		return nil, err
	}
	return Attach(ctx, fmt.Sprintf("ws://127.0.0.1:%d%s", port, lines[1]))
}

func (p *profile) start(ctx context.Context, config Config, extra ...string) (*Browser, error) {
	if err := ctx.Err(); err != nil {
		return nil, err // The port file may be a live browser's: it must stay.
	}
	executable, err := config.Executable()
	if err != nil {
		return nil, err
	}
	if err := os.Remove(p.path(portFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if err := os.WriteFile(p.path(argsFile), []byte(strings.Join(config.args(), "\n")), 0o600); err != nil {
		return nil, err
	}
	// A file, since the browser may outlive this process and a pipe would not.
	log, err := os.OpenFile(p.path(logFile), os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(executable, slices.Concat(config.args(), extra, []string{"--user-data-dir=" + p.dir, "about:blank"})...)
	cmd.Stderr, cmd.SysProcAttr = log, ownGroup()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p.process, p.exited = cmd.Process, make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()

	deadline := time.After(2 * patience)
	for {
		if b, err := p.connect(ctx); err == nil {
			return b, nil
		}
		select {
		case <-time.After(retryInterval):
		case <-p.exited:
			return nil, fmt.Errorf("%s ended at once (%w); its output is in %s", executable, p.whyEnded(cmd.ProcessState), log.Name())
		case <-deadline:
			p.kill()
			return nil, fmt.Errorf("%s opened no debugging port; its output is in %s", executable, log.Name())
		case <-ctx.Done():
			p.kill()
			return nil, ctx.Err()
		}
	}
}

func (p *profile) whyEnded(state *os.ProcessState) error {
	output, _ := os.ReadFile(p.path(logFile))
	for _, sign := range []string{"No usable sandbox", "SUID sandbox helper", "Failed to move to new namespace"} {
		if strings.Contains(string(output), sign) {
			return ErrNoSandbox
		}
	}
	return errors.New(state.String())
}

func (p *profile) quitIfLast(b *Browser) error {
	ctx, cancel := context.WithTimeout(context.Background(), 3*patience)
	defer cancel()
	gate, err := filelock.Open(ctx, p.path(gateFile), filelock.Exclusive)
	if err != nil {
		return fmt.Errorf("lock the browser's profile: %w", err)
	}
	defer filelock.Release(gate)
	filelock.Release(p.users)
	if b.Alive() && p.unused() {
		p.quit(b)
	}
	return nil
}

// quit asks the browser to end, which saves a fresh sign-in as a kill would
// not, and waits until it has let go of the profile.
func (p *profile) quit(b *Browser) {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	pid := b.pid(ctx)
	_ = proto.BrowserClose{}.Call(b.session(ctx))
	for ctx.Err() == nil && (b.Alive() || p.held(pid)) {
		time.Sleep(retryInterval)
	}
	if p.process != nil {
		p.kill()
	}
	_ = b.socket.CloseNow()
	_ = os.Remove(p.path(portFile))
	_ = os.RemoveAll(p.path(claimsDir))
}

// held reports whether the browser may still write to the profile.
func (p *profile) held(pid int) bool {
	if p.process == nil {
		return running(pid)
	}
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// kill ends the browser that this process started, with its helpers.
func (p *profile) kill() {
	killGroup(p.process)
	<-p.exited
}

func (b *Browser) pid(ctx context.Context) int {
	if info, err := (proto.SystemInfoGetProcessInfo{}).Call(b.session(ctx)); err == nil {
		for _, process := range info.ProcessInfo {
			if process.Type == "browser" {
				return process.ID
			}
		}
	}
	return 0
}
