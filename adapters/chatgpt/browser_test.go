package chatgpt_test

import (
	"bufio"
	"context"
	"encoding/gob"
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
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/cdp"
	"github.com/go-rod/rod/lib/proto"
	"github.com/matryer/is"

	"github.com/cueline-go/cueline/adapters/chatgpt"
	site "github.com/cueline-go/cueline/adapters/chatgpt/chatgpttest"
	"github.com/cueline-go/cueline/adapters/chatgpt/internal/broker"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/testing/testenv"
)

func ownProfile(t *testing.T) func(*chatgpt.Options) {
	dir := t.TempDir()
	return func(o *chatgpt.Options) { o.ProfileDir = dir }
}

// meddler connects to the profile's browser, to do what a person or an accident would.
func (r *rig) meddler(profile string) *rod.Browser {
	conn, err := broker.Dial(r.ctx, filepath.Join(profile, "cueline-ipc"))
	r.NoErr(err)
	r.t.Cleanup(func() { _ = conn.Close() })
	browser := rod.New().Context(r.ctx).NoDefaultDevice().Client(cdp.New().Start(conn))
	r.NoErr(browser.Connect())
	return browser
}

// tabs returns the browser's tabs that show the rig's site.
func (r *rig) tabs(browser *rod.Browser) (ids []proto.TargetTargetID) {
	targets, err := proto.TargetGetTargets{}.Call(browser)
	r.NoErr(err)
	for _, target := range targets.TargetInfos {
		if target.Type == "page" && strings.HasPrefix(target.URL, r.site.URL+"/") {
			ids = append(ids, target.TargetID)
		}
	}
	return ids
}

func (r *rig) pidOf(browser *rod.Browser) int {
	info, err := proto.SystemInfoGetProcessInfo{}.Call(browser)
	r.NoErr(err)
	r.Equal(info.ProcessInfo[0].Type, "browser")
	return info.ProcessInfo[0].ID
}

func (r *rig) kill(pid int) {
	process, err := os.FindProcess(pid)
	r.NoErr(err)
	r.NoErr(process.Kill())
}

func TestALostPageIsReopenedAndRead(t *testing.T) {
	accidents := map[string]func(*rig, *rod.Browser){
		"closed tab": func(r *rig, browser *rod.Browser) {
			_, err := proto.TargetCloseTarget{TargetID: r.tabs(browser)[0]}.Call(browser)
			r.NoErr(err)
		},
		"crashed renderer": func(r *rig, browser *rod.Browser) {
			page, err := browser.PageFromTarget(r.tabs(browser)[0])
			r.NoErr(err)
			go func() { _ = proto.PageCrash{}.Call(page) }() // It never answers.
		},
		"killed browser": func(r *rig, browser *rod.Browser) { r.kill(r.pidOf(browser)) },
		"killed broker": func(r *rig, browser *rod.Browser) {
			parent, err := exec.Command(testenv.Program(r.t, "ps"), "-o", "ppid=", "-p", strconv.Itoa(r.pidOf(browser))).Output()
			r.NoErr(err)
			pid, err := strconv.Atoi(strings.TrimSpace(string(parent)))
			r.NoErr(err)
			r.kill(pid)
		},
	}
	for name, accident := range accidents {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var profile func(*chatgpt.Options)
			if strings.HasPrefix(name, "killed") {
				profile = ownProfile(t)
			}
			survives(t, func(r *rig) { accident(r, r.meddler(r.options.ProfileDir)) }, profile)
		})
	}
}

// survives has an accident happen while the model thinks. The model answers
// only once the adapter has noticed.
func survives(t *testing.T, accident func(*rig), adjust func(*chatgpt.Options)) {
	respond, proceed := thinker()
	awaiting, announce := context.WithCancel(t.Context())
	r := newRig(t, site.Options{Layout: site.LayoutC, Respond: respond}, adjust,
		onLog("waiting for the reply", announce), onLog("opening the page again", proceed))
	turn := r.next()
	r.NoErr(r.send(&turn))
	var reply controller.Reply
	done := make(chan error, 1)
	go func() {
		defer announce()
		var err error
		reply, err = r.adapter.Await(r.ctx, turn)
		done <- err
	}()
	<-awaiting.Done()
	accident(r)
	err := <-done
	r.answers(turn, reply, err)
	r.Equal(len(r.site.Prompts()), 1)
	r.exchange()
}

