package chatgpt

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cueline-go/cueline/adapters/chatgpt/internal/chrome"
	"github.com/cueline-go/cueline/adapters/chatgpt/internal/page"
	"github.com/cueline-go/cueline/controller"
)

// maxReopens bounds how often in quick succession a call opens its page again.
const maxReopens = 3

// errMoved says that the page left the place where the turn belongs.
var errMoved = errors.New("the page moved")

// A visit is one call's use of a tab.
type visit struct {
	*page.Page
	adapter *Browser
	options *Options
	browser *chrome.Browser
	tab     *tab
	place   place
	turn    controller.Turn
	// needsWindow asks for a visible browser, whatever the options say.
	needsWindow bool
	// pickedModel is the label last selected in the picker's menu, and pickedButton
	// what the picker's button then read, which need not name the model.
	pickedModel, pickedButton string
}

// visit runs work in the run's tab. If the tab is lost or the page moves, it
// runs it again, so work must begin by looking at what is already done.
func (b *Browser) visit(ctx context.Context, v *visit, work func(context.Context) error) error {
	return b.call(ctx, func(ctx context.Context) error { return b.visitUntilDone(ctx, v, work) })
}

// call runs work, which Close cancels and waits for.
func (b *Browser) call(ctx context.Context, work func(context.Context) error) error {
	b.mu.Lock()
	if b.open.Err() != nil {
		b.mu.Unlock()
		return errClosed
	}
	b.calls.Add(1)
	b.mu.Unlock()
	defer b.calls.Done()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(b.open, func() { cancel(errClosed) })()

	switch err := work(ctx); {
	case err == nil || ctx.Err() == nil:
		return err
	case errors.Is(context.Cause(ctx), errClosed):
		return errClosed
	}
	return ctx.Err()
}

func (b *Browser) visitUntilDone(ctx context.Context, v *visit, work func(context.Context) error) error {
	v.adapter, v.options = b, &b.options
	for reopens := 0; ; reopens++ {
		began := time.Now()
		err := v.attempt(ctx, work)
		if time.Since(began) > 10*time.Minute {
			reopens = 0
		}
		lost := errors.Is(err, chrome.ErrLost) || errors.Is(err, chrome.ErrNavigated)
		switch {
		case err == nil || ctx.Err() != nil:
			return err
		case errors.Is(err, chrome.ErrUnreachable):
			return unavailable(fmt.Sprintf("%s: %v", v.place, err))
		case !lost && !errors.Is(err, errMoved), v.needsWindow:
			return err
		case reopens < maxReopens:
			b.options.Logger.WarnContext(ctx, "opening the page again", "run", v.turn.RunID, "cause", err)
		case lost:
			return unavailable(err.Error())
		default:
			return v.conversationMissing("the site keeps leaving")
		}
	}
}

func (v *visit) attempt(ctx context.Context, work func(context.Context) error) error {
	b := v.adapter
	if err := ctx.Err(); err != nil {
		return err
	}
	browser, err := b.connect(ctx, b.config(v.place, b.options.Headless && !v.needsWindow))
	if err != nil {
		return err
	}
	if v.tab, err = b.take(ctx, browser, v.turn.RunID); err != nil {
		return err
	}
	v.browser, v.Page = browser, page.New(v.tab.Tab, b.selectors, v.turn.ID)
	if err = v.checkSelectors(ctx); err == nil {
		err = work(ctx)
	}
	if errors.Is(err, chrome.ErrLost) && browser.Alive() {
		v.tab.discard()
		return err
	}
	if errors.Is(err, controller.ErrConversationFull) {
		b.noteFull(v.place)
	}
	v.tab.stale = v.tab.stale || err != nil && ctx.Err() == nil && !errors.Is(err, controller.ErrNotThere)
	v.tab.needsPerson = false
	if errors.Is(err, controller.ErrNeedsPerson) && v.turn.RunID != "" {
		_, headless, unknown := browser.Version(ctx)
		v.tab.needsPerson = unknown == nil && !headless && v.Show(ctx) == nil
	}
	b.release(v.tab)
	return err
}

func (v *visit) checkSelectors(ctx context.Context) error {
	if v.options.SelectorsFile == "" {
		return nil
	}
	fault, err := v.InvalidSelector(ctx)
	if fault != "" {
		return badSelectors(v.options.SelectorsFile + ": " + fault)
	}
	return err
}

