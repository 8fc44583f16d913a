package chatgpt_test

import (
	"bufio"
	"context"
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
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/cdp"
	"github.com/go-rod/rod/lib/proto"
	"github.com/matryer/is"

	"github.com/cueline-go/cueline/adapters/chatgpt"
	site "github.com/cueline-go/cueline/adapters/chatgpt/chatgpttest"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/testing/testenv"
)

func ownProfile(t *testing.T) func(*chatgpt.Options) {
	dir := t.TempDir()
	return func(o *chatgpt.Options) { o.ProfileDir = dir }
}

// endpoint returns the host and the path on which the profile's browser listens.
func (r *rig) endpoint(profile string) (host, path string) {
	content, err := os.ReadFile(filepath.Join(profile, "DevToolsActivePort"))
	r.NoErr(err)
	port, path, _ := strings.Cut(string(content), "\n")
	return "127.0.0.1:" + port, path
}

// meddler connects to the profile's browser, to do what a person or an accident would.
func (r *rig) meddler(profile string) *rod.Browser {
	host, path := r.endpoint(profile)
	socket := &cdp.WebSocket{}
	r.NoErr(socket.Connect(r.ctx, "ws://"+host+path, nil))
	r.t.Cleanup(func() { _ = socket.Close() })
	browser := rod.New().Context(r.ctx).NoDefaultDevice().Client(cdp.New().Start(socket))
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
		"killed browser": func(r *rig, browser *rod.Browser) {
			info, err := proto.SystemInfoGetProcessInfo{}.Call(browser)
			r.NoErr(err)
			r.Equal(info.ProcessInfo[0].Type, "browser")
			process, err := os.FindProcess(info.ProcessInfo[0].ID)
			r.NoErr(err)
			r.NoErr(process.Kill())
		},
	}
	for name, accident := range accidents {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var profile func(*chatgpt.Options)
			if name == "killed browser" {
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

func TestADroppedConnectionIsMadeAgainToTheSameTab(t *testing.T) {
	t.Parallel()
	r := newRig(t, site.Options{})
	host, _ := r.endpoint(shared.profile)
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
	browser := r.meddler(shared.profile)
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

func TestAnAttachedBrowserIsLeftRunning(t *testing.T) {
	t.Parallel()
	r := newRig(t, site.Options{}, ownProfile(t))
	host, path := r.endpoint(shared.profile)
	r.options.Executable = "no-such-browser"
	for _, address := range []string{"http://" + host, "ws://" + host + path} {
		r.options.AttachURL = address
		r.reopen()
		r.NoErr(r.adapter.Check())
		r.exchange()
	}
	r.NoErr(r.adapter.Close())
	_, err := r.meddler(shared.profile).Version()
	r.NoErr(err)

	r.options.AttachURL = r.site.URL // not a browser
	r.fails(r.another().Ready(r.ctx), person, chatgpt.CodeBrowserUnavailable)
}

const (
	childProfile = "CHATGPT_TEST_PROFILE"
	childSite    = "CHATGPT_TEST_SITE"
	childBrowser = "CHATGPT_TEST_BROWSER"
)

var childTurn = controller.Turn{ID: "turn_00000000000000ff", RunID: "child", Prompt: "turn_00000000000000ff\nhello"}

// sendAndHang is a process that sends a turn and waits to be killed.
func sendAndHang() {
	adapter, err := chatgpt.New(chatgpt.Options{
		URL: os.Getenv(childSite), ProfileDir: os.Getenv(childProfile), Executable: os.Getenv(childBrowser), Settle: 50 * time.Millisecond,
	})
	if err == nil {
		_, err = adapter.Send(context.Background(), childTurn)
	}
	fmt.Println(err)
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}

func TestProcessesShareABrowserAndOutliveEachOther(t *testing.T) {
	t.Parallel()
	r := newRig(t, site.Options{}, ownProfile(t))
	child := exec.Command(os.Args[0])
	child.Env = append(os.Environ(), childProfile+"="+r.options.ProfileDir, childSite+"="+r.site.URL, childBrowser+"="+r.options.Executable)
	_, err := child.StdinPipe()
	r.NoErr(err)
	output, err := child.StdoutPipe()
	r.NoErr(err)
	r.NoErr(child.Start())
	t.Cleanup(func() { _ = child.Process.Kill() })
	line, err := bufio.NewReader(output).ReadString('\n')
	r.NoErr(err)
	r.Equal(line, "<nil>\n")
	browser := r.meddler(r.options.ProfileDir)
	childTabs := r.tabs(browser)

	r.exchange()
	r.Equal(len(r.tabs(browser)), 2) // each run has a tab in the one browser
	r.reopen()
	_, err = browser.Version()
	r.NoErr(err) // the browser stays while the child uses it

	r.NoErr(child.Process.Kill())
	_ = child.Wait()
	turn := childTurn // The child died before it recorded the address.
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
