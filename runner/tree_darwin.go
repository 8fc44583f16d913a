package runner

import (
	"crypto/rand"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// A tree is the worker's process group.
type tree struct {
	worker *os.Process
	reaped chan struct{}
	group  int
}

func newTree(worker *os.Process, _ string, _ bool) (*tree, identity) {
	return &tree{worker: worker, reaped: make(chan struct{}), group: worker.Pid}, identify(worker.Pid)
}

// abandonedTree is empty unless the worker is there to vouch for its group.
func abandonedTree(_ string, worker identity) *tree {
	if worker.PID == 0 || identify(worker.PID) != worker {
		return &tree{}
	}
	return &tree{group: worker.PID}
}

func identify(pid int) identity {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return identity{}
	}
	return identity{PID: pid, Started: uint64(info.Proc.P_starttime.Nano())}
}

func (t *tree) wait() (syscall.WaitStatus, error) {
	defer close(t.reaped)
	return waitFor(t.worker)
}

func (t *tree) alive() bool { return t.group != 0 && syscall.Kill(-t.group, 0) == nil }

func (t *tree) signal(sig syscall.Signal) { _ = syscall.Kill(-t.group, sig) }

func (t *tree) release() {}

func adoptOrphans() {}

func executable() (string, error) { return os.Executable() }

func bootID() string {
	id, err := unix.Sysctl("kern.bootsessionuuid")
	if err != nil {
		return rand.Text() // the safe side: another boot
	}
	return id
}
