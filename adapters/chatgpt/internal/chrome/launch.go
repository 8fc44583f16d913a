package chrome

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

// noKeyringFile marks a data folder whose cookies do not depend on a keyring.
const noKeyringFile = "cueline-no-keyring"

// maxTempDir is the longest TMPDIR in which Chromium's socket still has a valid address.
const maxTempDir = 60

// ErrNoSandbox says that the browser ended because the system gives it no
// sandbox, as in many containers.
var ErrNoSandbox = errors.New("the system gives it no sandbox")

// Config says which browser to open.
type Config struct {
	// Executable returns the program to start. It is called only if one must be.
	Executable func() (string, error)
	// Dir is the profile's folder, as an absolute path.
	Dir      string
	Headless bool
	Args     []string
	// Offline says that Args keep the browser off the network. It then goes
	// without a sandbox where the system has none.
	Offline bool
}

func (c Config) args() []string {
	args := []string{"--no-first-run", "--no-default-browser-check", "--hide-crash-restore-bubble", "--disable-background-mode"}
	if c.Headless {
		args = append(args, "--headless=new", "--window-size=1280,900")
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium refuses to sandbox root.
	}
	return append(args, c.Args...)
}

// HasData reports whether a browser has ever opened the profile.
func (c Config) HasData() bool {
	executable, _ := c.Executable()
	return hasData(dataDir(c.Dir, executable))
}

func hasData(dataDir string) bool {
	return exists(filepath.Join(dataDir, "Local State")) || exists(filepath.Join(dataDir, "Default"))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// A launch is a browser's command line, ready to run.
type launch struct {
	executable, dataDir string
	args, env           []string
}

func (l launch) argv(address string, extra ...string) []string {
	return slices.Concat([]string{l.executable}, l.args, extra, []string{"--user-data-dir=" + l.dataDir, address})
}

// prepare readies the profile for a new browser. The caller holds the gate, and
// has seen that no browser of cueline's has the profile open. If signedOut is
// set, the profile's cookies may be given up.
func (p *profile) prepare(ctx context.Context, config Config, signedOut bool) (launch, error) {
	executable, err := config.Executable()
	if err != nil {
		return launch{}, err
	}
	l := launch{executable: executable, dataDir: dataDir(p.dir, executable), args: config.args()}
	for _, dir := range []string{l.dataDir, p.path(ipcDir)} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return launch{}, err
		}
	}
	if err := os.Chmod(p.path(ipcDir), 0o700); err != nil {
		return launch{}, err
	}
	// A browser whose broker was killed takes a moment to quit.
	waitUntil(ctx, 10*time.Second, func() bool { return !browserRunning(l.dataDir) })
	if p.unused() {
		removeOtherHostsLock(l.dataDir)
	}
	if runtime.GOOS != "linux" {
		return l, ctx.Err()
	}

	// Chromium keeps a socket in TMPDIR through which any program can make it open an address.
	if len(p.path(ipcDir)) <= maxTempDir {
		l.env = []string{"TMPDIR=" + p.path(ipcDir)}
	}
	// By default the cookies' key is in the desktop's keyring, which ssh and cron
	// cannot reach. Chromium deletes cookies that it cannot decrypt, so a profile
	// that may be signed in keeps the default.
	marker := filepath.Join(l.dataDir, noKeyringFile)
	if signedOut || !hasData(l.dataDir) {
		if err := os.WriteFile(marker, nil, 0o600); err != nil {
			return launch{}, err
		}
	}
	if exists(marker) {
		l.args = slices.Insert(l.args, 0, "--password-store=basic")
	}
	return l, ctx.Err()
}

// withSandboxIfAny calls start, and once more without a sandbox if the browser is
// offline and the system has none.
func (c Config) withSandboxIfAny(start func(extra ...string) error) error {
	err := start()
	if errors.Is(err, ErrNoSandbox) && c.Offline {
		return start("--no-sandbox")
	}
	return err
}

// endedEarly returns the error for a browser that did not stay, with the cause
// that its log shows.
func (p *profile) endedEarly(executable string) error {
	output, _ := os.ReadFile(p.path(logFile))
	says := func(signs ...string) bool {
		return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(string(output), sign) })
	}
	var cause error
	switch lines := strings.Split(strings.TrimSpace(string(output)), "\n"); {
	case says("No usable sandbox", "SUID sandbox helper", "Failed to move to new namespace"):
		cause = ErrNoSandbox
	case says("on another computer"):
		cause = errors.New("the profile is in use on another computer")
	case lines[0] == "":
		cause = errors.New("it gave no reason")
	default:
		cause = errors.New(lines[len(lines)-1])
	}
	return fmt.Errorf("%s ended at once (%w); its output is in %s", executable, cause, p.path(logFile))
}

// waitUntil polls a condition, and reports whether it came true within the limit.
func waitUntil(ctx context.Context, limit time.Duration, condition func() bool) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for !condition() {
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return false
		}
	}
	return true
}
