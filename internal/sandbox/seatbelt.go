package sandbox

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// This file has no build constraint, so that its tests run on every system.

// seatbeltBase denies all but what ordinary command-line programs need. It names
// no service that starts programs, such as Launch Services, nor the keychain.
const seatbeltBase = `(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal process-info* mach-priv-task-port (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow ipc-posix-sem ipc-posix-shm pseudo-tty system-socket)
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow mach-lookup
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.FSEvents")
  (global-name "com.apple.logd")
  (global-name "com.apple.PowerManagement.control")
  (global-name "com.apple.system.logger")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership"))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
`

const seatbeltNetwork = `(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder") (control-name "com.apple.netsrc"))
(allow mach-lookup
  (global-name "com.apple.networkd")
  (global-name "com.apple.ocspd")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.trustd.agent"))
`

// seatbeltDevices allow only the terminals that the job opens itself.
const seatbeltDevices = `(allow file-write* file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx") (literal "/dev/dtracehelper") (subpath "/dev/fd")
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
`

// seatbeltArgs returns the options of sandbox-exec. Of the rules that match, the
// last one counts. Paths are parameters, so no path can be read as a rule.
//
// macOS cannot give a job a loopback of its own. Instead, a job without network
// is kept from hostPorts, on which the host was listening when it started.
func (l *Limits) seatbeltArgs(hostPorts []int) []string {
	var args []string
	var profile strings.Builder
	write := func(rule, path string) {
		name := "P" + strconv.Itoa(len(args)/2)
		args = append(args, "-D", name+"="+path)
		profile.WriteString(strings.ReplaceAll(rule, "PATH", `(param "`+name+`")`) + "\n")
	}
	profile.WriteString(seatbeltBase)
	if l.Network {
		profile.WriteString(seatbeltNetwork)
	} else {
		for _, port := range hostPorts {
			fmt.Fprintf(&profile, "(deny network-outbound (remote ip \"localhost:%d\"))\n", port)
		}
	}

	// onTheWay are hidden folders and links that lead to something readable.
	onTheWay := map[string]bool{}
	for _, path := range l.view.paths() {
		switch r := l.view.rules[path]; r.access {
		case hidden:
			write("(deny file-read* file-write* (subpath PATH))", path)
			continue
		case readOnly:
			write("(allow file-read* (subpath PATH))\n(deny file-write* (subpath PATH))", path)
		case writable:
			write("(allow file-read* file-write* (subpath PATH))", path)
			if isDir(path) { // or the job could put a link in its place
				write("(deny file-write-unlink (literal PATH))", path)
			}
		}
		for ; path != filepath.Dir(path); path = filepath.Dir(path) {
			onTheWay[path] = true
		}
	}
	for link := range l.view.links {
		for ; link != filepath.Dir(link); link = filepath.Dir(link) {
			onTheWay[link] = true
		}
	}
	for _, path := range slices.Sorted(maps.Keys(onTheWay)) {
		if l.view.accessTo(path) == hidden {
			write("(allow file-read* (literal PATH))", path)
		}
	}
	write("(allow network-bind network-inbound (local unix-socket (subpath PATH)))\n(allow network-outbound (remote unix-socket (subpath PATH)))", l.tempDir)
	profile.WriteString(seatbeltDevices)
	return append(args, "-p", profile.String())
}

// listeningPorts reads the output of macOS's "netstat -an", in which an address
// looks like 127.0.0.1.8080 or *.8080.
func listeningPorts(netstat string) (ports []int) {
	for line := range strings.Lines(netstat) {
		fields := strings.Fields(line)
		if len(fields) < 5 || fields[4] != "*.*" || !strings.HasPrefix(line, "tcp") && !strings.HasPrefix(line, "udp") {
			continue
		}
		if port, err := strconv.Atoi(fields[3][strings.LastIndexByte(fields[3], '.')+1:]); err == nil {
			ports = append(ports, port)
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}
