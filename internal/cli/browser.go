package cli

import (
	"context"
	"runtime"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/chatgpt"
	"github.com/cueline-go/cueline/internal/cli/settings"
)

const attachWarning = "the browser of --attach is not protected: any program that can reach its debugging port, " +
	"including a job or a check, can use your ChatGPT account"

func pageFor(ctx context.Context, o runSpec, warn func(string)) (_ cueline.BrowserAdapter, release func(), _ error) {
	page, err := chatgpt.New(pageOptions(o.Chosen))
	if err != nil {
		return nil, nil, err
	}
	if o.Chosen.Value("attach") != "" {
		warn(attachWarning)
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
	switch {
	case chosen.Value("attach") != "":
		a.warn(attachWarning)
		a.err.Println("Opening ChatGPT in that browser. Sign in there.")
	case runtime.GOOS == "darwin":
		a.err.Println("Opening ChatGPT. Sign in there if it asks you to, and then quit that browser with Command-Q.")
	default:
		a.err.Println("Opening ChatGPT. Sign in there if it asks you to, and then close the window.")
	}
	return page.Login(ctx)
}
