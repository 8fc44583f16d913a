//go:build unix

package chrome

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// ownGroup keeps the terminal's Ctrl-C from the browser. A second interrupt would
// end it without saving.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// singletonLock is Chromium's own lock on a profile: a link to "HOST-PID".
const singletonLock = "SingletonLock"

// lockHolder returns the process that Chromium's lock names, and whether it
// names this host. The process is 0 if there is no lock.
func lockHolder(dataDir string) (pid int, here bool) {
	holder, _ := os.Readlink(filepath.Join(dataDir, singletonLock))
	at := strings.LastIndex(holder, "-")
	if at < 0 {
		return 0, false
	}
	pid, _ = strconv.Atoi(holder[at+1:])
	host, _ := os.Hostname()
	return pid, holder[:at] == host
}

// browserRunning reports whether a browser on this host has the data folder open.
func browserRunning(dataDir string) bool {
	pid, here := lockHolder(dataDir)
	// An orphan stays a zombie until PID 1 reaps it, which some never do.
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return here && pid > 0 && syscall.Kill(pid, 0) == nil && !bytes.Contains(stat, []byte(") Z "))
}

// removeOtherHostsLock removes a lock that Chromium would respect for ever. It
// stays behind when a container is killed and comes back under another host name.
func removeOtherHostsLock(dataDir string) {
	if pid, here := lockHolder(dataDir); pid > 0 && !here {
		_ = os.Remove(filepath.Join(dataDir, singletonLock)) // If this fails, the browser says so.
	}
}
