// Package fakeagent is an agent that speaks the Agent Client Protocol and follows
// a script, for what real agents cannot be made to do.
//
// The script is the prompt's lines that begin with "!", such as "!say Hello". See
// [agent.perform] for the commands.
package fakeagent

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	acp "github.com/coder/acp-go-sdk"
)

// Serve speaks on the standard streams until its input ends, and only then saves
// its conversation in dir. The traits are "signed-out", "load-only", "no-resume",
// "modes-as-option" and "version-2".
func Serve(dir string, traits ...string) error {
	a := &agent{dir: dir, traits: traits, mode: "auto", ready: make(chan struct{})}
	a.conn = acp.NewAgentSideConnection(a, os.Stdout, os.Stdin)
	a.conn.SetLogger(slog.New(slog.DiscardHandler))
	close(a.ready)
	<-a.conn.Done()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.id == "" {
		return nil
	}
	return os.WriteFile(filepath.Join(dir, string(a.id)), []byte(a.history), 0o600)
}

type agent struct {
	acp.Agent // the methods that a client must not need
	conn      *acp.AgentSideConnection
	ready     chan struct{}
	dir       string
	traits    []string

	mu            sync.Mutex
	id            acp.SessionId
	mode, history string
}

func (a *agent) is(trait string) bool { return slices.Contains(a.traits, trait) }

func (a *agent) Initialize(context.Context, acp.InitializeRequest) (r acp.InitializeResponse, _ error) {
	<-a.ready
	if r.ProtocolVersion = acp.ProtocolVersionNumber; a.is("version-2") {
		r.ProtocolVersion = 2
	}
	if r.AgentCapabilities.LoadSession = !a.is("no-resume"); !a.is("no-resume") && !a.is("load-only") {
		r.AgentCapabilities.SessionCapabilities.Resume = &acp.SessionResumeCapabilities{}
	}
	return r, nil
}

func (a *agent) modes() (*acp.SessionModeState, []acp.SessionConfigOption) {
	state, choices := &acp.SessionModeState{CurrentModeId: "auto"}, acp.SessionConfigSelectOptionsUngrouped{}
	for _, name := range []string{"auto", "default", "accept-edits", "plan"} {
		state.AvailableModes = append(state.AvailableModes, acp.SessionMode{Id: acp.SessionModeId(name), Name: name})
		choices = append(choices, acp.SessionConfigSelectOption{Value: acp.SessionConfigValueId(name), Name: name})
	}
	if !a.is("modes-as-option") {
		return state, nil
	}
	return nil, []acp.SessionConfigOption{{Select: &acp.SessionConfigOptionSelect{
		Type: "select", Id: "how", Name: "Mode", Category: new(acp.SessionConfigOptionCategoryMode), CurrentValue: "auto",
		Options: acp.SessionConfigSelectOptions{Ungrouped: &choices},
	}}}
}

