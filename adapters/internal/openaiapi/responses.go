package openaiapi

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"
	"github.com/openai/openai-go/v3/shared"

	"github.com/cueline-go/cueline/controller"
)

// Params builds a request to the Responses API. It holds the whole conversation,
// unless it follows the stored response with the id previous.
func (r Request) Params(previous string) (responses.ResponseNewParams, error) {
	params := responses.ResponseNewParams{Model: r.Model, Reasoning: shared.ReasoningParam{Effort: shared.ReasoningEffort(r.Effort)}}
	if r.MaxOutputTokens > 0 {
		params.MaxOutputTokens = param.NewOpt(r.MaxOutputTokens)
	}
	history, earlierFiles := r.History, r.Turn.EarlierUploads
	if previous != "" {
		params.PreviousResponseID, history, earlierFiles = param.NewOpt(previous), nil, nil
	}
	input := &params.Input.OfInputItemList
	for _, earlier := range history {
		prompt, err := userMessage(earlier.Prompt, earlierFiles)
		if err != nil {
			return params, err
		}
		*input = append(*input, prompt, responses.ResponseInputItemParamOfMessage(earlier.Reply, responses.EasyInputMessageRoleAssistant))
		earlierFiles = nil
	}
	prompt, err := userMessage(r.Turn.Prompt, r.Turn.Uploads)
	*input = append(*input, prompt)
	return params, err
}

// Stream asks through the Responses API without storing anything, and waits for
// the reply. Pass its error to [Request.Explain].
func (r Request) Stream(ctx context.Context, service responses.ResponseService, opts ...option.RequestOption) (controller.Reply, error) {
	params, err := r.Params("")
	if err != nil {
		return controller.Reply{}, err
	}
	params.Store = param.NewOpt(false)
	response, err := Call(func(into option.RequestOption) (*responses.Response, error) {
		return service.New(ctx, params, append([]option.RequestOption{option.WithJSONSet("stream", true), into}, opts...)...)
	})
	if err != nil {
		return controller.Reply{}, err
	}
	if response.Running() {
		return controller.Reply{}, ErrBrokeOff
	}
	return r.ReplyIn(response)
}

// A Response is the SDK's, with what its stream said beside it.
type Response struct {
	responses.Response
	// Some servers leave the output out of a stream's last event.
	items  []responses.ResponseOutputItemUnion
	deltas strings.Builder
}

// Call makes one call of the SDK's Responses service, which must be given the
// option. It reads the response whether or not the server streams it.
func Call(call func(into option.RequestOption) (*responses.Response, error)) (*Response, error) {
	var raw *http.Response
	if _, err := call(option.WithResponseBodyInto(&raw)); err != nil {
		return nil, err
	}
	response := &Response{}
	return response, ReadAnswer(raw, response.add)
}

func (r *Response) add(data []byte, streamed bool) (complete bool, err error) {
	// The SDK's type for an event has the fields of every event, and is slow to fill.
	var event struct {
		Type                                 string
		Status, Delta, Item, Response, Error json.RawMessage
	}
	if err := json.Unmarshal(data, &event); err != nil {
		return false, Malformed(err)
	}
	if event.Type == "error" && len(event.Error) == 0 {
		event.Error = data
	}
	// A response that failed has its error beside its status, and is no failed call.
	if err := ErrorInAnswer(event.Error); err != nil && string(event.Status) != `"failed"` {
		return false, err
	}
	switch status := strings.TrimPrefix(event.Type, "response."); {
	case !streamed:
		complete, err = true, r.UnmarshalJSON(data)
	case status == "completed", status == "failed", status == "incomplete", status == "cancelled":
		complete, err = true, r.UnmarshalJSON(event.Response)
		r.Status = responses.ResponseStatus(status)
	case status == "output_item.done":
		var item responses.ResponseOutputItemUnion
		err = item.UnmarshalJSON(event.Item)
		r.items = append(r.items, item)
	case status == "output_text.delta":
		var delta string
		err = json.Unmarshal(event.Delta, &delta)
		r.deltas.WriteString(delta)
	}
	if err != nil {
		return false, Malformed(err)
	}
	if streamed && !complete {
		r.Status = cmp.Or(r.Status, responses.ResponseStatusInProgress)
	}
	return complete, nil
}

// Running says whether the model is still to finish.
func (r *Response) Running() bool {
	return r.Status == responses.ResponseStatusQueued || r.Status == responses.ResponseStatusInProgress
}

// ReplyIn returns the reply in a response that has ended. Pass its error to
// [Request.Explain].
func (r Request) ReplyIn(response *Response) (controller.Reply, error) {
	a := Answer{Model: response.Model, InputTokens: response.Usage.InputTokens, OutputTokens: response.Usage.OutputTokens}
	switch reason := response.IncompleteDetails.Reason; response.Status {
	case responses.ResponseStatusFailed:
		return controller.Reply{}, cmp.Or[error](ErrorInAnswer([]byte(response.JSON.Error.Raw())), ReplyFailed(CodeUnavailable, "the response failed, and the server gave no reason"))
	case responses.ResponseStatusCancelled:
		return controller.Reply{}, ReplyFailed(CodeEmpty, "the response was cancelled")
	case responses.ResponseStatusIncomplete:
		a.Filtered, a.CutOff = reason == "content_filter", reason != "content_filter"
	}
	output := response.Output
	if len(output) == 0 {
		output = response.items
	}
	if len(output) == 0 {
		a.Text = response.deltas.String()
	}
	for _, item := range output {
		// Commentary is the model thinking aloud on its way to the answer.
		if item.Type != "message" || item.Phase == responses.ResponseOutputMessagePhaseCommentary {
			continue
		}
		for _, part := range item.Content {
			a.Text, a.Refusal = a.Text+part.Text, a.Refusal+part.Refusal
		}
	}
	return r.Reply(a)
}
