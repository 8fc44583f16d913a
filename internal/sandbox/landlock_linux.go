package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cueline-go/cueline/internal/realpath"
)

// Landlock is called directly: go-landlock restricts every thread, and even its
// lowest layer would link C code and a signal handler into the embedder.

const (
	fileWrites = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	dirWrites  = fileWrites | unix.LANDLOCK_ACCESS_FS_REFER |
		unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SYM |
		unix.LANDLOCK_ACCESS_FS_MAKE_SOCK | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO
	// Device nodes are allowed nowhere: one would open a whole disk to root.
	allWrites = dirWrites | unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK
	// onlyForDirs are the rights that a rule for a file may not name.
	onlyForDirs = dirWrites &^ fileWrites
)

// The versions of Landlock that brought what is used here.
const (
	// Version 1 forbids every rename across folders, and 2 allows any truncation.
	landlockWrites = 3
	// landlockScopes can deny signals and abstract sockets.
	landlockScopes = 6
	// landlockSockets can deny sockets by their path.
	landlockSockets = 9
)

func landlockVersion() (int, error) {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0, errno
	}
	return int(version), nil
}

// CanConfine returns nil if [Confine] works here, or says why it does not.
func CanConfine() error {
	version, err := landlockVersion()
	if err != nil {
		return fmt.Errorf("this kernel has no Landlock, or has it turned off (%w)", err)
	}
	if version < landlockWrites {
		return fmt.Errorf("this kernel has Landlock version %d, and confinement needs 3 (Linux 6.2)", version)
	}
	return nil
}

func (l *Limits) startConfined(cmd *exec.Cmd) error {
	version, _ := landlockVersion() // creating the ruleset reports it
	// Listing folders stays free. To deny it in the hidden folder would deny it in
	// each folder above, such as the user's home.
	var reads uint64 = unix.LANDLOCK_ACCESS_FS_READ_FILE
	if version >= landlockSockets {
		reads |= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	}
	attr := unix.LandlockRulesetAttr{Handled_access_fs: allWrites | reads}
	if version >= landlockScopes {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL
	}
	rules, err := newRuleset(attr)
	if err != nil {
		return err
	}
	defer rules.close()
	for _, path := range l.writablePaths() {
		if err := rules.allow(path, dirWrites); err != nil {
			return fmt.Errorf("allow writes to %s: %w", path, err)
		}
	}
	hiddenPaths := slices.DeleteFunc(realPaths(l.Hidden), func(path string) bool { return !exists(path) })
	// The paths that the job needs are named too, in case a folder above them
	// cannot be listed.
	needed := slices.DeleteFunc(append(l.writablePaths(), realpath.Of(l.Program), realpath.Of(l.Workspace)),
		func(path string) bool { return holds(path, hiddenPaths...) })
	for _, path := range append(allExcept(hiddenPaths), needed...) {
		if err := rules.allow(path, reads); err != nil {
			return fmt.Errorf("allow reads of %s: %w", path, err)
		}
	}
	// The thread ends at once: the job could signal it, or read this program's
	// memory through it, since both are under the same rules.
	return onOwnThread(nil, func() error {
		if err := rules.enforce(); err != nil {
			return err
		}
		return cmd.Start()
	})
}

// allExcept returns paths that cover the file system but for the given ones.
// Landlock can only allow, so these are the siblings of each folder on the way.
func allExcept(except []string) (paths []string) {
	if len(except) == 0 {
		return []string{"/"}
	}
	above := map[string]bool{}
	for _, path := range except {
		for path != "/" {
			path = filepath.Dir(path)
			above[path] = true
		}
	}
	for dir := range above {
		if within(dir, except...) {
			continue
		}
		entries, _ := os.ReadDir(dir) // what cannot be listed stays denied
		for _, entry := range entries {
			if path := filepath.Join(dir, entry.Name()); !above[path] && !slices.Contains(except, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

type ruleset uintptr

func newRuleset(attr unix.LandlockRulesetAttr) (ruleset, error) {
	// An older kernel takes the longer struct, since the fields that it lacks are zero.
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return 0, fmt.Errorf("create a Landlock ruleset: %w", errno)
	}
	return ruleset(fd), nil
}

func (r ruleset) close() { unix.Close(int(r)) }

// allow skips a link, and a path that this process cannot reach either.
func (r ruleset) allow(path string, rights uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) {
		return err
	} else if err != nil {
		return nil
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil || stat.Mode&unix.S_IFMT == unix.S_IFLNK {
		return nil //nolint:nilerr // such as another user's FUSE mount
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &^= onlyForDirs
	}
	rule := unix.LandlockPathBeneathAttr{Parent_fd: int32(fd), Allowed_access: rights}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(r), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if errno != 0 && errno != unix.EBADFD { // a file of the kernel's own, which no rule covers
		return errno
	}
	return nil
}

// enforce restricts the calling thread and its children for good.
func (r ruleset) enforce() error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("give up new privileges: %w", err)
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(r), 0, 0); errno != 0 {
		return fmt.Errorf("enforce the Landlock ruleset: %w", errno)
	}
	return nil
}

// onOwnThread calls start on a thread that does nothing else, so that Landlock
// does not affect the rest of this program. The thread then ends, once keep is
// closed if there is one.
func onOwnThread(keep <-chan struct{}, start func() error) error {
	result := make(chan error)
	var try func(tried chan struct{})
	try = func(tried chan struct{}) {
		runtime.LockOSThread()
		close(tried)
		if unix.Gettid() != unix.Getpid() {
			result <- start()
			if keep != nil {
				<-keep
			}
			return // the thread ends, since it is still locked
		}
		// The main thread cannot end. Holding it makes the next try get another.
		next := make(chan struct{})
		go try(next)
		<-next
		runtime.UnlockOSThread()
	}
	go try(make(chan struct{}))
	return <-result
}
