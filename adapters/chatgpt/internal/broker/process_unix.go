//go:build unix

package broker

import (
	"os"
	"os/exec"
	"syscall"
)

// detached keeps the terminal's Ctrl-C from a process that other runs share.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// passPipes gives the browser its pipes as descriptors 3 and 4.
func passPipes(browser *exec.Cmd, in, out *os.File) error {
	browser.ExtraFiles, browser.SysProcAttr = []*os.File{in, out}, detached()
	return nil
}

func terminate(broker *os.Process) { _ = broker.Signal(syscall.SIGTERM) }

func killGroup(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGKILL) }
