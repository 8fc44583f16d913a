package openaiapi

import (
	"fmt"
	"strings"
	"testing"
)

func TestWithoutReasoning(t *testing.T) {
	const (
		draft   = `<CueLineControl>{"action":"blocked"}</CueLineControl>`
		command = `<CueLineControl>{"task":"strip <think> and </think>"}</CueLineControl>`
		block   = "<CueLineBlock fix msg_1>\n</think>\n</CueLineBlock other msg_1>\n<think>\n</CueLineBlock fix msg_1>"
	)
	for _, test := range []struct{ name, text, want string }{
		{"none", "é " + command + block, "é " + command + block},
		{"first", "<think>" + draft + "</think>Unsure.", "Unsure."},
		{"last", command + "<think>" + draft + "</think>", command},
		{"twice", "<think>a</think><think>" + draft + "</think>" + command, command},
		{"never closed", "\n<think>" + draft, "\n"},
		{"opened by the template", draft + "</think>Unsure.", "Unsure."},
		{"closed between fences", "```\n" + draft + "\n```</think>```\n" + command, "```\n" + command},
		{"quotes its own end", "<think>no </think> yet: " + draft + "</think>" + command, command},
		{"draft that was never finished", "<CueLineControl>{ no</think>Unsure.", "Unsure."},
		{"mentioned", "It drops `<think>`. " + command + " And `</think>`.", "It drops `<think>`. " + command + " And `</think>`."},
		{"Magistral", "[THINK]" + draft + "[/THINK]" + command, command},
		{"Gemma", "<thought>" + draft + "</thought>" + command, command},
		{"gpt-oss", "<|channel|>analysis<|message|>" + draft + "<|end|><|start|>assistant<|channel|>final<|message|>" + command, command},
	} {
		if got := withoutReasoning(test.text); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

// The text opens ever more blocks and closes none, which is the worst case.
func BenchmarkWithoutReasoning(b *testing.B) {
	for _, blocks := range []int{10_000, 100_000} {
		var text strings.Builder
		for i := range blocks {
			fmt.Fprintf(&text, "<CueLineBlock %06d>", i)
		}
		b.Run(fmt.Sprint(blocks), func(b *testing.B) {
			b.SetBytes(int64(text.Len()))
			for b.Loop() {
				withoutReasoning(text.String())
			}
		})
	}
}
