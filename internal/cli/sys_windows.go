package cli

import (
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// leaveTerminal keeps this console's Ctrl-C and closing from a command.
func leaveTerminal(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
}
