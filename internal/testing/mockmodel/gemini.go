package mockmodel

import (
	"fmt"
	"testing"
)

// GeminiModel is the model that Gemini CLI is told to use. Without one it would
// first ask a model which model to use.
const GeminiModel = "gemini-mock"

// Gemini starts a model for Gemini CLI. An item is one part of a candidate's
// content, on one line.
func Gemini(t testing.TB, script ...Item) *Model {
	t.Helper()
	m, mux := start(t, "gemini", script)
	mux.Handle("POST /v1beta/models/"+GeminiModel+":streamGenerateContent", m.scripted(func(item Item) []string {
		return []string{fmt.Sprintf(
			`data: {"candidates":[{"content":{"role":"model","parts":[%s]},"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":%d,"candidatesTokenCount":%d,"totalTokenCount":%d}}`,
			item, InputTokens, OutputTokens, InputTokens+OutputTokens)}
	}))
	m.WriteHomeFile(".gemini/settings.json", `{"security": {"auth": {"selectedType": "gemini-api-key"}}}`)
	m.Env = append(m.Env, "GEMINI_API_KEY="+Key, "GOOGLE_GEMINI_BASE_URL="+m.url, "GEMINI_MODEL="+GeminiModel)
	return m
}

// GeminiCall calls a tool with a JSON object.
func GeminiCall(name, args string) Item {
	return Item(`{"functionCall":{"name":` + Quote(name) + `,"args":` + args + `}}`)
}

// GeminiShell runs a shell command.
func GeminiShell(command string) Item {
	return GeminiCall("run_shell_command", `{"command":`+Quote(command)+`}`)
}

// GeminiAnswer ends the turn with text.
func GeminiAnswer(text string) Item { return Item(`{"text":` + Quote(text) + `}`) }
