//go:build unix

package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/matryer/is"
)

func TestSettingsLoseTheirSecrets(t *testing.T) {
	for line, want := range map[string]string{
		"registry=https://npm.test/\r\n":            "registry=https://npm.test/\r\n",
		"@scope:registry=https://a:b@npm.test/\n":   "@scope:registry=https://npm.test/\n",
		"GOPROXY=https://a@go.test,https://b:c@d\n": "GOPROXY=https://go.test,https://d\n",
		"[global]\n":                           "[global]\n",
		"//npm.test/:_authToken=abc\n":         "",
		"//npm.test/:_password = abc\n":        "",
		"_auth=abc==\n":                        "",
		"  npmAuthToken: abc==\n":              "",
		"  npmAuthIdent: a:b\n":                "",
		`"//npm.test/:_authToken" "abc"`:       "",
		`own = { index = "x", token = "abc" }`: "",
		"# _authToken=abc\n":                   "",
	} {
		if got := withoutSecrets(line); got != want {
			t.Errorf("%q became %q, want %q", line, got, want)
		}
	}
}

func TestDenialsAsToolsPrintThem(t *testing.T) {
	is := is.New(t)
	dir := t.TempDir()
	is.NoErr(os.Mkdir(filepath.Join(dir, "out"), 0o700))
	l, err := Confine(Policy{Workspace: filepath.Join(dir, "ws"), Dir: filepath.Join(dir, "ws"), Writes: true, Private: t.TempDir()}, NoCaches)
	is.NoErr(err)
	for _, output := range []string{
		"go: could not create module cache: mkdir DIR/out/pkg: permission denied",
		"error: failed to create directory `DIR/out/x`\n\nCaused by:\n  Permission denied (os error 13)",
		"fatal: Unable to create 'DIR/out/index.lock': Permission denied",
		"mv: cannot move 'a' to '../out/a': Permission denied",
		"mkdir: cannot create directory ‘DIR/out/a’: Permission denied",
		"İİİ npm error Error: EACCES: permission denied, mkdir 'DIR/out/a'",
		"java.io.FileNotFoundException: DIR/out/a (Permission denied)",
		"\x1b[31mDIR/out/a\x1b[0m: Permission denied",
		"x.rb:1:in `initialize': Permission denied @ rb_sysopen - DIR/out/a (Errno::EACCES)",
	} {
		if got := l.Explain(strings.ReplaceAll(output, "DIR", dir)); !strings.Contains(got, "--allow-write "+dir+"/out`") {
			t.Errorf("%q: %s", output, got)
		}
	}
	for _, output := range []string{
		"git@example.com: Permission denied (publickey).",
		"/bin/sh: 1: ./x: Permission denied",
		"want 'permission denied', got nil",
		strings.Repeat("/a: no such file\n", 100_000),
	} {
		is.Equal(l.Explain(output), "")
	}
}

func TestAComplaintMustBeginAWord(t *testing.T) {
	is := is.New(t)
	is.True(!mentions("modulenotfounderror: no module named 'pretend'", networkComplaints))
	is.True(mentions("modulenotfounderror, then getaddrinfo enotfound registry", networkComplaints))
}