// open brings the tab to the visit's place, unless it is there and can be
// believed, and waits for the page to fill.
func (v *visit) open(ctx context.Context) error {
	if err := v.Look(ctx); err != nil {
		return err
	}
	if v.tab.stale || !v.here() {
		return v.reload(ctx)
	}
	return v.awaitContent(ctx)
}

func (v *visit) reload(ctx context.Context) error {
	if err := v.Load(ctx, v.place.String()); err != nil {
		return err
	}
	v.tab.stale = false
	return v.awaitContent(ctx)
}

func (v *visit) here() bool { return v.place.shownAt(v.URL) }

// awaitContent waits for a conversation's history, or for a new chat's editor. An
// empty page proves nothing, since its parts arrive seconds apart.
func (v *visit) awaitContent(ctx context.Context) error {
	if _, err := v.Until(ctx, max(v.options.LoadTimeout, time.Minute), func() bool { return !v.Loading }); err != nil {
		return err
	}
	saved := v.place.conversation() != ""
	ready, err := v.until(ctx, v.options.LoadTimeout, func() bool {
		return saved && v.HasHistory || !saved && v.Editors == 1 || v.Notices.RateLimit != ""
	})
	switch {
	case err != nil:
		return err
	case !ready && v.Editors != 1:
		return v.composerMissing()
	case !ready:
		return v.conversationMissing("no messages appeared in")
	case saved && !v.HasHistory:
		return refusal(v.Notices)
	}
	return v.Reveal(ctx, v.reactionTime())
}

// until waits for a condition while the page stays usable and in its place.
func (v *visit) until(ctx context.Context, limit time.Duration, condition func() bool) (bool, error) {
	for deadline := time.Now().Add(limit); ; {
		met, err := v.Until(ctx, time.Until(deadline), func() bool { return v.blocked() != nil || !v.here() || condition() })
		if !met || v.blocked() == nil && v.here() {
			return met, err
		}
		if err := v.checkPlace(ctx); err != nil {
			return false, err
		}
	}
}

// checkPlace returns an error if the page is blocked or has moved.
func (v *visit) checkPlace(ctx context.Context) error {
	// Some challenges and redirects pass by themselves.
	stays, err := v.Holds(ctx, 4*v.options.Settle, func() bool { return v.blocked() != nil })
	switch {
	case err != nil:
		return err
	case stays:
		return v.blocked()
	case !v.here():
		return errMoved
	}
	return nil
}

// blocked returns the error for a sign-in page or a challenge, which only a person may get past.
func (v *visit) blocked() error {
	shown, sameSite := v.place.sameSite(v.URL)
	switch {
	case v.Challenge:
		return needsPerson(CodeChallenge, "the site shows a bot challenge", "run `cueline login`, answer it in the window, then try again")
	case v.SignIn, sameSite && strings.HasPrefix(shown.url.Path, "/auth/"), !sameSite && strings.HasPrefix(shown.url.Scheme, "http"):
		return needsPerson(CodeSignInRequired, "the browser is not signed in to "+v.place.url.Host, "run `cueline login`, sign in, then try again")
	}
	return nil
}

// reactionTime is how long the page is watched for a reaction that may not come.
func (v *visit) reactionTime() time.Duration { return v.options.Settle / 4 }

// clickTimeout is how long the page may take to follow a click or a key that should have an effect.
func (v *visit) clickTimeout() time.Duration { return max(4*v.options.Settle, time.Second) }

func (v *visit) composerMissing() error {
	message := "the page has no editor of a known layout"
	if v.Editors > 1 {
		message = fmt.Sprintf("the page has %d editors where one is expected", v.Editors)
	}
	return needsPerson(CodeComposerMissing, message, fixSelectors)
}

func (v *visit) conversationMissing(what string) error {
	return needsPerson(CodeConversationMissing, what+" "+v.place.String(),
		"check that this account can open it; if it is gone, continue the run in a new conversation")
}

func (v *visit) dialogOpen() error {
	return needsPerson(CodeDialogOpen, fmt.Sprintf("the page shows a dialog: %q", v.Dialog), "answer it in the browser, then continue the run")
}
