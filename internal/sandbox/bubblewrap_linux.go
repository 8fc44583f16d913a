package sandbox

import (
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cueline-go/cueline/internal/realpath"
)

const (
	// canMount says whether a sandbox can show one path at another.
	canMount = true

	toolName    = "bwrap"
	installHint = "install bubblewrap, for example with `sudo apt install bubblewrap` or `sudo dnf install bubblewrap`"
)

// repairHint says what to do about a bubblewrap that is installed but fails.
func repairHint() string {
	if limit, _ := os.ReadFile("/proc/sys/kernel/apparmor_restrict_unprivileged_userns"); strings.TrimSpace(string(limit)) == "1" {
		return "AppArmor keeps bubblewrap from using namespaces: install apparmor-profiles, copy " +
			"/usr/share/apparmor/extra-profiles/bwrap-userns-restrict to /etc/apparmor.d, and reload AppArmor"
	}
	return "bubblewrap needs user namespaces, which a container or the setting user.max_user_namespaces may forbid"
}

// useTempDir shows the job's own folder as /tmp and /var/tmp, since many
// programs ignore TMPDIR.
func (l *Limits) useTempDir() error {
	varTmp := l.tempDir + "-var"
	l.view.rules[realpath.Of("/tmp")] = rule{access: writable, source: l.tempDir}
	if isDir("/var/tmp") && realpath.Of("/var/tmp") != realpath.Of("/tmp") {
		l.view.rules[realpath.Of("/var/tmp")] = rule{access: writable, source: varTmp}
	}
	l.view.rules["/dev"] = rule{access: writable, source: newDevices}
	l.Env.Set("TMPDIR", "/tmp")
	return os.Mkdir(varTmp, 0o700)
}

// newDevices is the source of a /dev that holds only the harmless devices, with
// terminals and shared memory of its own.
const newDevices = "devices"

func (l *Limits) borrow(source, target string) error {
	l.view.rules[target] = rule{access: readOnly, source: source}
	return os.MkdirAll(target, 0o755)
}

func (l *Limits) startSandboxed(cmd *exec.Cmd) error {
	l.hideSockets()
	args := slices.Concat(l.namespaceArgs(), l.view.mountArgs(), []string{"--proc", "/proc", "--chdir", l.Dir})
	if os.Geteuid() == 0 { // root needs no capability to change the kernel's settings
		args = append(args, "--remount-ro", "/proc")
	}
	for _, pair := range l.Env {
		name, value, _ := strings.Cut(pair, "=")
		args = append(args, "--setenv", name, value)
	}
	if slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, "\x00") }) {
		return fmt.Errorf("a path or variable holds a NUL character: %w", unix.EINVAL)
	}
	// The options go in a file, where other users cannot read them as they can a
	// command line. The job gets no other file: the writer lock, for one, would
	// be a way into cueline's home.
	cmd.ExtraFiles = nil
	inputs := [][]byte{[]byte(strings.Join(args, "\x00") + "\x00")}
	wrapper := []string{l.tool.Program, "--args", "3"}
	if filter := systemCallFilter(); filter != nil {
		inputs, wrapper = append(inputs, filter), append(wrapper, "--seccomp", "4")
	}
	for _, data := range inputs {
		file, err := memoryFile(data)
		if err != nil {
			return err
		}
		defer file.Close()
		cmd.ExtraFiles = append(cmd.ExtraFiles, file)
	}
	cmd.Path, cmd.Args = l.tool.Program, slices.Concat(wrapper, []string{"--", cmd.Path}, cmd.Args[1:])
	// Bubblewrap starts outside the sandbox, so a variable such as
	// LD_LIBRARY_PATH must not lead it to the job's files.
	cmd.Env = append([]string{}, l.Env.named("CUELINE_*")...)

	// Bubblewrap ends when the thread that started it does.
	finished := make(chan struct{})
	l.release = func() { close(finished) }
	return onOwnThread(finished, func() error {
		// Abstract sockets belong to the network, which this job shares.
		if version, _ := landlockVersion(); l.Network && version >= landlockScopes {
			rules, err := newRuleset(unix.LandlockRulesetAttr{Scoped: unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET})
			if err != nil {
				return err
			}
			defer rules.close()
			if err := rules.enforce(); err != nil {
				return err
			}
		}
		return cmd.Start()
	})
}

