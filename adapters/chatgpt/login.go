package chatgpt

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/cueline-go/cueline/adapters/chatgpt/internal/chrome"
)

// Login returns once the profile is signed in and past any challenge. If it is
// not yet, Login opens the site in an ordinary window, even if the options say
// headless, waits until the person closes it, and then checks. That window has no
// debugging connection, since some sign-in providers refuse a browser with one.
//
// With an attached browser, or one that other runs are using, the person signs
// in in a tab of that browser, and Login returns as soon as they have. It touches
// nothing in the page. Call it before the adapter's other methods.
func (b *Browser) Login(ctx context.Context) error {
	config := b.config(b.start, false)
	if b.options.AttachURL != "" || config.Headless { // A site on loopback needs no display.
		return b.loginInTab(ctx)
	}
	var signedOut bool
	if config.HasData() {
		err := b.checkSignIn(ctx)
		signedOut = hasCode(err, CodeSignInRequired)
		// A page of no known layout may be a sign-in page too.
		if !signedOut && !hasCode(err, CodeChallenge) && !hasCode(err, CodeComposerMissing) {
			return err
		}
	}
	err := b.call(ctx, func(ctx context.Context) error {
		if err := b.disconnect(false); err != nil {
			return err
		}
		return chrome.ShowWindow(ctx, config, b.start.String(), signedOut)
	})
	switch {
	case errors.Is(err, chrome.ErrShared):
		b.options.Logger.WarnContext(ctx, "other runs are using the browser, so the sign-in is in a tab of theirs; if it is refused there, stop them first")
		return b.loginInTab(ctx)
	case errors.Is(err, errClosed):
		return err
	case err != nil:
		return b.browserError(ctx, err)
	}
	if err = b.checkSignIn(ctx); hasCode(err, CodeSignInRequired) {
		return closedTooSoon()
	}
	return err
}

func closedTooSoon() error {
	return needsPerson(CodeSignInRequired, "the window was closed before the sign-in was finished", "run `cueline login` again")
}

// checkSignIn loads the site, and reports a sign-in page or a challenge that stays.
func (b *Browser) checkSignIn(ctx context.Context) error { return b.watchSignIn(ctx, false) }

// loginInTab loads the site, and waits while the person signs in.
func (b *Browser) loginInTab(ctx context.Context) error { return b.watchSignIn(ctx, true) }

func (b *Browser) watchSignIn(ctx context.Context, wait bool) error {
	v := &visit{place: b.start, needsWindow: true}
	err := b.visit(ctx, v, func(ctx context.Context) error { return v.watchSignIn(ctx, wait) })
	if errors.Is(err, chrome.ErrLost) {
		return closedTooSoon()
	}
	return err
}

func (v *visit) watchSignIn(ctx context.Context, wait bool) error {
	_, headless, err := v.browser.Version(ctx)
	if err != nil {
		return err
	}
	if wait && headless && !v.place.loopback() {
		return needsPerson(CodeBrowserUnavailable, "the browser is in use without a window", "stop the runs that use it, then try again")
	}
	if err := errors.Join(v.Show(ctx), v.Load(ctx, v.place.String())); err != nil {
		return err
	}
	signedIn := func() bool { return v.blocked() == nil && v.Editors == 1 }
	for {
		// A guest's editor appears before the button that gives it away.
		if stays, err := v.Holds(ctx, 2*v.options.Settle, signedIn); stays || err != nil {
			return err
		}
		if !wait {
			if stays, err := v.Holds(ctx, 4*v.options.Settle, func() bool { return v.blocked() != nil }); stays || err != nil {
				return cmp.Or(err, v.blocked())
			}
		}
		if v.blocked() == nil && (v.here() || !wait) && time.Since(v.Changed) > v.options.LoadTimeout {
			return v.composerMissing()
		}
		if signedIn() {
			continue
		}
		if err := v.Wait(ctx, time.Now().Add(v.options.LoadTimeout)); err != nil {
			return err
		}
	}
}
