package cli

import (
	"context"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/chatgpt"
	"github.com/cueline-go/cueline/internal/cli/settings"
)

func pageFor(ctx context.Context, o runSpec) (_ cueline.BrowserAdapter, release func(), _ error) {
	page, err := chatgpt.New(pageOptions(o.Chosen))
	if err != nil {
		return nil, nil, err
	}
	if err = page.Check(); err == nil && !o.Resume {
		err = page.Ready(ctx)
	}
	if err != nil {
		page.Close()
		return nil, nil, err
	}
	return page, func() { page.Close() }, nil
}

func pageOptions(chosen settings.Choices) chatgpt.Options {
	return chatgpt.Options{
		URL: chosen.Value("chatgpt-url"), Model: chosen.Value("model"),
		Executable: chosen.Value("chrome"), AttachURL: chosen.Value("attach"),
		Headless: chosen.Value("headless") == "true", SelectorsFile: chosen.Value("selectors"),
	}
}

func (a *app) loginToPage(ctx context.Context, chosen settings.Choices) error {
	page, err := chatgpt.New(pageOptions(chosen))
	if err != nil {
		return err
	}
	defer page.Close()
	a.err.Println("Opening ChatGPT. Sign in there; the window closes by itself.")
	return page.Login(ctx)
}
