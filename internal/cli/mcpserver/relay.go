package mcpserver

import (
	"context"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/relay"
)

// A turn is a relay run as its controller needs to see it.
type turn struct {
	summary
	TurnID string `json:"turn_id,omitempty" jsonschema:"Give this to answer_prompt. It is absent while no prompt waits."`
	Prompt string `json:"prompt,omitempty"`
}

func isRelay(run *cueline.State) bool { return run.Adapter == new(relay.Browser).Describe().Name }

// hasPrompt waits for the address too: a reply that came before it would count
// as one from outside the conversation, and earn a second briefing.
func hasPrompt(run *cueline.State) bool { return isRelay(run) && run.Turn != nil && run.Address != "" }

// loadRelay keeps the client from speaking in another controller's name.
func (s *server) loadRelay(ctx context.Context, runID string) (*cueline.State, error) {
	run, err := s.loadToSteer(ctx, runID)
	if err == nil && !isRelay(run) {
		return nil, refusal(codeNotRelay, "steer it with add_note, or start a run with relay", "the controller of run %s is %s", runID, run.Adapter)
	}
	return run, err
}

func (s *server) getPrompt(ctx context.Context, in runInput) (turn, error) {
	run, err := s.loadRelay(ctx, in.RunID)
	if err != nil {
		return turn{}, err
	}
	return s.nextTurn(ctx, run)
}

type answerInput struct {
	runInput
	TurnID string `json:"turn_id" jsonschema:"The id that came with the prompt."`
	Text   string `json:"text" jsonschema:"The reply, with its CueLineControl tags."`
}

func (s *server) answerPrompt(ctx context.Context, in answerInput) (turn, error) {
	if _, err := s.loadRelay(ctx, in.RunID); err != nil {
		return turn{}, err
	}
	run, err := s.Runs.Unblock(ctx, in.RunID, cueline.Answer{TurnID: in.TurnID, Text: in.Text})
	if err != nil {
		return turn{}, driverFailure(ctx, err)
	}
	return s.nextTurn(ctx, run)
}

func (s *server) nextTurn(ctx context.Context, run *cueline.State) (turn, error) {
	run, err := s.await(ctx, run, hasPrompt)
	if err != nil {
		return turn{}, err
	}
	t := turn{summary: summaryOf(run)}
	if hasPrompt(run) {
		t.TurnID, t.Prompt, t.Next = run.Turn.ID, run.Turn.Prompt, "reply with answer_prompt"
	}
	return t, nil
}
