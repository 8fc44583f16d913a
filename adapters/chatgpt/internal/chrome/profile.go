package chrome

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/go-rod/rod/lib/proto"

	"github.com/cueline-go/cueline/adapters/chatgpt/internal/broker"
	"github.com/cueline-go/cueline/internal/filelock"
)

// Files in a profile's folder.
const (
	ipcDir    = "cueline-ipc"         // the broker's socket and key
	argsFile  = "cueline-args"        // what the running browser was started with
	logFile   = "cueline-browser.log" // its error output
	gateFile  = "cueline-start.lock"  // held while a browser is started or quit
	usersFile = "cueline-users.lock"  // shared by the processes that are connected
	openFile  = "cueline-open.lock"   // held by the broker, or for the sign-in window
	portFile  = "DevToolsActivePort"  // left by a browser that release 1.0 started
)

// ErrInUse says that the profile is open in a browser that cannot be used or closed.
var ErrInUse = errors.New("its profile is open in the window of `cueline login`, on another computer, or in a browser that hangs")

// A profile is a folder whose browser any number of processes share. Each holds
// a shared lock on usersFile, so the last to leave knows that it is last,
// however the others ended.
type profile struct {
	dir   string
	users *os.File // holds the shared lock
}

// Open connects to the profile's browser, and starts it if none is running.
func Open(ctx context.Context, config Config) (*Browser, error) {
	p := &profile{dir: config.Dir}
	gate, err := p.lockGate(ctx)
	if err != nil {
		return nil, err
	}
	defer filelock.Release(gate)

	b, err := p.join(ctx)
	if err != nil {
		return nil, err
	}
	if b != nil && !p.startedWith(config) && p.unused() {
		// What was left behind may have no window, no network, or a debugging port.
		if _, unstartable := config.Executable(); unstartable == nil {
			p.quit(b)
			b = nil
		}
	}
	if b == nil {
		if b, err = p.start(ctx, config); err != nil {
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
	return broker.HasSocket(filepath.Join(dir, ipcDir)) || exists(filepath.Join(dir, portFile))
}

func (p *profile) path(name string) string { return filepath.Join(p.dir, name) }

func (p *profile) lockGate(ctx context.Context) (*os.File, error) {
	if err := os.MkdirAll(p.dir, 0o700); err != nil {
		return nil, err
	}
	return filelock.Open(ctx, p.path(gateFile), filelock.Exclusive)
}

func (p *profile) startedWith(config Config) bool {
	recorded, _ := os.ReadFile(p.path(argsFile))
	return string(recorded) == strings.Join(config.args(), "\n")
}

func (p *profile) unlocked(name string) bool {
	lock, _ := filelock.TryOpen(p.path(name), filelock.Exclusive)
	filelock.Release(lock)
	return lock != nil
}

func (p *profile) unused() bool { return p.unlocked(usersFile) }

// join connects to the running browser, and returns nil if there is none. It
// waits for one that is just starting or ending.
func (p *profile) join(ctx context.Context) (b *Browser, err error) {
	settled := waitUntil(ctx, 20*time.Second, func() bool {
		b = p.dial(ctx)
		return b != nil || p.unlocked(openFile)
	})
	if settled && b == nil {
		b = p.dialPort(ctx)
	}
	switch {
	case b != nil:
		return b, nil
	case ctx.Err() != nil || settled:
		return nil, ctx.Err()
	}
	return nil, ErrInUse
}

// dial connects through the broker, and returns nil if that fails.
func (p *profile) dial(ctx context.Context) *Browser {
	ctx, cancel := context.WithTimeout(ctx, 2*callTimeout)
	defer cancel()
	conn, err := broker.Dial(ctx, p.path(ipcDir))
	if err != nil {
		return nil
	}
	return newBrowser(conn)
}

// dialPort connects to a browser that release 1.0 left running, if there is one.
// The path in the port file is random, so another program that has taken the
// port does not pass for the browser.
func (p *profile) dialPort(ctx context.Context) *Browser {
	content, _ := os.ReadFile(p.path(portFile))
	number, path, _ := strings.Cut(strings.TrimSpace(string(content)), "\n")
	port, err := strconv.Atoi(number)
	if err != nil || !strings.HasPrefix(path, "/") {
		return nil
	}
	b, _ := Attach(ctx, fmt.Sprintf("ws://127.0.0.1:%d%s", port, path))
	return b
}

func (p *profile) start(ctx context.Context, config Config) (b *Browser, err error) {
	l, err := p.prepare(ctx, config, false)
	if err != nil {
		return nil, err
	}
	p.forgetBrowser()
	if err := os.WriteFile(p.path(argsFile), []byte(strings.Join(config.args(), "\n")), 0o600); err != nil {
		return nil, err
	}
	err = config.withSandboxIfAny(func(extra ...string) (err error) {
		b, err = p.startBroker(ctx, l.argv("about:blank", extra...), l.env)
		return err
	})
	return b, err
}

func (p *profile) startBroker(ctx context.Context, argv, env []string) (b *Browser, err error) {
	process, err := broker.Start(broker.Plan{Argv: argv, Env: env, Dir: p.path(ipcDir), Lock: p.path(openFile), Log: p.path(logFile)})
	if err != nil {
		return nil, err
	}
	var ended bool
	waitUntil(ctx, 2*callTimeout, func() bool {
		select {
		case <-process.Done:
			ended = true
		default:
		}
		b = p.dial(ctx)
		return b != nil || ended
	})
	if b != nil {
		return b, nil
	}
	process.Stop()
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case ended:
		return nil, p.endedEarly(argv[0])
	}
	return nil, fmt.Errorf("%s does not answer, perhaps because a policy forbids debugging; its output is in %s", argv[0], p.path(logFile))
}

func (p *profile) quitIfLast(b *Browser) error {
	ctx, cancel := context.WithTimeout(context.Background(), 3*callTimeout)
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
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	_ = proto.BrowserClose{}.Call(b.session(ctx))
	waitUntil(ctx, callTimeout, func() bool { return !b.Alive() && p.unlocked(openFile) && !browserRunning(p.dir) })
	_ = b.wire.Close()
	p.forgetBrowser()
}

// forgetBrowser removes what refers to a browser that has ended.
func (p *profile) forgetBrowser() {
	_ = os.Remove(p.path(portFile))
	_ = os.RemoveAll(p.path(claimsDir))
}
