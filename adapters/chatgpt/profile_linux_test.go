package chatgpt_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/adapters/chatgpt"
	site "github.com/cueline-go/cueline/adapters/chatgpt/chatgpttest"
	"github.com/cueline-go/cueline/internal/testing/testenv"
)

func (r *rig) commandLine() string {
	line, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", r.pidOf(r.meddler(r.options.ProfileDir))))
	r.NoErr(err)
	return string(line)
}

// listensOnTCP reports whether a process has a listening TCP socket.
func (r *rig) listensOnTCP(pid int) bool {
	descriptors, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	r.True(err == nil && len(descriptors) > 0)
	for i, path := range descriptors {
		descriptors[i], _ = os.Readlink(path)
	}
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		content, _ := os.ReadFile(table)
		for line := range strings.Lines(string(content)) {
			if f := strings.Fields(line); f[3] == "0A" && slices.Contains(descriptors, "socket:["+f[9]+"]") {
				return true
			}
		}
	}
	return false
}

func TestOnlyWhoCanReadTheProfileDrivesItsBrowser(t *testing.T) {
	t.Parallel()
	r := newRig(t, site.Options{})
	r.True(r.listensOnTCP(os.Getpid())) // the stand-in does
	r.True(!r.listensOnTCP(r.pidOf(r.meddler(shared.profile))))

	dir := filepath.Join(shared.profile, "cueline-ipc")
	info, err := os.Stat(dir)
	r.NoErr(err)
	r.Equal(info.Mode().Perm(), os.FileMode(0o700))
	singleton, err := os.Readlink(filepath.Join(shared.profile, "SingletonSocket"))
	r.NoErr(err)
	r.True(strings.HasPrefix(singleton, dir) || len(dir) > 60) // Chromium's own socket is there too, if it fits

	keyless, err := net.Dial("unix", filepath.Join(dir, "socket"))
	r.NoErr(err)
	defer keyless.Close()
	_, err = io.WriteString(keyless, `{"id": 1, "method": "Browser.getVersion"}`+"\x00")
	r.NoErr(err)
	answer, _ := io.ReadAll(keyless)
	r.Equal(string(answer), "")
}

// A signInSite puts a sign-in page before the stand-in. Like some providers, it
// refuses an automated browser. Its script plays a person who closes the window.
type signInSite struct {
	givesUp atomic.Bool
	visits  atomic.Int32 // by a browser that is not automated
}

func (s *signInSite) serve(r *rig) {
	target, err := url.Parse(r.site.URL)
	r.NoErr(err)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		_, signedOut := request.Cookie("session")
		switch {
		case request.URL.Path == "/sign-in":
			if s.visits.Add(1); !s.givesUp.Load() {
				http.SetCookie(w, &http.Cookie{Name: "session", Value: "dummy", MaxAge: 3600})
			}
		case signedOut != nil:
			_, _ = io.WriteString(w, `<!doctype html><button data-testid="login-button">Sign in</button>
<script>if (!navigator.webdriver) fetch("/sign-in").then(() => close())</script>`)
		default:
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, request)
		}
	}))
	r.t.Cleanup(front.Close)
	r.options.URL = front.URL
	r.reopen()
}

// withWindow lets the browser have real windows that no screen shows.
func withWindow(t *testing.T) func(*chatgpt.Options) {
	t.Setenv("WAYLAND_DISPLAY", filepath.Join(t.TempDir(), "unused"))
	return func(o *chatgpt.Options) { o.Headless, o.Args = false, []string{"--ozone-platform=headless"} }
}

func TestAPersonSignsInThroughAnOrdinaryWindow(t *testing.T) {
	r := newRig(t, site.Options{}, ownProfile(t), withWindow(t))
	var front signInSite
	front.serve(r)
	front.givesUp.Store(true)
	r.fails(r.adapter.Login(r.ctx), person, chatgpt.CodeSignInRequired)

	front.givesUp.Store(false)
	r.NoErr(r.adapter.Login(r.ctx))
	r.NoErr(r.adapter.Login(r.ctx))
	r.Equal(front.visits.Load(), int32(2)) // a profile that is signed in needs no window
	r.exchange()
	r.True(strings.Contains(r.commandLine(), "--password-store=basic"))

	// The browser is in use, so another process can only look in a tab of it.
	r.site.SetFaults(site.Challenge)
	onLog("other runs are using the browser", func() { r.site.SetFaults() })(&r.options)
	r.NoErr(r.another().Login(r.ctx))
}

// The browser is started as release 1.0 did, and left running as after a kill.
func TestAProfileOfRelease10StaysSignedInAndLosesItsPort(t *testing.T) {
	t.Parallel()
	r := newRig(t, site.Options{}, ownProfile(t))
	var front signInSite
	front.serve(r)
	signedIn, announce := context.WithCancel(r.ctx)
	defer announce()
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if _, err := request.Cookie("session"); err == nil {
			announce()
			return
		}
		http.SetCookie(w, &http.Cookie{Name: "session", Value: "dummy", MaxAge: 3600})
		http.Redirect(w, request, "/again", http.StatusFound)
	}))
	defer page.Close()
	old := exec.CommandContext(r.ctx, r.options.Executable, append(site.BrowserArgs(),
		"--remote-debugging-port=0", "--headless=new", "--no-sandbox", "--user-data-dir="+r.options.ProfileDir, page.URL)...)
	r.NoErr(old.Start())
	<-signedIn.Done()

	r.exchange()
	r.NoErr(old.Wait()) // it was asked to quit
	r.True(!r.listensOnTCP(r.pidOf(r.meddler(r.options.ProfileDir))))
	r.True(!strings.Contains(r.commandLine(), "--password-store")) // its cookies' key may be in a keyring
}

// The launcher refuses a hidden folder, as a snap's confinement does.
func TestASnapKeepsItsDataWhereItMay(t *testing.T) {
	is, home := is.New(t), t.TempDir()
	launcher := filepath.Join(t.TempDir(), "snap/bin/chromium")
	is.NoErr(os.MkdirAll(filepath.Dir(launcher), 0o700))
	is.NoErr(os.WriteFile(launcher, []byte(`#!`+testenv.Program(t, "sh")+`
case "$*" in *"--user-data-dir=$HOME/."*) echo "SingletonLock: Permission denied" >&2; exit 21; esac
exec '`+testenv.Chromium(t)+`' "$@"`), 0o700))
	r := newRig(t, site.Options{}, func(o *chatgpt.Options) {
		t.Setenv("HOME", home)
		o.Executable, o.ProfileDir = launcher, filepath.Join(home, ".cueline/browser")
	})
	turn := r.next()
	turn.Uploads = append(turn.Uploads, r.upload("build.log", "text/plain", []byte("failed")))
	r.NoErr(r.send(&turn))
	r.received(turn.Uploads...)
	r.reopen()
	data, err := filepath.Glob(filepath.Join(home, "snap/chromium/common/cueline/*/Default"))
	r.True(err == nil && len(data) == 1)
	_, err = os.Stat(filepath.Join(r.options.ProfileDir, "Default"))
	r.True(errors.Is(err, os.ErrNotExist))
}

func TestALockFromAnotherHostNameIsNoObstacle(t *testing.T) {
	t.Parallel()
	r := newRig(t, site.Options{}, ownProfile(t))
	r.NoErr(os.Symlink("a-killed-container-4242", filepath.Join(r.options.ProfileDir, "SingletonLock")))
	r.NoErr(r.adapter.Ready(r.ctx))
}
