package acp

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	sdk "github.com/coder/acp-go-sdk"
)

const (
	// maxSessionID keeps an id short enough to be recorded whole.
	maxSessionID = 512
	// replayPause is the silence after which a loaded session's history is taken
	// to be over.
	replayPause = 250 * time.Millisecond
)

// A session is what an agent says when it opens, resumes or loads one.
type session struct {
	ID      sdk.SessionId             `json:"sessionId"`
	Modes   *sdk.SessionModeState     `json:"modes"`
	Options []sdk.SessionConfigOption `json:"configOptions"`
}

// sessionRequest serves all three ways to open a session.
type sessionRequest struct {
	ID         string          `json:"sessionId,omitempty"`
	Dir        string          `json:"cwd"`
	MCPServers []sdk.McpServer `json:"mcpServers"`
	Meta       sdk.Meta        `json:"_meta,omitempty"`
}

// open does all that comes before the prompt.
func (t Turn) open(c *conn) (session, error) {
	// No files and no terminal are offered. This process would do that work, and it
	// is not confined as the agent is.
	agent, err := call[sdk.InitializeResponse](c, sdk.AgentMethodInitialize, sdk.InitializeRequest{
		ProtocolVersion: sdk.ProtocolVersionNumber, ClientInfo: &sdk.Implementation{Name: "cueline", Version: "1"},
	})
	refusal, refused := errors.AsType[*sdk.RequestError](err)
	switch {
	case errors.Is(err, ErrHungUp):
		return session{}, fmt.Errorf("%w, or could not start", ErrNotACP)
	case refused && refusal.Code == sdk.NewMethodNotFound("").Code:
		return session{}, ErrNotACP
	case err != nil:
		return session{}, explain("the agent could not start", err)
	case agent.ProtocolVersion != sdk.ProtocolVersionNumber:
		return session{}, fmt.Errorf("the agent speaks version %d of the Agent Client Protocol, and cueline speaks version %d", agent.ProtocolVersion, sdk.ProtocolVersionNumber)
	}
	s, err := t.openSession(c, agent.AgentCapabilities)
	if err != nil {
		return s, err
	}
	return s, s.setMode(c, t.Mode)
}

func (t Turn) openSession(c *conn, can sdk.AgentCapabilities) (session, error) {
	const startAnew = `send the whole task in a job without "resume"`
	method, failure := sdk.AgentMethodSessionNew, "the agent could not open a session"
	if t.Session != "" {
		method, failure = sdk.AgentMethodSessionResume, "the agent could not resume the conversation, so "+startAnew+". It said"
		if can.SessionCapabilities.Resume == nil {
			if method = sdk.AgentMethodSessionLoad; !can.LoadSession {
				return session{}, errors.New("this agent cannot resume a conversation; " + startAnew)
			}
		}
	}
	s, err := call[session](c, method, sessionRequest{t.Session, t.Dir, []sdk.McpServer{}, t.Meta})
	if err != nil {
		return s, explain(failure, err)
	}
	if s.ID = cmp.Or(sdk.SessionId(t.Session), s.ID); s.ID == "" || len(s.ID) > maxSessionID {
		return s, fmt.Errorf("the agent gave its session an id of %d bytes, and cueline needs 1 to %d", len(s.ID), maxSessionID)
	}
	if method == sdk.AgentMethodSessionLoad {
		// The history should come before the response. Gemini CLI sends it after.
		c.awaitSilence(replayPause)
	}
	return s, nil
}

// setMode never leaves the choice to the agent, whose own settings may name a
// mode in which it asks for nothing.
func (s session) setMode(c *conn, mode string) (err error) {
	offered, option := s.modes()
	wanted := cmp.Or(mode, "default")
	switch has := slices.Contains(offered, wanted); {
	case !has && mode == "":
		return nil
	case !has:
		return fmt.Errorf(`the agent has no mode %q, only %s; update the agent, or fix "acp_modes" in the routing file`, mode, oneLine(fmt.Sprintf("%q", offered)))
	case option != nil:
		_, err = call[struct{}](c, sdk.AgentMethodSessionSetConfigOption, sdk.SetSessionConfigOptionValueId{SessionId: s.ID, ConfigId: option.Id, Value: sdk.SessionConfigValueId(wanted)})
	default:
		_, err = call[struct{}](c, sdk.AgentMethodSessionSetMode, sdk.SetSessionModeRequest{SessionId: s.ID, ModeId: sdk.SessionModeId(wanted)})
	}
	return explain(fmt.Sprintf("the agent could not switch to mode %q", wanted), err)
}

// modes returns the session's modes and, if the agent offers them only as a
// configuration option, that option.
func (s session) modes() (ids []string, option *sdk.SessionConfigOptionSelect) {
	if s.Modes != nil {
		for _, mode := range s.Modes.AvailableModes {
			ids = append(ids, string(mode.Id))
		}
		return ids, nil
	}
	if option = s.option(sdk.SessionConfigOptionCategoryMode); option == nil {
		return nil, nil
	}
	choices := orZero(option.Options.Ungrouped)
	for _, group := range orZero(option.Options.Grouped) {
		choices = append(choices, group.Options...)
	}
	for _, choice := range choices {
		ids = append(ids, string(choice.Value))
	}
	return ids, option
}

func (s session) model() string {
	if option := s.option(sdk.SessionConfigOptionCategoryModel); option != nil && option.CurrentValue != "default" {
		return oneLine(string(option.CurrentValue))
	}
	return ""
}

func (s session) option(category sdk.SessionConfigOptionCategory) *sdk.SessionConfigOptionSelect {
	for _, option := range s.Options {
		if option.Select != nil && orZero(option.Select.Category) == category {
			return option.Select
		}
	}
	return nil
}