func (l *Limits) namespaceArgs() []string {
	args := strings.Fields("--die-with-parent --new-session --unshare-pid --unshare-ipc --unshare-uts --unshare-cgroup-try --cap-drop ALL")
	if !l.Network {
		args = append(args, "--unshare-net")
	}
	if os.Geteuid() != 0 {
		return args // bubblewrap makes a user namespace if it needs one
	}
	// Root keeps its say over the files that are writable, whoever owns them.
	for capability := range strings.FieldsSeq("CAP_CHOWN CAP_DAC_OVERRIDE CAP_FOWNER CAP_SETUID CAP_SETGID CAP_KILL") {
		args = append(args, "--cap-add", capability)
	}
	var sets [2]unix.CapUserData
	if unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]) != nil || sets[0].Effective&(1<<unix.CAP_SYS_ADMIN) == 0 {
		args = append(args, "--unshare-user") // as in most containers
	}
	return args
}

// hideSockets hides the host's sockets that lie outside the hidden folders. A
// read-only mount does not keep a program from connecting.
func (l *Limits) hideSockets() {
	table, _ := os.ReadFile("/proc/net/unix") // without /proc, bubblewrap fails
	seen := map[string]bool{}
	for line := range strings.Lines(string(table)) {
		_, path, ok := strings.Cut(strings.TrimSuffix(line, "\n"), " /")
		if !ok || seen[path] {
			continue
		}
		seen[path] = true
		path = realpath.Of("/" + path)
		allowed := slices.Contains(realPaths(slices.Concat(l.Readable, l.Writable)), path)
		if info, err := os.Lstat(path); err == nil && info.Mode().Type() == os.ModeSocket && l.view.accessTo(path) != hidden && !allowed {
			l.view.hide(path)
		}
	}
}

// mountArgs turns the view into bubblewrap's options.
func (v *view) mountArgs() []string {
	v.closeGaps()
	args := []string{"--ro-bind", "/", "/"}
	if v.rules["/"].access == writable {
		args[0] = "--bind"
	}
	var emptied []string
	for _, path := range v.paths()[1:] {
		r := v.rules[path]
		above, _ := v.governing(filepath.Dir(path))
		bind := map[access]string{readOnly: "--ro-bind", writable: "--bind"}[r.access]
		switch {
		case r.source == newDevices:
			args = append(args, "--dev", path)
		case r.source != "":
			args = append(args, bind, r.source, path)
		case r.overlay != "":
			args = append(args, "--overlay-src", path, "--overlay-src", r.overlay, "--tmp-overlay", path)
		case r.access == above.access && above.source == "" && above.overlay == "" && !r.fixed, !exists(path):
		case r.access != hidden:
			args = append(args, bind, path, path)
		case isDir(path):
			args, emptied = append(args, "--tmpfs", path), append(emptied, path)
		default:
			args = append(args, "--ro-bind", os.DevNull, path) // which cannot be opened there
		}
	}
	for _, link := range slices.Sorted(maps.Keys(v.links)) {
		if v.accessTo(link) == hidden {
			args = append(args, "--symlink", v.links[link], link)
		}
	}
	for _, path := range emptied {
		args = append(args, "--remount-ro", path)
	}
	return args
}

// closeGaps handles a path such as /tmp/a/project. Its parent /tmp/a would be an
// ordinary folder in the job's own /tmp, so a write to ../file would seem to work
// and be lost. As a hidden folder it refuses the write.
func (v *view) closeGaps() {
	for _, path := range v.paths()[1:] {
		above, dir := v.governing(filepath.Dir(path))
		if above.source == "" || above.access != writable {
			continue
		}
		if above.source == newDevices {
			dir = "/dev/shm"
		}
		rest, ok := strings.CutPrefix(path, dir+"/")
		if first, _, deeper := strings.Cut(rest, "/"); ok && deeper {
			v.rules[filepath.Join(dir, first)] = rule{access: hidden}
		}
	}
}

func memoryFile(data []byte) (*os.File, error) {
	fd, err := unix.MemfdCreate("sandbox", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("create a file in memory: %w", err)
	}
	file := os.NewFile(uintptr(fd), "sandbox")
	if _, err = file.Write(data); err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}
