package openaiapi

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"

	"github.com/cueline-go/cueline/controller"
)

// The codes of the API's errors. Package openai exports them.
const (
	CodeConfig      controller.Code = "OPENAI_CONFIG_INVALID"
	CodeKeyRejected controller.Code = "OPENAI_KEY_REJECTED"
	CodeQuotaSpent  controller.Code = "OPENAI_QUOTA_SPENT"
	CodeRateLimited controller.Code = "OPENAI_RATE_LIMITED"
	CodeUnavailable controller.Code = "OPENAI_UNAVAILABLE"
	CodeContextFull controller.Code = "OPENAI_CONTEXT_FULL"
	CodeRejected    controller.Code = "OPENAI_REQUEST_REJECTED"
	CodeCutOff      controller.Code = "OPENAI_REPLY_CUT_OFF"
	CodeRefused     controller.Code = "OPENAI_REPLY_REFUSED"
	CodeEmpty       controller.Code = "OPENAI_REPLY_EMPTY"
	CodeUpload      controller.Code = "OPENAI_UPLOAD_REFUSED"
)

// NeedsPerson makes an error that pauses the run.
func NeedsPerson(code controller.Code, message, next string) *controller.Error {
	return &controller.Error{Code: code, Message: message, Next: next, Err: controller.ErrNeedsPerson}
}

// TryLater makes an error that the run waits out.
func TryLater(code controller.Code, message string) *controller.Error {
	return &controller.Error{Code: code, Message: message, Next: "continue the run later", Err: controller.ErrTryLater}
}

// ReplyFailed makes an error after which the run asks again, twice at most. It
// also suits a failure that may have been billed.
func ReplyFailed(code controller.Code, message string) *controller.Error {
	return &controller.Error{Code: code, Message: message, Next: "continue the run, perhaps with another model", Err: controller.ErrReplyFailed}
}

// Overflow reports a request that is more than the model takes. A conversation's
// first prompt overflows by itself, so that error is also ErrPromptTooLong.
func (r Request) Overflow(message, next string) error {
	kind := controller.ErrConversationFull
	if len(r.History) == 0 {
		kind = errors.Join(controller.ErrPromptTooLong, kind)
	}
	if len(r.Turn.Uploads)+len(r.Turn.EarlierUploads) > 0 {
		next += ", or start a run with smaller uploads"
	}
	return &controller.Error{Code: CodeContextFull, Message: message, Next: next, Err: kind}
}

// Describe words a server's error with the credentials masked.
func (s Settings) Describe(e *ServerError) string { return e.describe(s.mask) }

// Explain says what the failure of a request means for the run.
func (r Request) Explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if explained, ok := errors.AsType[*controller.Error](err); ok {
		return explained
	}
	if refusal, ok := errors.AsType[*ServerError](err); ok {
		return r.explainRefusal(refusal)
	}
	return r.explainTransport(err)
}

// statusOriginTimeout is Cloudflare's form of a gateway timeout.
const statusOriginTimeout = 524

