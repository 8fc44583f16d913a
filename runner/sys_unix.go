//go:build unix

package runner

import (
	"io"
	"os"
	"os/exec"
	"syscall"
)

// isolate gives a command a session of its own, which no Ctrl-C or hang-up of
// the host's terminal reaches, and the files to keep open.
func isolate(cmd *exec.Cmd, files []*os.File) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.ExtraFiles = files
}

// inherit takes over a descriptor from the parent, and keeps it from children.
func inherit(fd int, name string) *os.File {
	syscall.CloseOnExec(fd)
	return os.NewFile(uintptr(fd), name)
}

// drain copies what a pipe holds now, without waiting for more. The bound, the
// most that a pipe can hold, is for a stranger that goes on writing.
func drain(to io.Writer, pipe *os.File) {
	conn, err := pipe.SyscallConn()
	if err != nil {
		return
	}
	_ = conn.Control(func(fd uintptr) { // fails only if the pipe is closed
		buf := make([]byte, 4<<10)
		for room := 1 << 20; room > 0; {
			n, _ := syscall.Read(int(fd), buf)
			if n <= 0 {
				return
			}
			_, _ = to.Write(buf[:n]) // a capture never fails
			room -= n
		}
	})
}
