package controller

import (
	"context"
	"errors"

	"github.com/cueline-go/cueline/controller/internal/core"
)

// A BrowserAdapter carries turns to the controller and brings its replies back.
// It reports facts: retrying, waiting out a limit and pausing are the driver's.
//
// One adapter may serve many runs at once, so its methods must be safe for
// concurrent use; a single run makes one call at a time. Both methods return
// promptly once ctx is done, and leave the conversation as it is.
//
// An error should wrap one of [ErrNotThere], [ErrTryLater], [ErrReplyFailed],
// [ErrConversationFull], [ErrPromptTooLong] and [ErrNeedsPerson], in an [*Error]
// if there is a code or a next step to give. Any other error pauses the run.
//
// The interface never gains a method. See [Describer], [Uploader], [Canceler]
// and [SecretHolder] for optional ones.
type BrowserAdapter interface {
	// Send delivers the turn to the conversation at turn.Address, or to a new
	// conversation if that is empty. After an error the turn counts as perhaps
	// delivered; an address returned beside the error is recorded.
	Send(ctx context.Context, turn Turn) (Delivery, error)

	// Await blocks until the reply to the turn is whole. It never sends. It
	// returns ErrNotThere only if the conversation certainly does not hold the
	// turn, which an adapter that keeps nothing says of every turn. It may be
	// called again for the same turn, and by another process than the one that
	// sent it.
	Await(ctx context.Context, turn Turn) (Reply, error)
}

// What an adapter can say in place of a reply.
var (
	// ErrNotThere says that the conversation certainly does not hold the turn.
	// It alone permits the turn to be sent again.
	ErrNotThere = errors.New("the conversation does not hold the turn")
	// ErrTryLater reports a rate limit or a passing fault. The driver waits, for
	// [Error.RetryAfter] if that is set, and then awaits the same turn.
	ErrTryLater = errors.New("the controller cannot answer yet")
	// ErrReplyFailed says that this turn will never have a whole reply. The
	// driver asks again in a new turn, twice at most.
	ErrReplyFailed = errors.New("the controller's reply failed")
	// ErrConversationFull says that the conversation can take no more turns.
	// The driver briefs a new one.
	ErrConversationFull = errors.New("the conversation is full")
	// ErrPromptTooLong says that this one prompt is more than the controller takes,
	// in any conversation. The driver lowers the prompt budget and asks again.
	ErrPromptTooLong = errors.New("the prompt is too long")
	// ErrNeedsPerson pauses the run and leaves the turn open.
	ErrNeedsPerson = errors.New("the controller needs a person")
)

// A Turn is one prompt to the controller.
type Turn struct {
	// ID names this turn alone. Prompt begins with it, so that a page can be
	// searched for the turn.
	ID string
	// RunID, Round and RequestID are the identity that the reply must echo. A
	// repair has the identity of the turn that it repairs.
	RunID     string
	Round     int
	RequestID string
	// Prompt is the text to deliver, exactly.
	Prompt string
	// Address is where the conversation is, as an earlier Send of the same
	// adapter gave it. It is empty for the first turn of a conversation.
	Address string
	// History reads the conversation's earlier answered turns from the log,
	// oldest first. The driver always sets it.
	History func(ctx context.Context) ([]Exchange, error)
	// Uploads are the files to attach to this turn. EarlierUploads went with the
	// turns in History, and matter only to an adapter that sends those again.
	// Both are empty unless the adapter is an [Uploader].
	Uploads, EarlierUploads []Upload
}

// An Exchange is an earlier turn and its reply.
type Exchange struct {
	Prompt string
	Reply  string
}

// A Delivery is the result of sending a turn.
type Delivery struct {
	// Address lets a later process find the conversation. It is recorded, so it
	// must hold no secret. An adapter that keeps nothing may leave it empty.
	Address string
	// Reply is set by an adapter for which sending and answering are one call.
	// Await is then not called.
	Reply *Reply
}

// A Reply is the controller's whole answer to a turn.
type Reply struct {
	// Text is the answer as the controller wrote it.
	Text string `json:"text"`
	// ModelRequested is the model that was selected, and ModelConfirmed the one
	// that the service says answered. Empty means unknown.
	ModelRequested string `json:"model_requested,omitempty"`
	ModelConfirmed string `json:"model_confirmed,omitempty"`
	// InputTokens and OutputTokens are zero if unknown.
	InputTokens  int64 `json:"input_tokens,omitempty"`
	OutputTokens int64 `json:"output_tokens,omitempty"`
}

// A Describer is a [BrowserAdapter] that says what it is. Any other adapter is
// known by the name of its type.
type Describer interface {
	// Describe returns the same value on every call.
	Describe() AdapterInfo
}

// AdapterInfo describes an adapter.
type AdapterInfo struct {
	// Name is recorded with each address. Continuing a run under another name
	// starts a new conversation, so no adapter is given another's address.
	Name string
	// SecretEnv names the environment variables that hold the adapter's
	// credentials. A worker gets them only if its candidate asks for them.
	SecretEnv []string
	// PromptBudget is how many characters a prompt should have at most, beside the
	// request. An adapter for a chat model sets it, usually to [ChatPromptBudget].
	// Zero means that the controller is a program.
	PromptBudget int
	// PlainEvidence asks for jobs' output as plain text after the observation,
	// which a chat model reads better than a JSON string.
	PlainEvidence bool
	// ByHand says that a person or another program fetches each prompt from the
	// log. A note that is added while a prompt waits is then put into that prompt.
	ByHand bool
}

// ChatPromptBudget is the size of a prompt, in characters, that chat models take.
const ChatPromptBudget = core.ChatPromptBudget

// An Uploader is a [BrowserAdapter] that can attach files to a turn.
type Uploader interface {
	// CanUpload says why the file cannot be attached, if it cannot. It is asked
	// before a run starts, and does no I/O.
	CanUpload(file Upload) error
}

// A Canceler is a [BrowserAdapter] whose controller would go on working on a
// turn, at the user's cost, after the run is cancelled.
type Canceler interface {
	// CancelTurn stops that work. A turn that the conversation does not hold, or
	// that has its reply, is no error. It may be called again for the same turn.
	CancelTurn(ctx context.Context, turn Turn) error
}

// A SecretHolder is a [BrowserAdapter] with credentials that are in no
// environment variable.
type SecretHolder interface {
	// Secrets returns the values to mask in all evidence. It is called often and
	// from several goroutines, so it must be quick.
	Secrets() []string
}

// BrowserFunc makes a [BrowserAdapter] of a function that answers a turn. It
// keeps nothing, so a turn that was open at a crash is asked again.
type BrowserFunc func(ctx context.Context, turn Turn) (string, error)

// Send calls f.
func (f BrowserFunc) Send(ctx context.Context, turn Turn) (Delivery, error) {
	text, err := f(ctx, turn)
	if err != nil {
		return Delivery{}, err
	}
	return Delivery{Reply: &Reply{Text: text}}, nil
}

// Await returns [ErrNotThere].
func (BrowserFunc) Await(context.Context, Turn) (Reply, error) {
	return Reply{}, ErrNotThere
}
