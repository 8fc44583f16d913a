// Package pgtest starts a real PostgreSQL server for a test.
package pgtest

import (
	"bufio"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/internal/testing/testenv"
)

// Start returns the URL of an empty database on a new server, which listens on a
// private socket and ends with the test. The URL has a query already.
func Start(t testing.TB) string {
	t.Helper()
	is := is.New(t)
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	initdb := testenv.Program(t, append([]string{"initdb"}, debian...)...)
	// Not t.TempDir: a socket's path must be short, and another user must reach it.
	dir, err := os.MkdirTemp("", "pg")
	is.NoErr(err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(filepath.Dir(initdb), name), append(args, "-D", filepath.Join(dir, "data"))...)
		cmd.Dir, cmd.Env = dir, []string{"LC_ALL=C"}
		is.NoErr(dropRoot(cmd))
		return cmd
	}
	if out, err := command("initdb", "--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	server := command("postgres", "-F", "-k", dir, "-c", "listen_addresses=")
	log, err := server.StderrPipe()
	is.NoErr(err)
	is.NoErr(server.Start())
	t.Cleanup(func() {
		_ = server.Process.Signal(os.Interrupt)
		_ = server.Wait()
	})
	var said strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(log, &said)); lines.Scan(); {
		if strings.Contains(lines.Text(), "ready to accept connections") {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return "postgres:///postgres?user=test&port=5432&host=" + url.QueryEscape(dir)
		}
	}
	t.Fatalf("postgres did not start:\n%s", &said)
	return ""
}
