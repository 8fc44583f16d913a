package runner

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// executable names the running binary, even once it was replaced on disk.
func executable() (string, error) { return "/proc/self/exe", nil }

func parentIsSameProgram() bool {
	self, err := os.Stat("/proc/self/exe")
	if err != nil {
		return false
	}
	parent, err := os.Stat("/proc/" + strconv.Itoa(os.Getppid()) + "/exe")
	return err == nil && os.SameFile(self, parent)
}

// bootID tells boots apart, and by its first process each start of a container,
// whose files may be new.
func bootID() string {
	id, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return rand.Text() // the safe side: another boot
	}
	first, _ := readStat(1)
	return fmt.Sprint(string(id), first.Started)
}

// procStat is from /proc/PID/stat, as proc_pid_stat(5) describes it.
type procStat struct {
	identity
	parent, group, session int
	dead, thread           bool
	// loading is set in the midst of an exec, when it has memory but no code.
	loading bool
}

func readStat(pid int) (procStat, bool) {
	data, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return procStat{}, false
	}
	// The second field is the name, in brackets, which may hold anything.
	fields := strings.Fields(string(data[bytes.LastIndexByte(data, ')')+1:]))
	if len(fields) < 36 {
		return procStat{}, false
	}
	field := func(n int) int64 {
		value, _ := strconv.ParseInt(fields[n-3], 10, 64)
		return value
	}
	const parent, group, session, threads, started, memory, code, exitSignal = 4, 5, 6, 20, 22, 23, 26, 38
	return procStat{
		identity: identity{PID: pid, Started: uint64(field(started))},
		parent:   int(field(parent)),
		group:    int(field(group)),
		session:  int(field(session)),
		// A process shows as a zombie once its first thread is one.
		dead:    (fields[0] == "Z" || fields[0] == "X") && field(threads) <= 1,
		thread:  field(exitSignal) == -1,
		loading: field(memory) != 0 && field(code) == 0,
	}, true
}

// newestPID returns the pid that was handed out last, or 0.
func newestPID() int {
	data, _ := os.ReadFile("/proc/sys/kernel/ns_last_pid")
	pid, _ := strconv.Atoi(string(bytes.TrimSpace(data)))
	return pid
}

func allPIDs() []int {
	entries, _ := os.ReadDir("/proc")
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// An environReader reads the environments of processes into one buffer.
type environReader struct{ buf bytes.Buffer }

// has says whether a process was started with the NAME=value pair. During an
// exec its environment reads as empty, so an empty one is read again.
func (r *environReader) has(pid int, pair string) bool {
	for settled, tries := 0, 0; r.read(pid) && settled < 2 && tries < 1000; tries++ {
		if r.buf.Len() > 0 {
			return bytes.Contains(r.buf.Bytes(), []byte(pair))
		}
		if stat, _ := readStat(pid); stat.loading {
			time.Sleep(time.Millisecond)
		} else {
			settled++
		}
	}
	return bytes.Contains(r.buf.Bytes(), []byte(pair))
}

func (r *environReader) read(pid int) bool {
	r.buf.Reset()
	file, err := os.Open("/proc/" + strconv.Itoa(pid) + "/environ")
	if err != nil {
		return false
	}
	defer file.Close()
	r.buf.Grow(32 << 10) // mostly one read, which an exec cannot cut short
	_, err = r.buf.ReadFrom(file)
	return err == nil
}
