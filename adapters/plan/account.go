package plan

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/cueline-go/cueline/adapters/internal/openaiapi"
	"github.com/cueline-go/cueline/adapters/plan/internal/signin"
)

// UsageURL is where a user sees the plan's allowance, and limits cueline's share.
const UsageURL = "https://chatgpt.com/settings/usage"

// An Account is who is signed in.
type Account struct {
	Email string
}

// Account says who is signed in, or why no turn could be sent. It makes no
// request, so it does not know of a sign-in that was ended in ChatGPT's settings.
func (b *Browser) Account() (Account, error) {
	session, err := b.store.Load()
	if err != nil {
		return Account{}, explainSession(context.Background(), err)
	}
	return Account{Email: session.Email}, nil
}

// LoginOptions configure [Browser.Login].
type LoginOptions struct {
	// Show is required. It prints or opens the address at which the person signs in,
	// and returns without waiting for them. The browser must run on this machine, or
	// have the port in the address's redirect_uri forwarded to it.
	Show func(url string) error
	// NewAccount signs in to another account or workspace than the last one.
	NewAccount bool
	// Issuer and BaseURL replace OpenAI's sign-in service and API, for tests. The
	// defaults are CUELINE_PLAN_ISSUER and CUELINE_PLAN_BASE_URL, else OpenAI's. Both
	// are saved with the tokens, which are never sent anywhere else.
	Issuer, BaseURL string
}

// Login signs in through the person's own browser, and saves the tokens for every
// process that shares the home. It waits up to 15 minutes for the person.
func (b *Browser) Login(ctx context.Context, opts LoginOptions) (Account, error) {
	if opts.Show == nil {
		return Account{}, errors.New("plan: LoginOptions.Show is nil")
	}
	session, err := b.store.Login(ctx, signin.Login{
		Issuer:     cmp.Or(opts.Issuer, os.Getenv("CUELINE_PLAN_ISSUER"), "https://auth.openai.com"),
		BaseURL:    cmp.Or(opts.BaseURL, os.Getenv("CUELINE_PLAN_BASE_URL"), openaiapi.DefaultBaseURL),
		NewAccount: opts.NewAccount, Show: opts.Show,
	})
	next := "run `cueline login --plan` again"
	switch {
	case err == nil:
		b.defaultModel.Store(nil)
		return Account{Email: session.Email}, nil
	case ctx.Err() != nil, errors.Is(err, signin.ErrNotAllowed):
		return Account{}, explainSession(ctx, err)
	case errors.Is(err, signin.ErrOtherAccount):
		next = "to change accounts, run `cueline login --plan --new-account`"
	case errors.Is(err, signin.ErrNotEligible):
		next = "check the account's plan and try again, or choose another account with `cueline login --plan --new-account`"
	}
	return Account{}, openaiapi.NeedsPerson(CodeLoginFailed, err.Error(), next)
}

// Logout revokes the tokens and deletes them, and reports whether there were any.
// If OpenAI does not confirm the revocation they are still deleted, and the error
// has the code [CodeNotRevoked].
func (b *Browser) Logout(ctx context.Context) (signedIn bool, err error) {
	signedIn, err = b.store.Logout(ctx)
	switch {
	case errors.Is(err, signin.ErrNotRevoked):
		err = openaiapi.NeedsPerson(CodeNotRevoked, err.Error(), "disconnect cueline in ChatGPT's settings, under Security and login")
	case err != nil:
		err = explainSession(ctx, err)
	}
	return signedIn, err
}
