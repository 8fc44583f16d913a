// Package acp runs one turn of an agent over version 1 of the Agent Client
// Protocol: it opens or resumes a session, sends one prompt, answers requests for
// permission, and collects the answer. It starts and ends no process.
package acp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	sdk "github.com/coder/acp-go-sdk"
)

const (
	// startTimeout is how long an agent may take to be ready for its prompt.
	startTimeout = 2 * time.Minute
	// recordTime is how long a silent agent is given to record its prompt. One that
	// is cancelled sooner may forget its task.
	recordTime = 5 * time.Second
)

// A Turn is one prompt for an agent.
type Turn struct {
	// Dir is the session's working directory. It is absolute.
	Dir    string
	Prompt string
	// Session is the conversation to continue. Empty starts a new one.
	Session string
	// Mode is the session's mode. Empty means "default", if the agent has that.
	Mode string
	// Meta holds options that only this agent understands.
	Meta  map[string]json.RawMessage
	Rules Rules

	// Answer gets the agent's last message, and then a list of the refused calls.
	Answer Buffer
	// Progress gets the agent's messages, plan and tool calls as they come.
	Progress io.Writer
	// Stray gets the lines of output that are not of the protocol.
	Stray io.Writer
	// OnPrompt is called with the session's id just before the prompt is sent.
	OnPrompt func(session string)
	// BeforeCancel is called, in another goroutine, just before a cancellation is sent.
	BeforeCancel func()
}

// A Buffer is a writer that can start again.
type Buffer interface {
	io.Writer
	Reset()
}

// A Result is what is known of a turn, however it ended.
type Result struct {
	// Session is empty if the prompt was never sent.
	Session                   string
	Model                     string
	InputTokens, OutputTokens int64
}

// Errors that callers tell apart. The others are only for people to read.
var (
	ErrSignedOut = errors.New("the agent is not signed in")
	ErrNotACP    = errors.New("the program does not speak the Agent Client Protocol")
	ErrNotReady  = errors.New("the agent was not ready")
	ErrHungUp    = errors.New("the agent stopped before the end of its turn")
)

// Run returns once the turn is over, and from then on writes nothing to the
// turn's writers. When ctx is done it asks the agent to cancel, and goes on
// waiting. So the caller must end an agent that does not answer, and in any case
// must close both streams in the end.
func (t Turn) Run(ctx context.Context, toAgent io.Writer, fromAgent io.Reader) (Result, error) {
	client := newClient(ctx, t)
	defer client.finish()
	c := connect(client, toAgent, fromAgent)
	defer c.close(ErrHungUp)

	tooSlow := time.AfterFunc(startTimeout, func() {
		c.close(fmt.Errorf("%w after %v; start it in a terminal to see whether it waits for a sign-in", ErrNotReady, startTimeout))
	})
	stop := context.AfterFunc(ctx, func() { c.close(ctx.Err()) })
	s, err := t.open(c)
	tooSlow.Stop()
	if !stop() {
		return Result{}, ctx.Err()
	} else if err != nil {
		return Result{}, err
	}

	result := Result{Session: string(s.ID), Model: s.model()}
	t.OnPrompt(result.Session)
	client.begin(s.ID)
	recorded := time.After(recordTime)
	defer context.AfterFunc(ctx, func() {
		select {
		case <-client.working:
		case <-recorded:
		case <-c.closed.Done():
			return
		}
		t.BeforeCancel()
		c.notify(sdk.AgentMethodSessionCancel, sdk.CancelNotification{SessionId: s.ID})
	})()
	response, err := call[sdk.PromptResponse](c, sdk.AgentMethodSessionPrompt, sdk.PromptRequest{SessionId: s.ID, Prompt: []sdk.ContentBlock{sdk.TextBlock(t.Prompt)}})
	if err != nil {
		return result, explain("the agent failed", err)
	}
	if used := response.Usage; used != nil {
		result.InputTokens, result.OutputTokens = used.InputTokens+orZero(used.CachedReadTokens)+orZero(used.CachedWriteTokens), used.OutputTokens
	}
	if response.StopReason != sdk.StopReasonEndTurn {
		return result, stopError(response.StopReason)
	}
	return result, client.checkAnswer()
}

func stopError(reason sdk.StopReason) error {
	switch reason {
	case sdk.StopReasonMaxTokens:
		return errors.New("the agent ran out of tokens before it had finished; resume the job, or give it a smaller task")
	case sdk.StopReasonMaxTurnRequests:
		return errors.New("the agent reached its limit of model requests for one turn; resume the job to let it go on")
	case sdk.StopReasonRefusal:
		return errors.New("the agent's model refused the task; reword it, or use another agent")
	case sdk.StopReasonCancelled:
		return errors.New("the agent gave up its turn before it had finished; resume the job to let it go on")
	}
	return fmt.Errorf("the agent ended its turn for an unknown reason, %q", oneLine(string(reason)))
}

// explain words an error that the agent answered with. Any other is already clear.
func explain(what string, err error) error {
	refusal, ok := errors.AsType[*sdk.RequestError](err)
	if !ok {
		return err
	}
	// The message is often just "Internal error", with the cause in the data.
	text := refusal.Message
	if data := string(refusal.Data); data != "" && data != "null" && data != "{}" {
		text += " " + data
	}
	if text = clip(text, maxError); refusal.Code == sdk.NewAuthRequired(nil).Code {
		return fmt.Errorf("%w (%s)", ErrSignedOut, text)
	}
	return fmt.Errorf("%s: %s", what, text)
}

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}
