package cli

import (
	"context"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/chatgpt"
	"github.com/cueline-go/cueline/adapters/command"
	"github.com/cueline-go/cueline/adapters/openai"
	"github.com/cueline-go/cueline/adapters/relay"
	"github.com/cueline-go/cueline/internal/cli/argv"
	"github.com/cueline-go/cueline/internal/cli/settings"
)

// An asker gets a turn's reply from the person at the terminal.
type asker func(context.Context, cueline.Turn) (string, error)

// browserFor returns the chosen controller, or says why it could not answer. A
// new run first sees that the page is ready, so that it is never created in vain.
func browserFor(ctx context.Context, o runSpec, seen watcher) (_ cueline.BrowserAdapter, release func(), err error) {
	var browser cueline.BrowserAdapter
	switch o.Chosen.Value("controller") {
	case "command":
		words, _ := argv.Split(o.Chosen.Value("controller-cmd"))
		if len(words) == 0 {
			return nil, nil, misusef(`the command controller needs --controller-cmd "PROGRAM ARGS"`)
		}
		browser, err = command.New(command.Options{Argv: words, Dir: o.Dir})
	case "openai":
		browser, err = openai.New(openai.Options{Model: o.Chosen.Value("model"), BaseURL: o.Chosen.Value("base-url")})
	case "relay":
		browser = relay.New(relay.Options{Ask: seen.ask})
	default:
		return pageFor(ctx, o, seen.warn)
	}
	return browser, func() {}, err
}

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

func (a *app) loginCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "login",
		Short: "Sign in to ChatGPT, once, in cueline's own browser profile",
	}
	pageSetting := func(s settings.Setting) bool {
		return len(s.Controllers) == 1 && s.Serves("chatgpt") && s.Name != "headless"
	}
	return a.withChoices(cmd, pageSetting, func(ctx context.Context, chosen settings.Choices) error {
		page, err := chatgpt.New(pageOptions(chosen))
		if err != nil {
			return err
		}
		defer page.Close()
		switch {
		case chosen.Value("attach") != "":
			a.err.Println("Warning: " + attachWarning + ".\nOpening ChatGPT in that browser. Sign in there.")
		case runtime.GOOS == "darwin":
			a.err.Println("Opening ChatGPT. Sign in there if it asks you to, and then quit that browser with Command-Q.")
		default:
			a.err.Println("Opening ChatGPT. Sign in there if it asks you to, and then close the window.")
		}
		if err := page.Login(ctx); err != nil {
			return err
		}
		a.out.Println(`Signed in. Start a run with: cueline run "REQUEST"`)
		return nil
	})
}
