package checkpoint

import (
	"encoding/hex"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// readExtended returns a file's ACLs and user attributes, as NAME=VALUE lines in hexadecimal.
// What the system sets by itself, such as an SELinux label, is left out.
func readExtended(name string) string {
	size, err := unix.Llistxattr(name, nil)
	if err != nil || size == 0 {
		return ""
	}
	buf := make([]byte, 64<<10) // the most that Linux allows in a list or a value
	size, _ = unix.Llistxattr(name, buf)
	var lines []string
	for _, key := range strings.Split(string(buf[:max(size, 0)]), "\x00") {
		if !strings.HasPrefix(key, "user.") && !strings.HasPrefix(key, "system.posix_acl_") {
			continue
		}
		if size, err := unix.Lgetxattr(name, key, buf); err == nil {
			lines = append(lines, hex.EncodeToString([]byte(key))+"="+hex.EncodeToString(buf[:size])+"\n")
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

// setExtended replaces the attributes that readExtended found with others.
func setExtended(name, now, want string) (err error) {
	split := func(line string) (string, []byte) {
		hexKey, hexValue, _ := strings.Cut(strings.TrimSpace(line), "=")
		key, _ := hex.DecodeString(hexKey)
		value, _ := hex.DecodeString(hexValue)
		return string(key), value
	}
	for line := range strings.Lines(now) {
		if key, _ := split(line); err == nil {
			err = unix.Lremovexattr(name, key)
		}
	}
	for line := range strings.Lines(want) {
		if key, value := split(line); err == nil {
			err = unix.Lsetxattr(name, key, value, 0)
		}
	}
	return err
}

// birth returns when a file was created, if the file system records that.
func birth(name string) (nanoseconds int64, ok bool) {
	var st unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, name, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &st)
	return st.Btime.Sec*1e9 + int64(st.Btime.Nsec), err == nil && st.Mask&unix.STATX_BTIME != 0
}
