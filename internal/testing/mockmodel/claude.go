package mockmodel

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"testing"
)

// ClaudeModel is the model that Claude Code is told to use.
const ClaudeModel = "claude-mock"

// Claude starts a model for Claude Code. An item is a text or tool_use block of
// the Messages API.
func Claude(t testing.TB, script ...Item) *Model {
	t.Helper()
	m, mux := start(t, "claude", script)
	mux.Handle("POST /v1/messages", m.scripted(func(item Item) []string {
		var block struct {
			Type, Name, Text string
			Input            json.RawMessage
		}
		if err := json.Unmarshal([]byte(item), &block); err != nil {
			t.Errorf("bad item %s: %v", item, err)
		}
		opening, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":`+Quote(block.Text)+`}`, "end_turn"
		if block.Type == "tool_use" {
			opening = fmt.Sprintf(`{"type":"tool_use","id":"toolu_%s","name":%s,"input":{}}`, rand.Text(), Quote(block.Name))
			delta, stop = `{"type":"input_json_delta","partial_json":`+Quote(string(block.Input))+`}`, "tool_use"
		}
		return []string{
			claudeEvent("message_start", `,"message":{"id":"msg_%s","type":"message","role":"assistant","model":"%s","content":[],"usage":{"input_tokens":%d,"output_tokens":0}}`,
				rand.Text(), ClaudeModel, InputTokens),
			claudeEvent("content_block_start", `,"index":0,"content_block":%s`, opening),
			claudeEvent("content_block_delta", `,"index":0,"delta":%s`, delta),
			claudeEvent("content_block_stop", `,"index":0`),
			claudeEvent("message_delta", `,"delta":{"stop_reason":"%s"},"usage":{"output_tokens":%d}`, stop, OutputTokens),
			claudeEvent("message_stop", ""),
		}
	}))
	m.Env = append(m.Env, "ANTHROPIC_API_KEY="+Key, "ANTHROPIC_BASE_URL="+m.url, "ANTHROPIC_MODEL="+ClaudeModel,
		"CLAUDE_CODE_MAX_RETRIES=0")
	return m
}

func claudeEvent(name, fields string, args ...any) string {
	return fmt.Sprintf("event: %s\ndata: {\"type\":%q%s}", name, name, fmt.Sprintf(fields, args...))
}

// ClaudeCall calls a tool with a JSON object.
func ClaudeCall(name, input string) Item {
	return Item(`{"type":"tool_use","name":` + Quote(name) + `,"input":` + input + `}`)
}

// ClaudeShell runs a shell command.
func ClaudeShell(command string) Item { return ClaudeCall("Bash", `{"command":`+Quote(command)+`}`) }

// ClaudeAnswer ends the turn with text.
func ClaudeAnswer(text string) Item { return Item(`{"type":"text","text":` + Quote(text) + `}`) }
