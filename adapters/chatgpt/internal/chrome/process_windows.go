package chrome

import (
	"os"
	"syscall"
)

// ownGroup keeps the terminal's Ctrl-C from a browser that other runs share.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func killGroup(leader *os.Process) { _ = leader.Kill() }

func running(pid int) bool {
	handle, err := syscall.OpenProcess(syscall.SYNCHRONIZE, false, uint32(pid))
	if err != nil {
		return false
	}
	defer syscall.Close(handle)
	state, _ := syscall.WaitForSingleObject(handle, 0)
	return state == syscall.WAIT_TIMEOUT
}
