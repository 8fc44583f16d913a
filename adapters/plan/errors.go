package plan

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"time"

	"github.com/cueline-go/cueline/adapters/internal/openaiapi"
	"github.com/cueline-go/cueline/adapters/plan/internal/signin"
	"github.com/cueline-go/cueline/controller"
)

// The codes of this adapter's own errors. A fault that is not particular to a plan,
// such as a full context, has a code of package openai.
const (
	CodeSignedOut      controller.Code = "PLAN_SIGNED_OUT"
	CodeNotAllowed     controller.Code = "PLAN_NOT_ALLOWED"
	CodeAllowanceSpent controller.Code = "PLAN_ALLOWANCE_SPENT"
	CodeLoginFailed    controller.Code = "PLAN_LOGIN_FAILED"
	CodeNotRevoked     controller.Code = "PLAN_NOT_REVOKED"
	CodeCredentials    controller.Code = "PLAN_CREDENTIALS_UNUSABLE"
)

const signIn = "run `cueline login --plan`"

// explainSession says why there is no token.
func explainSession(ctx context.Context, err error) error {
	switch _, distrusted := errors.AsType[*tls.CertificateVerificationError](err); {
	case ctx.Err() != nil:
		return ctx.Err()
	case distrusted:
		return openaiapi.NeedsPerson(openaiapi.CodeUnavailable, err.Error(), "make this machine trust the server's certificate, then try again")
	case errors.Is(err, signin.ErrSignedOut):
		return openaiapi.NeedsPerson(CodeSignedOut, err.Error(), signIn)
	case errors.Is(err, signin.ErrNotAllowed):
		return openaiapi.NeedsPerson(CodeNotAllowed, err.Error(), signIn+" and allow it, or use an API key with --controller openai")
	case errors.Is(err, signin.ErrUnavailable):
		return openaiapi.TryLater(openaiapi.CodeUnavailable, err.Error())
	}
	return openaiapi.NeedsPerson(CodeCredentials, err.Error(), "make sure that you own the folder and that its disk has room, then try again")
}

// explain says what a failed request means for the run.
func explain(ctx context.Context, request openaiapi.Request, err error) error {
	refusal, ok := errors.AsType[*openaiapi.ServerError](err)
	if !ok {
		return request.Explain(ctx, err)
	}
	switch message := request.Describe(refusal); {
	case refusal.Says("usage_limit_exceeded", "usage_limit_reached"):
		return allowanceSpent(message, refusal.RetryAfter)
	case refusal.Status == http.StatusUnauthorized, refusal.Says("subscription_sharing_invalid_user"):
		return openaiapi.NeedsPerson(CodeSignedOut, message, signIn+", then continue the run")
	case refusal.Status == http.StatusForbidden, refusal.Says("subscription_sharing_user_not_eligible"):
		return openaiapi.NeedsPerson(CodeNotAllowed, message, "check that the account has Plus or Pro and may use it from here, or continue the run with another controller")
	case refusal.Says("subscription_sharing_unsupported_capability"):
		return openaiapi.NeedsPerson(CodeNotAllowed, message, "continue the run with another --model or --effort, or with another controller")
	}
	return request.Explain(ctx, err)
}

// allowanceSpent gives a reset time only if the server did. The limit may be the
// plan's or the one that the user set for cueline, so none can be inferred.
func allowanceSpent(said string, resetsIn time.Duration) error {
	message, next := "the plan's allowance is spent, and OpenAI did not say until when", "see when it resets at "+UsageURL+", then continue the run"
	if resetsIn > 0 {
		message = "the plan's allowance is spent until " + time.Now().Add(resetsIn).Round(time.Second).Format("2006-01-02 15:04 MST")
		next = "continue the run then, or manage the usage at " + UsageURL
	}
	err := openaiapi.NeedsPerson(CodeAllowanceSpent, message+": "+said, next)
	err.RetryAfter = resetsIn
	return err
}
