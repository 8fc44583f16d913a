package chatgpt

import (
	"errors"
	"fmt"

	"github.com/cueline-go/cueline/adapters/chatgpt/internal/page"
	"github.com/cueline-go/cueline/controller"
)

// Codes of the errors that a person must fix. Each wraps [controller.ErrNeedsPerson].
const (
	CodeOptionInvalid       controller.Code = "CHATGPT_OPTION_INVALID"
	CodeSelectorsInvalid    controller.Code = "CHATGPT_SELECTORS_INVALID"
	CodeBrowserMissing      controller.Code = "BROWSER_MISSING"
	CodeBrowserUnavailable  controller.Code = "BROWSER_UNAVAILABLE"
	CodeDisplayMissing      controller.Code = "DISPLAY_MISSING"
	CodeSignInRequired      controller.Code = "CHATGPT_SIGN_IN_REQUIRED"
	CodeChallenge           controller.Code = "CHATGPT_CHALLENGE"
	CodeDialogOpen          controller.Code = "CHATGPT_DIALOG_OPEN"
	CodeComposerMissing     controller.Code = "COMPOSER_MISSING"
	CodeSendButtonMissing   controller.Code = "SEND_BUTTON_MISSING"
	CodeForeignDraft        controller.Code = "CHATGPT_FOREIGN_DRAFT"
	CodePromptAltered       controller.Code = "CHATGPT_PROMPT_ALTERED"
	CodeUploadFailed        controller.Code = "CHATGPT_UPLOAD_FAILED"
	CodeConversationMissing controller.Code = "CHATGPT_CONVERSATION_MISSING"
	CodeChoiceRequired      controller.Code = "CHATGPT_CHOICE_REQUIRED"
	CodeModelUnavailable    controller.Code = "CHATGPT_MODEL_UNAVAILABLE"
	CodeModelMismatch       controller.Code = "CHATGPT_MODEL_MISMATCH"
	CodeResponseTimeout     controller.Code = "CHATGPT_RESPONSE_TIMEOUT"
)

// Codes of the errors that the driver deals with, within its bounds.
const (
	CodeNotSent          controller.Code = "CHATGPT_NOT_SENT"          // wraps [controller.ErrNotThere]
	CodeSendUnconfirmed  controller.Code = "CHATGPT_SEND_UNCONFIRMED"  // wraps [controller.ErrTryLater]
	CodeRateLimited      controller.Code = "CHATGPT_RATE_LIMITED"      // wraps [controller.ErrTryLater]
	CodeUnavailable      controller.Code = "CHATGPT_UNAVAILABLE"       // wraps [controller.ErrTryLater]
	CodeReplyFailed      controller.Code = "CHATGPT_REPLY_FAILED"      // wraps [controller.ErrReplyFailed]
	CodeReplyUnreadable  controller.Code = "CHATGPT_REPLY_UNREADABLE"  // wraps [controller.ErrReplyFailed]
	CodeConversationFull controller.Code = "CHATGPT_CONVERSATION_FULL" // wraps [controller.ErrConversationFull]
	CodePromptTooLong    controller.Code = "CHATGPT_PROMPT_TOO_LONG"   // wraps [controller.ErrPromptTooLong]
)

var errClosed = errors.New("chatgpt: the adapter is closed")

const (
	fixSelectors  = "run `cueline doctor --browser` to see what the page has, and fix the selector in a selectors file"
	continueLater = "continue the run later"
)

func failure(kind error, code controller.Code, message, next string) error {
	return &controller.Error{Code: code, Message: message, Next: next, Err: kind}
}

func needsPerson(code controller.Code, message, next string) error {
	return failure(controller.ErrNeedsPerson, code, message, next)
}

func badOption(message, next string) error { return needsPerson(CodeOptionInvalid, message, next) }

func badSelectors(cause string) error {
	return needsPerson(CodeSelectorsInvalid, "the selectors file cannot be used: "+cause, "correct the file, or go without it")
}

func unavailable(message string) error {
	return failure(controller.ErrTryLater, CodeUnavailable, message, "check that the site opens in the browser, then continue the run")
}

func replyFailed(message string) error {
	return failure(controller.ErrReplyFailed, CodeReplyFailed, message, "continue the run to ask again")
}

func notSent(message string) error {
	return failure(controller.ErrNotThere, CodeNotSent, message, "continue the run to send it again")
}

// sendUnconfirmed names no wait, so that the driver's grows: each try may spend quota.
func sendUnconfirmed(message string) error {
	return failure(controller.ErrTryLater, CodeSendUnconfirmed, message, continueLater)
}

// refusal returns the error for a notice by which the site declines a prompt.
func refusal(n page.Notices) error {
	switch {
	case n.Full != "":
		return failure(controller.ErrConversationFull, CodeConversationFull,
			"the conversation has reached its maximum length", "continue the run to begin a new one")
	case n.TooLong != "":
		return failure(controller.ErrPromptTooLong, CodePromptTooLong, "the site refused the prompt as too long",
			"start a run with a shorter request, or continue this one with another controller")
	case n.RateLimit != "":
		return failure(controller.ErrTryLater, CodeRateLimited, fmt.Sprintf("the site says %q", n.RateLimit), continueLater)
	}
	return nil
}
