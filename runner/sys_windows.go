package runner

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// isolate keeps Ctrl-C from the command. It needs no files to hold, since it
// dies with the host.
func isolate(cmd *exec.Cmd, _ []*os.File) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
}

// bootID errs on the safe side: each runner counts as another boot.
func bootID() string { return rand.Text() }

// Windows has no keeper, and its pipes have no deadlines.
func executable() (string, error)  { return "", errors.ErrUnsupported }
func inherit(int, string) *os.File { return nil }
func parentIsSameProgram() bool    { return false }
func adoptOrphans()                {}
func drain(io.Writer, *os.File)    {}

// A tree is a job object, which ends its processes when the host dies.
type tree struct {
	worker *os.Process
	reaped chan struct{}
	job    windows.Handle
}

func newTree(worker *os.Process, _ string, _ plan) (*tree, identity) {
	t := &tree{worker: worker, reaped: make(chan struct{})}
	// If any of this fails, the worker itself can still be ended.
	t.job, _ = windows.CreateJobObject(nil, nil)
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, _ = windows.SetInformationJobObject(t.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	_ = worker.WithHandle(func(handle uintptr) {
		_ = windows.AssignProcessToJobObject(t.job, windows.Handle(handle))
	})
	return t, identity{PID: worker.Pid}
}

func abandonedTree(string, identity) *tree { return &tree{} }

func (t *tree) wait() (syscall.WaitStatus, error) {
	defer close(t.reaped)
	return waitFor(t.worker)
}

func (t *tree) alive() bool {
	select {
	case <-t.reaped:
		return false
	default:
		return t.worker != nil
	}
}

func (t *tree) signal(syscall.Signal) {
	_ = windows.TerminateJobObject(t.job, 1)
	_ = t.worker.Kill()
}

func (t *tree) release() { _ = windows.CloseHandle(t.job) }
