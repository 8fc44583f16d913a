package chrome

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/cueline-go/cueline/internal/filelock"
)

// ErrShared says that other processes are using the profile's browser.
var ErrShared = errors.New("other runs are using the browser")

// ShowWindow opens an address in the profile with no debugging connection, so
// that a site sees an ordinary browser, and returns when the person has closed
// it. It first quits a browser that no process is using. If signedOut is set, the
// profile's cookies may be given up.
func ShowWindow(ctx context.Context, config Config, address string, signedOut bool) error {
	p := &profile{dir: config.Dir}
	l, lock, err := p.reserve(ctx, config, signedOut)
	if err != nil {
		return err
	}
	defer filelock.Release(lock)
	return config.withSandboxIfAny(func(extra ...string) error {
		return p.runWindow(ctx, l.argv(address, extra...), l.env)
	})
}

// reserve returns a lock that keeps other processes from starting a browser.
func (p *profile) reserve(ctx context.Context, config Config, signedOut bool) (launch, *os.File, error) {
	gate, err := p.lockGate(ctx)
	if err != nil {
		return launch{}, nil, err
	}
	defer filelock.Release(gate)
	if !p.unused() {
		return launch{}, nil, ErrShared
	}
	b, err := p.join(ctx)
	if err != nil {
		return launch{}, nil, err
	}
	if b != nil {
		p.quit(b)
	}
	l, err := p.prepare(ctx, config, signedOut)
	if err != nil {
		return launch{}, nil, err
	}
	lock, err := filelock.Open(ctx, p.path(openFile), filelock.Exclusive)
	return l, lock, err
}

func (p *profile) runWindow(ctx context.Context, argv, env []string) error {
	log, err := os.OpenFile(p.path(logFile), os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), env...), ownGroup()
	// The wrapper makes exec pass a pipe. A snap may not inherit a file in a hidden folder.
	cmd.Stderr = struct{ io.Writer }{log}
	// An interrupt lets the browser save its cookies. It is killed if that fails.
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, 5*time.Second
	err = cmd.Run()
	if ctx.Err() != nil || err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return ctx.Err()
	}
	fmt.Fprintln(log, err)
	return p.endedEarly(argv[0])
}
