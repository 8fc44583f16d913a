//go:build !linux

package runner

import (
	"errors"
	"os/exec"
)

func checkLandlock() error { return errors.New("confinement needs Linux") }

func startConfined(*exec.Cmd, []string) error { return checkLandlock() }
