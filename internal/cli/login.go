package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline/adapters/plan"
	"github.com/cueline-go/cueline/internal/cli/settings"
	"github.com/cueline-go/cueline/internal/display"
)

func (a *app) loginCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "login",
		Short: "Sign in to ChatGPT, once",
		Long: `Sign in to the ChatGPT page, once, in a browser profile that only cueline uses.

With --plan, use Sign in with ChatGPT instead, in your own browser. That is for
--controller plan, which draws on the Codex allowance of a Plus or Pro plan.`,
	}
	toPlan := cmd.Flags().Bool("plan", false, "sign in for --controller plan")
	newAccount := cmd.Flags().Bool("new-account", false, "with --plan, choose another account or workspace than last time")
	pageSetting := func(s settings.Setting) bool {
		return len(s.Controllers) == 1 && s.Serves("chatgpt") && s.Name != "headless"
	}
	return a.withChoices(cmd, pageSetting, func(ctx context.Context, chosen settings.Choices) error {
		name, login := "chatgpt", func() error { return a.loginToPage(ctx, chosen) }
		if *toPlan {
			name, login = "plan", func() error { return a.loginToPlan(ctx, *newAccount) }
		} else if *newAccount {
			return misusef("--new-account is for --plan; on the page, sign out and in again")
		}
		if err := login(); err != nil {
			return err
		}
		if chosen.Value("controller") == name {
			a.out.Println(`Signed in. Start a run with: cueline run "REQUEST"`)
		} else {
			a.out.Printf("Signed in. Start a run with: cueline run --controller %[1]s \"REQUEST\"\nTo use it for every run: cueline config set controller %[1]s\n", name)
		}
		return nil
	})
}

func (a *app) loginToPlan(ctx context.Context, newAccount bool) error {
	browser, err := plan.New(plan.Options{Home: a.options.Home})
	if err != nil {
		return err
	}
	account, err := browser.Login(ctx, plan.LoginOptions{NewAccount: newAccount, Show: func(address string) error {
		a.err.Println("Open this address in a browser on this machine, and continue with ChatGPT:\n\n" + display.Line(address) + "\n\n")
		return nil
	}})
	if err == nil {
		a.err.Println("cueline now uses the ChatGPT plan of " + display.Line(account.Email) + ". See and limit what it uses at " + plan.UsageURL)
	}
	return err
}

func (a *app) logoutCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "logout",
		Short: "End the sign-in of login --plan",
		Long: `Revoke the tokens of "cueline login --plan", and delete them. To sign out of the
ChatGPT page, run "cueline login" and sign out in its window.`,
		Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			browser, err := plan.New(plan.Options{Home: a.options.Home})
			if err != nil {
				return err
			}
			signedIn, err := browser.Logout(ctx)
			switch {
			case err != nil:
				return err
			case signedIn:
				a.out.Println("Signed out of the ChatGPT plan. Its tokens are revoked and deleted.")
			default:
				a.out.Println("No ChatGPT plan is signed in.")
			}
			return nil
		}),
	}
}