// browserWithPort starts a browser to attach to, and returns where it listens.
func (r *rig) browserWithPort() (profile, host, path string) {
	options := r.options
	options.ProfileDir, options.Args = r.t.TempDir(), []string{"--remote-debugging-port=0"}
	owner, err := chatgpt.New(options)
	r.NoErr(err)
	r.t.Cleanup(func() { r.NoErr(owner.Close()) })
	r.NoErr(owner.Ready(r.ctx))
	content, err := os.ReadFile(filepath.Join(options.ProfileDir, "DevToolsActivePort"))
	r.NoErr(err)
	port, path, _ := strings.Cut(string(content), "\n")
	return options.ProfileDir, "127.0.0.1:" + port, path
}

func TestADroppedConnectionIsMadeAgainToTheSameTab(t *testing.T) {
	t.Parallel()
	r := newRig(t, site.Options{})
	profile, host, _ := r.browserWithPort()
	relay := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: host}))
	sockets := make(chan net.Conn, 8)
	relay.Config.ConnState = func(conn net.Conn, state http.ConnState) {
		if state == http.StateHijacked {
			sockets <- conn
		}
	}
	relay.Start()
	t.Cleanup(relay.Close)

	var cutOff *rig
	var before []proto.TargetTargetID
	browser := r.meddler(profile)
	survives(t, func(r *rig) {
		cutOff, before = r, r.tabs(browser)
		r.NoErr((<-sockets).Close())
	}, func(o *chatgpt.Options) { o.AttachURL = relay.URL })
	r.Equal(len(before), 1)
	r.Equal(cutOff.tabs(browser), before)
}

func TestReadyLeavesItsTabToTheRun(t *testing.T) {
	t.Parallel()
	r := newRig(t, site.Options{})
	r.NoErr(r.adapter.Ready(r.ctx))
	r.Equal(len(r.site.Clicks()), 0)
	browser := r.meddler(shared.profile)
	before := r.tabs(browser)
	r.exchange()
	r.Equal(len(before), 1)
	r.Equal(r.tabs(browser), before)
}

func TestAnAttachedBrowserIsWarnedOfAndLeftRunning(t *testing.T) {
	t.Parallel()
	var warnings int
	r := newRig(t, site.Options{}, ownProfile(t), onLog("not protected", func() { warnings++ }))
	profile, host, path := r.browserWithPort()
	r.options.Executable = "no-such-browser"
	for _, address := range []string{"http://" + host, "ws://" + host + path} {
		r.options.AttachURL = address
		r.reopen()
		r.NoErr(r.adapter.Check())
		r.exchange()
	}
	r.NoErr(r.adapter.Close())
	_, err := r.meddler(profile).Version()
	r.NoErr(err)
	r.Equal(warnings, 2)

	r.options.AttachURL = r.site.URL // not a browser
	r.fails(r.another().Ready(r.ctx), person, chatgpt.CodeBrowserUnavailable)
}

const (
	childProfile = "CHATGPT_TEST_PROFILE"
	childSite    = "CHATGPT_TEST_SITE"
	childBrowser = "CHATGPT_TEST_BROWSER"
)

// sendAndHang is a process that sends the turn on its input, and waits to be killed.
func sendAndHang() {
	adapter, err := chatgpt.New(chatgpt.Options{
		URL: os.Getenv(childSite), ProfileDir: os.Getenv(childProfile), Executable: os.Getenv(childBrowser),
		Headless: true, Settle: 50 * time.Millisecond, LoadTimeout: time.Minute, SendTimeout: time.Minute,
	})
	var turn controller.Turn
	if err == nil {
		err = gob.NewDecoder(os.Stdin).Decode(&turn)
	}
	if err == nil {
		_, err = adapter.Send(context.Background(), turn)
	}
	fmt.Println(err)
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}

