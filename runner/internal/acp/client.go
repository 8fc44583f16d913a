package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	sdk "github.com/coder/acp-go-sdk"
)

// These bound what is kept of an agent that sends without end.
const (
	maxOpenCalls = 256
	maxRefusals  = 20
	maxLine      = 300
	maxError     = 2 << 10
)

// A client takes the agent's updates and requests.
type client struct {
	Turn
	cancelled func() bool
	// working says that the agent has begun on its prompt.
	working signal

	mu sync.Mutex
	// session is empty until the prompt. Updates before that are history.
	session  sdk.SessionId
	finished bool

	calls    map[sdk.ToolCallId]*toolCall
	lastPlan string
	// midLine says that the progress does not end with a line break.
	midLine bool

	answered bool
	// superseded says that a tool call followed the answer so far. Text after that
	// replaces it.
	superseded bool
	messageID  sdk.MessageId
	refusals   []string
	refused    int
	// failed says that the turn has failed, whatever its stop reason will be.
	failed bool
}

func newClient(ctx context.Context, t Turn) *client {
	return &client{Turn: t, cancelled: func() bool { return ctx.Err() != nil }, working: make(signal, 1), calls: map[sdk.ToolCallId]*toolCall{}}
}

func (c *client) begin(session sdk.SessionId) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.session = session
}

// checkAnswer says what is wrong with a turn that the agent ended normally.
func (c *client) checkAnswer() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.failed:
		return errors.New("the agent reported a failure, which its output describes")
	case !c.answered:
		return errors.New("the agent ended its turn without an answer")
	}
	return nil
}

// codexFailed reads the only sign that codex-acp gives of an error from the model's
// provider. It sends the error as an ordinary message, and ends the turn normally.
func codexFailed(meta sdk.Meta) bool {
	var codex struct{ ThreadStatus struct{ Type string } }
	return meta.Get("codex", &codex) == nil && codex.ThreadStatus.Type == "systemError"
}

// finish lists the refusals, which the agent's answer need not mention.
func (c *client) finish() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.finished = true
	c.endLine()
	if c.refused == 0 {
		return
	}
	if c.answered {
		fmt.Fprint(c.Answer, "\n\n")
	}
	fmt.Fprint(c.Answer, "[cueline refused these calls]\n- ", strings.Join(c.refusals, "\n- "))
	if more := c.refused - len(c.refusals); more > 0 {
		fmt.Fprintf(c.Answer, "\n- and %d more", more)
	}
}

func (c *client) stray(line []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.finished {
		fmt.Fprintf(c.Stray, "%s\n", line)
	}
}

func (c *client) update(n sdk.SessionNotification) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch u := n.Update; {
	case c.finished || c.session == "" || n.SessionId != c.session:
	case u.AgentMessageChunk != nil && u.AgentMessageChunk.Content.Text != nil:
		c.say(u.AgentMessageChunk.Content.Text.Text, orZero(u.AgentMessageChunk.MessageId))
	case u.AgentThoughtChunk != nil:
		c.working.send()
	case u.SessionInfoUpdate != nil:
		c.failed = c.failed || codexFailed(orZero(u.SessionInfoUpdate.Meta.Ptr()))
	case u.Plan != nil:
		c.showPlan(u.Plan.Entries)
	case u.ToolCall != nil:
		c.superseded = true
		c.track(sdk.ToolCallUpdate{
			ToolCallId: u.ToolCall.ToolCallId, Title: sdk.PatchSet(u.ToolCall.Title), Kind: sdk.PatchSet(u.ToolCall.Kind), Status: sdk.PatchSet(u.ToolCall.Status),
			Locations: sdk.PatchSet(u.ToolCall.Locations), Content: sdk.PatchSet(u.ToolCall.Content),
		})
	case u.ToolCallUpdate != nil:
		change := u.ToolCallUpdate
		c.track(sdk.ToolCallUpdate{ToolCallId: change.ToolCallId, Title: change.Title, Kind: change.Kind, Status: change.Status, Locations: change.Locations, Content: change.Content})
	}
}

func (c *client) say(text string, id sdk.MessageId) {
	c.working.send()
	blank := strings.TrimSpace(text) == ""
	switch {
	case text == "", blank && (c.superseded || !c.answered):
		return
	case c.superseded:
		c.Answer.Reset()
	case c.answered && id != c.messageID:
		text = "\n\n" + text
	}
	c.answered, c.superseded, c.messageID, c.midLine = true, false, id, !strings.HasSuffix(text, "\n")
	_, _ = io.WriteString(io.MultiWriter(c.Answer, c.Progress), text) // the caller's writers keep their own errors
}

func (c *client) endLine() {
	if c.midLine {
		fmt.Fprintln(c.Progress)
	}
	c.midLine = false
}

