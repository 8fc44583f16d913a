package plan_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/adaptertest"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/adapters/openai"
	"github.com/cueline-go/cueline/adapters/plan"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/testing/openaitest"
)

const racerEnv = "PLAN_TEST_RACER_HOME"

func TestMain(m *testing.M) {
	if home := os.Getenv(racerEnv); home == "" {
		m.Run()
	} else if err := playRacer(home); err != nil {
		log.Fatal(err)
	}
}

// A user has a scratch home and a loopback OpenAI.
type user struct {
	*is.I
	t      *testing.T
	server *openaitest.Server
	home   string
}

func newUser(t *testing.T) user {
	return user{is.New(t), t, openaitest.Start(t, openaitest.Complete("done")), filepath.Join(t.TempDir(), "home")}
}

// open returns the adapter, as a new process would make it.
func (u user) open() *plan.Browser {
	browser, err := plan.New(plan.Options{Home: u.home})
	u.NoErr(err)
	return browser
}

func (u user) loginOptions() plan.LoginOptions {
	return plan.LoginOptions{Show: openaitest.Visit, Issuer: u.server.Issuer, BaseURL: u.server.BaseURL}
}

func (u user) login(person openaitest.Person) error {
	u.server.SetPerson(person)
	_, err := u.open().Login(u.t.Context(), u.loginOptions())
	return err
}

func (u user) send() error {
	_, err := u.open().Send(u.t.Context(), controller.Turn{Prompt: "Hello."})
	return err
}

func (u user) file() string { return filepath.Join(u.home, "credentials", "chatgpt.json") }

// expect checks an error's kind and code, that it holds the phrase, and that it
// holds no token.
func (u user) expect(err, kind error, code controller.Code, phrase string) {
	u.t.Helper()
	got, ok := errors.AsType[*controller.Error](err)
	if !ok || !errors.Is(err, kind) || got.Code != code || !strings.Contains(err.Error(), phrase) || u.holdsToken(err.Error()) {
		u.t.Fatalf("got %v\nwant %s, %q, and %q", err, code, kind, phrase)
	}
}

func (u user) holdsToken(text string) bool {
	return slices.ContainsFunc(u.server.Tokens(), func(token string) bool { return strings.Contains(text, token) })
}

// nearlyExpired signs in with an access token that is due for renewal.
func nearlyExpired() openaitest.Person { return openaitest.Person{TokenLife: 4 * time.Minute} }

func TestConforms(t *testing.T) {
	adaptertest.TestBrowser(t, func(t *testing.T, model adaptertest.Model) adaptertest.BrowserHarness {
		u := user{is.New(t), t, openaitest.Start(t, openaitest.Model(model)), t.TempDir()}
		u.NoErr(u.login(nearlyExpired()))
		return adaptertest.BrowserHarness{
			Open:         func() controller.BrowserAdapter { return u.open() },
			SendsHistory: true, Files: u.server.Files, Credentials: u.server.Tokens,
		}
	})
}

