package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/internal/testing/testenv"
)

// TestMain lets the test binary be the demo, and the keepers of its jobs.
func TestMain(m *testing.M) {
	if os.Getenv("BE_THE_DEMO") != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

// demo runs the program with a scratch home and the given PATH, and demands that
// its output tells the story in that order.
func demo(t *testing.T, path, chrome string, story ...string) {
	if runtime.GOOS == "windows" {
		t.Skip("builds a Unix environment")
	}
	is := is.New(t)
	self, err := os.Executable()
	is.NoErr(err)
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	is.NoErr(err)
	// Chromium puts a socket here, and a socket's path must be short.
	scratch, err := os.MkdirTemp("", "demo")
	is.NoErr(err)
	t.Cleanup(func() { os.RemoveAll(scratch) })

	cmd := exec.CommandContext(t.Context(), self, "-chrome", chrome)
	cmd.Env = []string{"BE_THE_DEMO=1", "PATH=" + path, "HOME=" + scratch, "TMPDIR=" + scratch, "GOCACHE=" + strings.TrimSpace(string(cache))}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	rest := string(out)
	for _, words := range story {
		var found bool
		if _, rest, found = strings.Cut(rest, words); !found {
			t.Fatalf("%q is missing, or out of order, in:\n%s", words, out)
		}
	}
	for _, pattern := range []string{"cueline-demo-*", ".cueline"} {
		left, err := filepath.Glob(filepath.Join(scratch, pattern))
		is.NoErr(err)
		is.Equal(len(left), 0) // it leaves nothing behind
	}
}

func wholeStory(browser string) []string {
	return []string{
		"a script, not a model", browser,
		"IsLeap(1900) = true, want false", "Message 1", "job fix-centuries succeeded", "| ok", "run complete", "verified the log",
		"Complete: 2 of 2 gates passed", "written before the evidence", "modified `leap.go` (+1 -1)", "failed before, passes now",
		"Controller `script`: 1 reply\n", "cueline init",
	}
}

func TestInChromium(t *testing.T) {
	testenv.Program(t, "git")
	demo(t, os.Getenv("PATH"), testenv.Chromium(t), wholeStory("headless Chromium")...)
}

func TestWithoutChromium(t *testing.T) {
	testenv.Program(t, "git")
	demo(t, os.Getenv("PATH"), "no-such-browser", wholeStory("the fake one")...)
}

func TestWithOnlyGo(t *testing.T) {
	bin := t.TempDir()
	if err := os.Symlink(testenv.Program(t, "go"), filepath.Join(bin, "go")); err != nil {
		t.Skip("cannot make links:", err)
	}
	demo(t, bin, "no-such-browser",
		"without git there are no checkpoints", "the fake one", "job fix-centuries succeeded",
		"job test succeeded", "Complete on the controller's word alone", "cueline init")
}
