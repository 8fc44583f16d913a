// Package testenv finds the programs that tests need. A test whose program is
// missing skips and names it; under CI it fails.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Missing ends a test that cannot run without what is named.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is missing; .ci/install provides it", what)
	}
	t.Skipf("needs %s; .ci/install provides it", what)
}

// Program returns the path of the first of the names that is on PATH.
func Program(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	Missing(t, names[0])
	return ""
}

// Chromium returns the path of a browser.
func Chromium(t testing.TB) string {
	t.Helper()
	return Program(t, "chromium", "chromium-browser", "google-chrome")
}

// Tool returns the path of a file that .ci/install put under .tools, such as
// "node_modules/.bin/codex". Tests never use the developer's own agents, which
// are signed in.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Root(t), ".tools", name)
	if _, err := os.Stat(path); err != nil {
		Missing(t, filepath.Base(name))
	}
	return path
}

// Root returns the top folder of the checkout.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".ci", "install")); err == nil {
			return dir
		}
	}
	t.Fatal("the test is not running inside the checkout")
	return ""
}
