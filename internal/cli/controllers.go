package cli

import (
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/command"
	"github.com/cueline-go/cueline/adapters/openai"
	"github.com/cueline-go/cueline/adapters/plan"
	"github.com/cueline-go/cueline/adapters/relay"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/argv"
	"github.com/cueline-go/cueline/internal/cli/settings"
	"github.com/cueline-go/cueline/internal/secret"
)

// An asker gets a turn's reply from the person at the terminal.
type asker func(context.Context, cueline.Turn) (string, error)

// browserFor returns the chosen controller, or says why it could not answer. For a
// new run it first sees that the controller is ready, so that none is created in vain.
func browserFor(ctx context.Context, o runSpec, seen watcher) (_ cueline.BrowserAdapter, release func(), err error) {
	var browser cueline.BrowserAdapter
	switch o.controller() {
	case "command":
		words, _ := argv.Split(o.Chosen.Value("controller-cmd"))
		if len(words) == 0 {
			return nil, nil, misusef(`the command controller needs --controller-cmd "PROGRAM ARGS"`)
		}
		browser, err = command.New(command.Options{Argv: words, Dir: o.Dir})
	case "openai":
		browser, err = openai.New(openaiOptions(o.Chosen))
	case "plan":
		browser, err = planFor(o)
	case "relay":
		browser = relay.New(relay.Options{Ask: seen.ask})
	default:
		return pageFor(ctx, o, seen.warn)
	}
	return browser, func() {}, err
}

func openaiOptions(chosen settings.Choices) openai.Options {
	tokens, _ := strconv.ParseInt(chosen.Value("max-output-tokens"), 10, 64) // an empty value gives zero
	return openai.Options{
		Model: chosen.Value("model"), BaseURL: chosen.Value("base-url"), API: openai.API(chosen.Value("api")),
		NoStore: chosen.On("no-store"), Effort: chosen.Value("effort"), MaxOutputTokens: tokens,
	}
}

func planFor(o runSpec) (*plan.Browser, error) {
	browser, err := plan.New(plan.Options{Model: o.Chosen.Value("model"), Effort: o.Chosen.Value("effort")})
	if err == nil && !o.Resume {
		_, err = browser.Account()
	}
	return browser, err
}

// maskPlanTokens returns a function that masks the tokens of a plan's sign-in, which a
// job could print whichever controller the run has.
func maskPlanTokens(home string) (func(string) string, error) {
	signIn, err := plan.New(plan.Options{Home: home})
	if err != nil {
		return nil, err
	}
	return func(text string) string {
		for _, token := range signIn.Secrets() {
			text = strings.ReplaceAll(text, token, secret.Masked)
		}
		return text
	}, nil
}

// A responseCanceler stands in for the openai controller wherever a run is steered and
// not driven. Cancelling a run that has no driver then also stops its background
// response, which would go on at the user's cost.
type responseCanceler struct{ app *app }

func (responseCanceler) Describe() controller.AdapterInfo {
	return controller.AdapterInfo{Name: "openai"}
}

func (responseCanceler) Send(context.Context, cueline.Turn) (cueline.Delivery, error) {
	return cueline.Delivery{}, controller.ErrNeedsPerson
}

func (responseCanceler) Await(context.Context, cueline.Turn) (cueline.Reply, error) {
	return cueline.Reply{}, controller.ErrNeedsPerson
}

func (c responseCanceler) CancelTurn(ctx context.Context, turn cueline.Turn) error {
	err := c.cancel(ctx, turn)
	if err != nil {
		c.app.warn("the model may still be working on run " + turn.RunID + ", at your cost, since its reply could not be cancelled: " + coded(err).Message)
	}
	return err
}

func (c responseCanceler) cancel(ctx context.Context, turn cueline.Turn) error {
	run, err := cueline.LoadState(ctx, turn.RunID, c.app.options)
	if err != nil {
		return err
	}
	o, err := c.app.specFor(newRunFlags(&cobra.Command{}), run)
	if err != nil {
		return err
	}
	browser, err := openai.New(openaiOptions(o.Chosen))
	if err != nil {
		return err
	}
	return browser.CancelTurn(ctx, turn)
}
