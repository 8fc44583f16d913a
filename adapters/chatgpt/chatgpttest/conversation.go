package chatgpttest

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A submission is what the page posts when Send is pressed.
type submission struct {
	Conversation, Text, Attachment, Model string
	Files                                 []struct{ ID, Name string }
}

type conversation struct {
	ID      string   `json:"id"`
	Rounds  []*round `json:"rounds"`
	Full    bool     `json:"full"`
	prompts []string
}

// A round is a prompt and its reply, as the page draws them.
type round struct {
	ID       string    `json:"id"`
	Prompt   string    `json:"prompt"`
	Attached bool      `json:"attached"`
	Files    []string  `json:"files,omitempty"`
	Slug     string    `json:"slug"`
	Faults   []Fault   `json:"faults,omitempty"`
	Phase    phase     `json:"phase"`
	Messages []message `json:"messages,omitempty"`
	Notice   Fault     `json:"notice"`
}

type message struct {
	Markdown string `json:"markdown"`
	HTML     string `json:"html"`
}

type phase string

const (
	thinking  phase = "thinking"
	streaming phase = "streaming"
	paused    phase = "paused"
	finished  phase = "finished"
	failed    phase = "failed"
)

func (r *round) has(fault Fault) bool { return slices.Contains(r.Faults, fault) }

// accept records a prompt, starts its reply and returns the conversation's id.
// The caller holds s.mu.
func (s *Server) accept(sent submission) string {
	c := s.conversations[sent.Conversation]
	if c == nil {
		c = &conversation{ID: uuid()}
		s.conversations[c.ID] = c
	}
	prompt := sent.Text
	if sent.Attachment != "" {
		prompt += "\n\n" + sent.Attachment
	}
	s.prompts, c.prompts = append(s.prompts, prompt), append(c.prompts, prompt)
	r := &round{ID: uuid(), Prompt: sent.Text, Attached: sent.Attachment != "", Faults: s.faults, Phase: thinking}
	for _, file := range sent.Files {
		r.Files, s.files = append(r.Files, file.Name), append(s.files, File{file.Name, s.uploads[file.ID]})
	}
	r.Slug = r.slug(sent.Model)
	c.Full = c.Full || r.has(Full) && len(c.Rounds) > 0
	c.Rounds = append(c.Rounds, r)

	for _, fault := range []Fault{PromptTooLong, ThinkingFailed, StoppedThinking, DeliveryTimeout, NoReply} {
		if r.has(fault) {
			r.Phase, r.Notice = failed, fault
		}
	}
	if c.Full {
		r.Phase, r.Notice = failed, Full
	}
	if r.Phase == thinking && s.ctx.Err() == nil {
		prompts := slices.Clone(c.prompts)
		s.replies.Go(func() { s.reply(r, prompts) })
	}
	return c.ID
}

func (r *round) slug(model string) string {
	switch {
	case r.has(NoModelSlug):
		return ""
	case r.has(WrongModel), r.has(ModelLimit) && model == "Pro":
		return "gpt-5-mini"
	case model == "Pro":
		return "gpt-5-6-pro"
	case model == "Instant":
		return "gpt-5-6"
	}
	return "gpt-5-6-thinking"
}

// reply asks the responder, and streams its answer into the round.
func (s *Server) reply(r *round, prompts []string) {
	text, err := s.options.Respond(s.ctx, prompts)
	runes := []rune(text)
	show := func(quarters int, phase phase, notice Fault, hold time.Duration) {
		parts := []string{string(runes[:len(runes)*quarters/4])}
		if r.has(SplitReply) {
			parts = []string{"Let me look.", parts[0], "That is all."}
		}
		var messages []message
		for _, part := range parts {
			messages = append(messages, message{part, render(part)})
		}
		s.update(func() { r.Messages, r.Phase, r.Notice = messages, phase, notice })
		select {
		case <-time.After(hold):
		case <-s.ctx.Done():
		}
	}
	const beat = 15 * time.Millisecond
	show(1, streaming, "", beat)
	switch {
	case err != nil, r.has(WentWrong):
		show(2, finished, WentWrong, 0)
		return
	case r.has(ContinueRequired):
		show(2, finished, ContinueRequired, 0)
		return
	case r.has(EarlyCopy):
		show(2, streaming, "", s.options.Lag)
	case r.has(SilentPause):
		show(2, paused, "", s.options.Lag)
	}
	show(3, streaming, "", beat)
	show(4, finished, "", 0)
}

func uuid() string {
	var b [16]byte
	_, _ = rand.Read(b[:])
	digits := fmt.Sprintf("%x", b)
	return strings.Join([]string{digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]}, "-")
}
