//go:build unix

package cli

import (
	"os/exec"
	"syscall"
)

// leaveTerminal keeps this terminal's Ctrl-C and hang-up from a command.
func leaveTerminal(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }
