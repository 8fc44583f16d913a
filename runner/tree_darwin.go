package runner

import (
	"bytes"
	"crypto/rand"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// A tree is a job's processes. A process belongs to it if it has the job's
// token in its environment, or a parent or a process group in common with one
// that belongs. Agents start their commands in groups of their own.
type tree struct {
	worker *os.Process
	reaped chan struct{}
	token  string
	// leader is the worker, if it is known.
	leader identity
	// members are what the last look found.
	members map[identity]bool
}

func newTree(worker *os.Process, token string, _ plan) (*tree, identity) {
	id := identity{PID: worker.Pid, Started: identify(worker.Pid).Started}
	return &tree{worker: worker, reaped: make(chan struct{}), token: token, leader: id}, id
}

// abandonedTree is the tree of a job whose supervisor died.
func abandonedTree(token string, worker identity) *tree {
	if worker.PID == 0 || identify(worker.PID) != worker {
		worker = identity{} // its number may be a stranger's by now
	}
	return &tree{token: token, leader: worker}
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

// alive looks for the job's processes, and says whether there are any.
func (t *tree) alive() bool {
	const zombie = 5 // SZOMB
	all, err := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	if err != nil {
		return t.leader.PID != 0 && syscall.Kill(-t.leader.PID, 0) == nil
	}
	members, parents := map[identity]bool{}, map[int32]bool{}
	groups := map[int32]bool{int32(t.leader.PID): t.leader.PID != 0}
	ours := int32(syscall.Getpgrp())
	for first, grew := true, true; grew; first = false {
		grew = false
		for i := range all {
			p := &all[i]
			id := identity{PID: int(p.Proc.P_pid), Started: uint64(p.Proc.P_starttime.Nano())}
			if members[id] || p.Proc.P_stat == zombie || p.Eproc.Pgid == ours || id.Started < t.leader.Started {
				continue
			}
			if t.members[id] || groups[p.Eproc.Pgid] || parents[p.Eproc.Ppid] || first && t.hasToken(id.PID) {
				members[id], parents[p.Proc.P_pid], groups[p.Eproc.Pgid], grew = true, true, true, true
			}
		}
	}
	t.members = members
	return len(members) > 0
}

func (t *tree) hasToken(pid int) bool {
	argsAndEnviron, _ := unix.SysctlRaw("kern.procargs2", pid) // the system may withhold them
	return bytes.Contains(argsAndEnviron, []byte(tokenEnv+"="+t.token))
}

// signal sends sig to the worker's group and each process that the last look found.
func (t *tree) signal(sig syscall.Signal) {
	if t.leader.PID != 0 {
		_ = syscall.Kill(-t.leader.PID, sig)
	}
	for member := range t.members {
		if group, _ := syscall.Getpgid(member.PID); group != t.leader.PID && identify(member.PID) == member {
			_ = syscall.Kill(member.PID, sig) // the next look shows whether it worked
		}
	}
}

func (t *tree) release() {}

func adoptOrphans() {}

func executable() (string, error) { return os.Executable() }

// parentIsSameProgram compares the files' names, as the kernel recorded them.
func parentIsSameProgram() bool {
	self, err := unix.SysctlKinfoProc("kern.proc.pid", os.Getpid())
	if err != nil {
		return false
	}
	parent, err := unix.SysctlKinfoProc("kern.proc.pid", os.Getppid())
	return err == nil && unix.ByteSliceToString(self.Proc.P_comm[:]) == unix.ByteSliceToString(parent.Proc.P_comm[:])
}

func bootID() string {
	id, err := unix.Sysctl("kern.bootsessionuuid")
	if err != nil {
		return rand.Text() // the safe side: another boot
	}
	return id
}