func TestARunOutlastsABrokenStreamAndUsesNoneOfTheKeysSettings(t *testing.T) {
	u, elsewhere := newUser(t), openaitest.Start(t, nil)
	u.NoErr(u.login(openaitest.Person{}))
	for _, pair := range append(elsewhere.Env(), "OPENAI_ORG_ID=org-1") {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	u.server.Spoil(openaitest.Fault{Break: true})
	browser, err := plan.New(plan.Options{Home: u.home, Effort: "low"})
	u.NoErr(err)
	state, err := cueline.Start(t.Context(), "Go.", cueline.Options{Browser: browser, Store: &fake.Store{}, Runner: &fake.Runner{}})
	u.NoErr(err)
	u.Equal(state.Usage, []controller.Usage{{
		Adapter: "plan", ModelRequested: openaitest.PlanModel, ModelConfirmed: openaitest.PlanModel + openaitest.Snapshot,
		Replies: 1, InputTokens: openaitest.InputTokens, OutputTokens: openaitest.OutputTokens,
	}})
	u.Equal(len(u.server.Requests("GET /v1/models")), 1)
	u.Equal(len(elsewhere.Requests("")), 0)
	last := u.server.Requests("POST")[1]
	u.True(strings.Contains(last.Body, `"effort":"low"`) && last.Header.Get("OpenAI-Organization") == "")
}

func TestErrors(t *testing.T) {
	u := newUser(t)
	u.NoErr(u.login(openaitest.Person{}))
	pause, wait := controller.ErrNeedsPerson, controller.ErrTryLater
	reset := time.Now().Add(3 * time.Hour).Truncate(time.Minute).Add(20 * time.Second)
	for _, test := range []struct {
		status int
		fields string
		kind   error
		code   controller.Code
		phrase string
	}{
		{429, `"code":"subscription_sharing_usage_limit_exceeded"`, pause, plan.CodeAllowanceSpent, "see when it resets at " + plan.UsageURL},
		{429, fmt.Sprintf(`"code":"subscription_sharing_usage_limit_exceeded","resets_at":%d`, reset.Unix()), pause, plan.CodeAllowanceSpent, "until " + reset.Format("2006-01-02 15:04")},
		{429, `"type":"usage_limit_reached","resets_in_seconds":60`, pause, plan.CodeAllowanceSpent, "continue the run then"},
		{403, `"code":"subscription_sharing_user_not_eligible","message":"not for ` + u.server.Tokens()[0] + `"`, pause, plan.CodeNotAllowed, "not for [masked]"},
		{400, `"code":"subscription_sharing_unsupported_capability"`, pause, plan.CodeNotAllowed, "--model"},
		{503, `"code":"subscription_sharing_usage_unavailable"`, wait, openai.CodeUnavailable, "later"},
		{429, `"code":"rate_limit_exceeded"`, wait, openai.CodeRateLimited, "later"},
		{400, `"code":"context_length_exceeded"`, controller.ErrPromptTooLong, openai.CodeContextFull, ""},
	} {
		// Each can come before the stream, or in the middle of it.
		u.server.Spoil(openaitest.Fault{Status: test.status, Body: `{"error":{` + test.fields + `}}`}, openaitest.Fault{Error: `{` + test.fields + `}`})
		for range 2 {
			u.expect(u.send(), test.kind, test.code, test.phrase)
		}
	}
	u.Equal(u.server.Counts().Refreshes, 0)
}

func TestARefusedAccessTokenIsRenewedOnce(t *testing.T) {
	u := newUser(t)
	u.NoErr(u.login(openaitest.Person{}))
	u.server.ExpireAccess()
	u.NoErr(u.send())
	u.Equal(u.server.Counts().Refreshes, 1)

	refused := openaitest.Fault{Status: 401, Body: `{"detail":"Unauthorized"}`}
	u.server.Spoil(refused, refused)
	u.expect(u.send(), controller.ErrNeedsPerson, plan.CodeSignedOut, "Unauthorized")
	u.NoErr(u.send()) // the sign-in was kept
	u.Equal(u.server.Counts().Refreshes, 2)
}

func TestOnlyAnEndedSignInLosesItsTokens(t *testing.T) {
	u := newUser(t)
	u.NoErr(u.login(nearlyExpired()))
	u.server.SetDown(true)
	u.NoErr(u.send()) // the old token still has four minutes
	u.server.ExpireAccess()
	u.expect(u.send(), controller.ErrTryLater, openai.CodeUnavailable, "503")
	u.server.SetDown(false)
	u.NoErr(u.send())

	u.server.Disconnect()
	u.expect(u.send(), controller.ErrNeedsPerson, plan.CodeSignedOut, "revoked")
	_, err := u.open().Account()
	u.expect(err, controller.ErrNeedsPerson, plan.CodeSignedOut, "cueline login --plan")
}

// beforeRefresh is a transport that calls itself just before a refresh is sent.
type beforeRefresh func()

func (call beforeRefresh) RoundTrip(request *http.Request) (*http.Response, error) {
	if strings.HasSuffix(request.URL.Path, "/oauth/token") {
		call()
	}
	return http.DefaultTransport.RoundTrip(request)
}

func TestAnInterruptDoesNotLoseARotatedToken(t *testing.T) {
	u := newUser(t)
	u.NoErr(u.login(nearlyExpired()))
	ctx, cancel := context.WithCancel(t.Context())
	browser, err := plan.New(plan.Options{Home: u.home, HTTPClient: &http.Client{Transport: beforeRefresh(cancel)}})
	u.NoErr(err)
	_, err = browser.Send(ctx, controller.Turn{})
	u.Equal(err, context.Canceled)
	u.Equal(u.server.Counts().Refreshes, 1)
	u.NoErr(u.send())
}

// playRacer sends a turn. It prints a line just before a
// refresh, which it holds back until its input is closed.
func playRacer(home string) error {
	browser, err := plan.New(plan.Options{Home: home, HTTPClient: &http.Client{Transport: beforeRefresh(func() {
		fmt.Println("refreshing")
		_, _ = io.Copy(io.Discard, os.Stdin)
	})}})
	if err != nil {
		return err
	}
	if _, err := browser.Account(); err != nil {
		return err
	}
	// While another racer holds the lock, a Send can only wait.
	if os.Getenv("SECOND") != "" {
		brief, cancel := context.WithTimeout(context.Background(), 300*time.Millisecond)
		defer cancel()
		_, err := browser.Send(brief, controller.Turn{})
		fmt.Println(err)
	}
	_, err = browser.Send(context.Background(), controller.Turn{})
	return err
}

// race starts a racer, and returns its first line.
func (u user) race(env ...string) (_ *exec.Cmd, release io.Closer, line string) {
	cmd := exec.CommandContext(u.t.Context(), os.Args[0])
	cmd.Env, cmd.Stderr = append([]string{racerEnv + "=" + u.home}, env...), os.Stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	u.NoErr(errors.Join(inErr, outErr, cmd.Start()))
	line, _ = bufio.NewReader(out).ReadString('\n')
	return cmd, in, strings.TrimSpace(line)
}

func TestTwoProcessesRaceForOneRefreshToken(t *testing.T) {
	u := newUser(t)
	u.NoErr(u.login(nearlyExpired()))
	onlooker := u.open()
	u.Equal(onlooker.Secrets(), u.server.Tokens())

	first, release, line := u.race()
	u.Equal(line, "refreshing")
	second, _, line := u.race("SECOND=1")
	u.Equal(line, context.DeadlineExceeded.Error()) // it has read the same token, and did not use it
	u.NoErr(errors.Join(release.Close(), first.Wait(), second.Wait()))
	u.Equal(u.server.Counts(), openaitest.Counts{Registrations: 1, Refreshes: 1, LiveSignIns: 1})
	u.Equal(u.server.Started(), 2)
	u.Equal(onlooker.Secrets(), u.server.Tokens()) // a third process masks the old and the new
}

func TestAProcessKilledWithTheLockBlocksNobody(t *testing.T) {
	u := newUser(t)
	u.NoErr(u.login(nearlyExpired()))
	racer, _, line := u.race()
	u.Equal(line, "refreshing")
	u.NoErr(racer.Process.Kill())
	u.True(racer.Wait() != nil)
	u.NoErr(u.send())
}
