package mockmodel

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cueline-go/cueline/internal/testing/testenv"
)

// A LiveAgent is a real agent that speaks the Agent Client Protocol, and the words
// of its model.
type LiveAgent struct {
	// Candidate is its id in the bundled lane "live".
	Candidate     string
	Shell, Answer func(string) Item
	// Read and Write use the agent's own file tools. Write writes "edited\n".
	Read, Write func(path string) Item

	program string
	start   func(testing.TB, ...Item) *Model
}

// LiveAgents returns those that can be installed.
func LiveAgents() []LiveAgent {
	onFile := func(call func(name, args string) Item, name, args string) func(string) Item {
		return func(path string) Item { return call(name, fmt.Sprintf(args, Quote(path))) }
	}
	const read, write = `{"file_path":%s}`, `{"file_path":%s,"content":"edited\n"}`
	return []LiveAgent{{
		Candidate: "claude-live", program: "claude-agent-acp", start: Claude, Shell: ClaudeShell, Answer: ClaudeAnswer,
		Read: onFile(ClaudeCall, "Read", read), Write: onFile(ClaudeCall, "Write", write),
	}, {
		Candidate: "codex-live", program: "codex-acp", start: Codex, Shell: CodexShell, Answer: CodexAnswer,
		Read: func(path string) Item { return CodexShell("cat " + path) }, Write: CodexWrite,
	}, {
		Candidate: "gemini-live", start: Gemini, Shell: GeminiShell, Answer: GeminiAnswer,
		Read: onFile(GeminiCall, "read_file", read), Write: onFile(GeminiCall, "write_file", write),
	}, {
		Candidate: "opencode-live", program: "opencode", start: opencode, Answer: ClaudeAnswer,
		Shell: onFile(ClaudeCall, "bash", `{"command":%s,"description":"a command"}`),
		Read:  onFile(ClaudeCall, "read", `{"filePath":%s}`), Write: onFile(ClaudeCall, "write", `{"filePath":%s,"content":"edited\n"}`),
	}}
}

// Start starts the agent's model. Requests beside the conversation, such as for
// its title, are refused and are not part of the script.
func (a LiveAgent) Start(t testing.TB, script ...Item) *Model {
	t.Helper()
	m := a.start(t, script...)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.skipChores = true
	if a.program != "" {
		m.Program = testenv.Tool(t, "acp/node_modules/.bin/"+a.program)
		i := slices.IndexFunc(m.Env, func(pair string) bool { return strings.HasPrefix(pair, "PATH=") })
		path := []string{filepath.Dir(m.Program), filepath.Dir(testenv.Tool(t, "acp/node/bin/node")), "/usr/bin", "/bin"}
		m.Env[i] = "PATH=" + strings.Join(path, string(os.PathListSeparator))
	}
	return m
}

// opencode uses the Messages API, as Claude Code does.
func opencode(t testing.TB, script ...Item) *Model {
	m := Claude(t, script...)
	m.WriteHomeFile(".config/opencode/config.json", fmt.Sprintf(`{"$schema": "https://opencode.ai/config.json", "model": "anthropic/%s",
		"provider": {"anthropic": {"options": {"baseURL": "%s/v1"}, "models": {%[1]q: {}}}}}`, ClaudeModel, m.url))
	m.WriteHomeFile(".local/share/opencode/auth.json", `{"anthropic": {"type": "api", "key": "`+Key+`"}}`)
	return m
}

// isChore says whether a request offers the model no tools, or prescribes the form
// of its reply.
func isChore(body []byte) bool {
	var request struct {
		Tools []json.RawMessage
		Input []json.RawMessage // where Codex lists its tools
		Text  struct{ Format *json.RawMessage }
	}
	return json.Unmarshal(body, &request) != nil || len(request.Tools)+len(request.Input) == 0 || request.Text.Format != nil
}
