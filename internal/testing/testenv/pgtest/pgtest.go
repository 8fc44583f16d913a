// Package pgtest starts a real PostgreSQL server for a test.
package pgtest

import (
	"bufio"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/internal/testing/testenv"
)

// Start returns the URL of an empty database on a new server, which listens on a
// private socket and ends with the test. The URL has a query already.
func Start(t testing.TB) string {
	t.Helper()
	return StartServer(t).URL
}

// A Server is one that a test can stop and start again.
type Server struct {
	// URL is as [Start] returns it, and Socket is the path that it leads to.
	URL, Socket string

	t        testing.TB
	bin, dir string
	settings []string
	process  *exec.Cmd
}

// StartServer is [Start] with settings such as "synchronous_commit=off".
func StartServer(t testing.TB, settings ...string) *Server {
	t.Helper()
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	initdb := testenv.Program(t, append([]string{"initdb"}, debian...)...)
	s := &Server{t: t, bin: filepath.Dir(initdb), dir: socketDir(t), settings: settings}
	s.URL, s.Socket = urlOf(s.dir), filepath.Join(s.dir, ".s.PGSQL.5432")
	if out, err := command(t, s.dir, initdb, "-D", "data", "--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	t.Cleanup(func() { s.Stop(Fast) })
	s.Start()
	return s
}

// Start starts a server that was stopped, and waits until it takes connections.
func (s *Server) Start() {
	s.t.Helper()
	s.process = command(s.t, s.dir, filepath.Join(s.bin, "postgres"), "-D", "data", "-F", "-k", s.dir, "-c", "listen_addresses=")
	for _, setting := range s.settings {
		s.process.Args = append(s.process.Args, "-c", setting)
	}
	startUntil(s.t, s.process, "ready to accept connections")
}

// The signals of pg_ctl's modes "fast" and "immediate". After Crash, the server
// recovers from its write-ahead log.
const (
	Fast  = syscall.SIGINT
	Crash = syscall.SIGQUIT
)

// Stop stops the server, and waits for its end.
func (s *Server) Stop(how syscall.Signal) {
	if s.process != nil && s.process.Process != nil {
		_ = s.process.Process.Signal(how)
		_ = s.process.Wait()
	}
	s.process = nil
}

// Pooler starts PgBouncer in front of the server, with settings such as
// "pool_mode=session", and returns its URL.
func (s *Server) Pooler(settings ...string) string {
	t := s.t
	t.Helper()
	program, dir := testenv.Program(t, "pgbouncer", "/usr/sbin/pgbouncer"), socketDir(t)
	config := fmt.Sprintf("[databases]\npostgres = host=%s user=test\n[pgbouncer]\nauth_type=any\nlisten_port=5432\nunix_socket_dir=%s\n%s\n",
		s.dir, dir, strings.Join(settings, "\n"))
	is.New(t).NoErr(os.WriteFile(filepath.Join(dir, "pgbouncer.ini"), []byte(config), 0o644))
	pooler := command(t, dir, program, "pgbouncer.ini")
	startUntil(t, pooler, "process up")
	t.Cleanup(func() {
		_ = pooler.Process.Kill()
		_ = pooler.Wait()
	})
	return urlOf(dir)
}

func urlOf(dir string) string {
	return "postgres:///postgres?user=test&port=5432&host=" + url.QueryEscape(dir)
}

// socketDir is not t.TempDir: a socket's path must be short, and another user must
// reach it.
func socketDir(t testing.TB) string {
	dir, err := os.MkdirTemp("", "pg")
	is.New(t).NoErr(err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func command(t testing.TB, dir, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = dir, []string{"LC_ALL=C"}
	is.New(t).NoErr(dropRoot(cmd))
	return cmd
}

// startUntil starts a server, and returns when it has logged the phrase.
func startUntil(t testing.TB, server *exec.Cmd, phrase string) {
	t.Helper()
	log, err := server.StderrPipe()
	is.New(t).NoErr(err)
	is.New(t).NoErr(server.Start())
	var said strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(log, &said)); lines.Scan(); {
		if strings.Contains(lines.Text(), phrase) {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return
		}
	}
	t.Fatalf("%s did not start:\n%s", filepath.Base(server.Path), &said)
}
