package main

import (
	"context"
	"slices"
	"time"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/chatgpt"
	"github.com/cueline-go/cueline/adapters/chatgpt/chatgpttest"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/controller"
)

// openBrowser puts the script behind a real page if it can, and otherwise behind
// the fake browser.
func openBrowser(ctx context.Context, steps script, chrome, profile string) (_ cueline.BrowserAdapter, closeBrowser func()) {
	browser, closeBrowser, err := openStandIn(ctx, steps, chrome, profile)
	if err == nil {
		say("browser", "headless Chromium, typing into a local stand-in for the ChatGPT page")
		return scripted{browser}, closeBrowser
	}
	say("browser", "the fake one, in memory, since Chromium did not start:\n"+err.Error())
	reply := func(ctx context.Context, turn cueline.Turn) (string, error) {
		return steps.reply(ctx, turn.Prompt)
	}
	return scripted{fake.NewBrowser(slices.Repeat([]fake.Step{reply}, len(steps)+1)...)}, func() {}
}

func openStandIn(ctx context.Context, steps script, chrome, profile string) (_ *chatgpt.Browser, closeBoth func(), _ error) {
	site, err := chatgpttest.NewServer(chatgpttest.Options{Respond: func(ctx context.Context, prompts []string) (string, error) {
		return steps.reply(ctx, prompts[len(prompts)-1])
	}})
	if err != nil {
		return nil, nil, err
	}
	browser, err := chatgpt.New(chatgpt.Options{URL: site.URL, Executable: chrome, ProfileDir: profile, Headless: true, Settle: 300 * time.Millisecond})
	if err != nil {
		site.Close()
		return nil, nil, err
	}
	closeBoth = func() {
		browser.Close()
		site.Close()
	}
	if err := browser.Ready(ctx); err != nil {
		closeBoth()
		return nil, nil, err
	}
	return browser, closeBoth, nil
}

// scripted keeps the receipt honest: the stand-in's page names a model, and none
// took part.
type scripted struct{ cueline.BrowserAdapter }

func (scripted) Describe() controller.AdapterInfo { return controller.AdapterInfo{Name: "script"} }

func (s scripted) Await(ctx context.Context, turn cueline.Turn) (cueline.Reply, error) {
	reply, err := s.BrowserAdapter.Await(ctx, turn)
	return cueline.Reply{Text: reply.Text}, err
}
