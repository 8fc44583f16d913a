package cli

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/cueline-go/cueline/adapters/openai"
	"github.com/cueline-go/cueline/adapters/plan"
	"github.com/cueline-go/cueline/internal/cli/settings"
)

const routes = `How should cueline reach a model?

  1  The ChatGPT page   needs Chrome and a sign-in; uses your chat messages;
                        automating the site may break its terms
  2  Your ChatGPT plan  needs Plus or Pro; OpenAI's own sign-in, a preview;
                        uses your Codex allowance
  3  An API key         needs OPENAI_API_KEY; billed by OpenAI
  4  Copy and paste     needs nothing; you carry each message to any chat

`

// isSetUp reports whether the person has chosen a controller, or has used the page.
func (a *app) isSetUp(chosen settings.Choices) bool {
	return chosen["controller"].Source != settings.FromDefault || exists(filepath.Join(a.options.Home, "browser")) ||
		slices.ContainsFunc(settings.All(), func(s settings.Setting) bool {
			return slices.Equal(s.Controllers, []string{"chatgpt"}) && chosen[s.Name].Source != settings.FromDefault
		})
}

// chooseRoute asks a person with nothing set up how to reach a model, and sets that up.
// Their answer is saved only once it works.
func (a *app) chooseRoute(ctx context.Context, o *runSpec) error {
	if !a.interactive() || a.json || a.isSetUp(o.Chosen) {
		return nil
	}
	var name string
	for question := routes; name == ""; question = "" {
		answer, err := a.ask(ctx, question+"Choose 1, 2, 3 or 4: ")
		if err != nil {
			return err
		}
		name = map[string]string{"1": "chatgpt", "2": "plan", "3": "openai", "4": "relay"}[answer]
	}
	o.Chosen["controller"] = settings.Choice{Value: name, Source: settings.FromUser}
	if err := a.setUpRoute(ctx, o); err != nil {
		return err
	}
	if err := save(settings.OfUser(a.options.Home), "controller", name); err != nil {
		return err
	}
	a.err.Println("Saved. To change it: cueline config set controller NAME\n\n")
	return nil
}

func (a *app) setUpRoute(ctx context.Context, o *runSpec) error {
	switch o.controller() {
	case "chatgpt":
		return a.loginToPage(ctx, o.Chosen)
	case "plan":
		if _, err := planFor(*o); err == nil || coded(err).Code != plan.CodeSignedOut {
			return err
		}
		return a.loginToPlan(ctx, false)
	case "openai":
		return a.setUpKey(ctx, o)
	}
	return nil
}

func (a *app) setUpKey(ctx context.Context, o *runSpec) error {
	o.recordBaseURL()
	options := openaiOptions(o.Chosen)
	options.Model = "any" // so that a missing key is named before the question
	if _, err := openai.New(options); err != nil {
		return err
	}
	for o.Chosen.Value("model") == "" {
		model, err := a.ask(ctx, "Which model? Type its name, such as gpt-6.2-sol: ")
		if err != nil {
			return err
		}
		o.Chosen["model"] = settings.Choice{Value: model, Source: settings.FromUser}
	}
	return save(settings.OfUser(a.options.Home), "model", o.Chosen.Value("model"))
}
