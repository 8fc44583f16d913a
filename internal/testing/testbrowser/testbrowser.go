// Package testbrowser starts the Chromium in which tests use the dashboard.
package testbrowser

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/cdp"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/launcher/flags"

	"github.com/cueline-go/cueline/adapters/chatgpt/chatgpttest"
)

// Start starts the program with a scratch home. It reaches only loopback.
func Start(program, home string) (browser *rod.Browser, stop func(), err error) {
	chromium := launcher.New().Bin(program).Leakless(false).NoSandbox(os.Geteuid() == 0).
		UserDataDir(filepath.Join(home, "profile")).Env("HOME="+home, "PATH="+os.Getenv("PATH"))
	for _, arg := range chatgpttest.BrowserArgs() {
		name, value, _ := strings.Cut(strings.TrimPrefix(arg, "--"), "=")
		chromium.Set(flags.Flag(name), value)
	}
	address, err := chromium.Launch()
	if err != nil {
		return nil, nil, err
	}
	client, err := cdp.StartWithURL(context.Background(), address, nil)
	if err == nil {
		browser = rod.New().Client(acrossPages{client}).NoDefaultDevice()
		err = browser.Connect()
	}
	if err != nil {
		chromium.Kill()
		return nil, nil, err
	}
	return browser, func() {
		if browser.Close() != nil {
			chromium.Kill()
		}
		chromium.Cleanup()
	}, nil
}

// acrossPages lets a test look at a tab while it goes to another page. rod runs a script
// again if its page was already gone, but not if the page went while the script was on its way.
type acrossPages struct{ rod.CDPClient }

func (c acrossPages) Call(ctx context.Context, session, method string, params any) ([]byte, error) {
	result, err := c.CDPClient.Call(ctx, session, method, params)
	navigated := &cdp.Error{Code: cdp.ErrCtxDestroyed.Code, Message: "Inspected target navigated or closed"}
	if errors.Is(err, navigated) || errors.Is(err, cdp.ErrCtxDestroyed) {
		err = cdp.ErrCtxNotFound
	}
	return result, err
}
