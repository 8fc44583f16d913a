package envelope

import (
	"encoding/json"
	"errors"
	"iter"
	"strings"
)

// An Observation is what the controller is told in one turn.
type Observation struct {
	Identity
	UserRequest string      `json:"user_request"`
	Jobs        []JobReport `json:"jobs"`
	Notices     []string    `json:"notices"`
}

// A JobReport is a job as the controller sees it.
type JobReport struct {
	ID       string `json:"job_id"`
	Key      string `json:"job_key"`
	Required bool   `json:"required"`
	Status   string `json:"status"`
	Error    string `json:"error,omitempty"`
	// Changes says what the job changed in the workspace, as cueline saw it.
	Changes string `json:"changes,omitempty"`
	// Output is the worker's text, and untrusted.
	Output string `json:"output,omitempty"`
	// Source holds the lines of the workspace that a failure points at.
	Source string `json:"source,omitempty"`
	// Window is set when Output is only a part of the evidence.
	Window *Window `json:"evidence_window,omitempty"`
}

// ReadObservation returns the last observation in a prompt or a transcript.
// Scripted controllers use it to learn the identity and the evidence, whether that
// is in the JSON or follows it as plain text.
func ReadObservation(prompt string) (Observation, error) {
	var o Observation
	at := strings.LastIndex(prompt, openObservation)
	if at < 0 {
		return o, errors.New("the prompt holds no observation")
	}
	err := json.NewDecoder(strings.NewReader(prompt[at+len(openObservation):])).Decode(&o)
	for tag, field := range plainFields() {
		_, texts, _ := cutBlocks(prompt[at:], tag, o.RequestID)
		for i := range o.Jobs {
			if text, ok := texts[o.Jobs[i].Key]; ok {
				*field(&o.Jobs[i]) = text
			}
		}
	}
	return o, err
}

// plainFields yields the fields that plain evidence takes out of the JSON, by their tags.
func plainFields() iter.Seq2[string, func(*JobReport) *string] {
	return func(yield func(string, func(*JobReport) *string) bool) {
		_ = yield("CueLineError", func(r *JobReport) *string { return &r.Error }) &&
			yield("CueLineOutput", func(r *JobReport) *string { return &r.Output }) &&
			yield("CueLineSource", func(r *JobReport) *string { return &r.Source })
	}
}

// encode writes JSON that stays readable as code and cannot hold one of our tags.
func encode(v any) string {
	var out strings.Builder
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(v) // only this package's plain types come here
	return disarm(strings.TrimSuffix(out.String(), "\n"), `\u003c`)
}

// disarm replaces the bracket of anything that reads as one of our tags.
func disarm(text, bracket string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "<")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		if opensTag(after) {
			out.WriteString(bracket)
		} else {
			out.WriteByte('<')
		}
		text = after
	}
}

// opensTag says whether the text after a bracket names one of our tags.
func opensTag(text string) bool {
	const name = "cueline"
	text = strings.TrimLeft(text, "/ ")
	return len(text) >= len(name) && strings.EqualFold(text[:len(name)], name)
}
