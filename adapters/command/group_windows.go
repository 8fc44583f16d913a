package command

import "os/exec"

// startInGroup starts cmd. Cancelling it ends the program, but not its children.
func startInGroup(cmd *exec.Cmd) (endGroup func(), err error) {
	return func() {}, cmd.Start()
}
