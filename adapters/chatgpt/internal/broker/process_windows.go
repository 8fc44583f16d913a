package broker

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"golang.org/x/sys/windows"
)

// detached keeps the console's Ctrl-C, and its closing, from a process that other runs share.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.DETACHED_PROCESS}
}

// passPipes lets the browser inherit its pipes, and names their handles in a flag.
func passPipes(browser *exec.Cmd, in, out *os.File) error {
	handles := []syscall.Handle{syscall.Handle(in.Fd()), syscall.Handle(out.Fd())}
	for _, handle := range handles {
		if err := syscall.SetHandleInformation(handle, syscall.HANDLE_FLAG_INHERIT, syscall.HANDLE_FLAG_INHERIT); err != nil {
			return err
		}
	}
	browser.SysProcAttr = &syscall.SysProcAttr{AdditionalInheritedHandles: handles}
	browser.Args = slices.Insert(browser.Args, 1, fmt.Sprintf("--remote-debugging-io-pipes=%d,%d", handles[0], handles[1]))
	return nil
}

// terminate kills the broker. Its pipes close, so the browser quits.
func terminate(broker *os.Process) { _ = broker.Kill() }

func killGroup(leader *os.Process) { _ = leader.Kill() }
