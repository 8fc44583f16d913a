//go:build unix

package command

import (
	"os/exec"
	"syscall"
)

// startInGroup starts cmd in a process group led by a guard, which kills the group
// when its input closes. The kernel closes it if this process dies, so unlike a
// parent-death signal it reaches the program's children, and works on macOS.
func startInGroup(cmd *exec.Cmd) (endGroup func(), err error) {
	guard := exec.Command("/bin/sh", "-c", "trap '' HUP INT TERM; read -r _; kill -s KILL 0")
	guard.Env = []string{}
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := guard.StdinPipe(); err != nil {
		return nil, err
	}
	if err := guard.Start(); err != nil {
		return nil, err
	}
	// The group's id cannot be reused until the guard is waited for.
	kill := func() error { return syscall.Kill(-guard.Process.Pid, syscall.SIGKILL) }
	endGroup = func() {
		_ = kill()
		_ = guard.Wait()
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: guard.Process.Pid}
	cmd.Cancel = kill
	if err := cmd.Start(); err != nil {
		endGroup()
		return nil, err
	}
	return endGroup, nil
}
