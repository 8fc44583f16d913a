package openaitest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
)

// A response is one of the Responses API. The server's mutex guards a stored one.
type response struct {
	id, model, status string
	metadata          map[string]string
	// input and files are the conversation up to the reply.
	input, reply, failure string
	files                 [][]byte
	cancel                context.CancelFunc
}

func (r *response) message() string {
	return `{"type":"message","role":"assistant","status":"completed","content":[{"type":"output_text","text":` + quote(r.reply) + `}]}`
}

func (r *response) String() string {
	output, usage := "", "null"
	if r.status == "completed" {
		output = `{"type":"reasoning","summary":[]},` + r.message()
		usage = fmt.Sprintf(`{"input_tokens":%d,"output_tokens":%d}`, InputTokens, OutputTokens)
	}
	return fmt.Sprintf(`{"object":"response","id":%q,"model":%s,"status":%q,"metadata":%s,"error":%s,"incomplete_details":null,"output":[%s],"usage":%s}`,
		r.id, quote(r.model), r.status, quote(r.metadata), cmp.Or(r.failure, "null"), output, usage)
}

func (r *response) finish(reply string, fault Fault) {
	r.status, r.reply = "completed", reply
	if fault.Error != "" {
		r.status, r.failure = "failed", fault.Error
	}
}

type createRequest struct {
	Model              string
	Background, Stream bool
	Store              *bool
	Metadata           map[string]string
	Previous           string `json:"previous_response_id"`
	Input              []struct {
		Role    string
		Content json.RawMessage
	}
}

// add appends a message's content, a string or a list of parts, to the conversation.
func (r *response) add(content json.RawMessage) error {
	var text string
	if json.Unmarshal(content, &text) == nil {
		r.input += text
		return nil
	}
	var parts []struct {
		Type, Text, Filename string
		Image                string `json:"image_url"`
		File                 string `json:"file_data"`
	}
	if err := json.Unmarshal(content, &parts); err != nil {
		return err
	}
	for _, part := range parts {
		if part.Type == "input_text" {
			r.input += part.Text
			continue
		}
		kind, encoded, _ := strings.Cut(part.Image+part.File, ";base64,")
		data, err := base64.StdEncoding.DecodeString(encoded)
		image := part.Type == "input_image" && strings.HasPrefix(kind, "data:image/")
		file := part.Type == "input_file" && strings.HasPrefix(kind, "data:") && part.Filename != ""
		if err != nil || !image && !file {
			return fmt.Errorf("a part of the type %q is malformed", part.Type)
		}
		r.files = append(r.files, data)
	}
	return nil
}

func (s *Server) create(w http.ResponseWriter, r *http.Request) {
	var request createRequest
	err := json.NewDecoder(r.Body).Decode(&request)
	made := &response{id: "resp_" + rand.Text(), model: request.Model + Snapshot, status: "queued", metadata: request.Metadata}
	if request.Previous != "" {
		s.mu.Lock()
		previous, ok := s.responses[request.Previous]
		if ok {
			made.input, made.files = previous.input+previous.reply, slices.Clone(previous.files)
		}
		s.mu.Unlock()
		if !ok {
			refuse(w, http.StatusBadRequest, "previous_response_not_found", "Previous response with id '"+request.Previous+"' not found.")
			return
		}
	}
	for _, message := range request.Input {
		err = cmp.Or(err, made.add(message.Content))
	}
	if err != nil || request.Model == "" || request.Background == request.Stream {
		refuse(w, http.StatusBadRequest, "invalid_value", fmt.Sprint("This server wants a model, and either background or stream. ", err))
		return
	}
	fault, ok := s.begin(w, made.files)
	switch {
	case !ok:
	case request.Background:
		// Without store the real one keeps it for ten minutes, which a test would miss.
		s.inBackground(w, made, fault, request.Store != nil && *request.Store)
	default:
		s.stream(w, r, made, fault)
	}
}

func (s *Server) inBackground(w http.ResponseWriter, made *response, fault Fault, store bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	send(w, http.StatusOK, made.String())
	ctx, cancel := context.WithCancel(s.ctx)
	made.status, made.cancel = "in_progress", cancel
	if store {
		s.responses[made.id] = made
	}
	s.working.Go(func() {
		defer cancel()
		reply := s.model(ctx, made.input)
		s.mu.Lock()
		defer s.mu.Unlock()
		if ctx.Err() == nil {
			made.finish(reply, fault)
		}
	})
}

func (s *Server) stream(w http.ResponseWriter, r *http.Request, made *response, fault Fault) {
	if _, unset := w.Header()["Content-Type"]; !unset {
		w.Header().Set("Content-Type", "text/event-stream")
	}
	event(w, `{"type":"response.created","response":%s}`, made)
	made.finish(s.model(r.Context(), made.input), fault)
	first, second := halves(made.reply)
	event(w, `{"type":"response.output_text.delta","delta":%s}`, quote(first))
	if fault.Break {
		panic(http.ErrAbortHandler)
	}
	if made.status == "completed" {
		event(w, `{"type":"response.output_text.delta","delta":%s}`, quote(second))
		event(w, `{"type":"response.output_item.done","item":%s}`, made.message())
	}
	event(w, `{"type":"response.%s","response":%s}`, made.status, made)
}

// stored calls use with the response that the path names.
func (s *Server) stored(w http.ResponseWriter, r *http.Request, use func(*response)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if found, ok := s.responses[r.PathValue("id")]; ok {
		use(found)
	} else {
		refuse(w, http.StatusNotFound, "", "Response with id '"+r.PathValue("id")+"' not found.")
	}
}

func (s *Server) get(w http.ResponseWriter, r *http.Request) {
	s.stored(w, r, func(found *response) { send(w, http.StatusOK, found.String()) })
}

func (s *Server) cancel(w http.ResponseWriter, r *http.Request) {
	s.stored(w, r, func(found *response) {
		if found.status != "in_progress" && found.status != "cancelled" {
			refuse(w, http.StatusBadRequest, "", "Cannot cancel a "+found.status+" response.")
			return
		}
		found.status = "cancelled"
		found.cancel()
		send(w, http.StatusOK, found.String())
	})
}

// ForgetResponses deletes the stored responses, as the service does after a time.
func (s *Server) ForgetResponses() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.responses)
}

// createOnPlan applies the limits of the plan's preview.
func (s *Server) createOnPlan(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // it is in memory
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(body, &fields)
	allowed := string(fields["store"]) == "false" && string(fields["stream"]) == "true" && !bytes.Contains(body, []byte(`"role":"system"`))
	for name := range strings.FieldsSeq(`background conversation max_output_tokens max_tool_calls metadata moderation multi_agent prompt
		prompt_cache_retention safety_identifier temperature top_logprobs top_p truncation user previous_response_id`) {
		allowed = allowed && fields[name] == nil
	}
	if !allowed {
		refuse(w, http.StatusBadRequest, "subscription_sharing_unsupported_capability", "The request uses a capability that plans do not support.")
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	w.Header()["Content-Type"] = nil // users of the real one report that its streams have none
	s.create(w, r)
}

func planModels(w http.ResponseWriter, _ *http.Request) {
	send(w, http.StatusOK, `{"models":[{"slug":"unlisted","visibility":"hide"},{"slug":"`+PlanModel+`","visibility":"list"},{"slug":"gpt-6-luna","visibility":"list"}]}`)
}
