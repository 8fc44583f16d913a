package runner

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	// maxEvent bounds one line of an agent's JSON.
	maxEvent = 4 << 20
	// maxProblem bounds an agent's own account of a failure.
	maxProblem = 8 << 10
)

// A transcript reads an agent's JSON events, one a line, as they are printed.
// Lines that it does not understand are skipped: agents print warnings too, and
// gain new events.
type transcript struct {
	read     func(t *transcript, event []byte)
	line     []byte
	overlong bool

	answer                    excerpt
	model                     string
	inputTokens, outputTokens int64
	// problem is the last error that the agent mentioned, and failed says that
	// it gave up.
	problem string
	failed  bool
}

// newTranscript returns nil for a format that is not an agent's.
func newTranscript(format Format) *transcript {
	switch format {
	case Codex:
		return &transcript{read: (*transcript).codex}
	case Claude:
		return &transcript{read: (*transcript).claude}
	case Gemini:
		return &transcript{read: (*transcript).gemini}
	default:
		return nil
	}
}

func (t *transcript) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		t.overlong = t.overlong || len(t.line)+len(part) > maxEvent
		if !t.overlong {
			t.line = append(t.line, part...)
		}
		if part[len(part)-1] == '\n' {
			t.endLine()
		}
	}
	return len(p), nil
}

func (t *transcript) endLine() {
	if t.overlong {
		// It may have been the answer, which an earlier remark must not pass for.
		t.setAnswer("")
		t.problem = "it printed an event of over 4 MiB; ask for a shorter answer"
	} else if len(t.line) > 0 {
		t.read(t, t.line)
	}
	t.line, t.overlong = t.line[:0], false
}

func (t *transcript) setAnswer(text string) {
	t.answer = excerpt{}
	t.answer.add([]byte(text))
}

func (t *transcript) setProblem(text string) {
	if len(text) > maxProblem {
		// Whole words only: half a secret could escape masking.
		text = text[:strings.LastIndexAny(text[:maxProblem], " \n")+1] + "…"
	}
	t.problem = cmp.Or(text, t.problem)
}

type tokenUsage struct {
	Input  int64 `json:"input_tokens"`
	Output int64 `json:"output_tokens"`
}

// codex reads an event of "codex exec --json", which never names the model.
func (t *transcript) codex(line []byte) {
	var event struct {
		Type, Message string
		Item          struct{ Type, Text string }
		Error         struct{ Message string }
		Usage         tokenUsage
	}
	if json.Unmarshal(line, &event) != nil {
		return
	}
	switch event.Type {
	case "item.completed":
		if event.Item.Type == "agent_message" {
			t.setAnswer(event.Item.Text)
		}
	case "turn.completed":
		t.inputTokens += event.Usage.Input
		t.outputTokens += event.Usage.Output
	case "turn.failed":
		t.failed = true
		t.setProblem(event.Error.Message)
	case "error": // it may yet recover
		t.setProblem(event.Message)
	}
}

// claude reads the result of "claude -p --output-format json" or "stream-json".
func (t *transcript) claude(line []byte) {
	var event struct {
		Type, Subtype, Result string
		IsError               bool `json:"is_error"`
		Errors                []string
		Usage                 struct {
			tokenUsage
			CacheWrites int64 `json:"cache_creation_input_tokens"`
			CacheReads  int64 `json:"cache_read_input_tokens"`
		}
		ModelUsage map[string]struct{ OutputTokens int64 }
		Denials    []claudeDenial `json:"permission_denials"`
	}
	if json.Unmarshal(line, &event) != nil || event.Type != "result" {
		return
	}
	t.inputTokens = event.Usage.Input + event.Usage.CacheWrites + event.Usage.CacheReads
	t.outputTokens = event.Usage.Output
	// A small model may do chores beside the one that answers.
	if models := slices.Sorted(maps.Keys(event.ModelUsage)); len(models) > 0 {
		t.model = slices.MaxFunc(models, func(a, b string) int {
			return cmp.Compare(event.ModelUsage[a].OutputTokens, event.ModelUsage[b].OutputTokens)
		})
	}
	if t.failed = event.IsError; t.failed {
		t.setProblem(cmp.Or(event.Result, strings.Join(event.Errors, "; "), event.Subtype))
		return
	}
	t.setAnswer(event.Result)
	if len(event.Denials) > 0 && strings.TrimSpace(event.Result) != "" {
		// The job succeeds all the same, and its answer need not mention them.
		t.answer.add([]byte("\n\n[cueline: Claude Code's permissions refused these calls]"))
		for _, d := range event.Denials {
			t.answer.add(fmt.Appendf(nil, "\n- %s %q", d.Tool, cmp.Or(d.Input.FilePath, d.Input.Path, d.Input.Command)))
		}
	}
}

type claudeDenial struct {
	Tool  string `json:"tool_name"`
	Input struct {
		FilePath      string `json:"file_path"`
		Path, Command string
	} `json:"tool_input"`
}

// gemini reads an event of "gemini -o stream-json".
func (t *transcript) gemini(line []byte) {
	var event struct {
		Type, Model, Role, Content, Status, Message string
		Error                                       struct{ Message string }
		Stats                                       tokenUsage
	}
	if json.Unmarshal(line, &event) != nil {
		return
	}
	switch event.Type {
	case "init":
		t.model = event.Model
	case "message":
		if event.Role == "assistant" {
			t.answer.add([]byte(event.Content))
		}
	case "tool_use": // what it said on the way is not its answer
		t.setAnswer("")
	case "error":
		t.setProblem(event.Message)
	case "result":
		t.inputTokens, t.outputTokens = event.Stats.Input, event.Stats.Output
		t.failed = event.Status == "error"
		t.setProblem(event.Error.Message)
	}
}
