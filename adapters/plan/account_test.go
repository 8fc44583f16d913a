package plan_test

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/cueline-go/cueline/adapters/plan"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/testing/openaitest"
)

// loginQuery signs in, and returns the query of the address that was shown.
func (u user) loginQuery() (query url.Values) {
	opts := u.loginOptions()
	opts.Show = func(address string) error {
		shown, err := url.Parse(address)
		u.NoErr(err)
		u.True(!u.holdsToken(address))
		query = shown.Query()
		// An old tab returns first. It is turned away, and the sign-in goes on.
		u.True(openaitest.Visit(query.Get("redirect_uri")+"?state=old&error=access_denied") != nil)
		return openaitest.Visit(address)
	}
	account, err := u.open().Login(u.t.Context(), opts)
	u.NoErr(err)
	u.Equal(account.Email, openaitest.Email)
	return query
}

func TestSignInOutAndInAgain(t *testing.T) {
	u := newUser(t)
	u.expect(u.send(), controller.ErrNeedsPerson, plan.CodeSignedOut, "cueline login --plan")
	signedIn, err := u.open().Logout(t.Context())
	u.True(!signedIn && err == nil)
	_, err = os.Stat(u.home)
	u.True(errors.Is(err, fs.ErrNotExist)) // nothing is written before a sign-in

	first := u.loginQuery()
	u.NoErr(u.send())
	for _, want := range []bool{true, false} {
		signedIn, err = u.open().Logout(t.Context())
		u.NoErr(err)
		u.Equal(signedIn, want)
	}
	u.Equal(u.server.Counts().LiveSignIns, 0)
	u.expect(u.send(), controller.ErrNeedsPerson, plan.CodeSignedOut, "")
	left, err := os.ReadFile(u.file())
	u.True(err == nil && !u.holdsToken(string(left)))

	second := u.loginQuery()
	u.NoErr(u.send())
	u.Equal(u.server.Counts().Registrations, 1)
	u.Equal(second.Get("ext_agent_host_id"), first.Get("ext_agent_host_id"))
	u.True(second.Get("login_hint") == openaitest.Email && !second.Has("prompt"))
}

func TestOnlyTheOwnerCanReadTheCredentials(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits")
	}
	u := newUser(t)
	dir := filepath.Dir(u.file())
	u.NoErr(os.MkdirAll(dir, 0o755))
	u.NoErr(u.login(nearlyExpired()))
	u.NoErr(u.send())
	paths, _ := filepath.Glob(filepath.Join(dir, "*"))
	u.Equal(len(paths), 3)
	for _, path := range append(paths, dir) {
		info, err := os.Stat(path)
		u.NoErr(err)
		u.Equal(info.Mode().Perm()&0o077, fs.FileMode(0))
	}
}

func TestAFailedSignInLeavesTheLastOne(t *testing.T) {
	u := newUser(t)
	u.NoErr(u.login(openaitest.Person{}))
	before, err := os.ReadFile(u.file())
	u.NoErr(err)
	for phrase, person := range map[string]openaitest.Person{
		"declined":           {Declines: true},
		"Plus or Pro":        {Ineligible: true},
		"--new-account":      {Email: "other@example.com"},
		"audience":           {Claims: `"aud":"other"`},
		"expired":            {Claims: `"exp":1`},
		"different provider": {Claims: `"iss":"https://other.example"`},
		"not made for":       {Claims: `"nonce":"replayed"`},
	} {
		u.expect(u.login(person), controller.ErrNeedsPerson, plan.CodeLoginFailed, phrase)
		after, err := os.ReadFile(u.file())
		u.NoErr(err)
		u.Equal(string(after), string(before))
	}
	u.NoErr(u.send())
}

func TestANewAccountEndsTheLastOnesSignIn(t *testing.T) {
	u := newUser(t)
	u.NoErr(u.login(openaitest.Person{}))
	u.server.SetPerson(openaitest.Person{Email: "other@example.com"})
	opts := u.loginOptions()
	opts.NewAccount = true
	_, err := u.open().Login(t.Context(), opts)
	u.NoErr(err)
	account, err := u.open().Account()
	u.NoErr(err)
	u.Equal(account.Email, "other@example.com")
	u.Equal(u.server.Counts(), openaitest.Counts{Registrations: 2, LiveSignIns: 1})
}

func TestAnAccountGetsItsPlanLaterWithoutASecondRegistration(t *testing.T) {
	u := newUser(t)
	u.expect(u.login(openaitest.Person{Ineligible: true}), controller.ErrNeedsPerson, plan.CodeLoginFailed, "Plus or Pro")
	u.expect(u.login(openaitest.Person{WithholdsPlan: true}), controller.ErrNeedsPerson, plan.CodeNotAllowed, "allow it")
	u.expect(u.send(), controller.ErrNeedsPerson, plan.CodeNotAllowed, "allow it")
	u.Equal(len(u.server.Requests("")), 0)
	u.NoErr(u.login(openaitest.Person{}))
	u.NoErr(u.send())
	u.Equal(u.server.Counts().Registrations, 1)
}

func TestLoginEndsWithItsContextAndRefusesAnUnencryptedAddress(t *testing.T) {
	u := newUser(t)
	ctx, cancel := context.WithCancel(t.Context())
	opts := u.loginOptions()
	opts.Show = func(string) error { cancel(); return nil }
	_, err := u.open().Login(ctx, opts)
	u.Equal(err, context.Canceled)

	opts.BaseURL = "http://api.example/v1"
	opts.Show = func(string) error { return errors.New("it got as far as the browser") }
	_, err = u.open().Login(t.Context(), opts)
	u.expect(err, controller.ErrNeedsPerson, plan.CodeLoginFailed, "https")
}

func TestLogoutSaysWhenItCouldNotRevoke(t *testing.T) {
	u := newUser(t)
	u.NoErr(u.login(openaitest.Person{}))
	u.server.SetDown(true)
	_, err := u.open().Logout(t.Context())
	u.expect(err, controller.ErrNeedsPerson, plan.CodeNotRevoked, "disconnect cueline")
	u.expect(u.send(), controller.ErrNeedsPerson, plan.CodeSignedOut, "")
}

func TestADamagedFileIsNamedAndReplaced(t *testing.T) {
	u := newUser(t)
	for range 2 {
		u.NoErr(u.login(openaitest.Person{}))
		u.NoErr(u.send())
		u.NoErr(os.Truncate(u.file(), 300))
		u.expect(u.send(), controller.ErrNeedsPerson, plan.CodeSignedOut, "chatgpt.json is damaged")
	}
	_, err := u.open().Logout(t.Context())
	u.expect(err, controller.ErrNeedsPerson, plan.CodeNotRevoked, "damaged")
	_, err = os.Stat(u.file())
	u.True(errors.Is(err, fs.ErrNotExist))
}
