//go:build !linux

package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

const (
	canMount = false

	toolName    = "/usr/bin/sandbox-exec"
	installHint = "the sandbox needs Linux or macOS; on Windows, run cueline in WSL 2"
)

func repairHint() string {
	return "it cannot start inside another sandbox; if cueline is not in one, please report this with your version of macOS"
}

// CanConfine says why [Confine] does not work here.
func CanConfine() error { return errors.New("confinement needs Linux") }

func (*Limits) startConfined(*exec.Cmd) error { return CanConfine() }

func (l *Limits) useTempDir() error {
	l.view.allow(l.tempDir, writable)
	l.Env.Set("TMPDIR", l.tempDir)
	return nil
}

func (l *Limits) borrow(source, target string) error {
	if exists(target) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	return os.Symlink(source, target)
}

func (l *Limits) startSandboxed(cmd *exec.Cmd) error {
	var netstat []byte
	if !l.Network {
		var err error
		if netstat, err = exec.Command("/usr/sbin/netstat", "-an").Output(); err != nil {
			return fmt.Errorf("list the host's ports: %w", err)
		}
	}
	cmd.Path, cmd.Args = l.tool.Program, slices.Concat([]string{l.tool.Program}, l.seatbeltArgs(listeningPorts(string(netstat))), []string{cmd.Path}, cmd.Args[1:])
	return cmd.Start()
}
