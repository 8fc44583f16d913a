//go:build unix

package pgtest

import (
	"os"
	"os/exec"
	"syscall"
)

// dropRoot gives the command and its folder to nobody: PostgreSQL refuses root.
func dropRoot(cmd *exec.Cmd) error {
	const nobody = 65534
	if os.Geteuid() != 0 {
		return nil
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	return os.Chown(cmd.Dir, nobody, nobody)
}
