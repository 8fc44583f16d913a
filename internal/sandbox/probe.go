package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/realpath"
)

const (
	probeTimeout = time.Minute
	// retryAfter is how long a failed probe is believed, so that a program that
	// runs for days notices a repair.
	retryAfter = 10 * time.Second
)

// A Prober finds this machine's sandbox, and tests it before its first use. The
// result is kept only in memory, where no job can forge it. The zero value is
// ready, and safe for concurrent use.
type Prober struct {
	mu      sync.Mutex
	results map[string]probeResult // by program
}

type probeResult struct {
	tool Tool
	err  error
	at   time.Time
}

// Tool returns a sandbox that has denied a write, a read, a connection and a
// signal. Otherwise the error says what to install or repair. No program is
// taken from the workspace, where a job could have put it.
func (p *Prober) Tool(ctx context.Context, workspace string) (Tool, error) {
	program, ok := findOutside(toolName, workspace)
	if !ok {
		return Tool{}, errors.New(installHint)
	}
	bash, ok := findOutside("bash", workspace)
	if !ok {
		return Tool{}, errors.New("install bash, which the sandbox is tested with")
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if last, ok := p.results[program]; ok && (last.err == nil || time.Since(last.at) < retryAfter) {
		return last.tool, last.err
	}
	tool := Tool{Program: program, Overlay: canMount}
	err := tool.probe(ctx, bash)
	if err != nil && tool.Overlay { // an older bubblewrap or kernel
		tool.Overlay = false
		err = tool.probe(ctx, bash)
	}
	if ctx.Err() != nil {
		return Tool{}, ctx.Err()
	}
	if err != nil {
		tool = Tool{}
	}
	if p.results == nil {
		p.results = map[string]probeResult{}
	}
	p.results[program] = probeResult{tool, err, time.Now()}
	return tool, err
}

func findOutside(name, workspace string) (string, bool) {
	workspace = realpath.Of(workspace)
	home, _ := os.UserHomeDir()
	// A command such as doctor may be run in the home folder, or in /.
	isProject := !holds(workspace, realpath.Of(home), "/usr/bin")
	dirs := filepath.SplitList(os.Getenv("PATH"))
	if filepath.IsAbs(name) {
		dirs, name = []string{filepath.Dir(name)}, filepath.Base(name)
	}
	for _, dir := range dirs {
		path, err := exec.LookPath(filepath.Join(dir, name))
		if err != nil || !filepath.IsAbs(dir) {
			continue
		}
		if !isProject || !within(realpath.Of(dir), workspace) && !within(realpath.Of(path), workspace) {
			return path, true
		}
	}
	return "", false
}

// probeScript prints a word for each thing that it could do.
const probeScript = `exec 2>/dev/null
echo >inside && echo work
echo >"$1/shown/file" && echo write
read -r line <"$1/hidden/file" && echo read
true <>"/dev/tcp/127.0.0.1/$2" && echo connection
kill -0 "$3" && echo signal
echo end`

// probe runs a script against files and a listener of its own, once inside the
// sandbox and once outside. The run outside shows that each attempt can succeed.
func (t Tool) probe(ctx context.Context, bash string) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	dir, err := os.MkdirTemp("", "cueline-probe-")
	if err != nil {
		return fmt.Errorf("cannot test the sandbox: %w", err)
	}
	dir = realpath.Of(dir)
	defer func() { _ = disk.RemoveAll(dir) }()
	limits, err := t.probeLimits(dir, bash)
	if err != nil {
		return fmt.Errorf("cannot test the sandbox: %w", err)
	}
	defer limits.Finish()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp4", "127.0.0.1:0")
	if err != nil {
		return fmt.Errorf("cannot test the sandbox: %w", err)
	}
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())

	try := func(start func(*exec.Cmd) error) (string, error) {
		var out bytes.Buffer
		cmd := exec.CommandContext(ctx, bash, "--norc", "-c", probeScript, "probe", dir, port, strconv.Itoa(os.Getpid()))
		cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = limits.Dir, []string{}, &out, &out, time.Second
		err := start(cmd)
		if err == nil {
			err = cmd.Wait()
		}
		return strings.Join(strings.Fields(out.String()), " "), err
	}
	var outside string
	var control sync.WaitGroup
	control.Go(func() { outside, _ = try((*exec.Cmd).Start) })
	inside, err := try(limits.Start)
	control.Wait()

	done := strings.Fields(inside)
	switch {
	case err != nil || !slices.Contains(done, "work") || !slices.Contains(done, "end"):
		return fmt.Errorf("%s did not run a test program (%s); %s", t.Program, strings.TrimSpace(fmt.Sprintf("%.300s %v", inside, err)), repairHint())
	case outside != "work write read connection signal end":
		return fmt.Errorf("cannot test the sandbox: even outside it, %s managed only %q; install a bash with /dev/tcp", bash, outside)
	}
	// If this process has pid 1 or 2, the script has signalled its own namespace.
	done = slices.DeleteFunc(done, func(word string) bool { return word == "work" || word == "end" || word == "signal" && os.Getpid() <= 2 })
	if len(done) > 0 {
		return fmt.Errorf("%s failed its test: it did not deny a %s; reinstall it", t.Program, strings.Join(done, ", a "))
	}
	return nil
}

func (t Tool) probeLimits(dir, bash string) (*Limits, error) {
	path := func(name string) string { return filepath.Join(dir, name) }
	for name := range strings.FieldsSeq("work private shown hidden lower upper") {
		if err := os.Mkdir(path(name), 0o700); err != nil {
			return nil, err
		}
	}
	if err := os.WriteFile(path("hidden/file"), []byte("secret\n"), 0o600); err != nil {
		return nil, err
	}
	l := t.newLimits(Policy{
		Program: bash, Workspace: path("work"), Dir: path("work"), Writes: true, Private: path("private"),
		Readable: []string{dir}, Hidden: []string{path("hidden")},
	})
	if err := l.showOwnFiles(); err != nil {
		return nil, err
	}
	l.showAllowed()
	if t.Overlay {
		l.view.rules[path("lower")] = rule{access: writable, overlay: path("upper")}
	}
	l.seal()
	return l, nil
}