func (a *agent) NewSession(context.Context, acp.NewSessionRequest) (r acp.NewSessionResponse, _ error) {
	if a.is("signed-out") {
		return r, acp.NewAuthRequired(nil)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.id = acp.SessionId(rand.Text())
	r.SessionId = a.id
	r.Modes, r.ConfigOptions = a.modes()
	return r, nil
}

func (a *agent) ResumeSession(_ context.Context, request acp.ResumeSessionRequest) (r acp.ResumeSessionResponse, _ error) {
	saved, err := os.ReadFile(filepath.Join(a.dir, string(request.SessionId)))
	if err != nil {
		return r, errors.New("no such conversation")
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.id, a.history = request.SessionId, string(saved)
	r.Modes, r.ConfigOptions = a.modes()
	return r, nil
}

func (a *agent) LoadSession(ctx context.Context, request acp.LoadSessionRequest) (acp.LoadSessionResponse, error) {
	r, err := a.ResumeSession(ctx, acp.ResumeSessionRequest{SessionId: request.SessionId})
	for range 2000 { // more than the SDK's queue holds
		a.send(acp.UpdateAgentMessageText("replayed"))
	}
	return acp.LoadSessionResponse{Modes: r.Modes}, err
}

func (a *agent) SetSessionMode(_ context.Context, request acp.SetSessionModeRequest) (r acp.SetSessionModeResponse, _ error) {
	a.mode = string(request.ModeId)
	return r, nil
}

func (a *agent) SetSessionConfigOption(_ context.Context, request acp.SetSessionConfigOptionRequest) (r acp.SetSessionConfigOptionResponse, _ error) {
	a.mode = string(request.ValueId.ConfigId) + "=" + string(request.ValueId.Value)
	_, r.ConfigOptions = a.modes()
	return r, nil
}

// Cancel has nothing to do: the SDK cancels the prompt's context.
func (*agent) Cancel(context.Context, acp.CancelNotification) error { return nil }

func (a *agent) Prompt(ctx context.Context, request acp.PromptRequest) (acp.PromptResponse, error) {
	for line := range strings.Lines(request.Prompt[0].Text.Text) {
		if command, ok := strings.CutPrefix(strings.TrimSpace(line), "!"); ok {
			verb, rest, _ := strings.Cut(command, " ")
			if reason := a.perform(ctx, verb, rest); reason != "" {
				return acp.PromptResponse{StopReason: reason}, nil
			}
		}
	}
	return acp.PromptResponse{StopReason: acp.StopReasonEndTurn, Usage: &acp.Usage{InputTokens: 11, OutputTokens: 7, TotalTokens: 18}}, nil
}

// perform returns a reason to end the turn, if the command has one.
func (a *agent) perform(ctx context.Context, verb, rest string) acp.StopReason {
	switch count, _ := strconv.Atoi(rest); verb {
	case "say":
		a.send(acp.UpdateAgentMessageText(rest))
	case "mode":
		a.send(acp.UpdateAgentMessageText(a.mode))
	case "remember":
		a.remember(rest)
	case "recall":
		a.send(acp.UpdateAgentMessageText(a.history))
	case "plan":
		a.send(acp.UpdatePlan(
			acp.PlanEntry{Content: "Look", Priority: acp.PlanEntryPriorityLow, Status: acp.PlanEntryStatusCompleted},
			acp.PlanEntry{Content: rest, Priority: acp.PlanEntryPriorityLow, Status: acp.PlanEntryStatusInProgress}))
	case "ask": // KIND, and a path or none
		a.remember(a.ask(rest))
	case "write": // without asking
		a.remember(fmt.Sprint("wrote=", os.WriteFile(rest, []byte("edited\n"), 0o600) == nil))
	case "stop":
		return acp.StopReason(rest)
	case "await": // a file, or a cancellation
		for _, err := os.Stat(rest); err != nil; _, err = os.Stat(rest) {
			if time.Sleep(5 * time.Millisecond); ctx.Err() != nil {
				a.remember(a.ask("read"))
				return acp.StopReasonCancelled
			}
		}
	case "hang":
		time.Sleep(time.Hour)
	case "exit":
		fmt.Fprintln(os.Stderr, "out of memory")
		os.Exit(count)
	case "print":
		fmt.Print(strings.Repeat("no JSON\n", count))
	case "huge":
		a.send(acp.UpdateAgentMessageText(strings.Repeat("x", count)))
	case "flood":
		for i := range count {
			a.send(acp.StartToolCall(acp.ToolCallId(strconv.Itoa(i)), strings.Repeat("long ", 2000)))
		}
	}
	return ""
}

func (a *agent) remember(text string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.history += text + ";"
}

func (a *agent) send(update acp.SessionUpdate) {
	_ = a.conn.SessionUpdate(context.Background(), acp.SessionNotification{SessionId: a.id, Update: update}) // the client may have left
}

// ask announces a call, asks about it by its id alone, and returns the answer.
func (a *agent) ask(call string) string {
	kind, path, _ := strings.Cut(call, " ")
	id := acp.ToolCallId(rand.Text())
	a.send(acp.StartToolCall(id, "Try "+call, acp.WithStartKind(acp.ToolKind(kind)), acp.WithStartLocations([]acp.ToolCallLocation{{Path: path}})))
	request := acp.RequestPermissionRequest{SessionId: a.id, ToolCall: acp.ToolCallUpdate{ToolCallId: id}}
	for _, option := range []string{"allow_always", "reject_always", "allow_once", "reject_once"} {
		request.Options = append(request.Options, acp.PermissionOption{Kind: acp.PermissionOptionKind(option), Name: option, OptionId: acp.PermissionOptionId(option)})
	}
	response, err := a.conn.RequestPermission(context.Background(), request)
	switch {
	case err != nil:
		return err.Error()
	case response.Outcome.Selected == nil:
		return "cancelled"
	}
	return string(response.Outcome.Selected.OptionId)
}
