package chatgpt

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cueline-go/cueline/adapters/chatgpt/internal/chrome"
	"github.com/cueline-go/cueline/controller"
)

// maxIdleTabs bounds the tabs kept for runs, whose end an adapter is never told of.
const maxIdleTabs = 8

// A tab is a run's tab, and what is remembered of it between calls. None of
// that is needed for a correct answer, since another process has none of it.
type tab struct {
	*chrome.Tab
	claim *chrome.Claim
	run   string // empty for a tab that no run has had yet

	sentID    string // the last turn that Send was pressed for
	sentAt    time.Time
	sentModel string

	stale       bool // it showed a fault, so it is reloaded before it is believed
	needsPerson bool
}

func (t *tab) discard() {
	t.Close()
	t.claim.Drop()
}

// Check reports whether a browser could be started, without starting one.
func (b *Browser) Check() error {
	if b.options.AttachURL != "" {
		return nil
	}
	_, err := b.config(b.start, b.options.Headless).Executable()
	if chrome.MayBeRunning(b.options.ProfileDir) && hasCode(err, CodeDisplayMissing) {
		return nil
	}
	return err
}

func hasCode(err error, code controller.Code) bool {
	coded, ok := errors.AsType[*controller.Error](err)
	return ok && coded.Code == code
}

func (b *Browser) config(site place, headless bool) chrome.Config {
	config := chrome.Config{Dir: b.options.ProfileDir, Headless: headless, Args: b.options.Args}
	if site.loopback() {
		config.Offline, config.Headless = true, headless || !chrome.HasDisplay()
		config.Args = append(chrome.OfflineArgs(site.url.Hostname()), config.Args...)
	}
	config.Executable = func() (string, error) {
		path, err := chrome.Find(b.options.Executable)
		if err != nil {
			return "", needsPerson(CodeBrowserMissing, "no browser was found: "+err.Error(),
				"install Chrome or Chromium, or give the path of one")
		}
		if !config.Headless && !chrome.HasDisplay() {
			return "", needsPerson(CodeDisplayMissing, "the browser needs a display, and neither DISPLAY nor WAYLAND_DISPLAY is set",
				"run this on a desktop or over `ssh -X`, attach to a browser that runs elsewhere, or use a controller that needs no browser")
		}
		return path, nil
	}
	return config
}

// connect returns the browser, and opens it if there is none or it has died.
func (b *Browser) connect(ctx context.Context, config chrome.Config) (*chrome.Browser, error) {
	select {
	case b.connecting <- struct{}{}:
		defer func() { <-b.connecting }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if b.chrome != nil {
		if b.chrome.Alive() {
			return b.chrome, nil
		}
		b.chrome.Detach()
	}
	var err error
	if b.options.AttachURL == "" {
		b.chrome, err = chrome.Open(ctx, config)
	} else if b.chrome, err = chrome.Attach(ctx, b.options.AttachURL); err == nil {
		b.options.Logger.WarnContext(ctx, "the attached browser is not protected: any program that can reach its debugging port can drive it")
	}
	return b.chrome, b.browserError(ctx, err)
}

// browserError adds a code and the next step to an error of starting or reaching the browser.
func (b *Browser) browserError(ctx context.Context, err error) error {
	next := "close any other browser that uses the profile " + b.options.ProfileDir + ", and try again"
	switch {
	case err == nil || ctx.Err() != nil || errors.Is(err, controller.ErrNeedsPerson):
		return err
	case errors.Is(err, chrome.ErrNoSandbox):
		next = "install the browser's sandbox (chromium-sandbox on Debian) or allow user namespaces, and try again"
	case b.options.AttachURL != "":
		next = "start the browser with --remote-debugging-port and a --user-data-dir of its own, and try again"
	}
	return needsPerson(CodeBrowserUnavailable, "the browser cannot be reached: "+err.Error(), next)
}

// disconnect closes the idle tabs and lets go of the browser. With keepVisible
// set, a tab that needs a person stays open, and so does its browser.
func (b *Browser) disconnect(keepVisible bool) error {
	b.connecting <- struct{}{}
	defer func() { <-b.connecting }()
	b.mu.Lock()
	browser, tabs := b.chrome, b.idle
	b.chrome, b.idle = nil, nil
	b.mu.Unlock()
	if browser == nil {
		return nil
	}
	var leave bool
	for _, t := range tabs {
		if keepVisible && t.needsPerson && t.Alive() {
			t.claim.Leave()
			leave = true
		} else {
			t.discard()
		}
	}
	if leave {
		browser.Detach()
		return nil
	}
	return browser.Close()
}

// take returns a tab for the run's use alone: its own, one that it left behind
// in another process, a spare one, or a new one.
func (b *Browser) take(ctx context.Context, browser *chrome.Browser, run string) (*tab, error) {
	if t := b.takeIdle(run); t != nil {
		return t, nil
	}
	if run != "" {
		if left, claim := browser.Adopt(ctx, b.options.ProfileDir, run); left != nil {
			return &tab{Tab: left, claim: claim, run: run, stale: true}, nil
		}
	}
	t := b.takeIdle("")
	if t == nil {
		opened, err := browser.NewTab(ctx)
		if err != nil {
			return nil, err
		}
		t = &tab{Tab: opened}
	}
	if t.run = run; run != "" {
		var err error
		if t.claim, err = t.Claim(b.options.ProfileDir, run); err != nil {
			b.options.Logger.WarnContext(ctx, "another process will not find this run's tab", "error", err)
		}
	}
	return t, nil
}

func (b *Browser) takeIdle(run string) *tab {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.idle = slices.DeleteFunc(b.idle, func(t *tab) bool {
		if t.Alive() || t.run != run {
			return false
		}
		t.claim.Leave() // Adopting it closes a crashed tab, and regains one that was only cut off.
		return true
	})
	i := slices.IndexFunc(b.idle, func(t *tab) bool { return t.run == run })
	if i < 0 {
		return nil
	}
	t := b.idle[i]
	b.idle = slices.Delete(b.idle, i, i+1)
	return t
}

func (b *Browser) release(t *tab) {
	b.mu.Lock()
	b.idle = append(b.idle, t)
	var oldest *tab
	if len(b.idle) > maxIdleTabs {
		oldest, b.idle = b.idle[0], b.idle[1:]
	}
	b.mu.Unlock()
	if oldest != nil {
		oldest.discard()
	}
}
