package cli

import (
	"context"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/relay"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/view"
	"github.com/cueline-go/cueline/internal/display"
)

// A preview is what context --json prints.
type preview struct {
	Prompt     string                   `json:"prompt"`
	Characters int                      `json:"characters"`
	Parts      []controller.ContextPart `json:"parts"`
	Gates      []controller.Gate        `json:"gates,omitempty"`
	Warnings   []string                 `json:"warnings,omitempty"`
}

func (a *app) contextCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "context [flags] REQUEST",
		Short: "Show the first prompt that a request would send, and why each file is in it",
		Long: `Show the first prompt that a request would send, without starting a run. The
prompt goes to standard output, and the reason for each part to standard error.
The checks do run, since their output is part of the prompt.`,
		Example:           `  cueline context --include 'docs/*.md' "Fix the parser." > /dev/null`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	f := newRunFlags(cmd)
	f.StringVarP(&f.file, "file", "f", "", "read the request from `FILE`")
	f.hide("commit", "setup", "notify")
	cmd.RunE = a.action(func(ctx context.Context, args []string) error {
		o, err := a.startSpec(cmd, f, args)
		if err != nil {
			return err
		}
		a.preferPlainEvidence(&o, nil)
		opts := o.options(a.options)
		browser, release := describerFor(ctx, o)
		defer release()
		opts.Browser = browser
		state, err := cueline.Preview(ctx, o.Request, opts)
		if err != nil {
			return err
		}
		prompt := state.Turn.Prompt
		if a.json {
			return a.out.PrintJSON(preview{prompt, utf8.RuneCountInString(prompt), append([]controller.ContextPart{}, state.Context...), state.Gates, state.Warnings})
		}
		a.printPrompt(prompt)
		a.err.Print("\n" + view.Notices(a.err, nil, state.Warnings))
		view.PrintContext(a.err, state.Context)
		if state.Policy.Context != cueline.ContextAuto {
			a.err.Println("No code was chosen for this prompt; --context auto does that.")
		}
		a.err.Println("The prompt has " + display.Count(utf8.RuneCountInString(prompt), "character") + ". Nothing was sent.")
		return nil
	})
	return a.withJSON(cmd)
}

// describerFor returns an adapter that tells a preview how large a prompt may be. A
// controller that is not set up yet is taken for any chat.
func describerFor(ctx context.Context, o runSpec) (_ cueline.BrowserAdapter, release func()) {
	o.Resume = true // so that no page is opened
	browser, release, err := browserFor(ctx, o, watcher{warn: func(string) {}})
	if err != nil {
		return anyChat{relay.New(relay.Options{})}, func() {}
	}
	return browser, release
}

type anyChat struct{ cueline.BrowserAdapter }

func (anyChat) Describe() controller.AdapterInfo {
	return controller.AdapterInfo{Name: "preview", PromptBudget: controller.ChatPromptBudget, PlainEvidence: true}
}
