package openai

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"time"

	sdk "github.com/openai/openai-go/v3"

	"github.com/cueline-go/cueline/controller"
)

// The codes of this adapter's errors.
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
)

func needsPerson(code controller.Code, message, next string) error {
	return &controller.Error{Code: code, Message: message, Next: next, Err: controller.ErrNeedsPerson}
}

// scrub masks the key. One too short to be a secret is a local server's
// placeholder, such as "ollama", and masking it would mangle ordinary words.
func (b *Browser) scrub(text string) string {
	if len(b.key) < 8 {
		return text
	}
	return strings.ReplaceAll(text, b.key, "["+keyEnv+"]")
}

// requestError classifies a failed request. It never wraps the SDK's error, which
// holds the request and so the key.
func (b *Browser) requestError(response *http.Response, err error) error {
	const checkServer = "check the base URL and that the server is running, then continue the run"
	if errors.Is(err, syscall.ECONNREFUSED) {
		return needsPerson(CodeUnavailable, b.scrub(err.Error()), checkServer)
	}
	if response == nil || errors.Is(err, io.ErrUnexpectedEOF) {
		return &controller.Error{Code: CodeUnavailable, Message: b.scrub(err.Error()), Next: checkServer, Err: controller.ErrTryLater}
	}
	// Servers differ in the shape of an error, so its whole body is searched.
	raw, _ := io.ReadAll(response.Body)
	body := cmp.Or(string(raw), err.Error())
	said := body
	if api, ok := errors.AsType[*sdk.Error](err); ok {
		said = cmp.Or(api.Message, body)
	}
	message := fmt.Sprintf("the server answered %d: %.500q", response.StatusCode, b.scrub(said))
	later := func(code controller.Code) error {
		return &controller.Error{Code: code, Message: message, Next: "continue the run later", RetryAfter: retryAfter(response.Header), Err: controller.ErrTryLater}
	}
	switch status, retry := response.StatusCode, response.Header.Get("X-Should-Retry"); {
	case status == http.StatusUnauthorized:
		return needsPerson(CodeKeyRejected, message, "set "+keyEnv+" to a valid key, then continue the run")
	case status == http.StatusPaymentRequired, strings.Contains(body, "insufficient_quota"):
		return needsPerson(CodeQuotaSpent, message, "add credit, or continue the run with another controller")
	case strings.Contains(body, "context_length_exceeded"), strings.Contains(body, "exceed_context_size_error"), strings.Contains(body, "maximum context length"):
		return &controller.Error{Code: CodeContextFull, Message: message, Next: "use a model with a larger context", Err: controller.ErrConversationFull}
	case retry == "false":
	case status == http.StatusTooManyRequests:
		return later(CodeRateLimited)
	case retry == "true", status == http.StatusRequestTimeout, status == http.StatusConflict, status >= http.StatusInternalServerError:
		return later(CodeUnavailable)
	}
	return needsPerson(CodeRejected, message, "check the model and the base URL, then continue the run")
}

// retryAfter reads the headers that the SDK's own retries read, in their order.
func retryAfter(header http.Header) time.Duration {
	const longest = 365 * 24 * time.Hour
	read := func(name string, unit time.Duration) time.Duration {
		if n, _ := strconv.ParseFloat(header.Get(name), 64); n > 0 {
			return time.Duration(min(n*float64(unit), float64(longest)))
		}
		return 0
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return cmp.Or(read("Retry-After-Ms", time.Millisecond), max(time.Until(date), 0))
	}
	return cmp.Or(read("Retry-After-Ms", time.Millisecond), read("Retry-After", time.Second))
}

// replyError says why a completion is no whole reply. The model is shown the message.
func (b *Browser) replyError(completion *sdk.ChatCompletion) error {
	failed := func(code controller.Code, message string) error {
		return &controller.Error{Code: code, Message: message, Next: "continue the run, perhaps with another model", Err: controller.ErrReplyFailed}
	}
	if completion == nil || len(completion.Choices) == 0 {
		return failed(CodeEmpty, "the server's answer held no reply")
	}
	switch choice := completion.Choices[0]; {
	case choice.FinishReason == "length":
		return failed(CodeCutOff, "the reply was cut off at the length limit, so it must be shorter")
	case choice.FinishReason == "content_filter":
		return failed(CodeRefused, "a content filter withheld the reply")
	case choice.Message.Refusal != "":
		return failed(CodeRefused, fmt.Sprintf("the model refused: %.500q", b.scrub(choice.Message.Refusal)))
	case strings.TrimSpace(choice.Message.Content) == "":
		return failed(CodeEmpty, "the reply had no text")
	}
	return nil
}
