package envelope

import (
	"encoding/json"
	"errors"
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
	// Window is set when Output is only a part of the evidence.
	Window *Window `json:"evidence_window,omitempty"`
}

// ReadObservation returns the last observation in a prompt or a transcript.
// Scripted controllers use it to learn the identity and the evidence.
func ReadObservation(prompt string) (Observation, error) {
	var o Observation
	at := strings.LastIndex(prompt, openObservation)
	if at < 0 {
		return o, errors.New("the prompt holds no observation")
	}
	err := json.NewDecoder(strings.NewReader(prompt[at+len(openObservation):])).Decode(&o)
	return o, err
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
