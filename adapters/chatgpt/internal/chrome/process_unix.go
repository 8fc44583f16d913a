//go:build unix

package chrome

import (
	"bytes"
	"fmt"
	"os"
	"syscall"
)

// ownGroup keeps the terminal's Ctrl-C from a browser that other runs share.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func killGroup(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGKILL) }

func running(pid int) bool {
	// An orphan stays a zombie until PID 1 reaps it, which some never do.
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return pid > 0 && syscall.Kill(pid, 0) == nil && !bytes.Contains(stat, []byte(") Z "))
}