func (r Request) explainRefusal(e *ServerError) error {
	message := r.Describe(e)
	later := func(code controller.Code) error {
		err := TryLater(code, message)
		err.RetryAfter = e.RetryAfter
		return err
	}
	switch retry := e.header.Get("X-Should-Retry"); {
	case e.Status == http.StatusUnauthorized, e.Says("api key not valid"): // Gemini's comes with 400
		return NeedsPerson(CodeKeyRejected, message, "set OPENAI_API_KEY to a valid key, then continue the run")
	case e.Status == http.StatusPaymentRequired && e.RetryAfter > 0: // OpenRouter: the credit is held by other requests
		return later(CodeRateLimited)
	case e.Status == http.StatusPaymentRequired,
		e.Says("insufficient_quota", "billing_not_active", "billing_hard_limit", "spend_limit", "credit balance is too low", "insufficient balance"):
		return NeedsPerson(CodeQuotaSpent, message, "add credit, or continue the run with another controller")
	case e.Overflows():
		return r.Overflow(message, "use a model or an account that takes larger requests")
	case e.Says("content_filter", "content_policy", "invalid_prompt", "policy_violation", "bio_policy"):
		return NeedsPerson(CodeRefused, message, "a content filter refused the prompt: continue the run with --new-conversation, or with another controller")
	case e.Says("requires more system memory", "unable to load model", "error loading model", "failed to load model"):
		return NeedsPerson(CodeRejected, message, "free some memory or choose a model that the server can load, then continue the run")
	case retry == "false", e.Status == http.StatusNotImplemented, e.Status == http.StatusHTTPVersionNotSupported:
	case e.Status == http.StatusTooManyRequests:
		return later(CodeRateLimited)
	case e.Status == http.StatusGatewayTimeout, e.Status == statusOriginTimeout:
		return ReplyFailed(CodeUnavailable, message) // the model may have worked all that time
	case retry == "true", e.Status == http.StatusRequestTimeout, e.Status == http.StatusConflict, e.Status >= http.StatusInternalServerError:
		return later(CodeUnavailable)
	}
	return NeedsPerson(CodeRejected, message, r.adviceFor(e))
}

func (r Request) adviceFor(e *ServerError) string {
	switch {
	case r.Effort != "" && e.Says("effort", "reasoning"):
		return "continue the run with another --effort, or none"
	case r.MaxOutputTokens > 0 && e.Says("max_output_tokens", "max_completion_tokens", "max_tokens"):
		return "continue the run with another --max-output-tokens, or none"
	case e.Says("v1/responses", "responses api", "not a chat model"):
		return "check --api: some models are served by only one of chat and responses"
	case e.Says("background"):
		return "continue the run with --no-store, which needs no background mode"
	case len(r.Turn.Uploads)+len(r.Turn.EarlierUploads) > 0 && e.Says("image", "file"):
		return "continue the run with a model that takes the uploaded files"
	}
	return "check the model and the base URL, then continue the run; if the conversation is too long, add --new-conversation"
}

// wsaECONNREFUSED is what Windows reports. Its syscall.ECONNREFUSED is a number
// that Go made up.
const wsaECONNREFUSED = syscall.Errno(10061)

func (r Request) explainTransport(err error) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err // its own text has the URL, whose query may hold a key
	}
	message := r.mask(err.Error())
	socket, _ := errors.AsType[*net.OpError](err)
	lookup, _ := errors.AsType[*net.DNSError](err)
	switch {
	case is[*tls.CertificateVerificationError](err):
		return NeedsPerson(CodeUnavailable, message, "check the base URL, or make this machine trust the server's certificate, then continue the run")
	case errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, wsaECONNREFUSED),
		// Later in a conversation the name was right, so the network is down.
		lookup != nil && lookup.IsNotFound && len(r.History) == 0 && r.Turn.Address == "":
		return NeedsPerson(CodeUnavailable, message, "check the base URL and that the server is running, then continue the run")
	case errors.Is(err, errNotAPI), errors.Is(err, http.ErrSchemeMismatch), is[tls.RecordHeaderError](err),
		socket != nil && socket.Op == "remote error", // a TLS alert
		strings.Contains(message, "must match the configured base URL"), strings.Contains(message, "redirects"),
		strings.Contains(message, "malformed HTTP"):
		return NeedsPerson(CodeRejected, message, "check the base URL, which usually ends in /v1, then continue the run")
	case strings.Contains(message, "invalid header field"):
		return NeedsPerson(CodeConfig, message, "remove the stray character from OPENAI_API_KEY or OPENAI_CUSTOM_HEADERS, then continue the run")
	case errors.Is(err, context.DeadlineExceeded) && socket == nil:
		return ReplyFailed(CodeUnavailable, "the reply did not arrive within the time limit of a request")
	case errors.Is(err, ErrBrokeOff), is[*http.MaxBytesError](err):
		return ReplyFailed(CodeUnavailable, message)
	}
	return TryLater(CodeUnavailable, message)
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