func (c *client) show(label, text string) {
	c.endLine()
	fmt.Fprintf(c.Progress, "[%s] %s\n", label, text)
}

func (c *client) showPlan(entries []sdk.PlanEntry) {
	var steps strings.Builder
	done := 0
	for _, entry := range entries {
		mark := " "
		switch entry.Status {
		case sdk.PlanEntryStatusCompleted:
			mark = "x"
			done++
		case sdk.PlanEntryStatusInProgress:
			mark = ">"
		}
		fmt.Fprintf(&steps, "\n  [%s] %s", mark, oneLine(entry.Content))
	}
	if plan := steps.String(); plan != c.lastPlan && plan != "" {
		c.lastPlan = plan
		c.show("plan", fmt.Sprintf("%d of %d done%s", done, len(entries), plan))
	}
}

// A toolCall is the sum of the updates about one call.
type toolCall struct {
	title string
	kind  sdk.ToolKind
	// files is the verdict on the paths that the call has named, which may be many.
	files fileVerdict
}

func (call *toolCall) label() string { return oneLine(string(cmp.Or(call.kind, sdk.ToolKindOther))) }

// track applies an update, and shows a call when it gets a title or fails.
func (c *client) track(u sdk.ToolCallUpdate) *toolCall {
	c.working.send()
	call := c.calls[u.ToolCallId]
	if call == nil {
		if len(c.calls) >= maxOpenCalls {
			clear(c.calls) // a request about a forgotten call is judged by what it says itself
		}
		if call = (&toolCall{}); len(u.ToolCallId) <= maxLine {
			c.calls[u.ToolCallId] = call
		}
	}
	if kind, _ := u.Kind.Value(); kind != "" {
		call.kind = sdk.ToolKind(oneLine(string(kind)))
	}
	for _, location := range orZero(u.Locations.Ptr()) {
		c.Rules.judge(&call.files, c.Dir, location.Path)
	}
	for _, content := range orZero(u.Content.Ptr()) {
		if content.Diff != nil {
			c.Rules.judge(&call.files, c.Dir, content.Diff.Path)
		}
	}
	if title := oneLine(orZero(u.Title.Ptr())); title != "" && title != call.title {
		call.title = title
		c.show(call.label(), title)
	}
	switch orZero(u.Status.Ptr()) {
	case sdk.ToolCallStatusFailed:
		c.show("failed", cmp.Or(call.title, "a tool call"))
		delete(c.calls, u.ToolCallId)
	case sdk.ToolCallStatusCompleted:
		delete(c.calls, u.ToolCallId)
	}
	return call
}

// answerRequest serves the one request that cueline offers.
func (c *client) answerRequest(_ context.Context, method string, params json.RawMessage) (any, *sdk.RequestError) {
	if method != sdk.ClientMethodSessionRequestPermission {
		return nil, sdk.NewMethodNotFound(method)
	}
	var request sdk.RequestPermissionRequest
	if err := json.Unmarshal(params, &request); err != nil {
		return nil, sdk.NewInvalidParams(err.Error())
	}
	return sdk.RequestPermissionResponse{Outcome: c.decide(request)}, nil
}

// decide never picks an "always" option, which the agent might save for the
// user's own sessions.
func (c *client) decide(request sdk.RequestPermissionRequest) sdk.RequestPermissionOutcome {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.finished || c.session == "" || c.cancelled() {
		return sdk.NewRequestPermissionOutcomeCancelled()
	}
	offered := func(kind sdk.PermissionOptionKind) int {
		return slices.IndexFunc(request.Options, func(o sdk.PermissionOption) bool { return o.Kind == kind })
	}
	c.superseded = true
	call := c.track(request.ToolCall)
	why, choice := c.Rules.refusal(call.kind, call.files), offered(sdk.PermissionOptionKindAllowOnce)
	if why == "" && choice < 0 {
		why = "the agent offered no way to allow it just once"
	}
	if why != "" {
		refusal := fmt.Sprintf("%s %q: %s", call.label(), call.title, why)
		c.show("refused", refusal)
		if c.refused++; len(c.refusals) < maxRefusals {
			c.refusals = append(c.refusals, refusal)
		}
		choice = offered(sdk.PermissionOptionKindRejectOnce)
	}
	if choice < 0 {
		return sdk.NewRequestPermissionOutcomeCancelled()
	}
	return sdk.NewRequestPermissionOutcomeSelected(request.Options[choice].OptionId)
}

func oneLine(text string) string { return strings.Join(strings.Fields(clip(text, maxLine)), " ") }

// clip cuts between words, since half a secret would escape masking.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return text[:strings.LastIndexAny(text[:limit], " \t\n")+1] + "…"
}
