package openaitest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

func (s *Server) chat(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Model         string
		Messages      []struct{ Content string }
		Stream        bool
		StreamOptions struct {
			IncludeUsage bool `json:"include_usage"`
		} `json:"stream_options"`
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		refuse(w, http.StatusBadRequest, "invalid_type", err.Error())
		return
	}
	if strings.HasSuffix(request.Model, "-pro") {
		refuse(w, http.StatusNotFound, "", "This model is only supported in v1/responses and not in v1/chat/completions.")
		return
	}
	fault, ok := s.begin(w, nil)
	if !ok {
		return
	}
	var conversation strings.Builder
	for _, message := range request.Messages {
		conversation.WriteString(message.Content)
	}
	reply, model := s.model(r.Context(), conversation.String()), quote(request.Model+Snapshot)
	usage := fmt.Sprintf(`{"prompt_tokens":%d,"completion_tokens":%d}`, InputTokens, OutputTokens)
	if !request.Stream {
		send(w, http.StatusOK, fmt.Sprintf(`{"model":%s,"usage":%s,"choices":[{"finish_reason":"stop","message":{"content":%s}}]}`, model, usage, quote(reply)))
		return
	}

	w.Header().Set("Content-Type", "text/event-stream")
	const chunk = `{"object":"chat.completion.chunk","model":%s,"usage":null,"choices":[{"index":0,"finish_reason":%s,"delta":{"content":%s}}]}`
	first, second := halves(reply)
	event(w, chunk, model, "null", quote(first))
	switch {
	case fault.Break:
		panic(http.ErrAbortHandler)
	case fault.Error != "":
		event(w, `{"error":%s}`, fault.Error)
		return
	}
	event(w, chunk, model, "null", quote(second))
	event(w, chunk, model, `"stop"`, "null")
	if request.StreamOptions.IncludeUsage {
		event(w, `{"model":%s,"choices":[],"usage":%s}`, model, usage)
	}
	event(w, "[DONE]")
}