// sendInChild has another process send a turn, and returns the error that it got.
func (r *rig) sendInChild(turn controller.Turn) (outcome string, kill func()) {
	child := exec.Command(os.Args[0])
	child.Env = append(os.Environ(), childProfile+"="+r.options.ProfileDir, childSite+"="+r.site.URL, childBrowser+"="+r.options.Executable)
	input, err := child.StdinPipe()
	r.NoErr(err)
	output, err := child.StdoutPipe()
	r.NoErr(err)
	r.NoErr(child.Start())
	r.t.Cleanup(func() { _ = child.Process.Kill() })
	r.NoErr(gob.NewEncoder(input).Encode(turn))
	outcome, err = bufio.NewReader(output).ReadString('\n')
	r.NoErr(err)
	return strings.TrimSpace(outcome), func() {
		r.NoErr(child.Process.Kill())
		_ = child.Wait()
	}
}

func TestProcessesShareABrowserAndOutliveEachOther(t *testing.T) {
	t.Parallel()
	r := newRig(t, site.Options{}, func(o *chatgpt.Options) {
		o.ProfileDir = filepath.Join(t.TempDir(), strings.Repeat("too long for a socket's address ", 4))
	})
	turn := r.next()
	turn.RunID = "child"
	outcome, kill := r.sendInChild(turn)
	r.Equal(outcome, "<nil>")
	browser := r.meddler(r.options.ProfileDir)
	childTabs := r.tabs(browser)

	r.exchange()
	r.Equal(len(r.tabs(browser)), 2) // each run has a tab in the one browser
	r.reopen()
	_, err := browser.Version()
	r.NoErr(err) // the browser stays while the child uses it

	kill() // The child dies before it has recorded the address.
	reply, err := r.ask(&turn)
	r.answers(turn, reply, err)
	r.Equal(len(r.site.Prompts()), 2)   // its prompt was not sent again
	r.Equal(r.tabs(browser), childTabs) // since its tab was taken over

	r.NoErr(r.adapter.Close())
	_, err = browser.Version()
	r.True(err != nil) // the last user quits the browser
}

func TestCheckNamesWhatIsMissing(t *testing.T) {
	self, err := os.Executable()
	is.New(t).NoErr(err)
	check := func(options chatgpt.Options) error {
		options.ProfileDir = t.TempDir()
		adapter, err := chatgpt.New(options)
		is.New(t).NoErr(err)
		defer adapter.Close()
		return adapter.Check()
	}
	wantError(t, check(chatgpt.Options{Executable: "no-such-browser"}), person, chatgpt.CodeBrowserMissing)
	is.New(t).NoErr(check(chatgpt.Options{Executable: self, Headless: true}))
	is.New(t).NoErr(check(chatgpt.Options{Executable: self, URL: "http://127.0.0.1:1"}))
	if runtime.GOOS == "linux" {
		wantError(t, check(chatgpt.Options{Executable: self}), person, chatgpt.CodeDisplayMissing)
	}
}

func TestABrowserThatEndsAtOnceIsReported(t *testing.T) {
	t.Parallel()
	r := newRig(t, site.Options{}, ownProfile(t), func(o *chatgpt.Options) { o.Executable = testenv.Program(t, "false") })
	coded := wantError(t, r.adapter.Ready(r.ctx), person, chatgpt.CodeBrowserUnavailable)
	r.True(strings.Contains(coded.Message, "cueline-browser.log"))
}

func TestOnlyAnOfflineBrowserGoesWithoutASandbox(t *testing.T) {
	// Root's browser has one --no-sandbox in any case, so only a last one counts.
	script := `#!` + testenv.Program(t, "sh") + `
case "$*" in *" --no-sandbox --user-data-dir="*) exec '` + testenv.Chromium(t) + `' "$@"; esac
echo "No usable sandbox!" >&2; exit 1`
	program := filepath.Join(t.TempDir(), "browser")
	is.New(t).NoErr(os.WriteFile(program, []byte(script), 0o700))
	t.Parallel() // Not sooner: a fork during the write would leave the file busy.
	r := newRig(t, site.Options{}, ownProfile(t), func(o *chatgpt.Options) { o.Executable = program })
	r.exchange()

	r.options.URL, r.options.Args = "https://site.invalid/", site.BrowserArgs()
	r.reopen()
	coded := wantError(t, r.adapter.Ready(r.ctx), person, chatgpt.CodeBrowserUnavailable)
	r.True(strings.Contains(coded.Next, "sandbox"))
}
