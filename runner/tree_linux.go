package runner

import (
	"errors"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A tree is a job's processes. A process belongs to it if it has the job's
// token in its environment, or a parent or a session in common with one that
// belongs. A keeper adopts the job's orphans, so nothing escapes it; without
// one, an orphan that has left the session and cleared its environment does.
type tree struct {
	worker   *os.Process
	reaped   chan struct{}
	began    time.Time
	inKeeper bool
	token    string
	// wrapped says that the worker is bubblewrap, whose death kills the rest.
	wrapped bool

	// What the last look found. Remembering it keeps hold of a process whose
	// parent has died since.
	members  map[identity]bool
	sessions map[int]bool
}

func newTree(worker *os.Process, token string, pl plan) (*tree, identity) {
	stat, _ := readStat(worker.Pid) // without /proc, the group is all that we know
	t := abandonedTree(token, stat.identity)
	t.worker, t.reaped, t.began, t.inKeeper = worker, make(chan struct{}), time.Now(), pl.inKeeper
	t.wrapped = pl.Sandbox != nil
	t.sessions[worker.Pid] = true
	return t, stat.identity
}

// abandonedTree is the tree of a job whose supervisor died.
func abandonedTree(token string, worker identity) *tree {
	t := &tree{token: token, members: map[identity]bool{}, sessions: map[int]bool{}}
	if stat, ok := readStat(worker.PID); ok && stat.identity == worker {
		t.sessions[worker.PID] = true
	}
	return t
}

// adoptOrphans makes this process the parent of its descendants' orphans. It is
// for a keeper only: a host's own orphans are not ours to take.
func adoptOrphans() {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // the token still finds them
}

func (t *tree) wait() (syscall.WaitStatus, error) {
	defer close(t.reaped)
	if !t.inKeeper {
		return waitFor(t.worker)
	}
	for { // reaping orphans on the way
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if pid == t.worker.Pid || err != nil && !errors.Is(err, syscall.EINTR) {
			return status, err
		}
	}
}

func (t *tree) workerRuns() bool {
	select {
	case <-t.reaped:
		return false
	default:
		return t.worker != nil
	}
}

// alive looks for the job's processes, and says whether there are any. Zombies
// do not count: their new parent may be slow to reap them.
func (t *tree) alive() bool {
	runs := t.workerRuns()
	if t.inKeeper && !runs && !hasChildren() {
		return false
	}
	// A process hides from one look if it is born, and its parent dies, during
	// that look. So an empty tree is looked at again if anything was born.
	for range 4 {
		newest := newestPID()
		t.look(t.suspects(newest))
		if runs || len(t.members) > 0 {
			return true
		}
		if newestPID() == newest {
			break
		}
	}
	return t.inKeeper && hasChildren()
}

// hasChildren reaps the dead children of a keeper, and says whether any live.
func hasChildren() bool {
	for {
		if pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); pid <= 0 {
			return err == nil
		}
	}
}

// suspects lists the pids that could be the job's. Pids are handed out in a
// cycle, so for a job too short for a whole turn they are the few since its own.
func (t *tree) suspects(newest int) []int {
	if t.worker == nil || time.Since(t.began) > time.Second || newest < t.worker.Pid || newest > t.worker.Pid+1024 {
		return allPIDs()
	}
	var pids []int
	for pid := t.worker.Pid; pid <= newest; pid++ {
		pids = append(pids, pid)
	}
	return pids
}

// look finds the members among the pids.
func (t *tree) look(pids []int) {
	ours, _ := unix.Getsid(0)
	var others []int
	var environ environReader
	belongs := map[int]bool{}
	for _, pid := range pids {
		session, err := unix.Getsid(pid)
		if err != nil || session == ours || session == 0 {
			continue // the worker left our session, and no process can join one
		}
		others = append(others, pid)
		if t.sessions[session] || environ.has(pid, tokenEnv+"="+t.token) {
			belongs[pid] = true
		}
	}
	if len(belongs) == 0 && len(t.members) == 0 && !t.inKeeper {
		return // the usual case, and all that it costs
	}
	var stats []procStat
	for _, pid := range others {
		if stat, ok := readStat(pid); ok && !stat.dead && !stat.thread {
			stats = append(stats, stat)
			if belongs[pid] {
				t.members[stat.identity] = true
			}
		}
	}
	t.spread(stats)
}

// spread follows parents and sessions until no more members turn up.
func (t *tree) spread(stats []procStat) {
	members, sessions := map[identity]bool{}, map[int]bool{}
	parents := map[int]bool{os.Getpid(): t.inKeeper}
	for grew := true; grew; {
		grew = false
		for _, s := range stats {
			if !members[s.identity] && (t.members[s.identity] || t.sessions[s.session] || sessions[s.session] || parents[s.parent]) {
				members[s.identity], sessions[s.session], parents[s.PID], grew = true, true, true, true
			}
		}
	}
	t.members = members
	if len(members) > 0 {
		t.sessions = sessions // an empty session's number may be used again
	}
}

// signal sends sig to each process that the last look found.
func (t *tree) signal(sig syscall.Signal) {
	group := 0
	if t.workerRuns() {
		group = t.worker.Pid
		if !t.wrapped || sig == syscall.SIGKILL { // the job gets its time to clean up
			_ = syscall.Kill(-group, sig) // at one stroke, which no fork outruns
		}
	}
	for member := range t.members {
		// The handle is taken first, so the process checked is the one signalled.
		process, _ := os.FindProcess(member.PID)
		if stat, ok := readStat(member.PID); ok && stat.identity == member && stat.group != group {
			_ = process.Signal(sig) // the next look shows whether it worked
		}
		_ = process.Release()
	}
}

func (t *tree) release() {}
