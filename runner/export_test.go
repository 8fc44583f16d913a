package runner

import (
	"fmt"
	"os"
	"time"
)

// SetKeeper lets one test binary try both kinds of supervisor.
func SetKeeper(on bool) { useKeeper.Store(on) }

// A keeper that is given a gate loads slowly: it writes its pid there, and waits
// until the file is gone. Variables are initialized before init runs.
var _ = func() bool {
	gate := os.Getenv("TEST_KEEPER_GATE")
	gated := gate != "" && isKeeper()
	if gated {
		for err := os.WriteFile(gate, fmt.Appendln(nil, os.Getpid()), 0o600); err == nil; _, err = os.Stat(gate) {
			time.Sleep(time.Millisecond)
		}
	}
	return gated
}()

// AvoidCmd is what Process does with a program on Windows.
var AvoidCmd = avoidCmd
