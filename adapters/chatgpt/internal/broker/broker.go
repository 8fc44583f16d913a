// Package broker lets several processes drive one Chromium that has no
// debugging port.
//
// Chromium offers its debugging protocol on a pair of pipes, and quits when
// they close. A broker is a small process that holds those pipes for as long as
// the browser lives, so the browser outlives whichever process started it. The
// broker serves the protocol on a Unix socket in an owner-only folder. A client
// must also send a key that is kept in that folder, because a sandbox that
// forbids reading a folder may still allow connecting to a socket in it.
package broker

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/cueline-go/cueline/internal/filelock"
)

// processName is a broker's argv[0]. It shows in ps, and children do not inherit it.
const processName = "cueline-browser"

// quitTime is how long a browser may take to save its profile before it is killed.
const quitTime = 15 * time.Second

// A Plan says which browser a broker runs, and where it keeps its files.
type Plan struct {
	// Argv is the browser's command line, without the flags for the pipes.
	Argv []string
	// Env is added to the browser's environment.
	Env []string
	// Dir is an existing owner-only folder for the socket and the key.
	Dir string
	// Lock is a file that the broker keeps locked until the browser has ended.
	Lock string
	// Log is a file that gets the browser's error output, and why it ended.
	Log string
}

// A Process is a broker that this process started.
type Process struct {
	// Stop makes the broker quit the browser and end.
	Stop func()
	// Done is closed when the broker has ended.
	Done <-chan struct{}
}

// init turns a copy of the program into a broker, so that a program which
// embeds the adapter has nothing to call in main.
func init() {
	if len(os.Args) != 2 || os.Args[0] != processName || !canRunItself() {
		return
	}
	var plan Plan
	if json.Unmarshal([]byte(os.Args[1]), &plan) != nil {
		syscall.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	run(ctx, plan)
	stop()
	syscall.Exit(0) // os.Exit waits for a second under the race detector.
}

// canRunItself reports whether a copy of this program may act as a broker. A
// library's executable is its host's, and a set-id program must not run a
// command line that its caller chose.
func canRunItself() bool {
	isLibrary := func(s debug.BuildSetting) bool {
		return s.Key == "-buildmode" && (strings.HasPrefix(s.Value, "c-") || s.Value == "plugin")
	}
	if info, ok := debug.ReadBuildInfo(); ok && slices.ContainsFunc(info.Settings, isLibrary) {
		return false
	}
	return os.Getuid() == os.Geteuid() && os.Getgid() == os.Getegid()
}

// Start starts a broker, and returns before it listens. If the program cannot
// run a copy of itself, the broker is a goroutine and ends with the program.
func Start(plan Plan) (*Process, error) {
	if !canRunItself() {
		return startHere(plan), nil
	}
	self, err := executable()
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(plan)
	if err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{Path: self, Args: []string{processName, string(encoded)}, SysProcAttr: detached()}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	done := make(chan struct{})
	go func() {
		_ = cmd.Wait() // The log says why it ended.
		close(done)
	}()
	return &Process{Stop: func() { terminate(cmd.Process) }, Done: done}, nil
}

func executable() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil // valid even after an upgrade replaced the file
	}
	return os.Executable()
}

func startHere(plan Plan) *Process {
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer stop()
		run(ctx, plan)
	}()
	return &Process{Stop: stop, Done: done}
}

// run is a broker's main function.
func run(ctx context.Context, plan Plan) {
	brief, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	lock, err := filelock.Open(brief, plan.Lock, filelock.Exclusive)
	if err != nil {
		return // Another broker has the profile.
	}
	defer filelock.Release(lock)
	log, err := os.OpenFile(plan.Log, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return
	}
	defer log.Close()
	if err := serve(ctx, plan, log); err != nil {
		fmt.Fprintln(log, err)
	}
}

// serve runs the browser and shares its pipes until it ends or ctx is done.
func serve(ctx context.Context, plan Plan, log io.Writer) error {
	key := rand.Text()
	if err := os.WriteFile(filepath.Join(plan.Dir, keyFile), []byte(key), 0o600); err != nil {
		return err
	}
	listener, err := listen(plan.Dir)
	if err != nil {
		return err
	}
	defer os.Remove(filepath.Join(plan.Dir, socketFile))
	defer listener.Close()
	browser, pipes, err := startBrowser(plan, log)
	if err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var ending error
	ended := make(chan struct{})
	go func() {
		ending = browser.Wait()
		close(ended)
		stop()
	}()
	r := newRouter(pipes, key, stop)
	go r.readBrowser()
	go accept(ctx, listener, r)
	<-ctx.Done()

	listener.Close()
	pipes.Close() // This asks the browser to quit.
	select {
	case <-ended:
	case <-time.After(quitTime):
	}
	killGroup(browser.Process)
	<-ended
	return ending
}

func accept(ctx context.Context, listener net.Listener, r *router) {
	for {
		socket, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(100 * time.Millisecond) // out of file descriptors, for now
			continue
		}
		go r.serveClient(ctx, socket)
	}
}

func startBrowser(plan Plan, log io.Writer) (*exec.Cmd, *Conn, error) {
	browserReads, weWrite, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer browserReads.Close()
	weRead, browserWrites, err := os.Pipe()
	if err != nil {
		weWrite.Close()
		return nil, nil, err
	}
	defer browserWrites.Close()
	pipes := newConn(weRead, weWrite)

	cmd := exec.Command(plan.Argv[0], slices.Insert(slices.Clone(plan.Argv[1:]), 0, "--remote-debugging-pipe")...)
	cmd.Env = append(os.Environ(), plan.Env...)
	// The wrapper makes exec pass a pipe. A snap may not inherit a file in a hidden folder.
	cmd.Stderr, cmd.WaitDelay = struct{ io.Writer }{log}, time.Second
	if err = passPipes(cmd, browserReads, browserWrites); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		weRead.Close()
		weWrite.Close()
		return nil, nil, err
	}
	return cmd, pipes, nil
}
