package chrome

import (
	"path/filepath"
	"syscall"
)

func ownGroup() *syscall.SysProcAttr { return nil }

// browserRunning reports whether a browser has the data folder open. Windows
// deletes Chromium's lock when its holder ends.
func browserRunning(dataDir string) bool { return exists(filepath.Join(dataDir, "lockfile")) }

func removeOtherHostsLock(string) {}
