package openaiapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"

	"github.com/openai/openai-go/v3/packages/ssestream"

	"github.com/cueline-go/cueline/controller"
)

// An Answer is what the model produced, through either API.
type Answer struct {
	Text, Refusal, Model      string
	InputTokens, OutputTokens int64
	// CutOff says that the model ran out of tokens, and Filtered that a content
	// filter stopped it.
	CutOff, Filtered bool
}

// maxAnswer bounds an answer's bytes. A stream wraps each token in some 300.
const maxAnswer = 128 << 20

// errNotAPI is typical of a base URL that leads to a web site.
var errNotAPI = errors.New("the server's answer is not in the API's format")

// ErrBrokeOff says that an answer stopped after the model had begun.
var ErrBrokeOff = errors.New("the answer broke off")

// ReadAnswer passes the JSON of each streamed event to add, or the whole body if
// the server did not stream. add reports whether the answer is now complete. A
// stream that ends before that, and without "[DONE]", is an error.
func ReadAnswer(raw *http.Response, add func(data []byte, streamed bool) (complete bool, err error)) error {
	raw.Body = http.MaxBytesReader(nil, raw.Body, maxAnswer)
	defer raw.Body.Close()
	mediaType, _, _ := mime.ParseMediaType(raw.Header.Get("Content-Type"))
	if strings.HasSuffix(mediaType, "json") {
		data, err := io.ReadAll(raw.Body)
		if err != nil {
			return fmt.Errorf("%w: %w", ErrBrokeOff, err)
		}
		_, err = add(data, false)
		// A body without a stated length ends with its connection, so only its JSON shows a cut.
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && syntax.Offset == int64(len(data)) {
			return fmt.Errorf("%w: %w", ErrBrokeOff, syntax)
		}
		return err
	}

	events, began := ssestream.NewDecoder(raw), false
	for ; events.Next(); began = true {
		data := events.Event().Data
		if bytes.HasPrefix(data, []byte("[DONE]")) {
			return nil
		}
		if complete, err := add(data, true); complete || err != nil {
			return err
		}
	}
	cause := cmp.Or(events.Err(), io.ErrUnexpectedEOF)
	switch {
	case began:
		return fmt.Errorf("%w: %w", ErrBrokeOff, cause)
	case mediaType != "text/event-stream" && mediaType != "": // the plan's streams have no type
		return fmt.Errorf("%w: it is %s", errNotAPI, mediaType)
	}
	return cause
}

// Malformed wraps the error from decoding an answer.
func Malformed(err error) error { return fmt.Errorf("%w: %w", errNotAPI, err) }

// Reply turns an answer into the turn's reply, or says why it is none. The model
// is shown the message of a failed reply.
func (r Request) Reply(a Answer) (controller.Reply, error) {
	text := withoutReasoning(a.Text)
	blank := strings.TrimSpace(text) == ""
	var err error
	switch {
	case a.CutOff && blank:
		err = r.noRoomToReply(a)
	case a.CutOff:
		err = ReplyFailed(CodeCutOff, "the reply was cut off at the length limit, so it must be shorter")
	case a.Filtered:
		err = ReplyFailed(CodeRefused, "a content filter withheld the reply")
	case a.Refusal != "":
		err = ReplyFailed(CodeRefused, fmt.Sprintf("the model refused: %.500q", r.mask(a.Refusal)))
	case blank && text != a.Text:
		err = ReplyFailed(CodeEmpty, "the reply held only reasoning, and a command counts only outside the reasoning")
	case blank:
		err = ReplyFailed(CodeEmpty, "the reply had no text")
	}
	if err != nil {
		return controller.Reply{}, err
	}
	return controller.Reply{
		Text: r.mask(text), ModelRequested: r.Model, ModelConfirmed: a.Model,
		InputTokens: a.InputTokens, OutputTokens: a.OutputTokens,
	}, nil
}

// noRoomToReply explains a model that ran out of tokens while it was reasoning.
// Asking for a shorter reply would only make the conversation longer.
func (r Request) noRoomToReply(a Answer) error {
	switch {
	case r.MaxOutputTokens > 0 && (a.OutputTokens == 0 || a.OutputTokens >= r.MaxOutputTokens*9/10):
		return NeedsPerson(CodeCutOff, fmt.Sprintf("the model spent its %d output tokens on reasoning", r.MaxOutputTokens),
			"continue the run with a higher --max-output-tokens or a lower --effort")
	case len(r.History) > 0:
		return r.Overflow("the model ran out of room before it wrote a reply", "continue the run with a lower --effort, or a model with a larger context")
	}
	return ReplyFailed(CodeCutOff, "the reasoning used up the length limit before the reply began, so it must be briefer")
}
