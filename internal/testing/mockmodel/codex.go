package mockmodel

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// Codex starts a model for Codex. An item is one output item of the Responses
// API, of any type, on one line.
func Codex(t testing.TB, script ...Item) *Model {
	t.Helper()
	m, mux := start(t, "codex", script)
	mux.Handle("POST /v1/responses", m.scripted(func(item Item) []string {
		return []string{
			fmt.Sprintf(`data: {"type":"response.output_item.done","item":%s}`, item),
			fmt.Sprintf(`data: {"type":"response.completed","response":{"id":"r1","usage":{"input_tokens":%d,"output_tokens":%d,"total_tokens":%d}}}`,
				InputTokens, OutputTokens, InputTokens+OutputTokens),
		}
	}))
	// A user would have the provider in the file. Args are for a test that replaces it.
	settings := []string{
		`model_provider="mock"`,
		`model_providers.mock={name="mock",base_url="` + m.url + `/v1",env_key="CODEX_API_KEY",wire_api="responses"}`,
	}
	m.WriteHomeFile(".codex/config.toml", strings.Join(settings, "\n")+"\n")
	m.Env = append(m.Env, "CODEX_HOME="+filepath.Join(m.Home, ".codex"), "CODEX_API_KEY="+Key)
	for _, setting := range settings {
		m.Args = append(m.Args, "-c", setting)
	}
	return m
}

// CodexCall calls a function tool with a JSON object.
func CodexCall(name, arguments string) Item {
	return Item(fmt.Sprintf(`{"type":"function_call","call_id":"%s","name":%s,"arguments":%s}`, rand.Text(), Quote(name), Quote(arguments)))
}

// CodexMCPCall calls a tool of the MCP server that is registered under that name.
func CodexMCPCall(server, name, arguments string) Item {
	return Item(`{"namespace":`+Quote("mcp__"+server)+`,`) + CodexCall(name, arguments)[1:]
}

// CodexShell runs a shell command. By default Codex would stop waiting for it
// after ten seconds, which a busy machine can need.
func CodexShell(command string) Item {
	return CodexCall("exec_command", `{"yield_time_ms":30000,"cmd":`+Quote(command)+`}`)
}

// CodexWrite puts "edited\n" in a file, with a patch.
func CodexWrite(path string) Item {
	patch := "*** Begin Patch\n*** Add File: " + path + "\n+edited\n*** End Patch\n"
	return Item(`{"type":"custom_tool_call","call_id":"` + rand.Text() + `","name":"apply_patch","input":` + Quote(patch) + `}`)
}

// CodexAnswer ends the turn with text.
func CodexAnswer(text string) Item {
	return Item(`{"type":"message","role":"assistant","content":[{"type":"output_text","text":` + Quote(text) + `}]}`)
}
