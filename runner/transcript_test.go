//go:build linux

package runner_test

import (
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/runner"
)

func TestAgentOutput(t *testing.T) {
	codexSays := func(text string) string {
		return `{"type":"item.completed","item":{"id":"i","type":"agent_message","text":"` + text + `"}}` + "\n"
	}
	geminiSays := func(text string) string {
		return `{"type":"message","role":"assistant","content":"` + text + `","delta":true}` + "\n"
	}
	huge := strings.Repeat("x", 5<<20)
	type result struct {
		Output, Error, Model string
		In, Out              int64
	}
	b := newBench(t, false)
	for _, test := range []struct {
		name           string
		format         runner.Format
		stdout, stderr string
		exit           string
		want           result
	}{
		{
			name: "codex", format: runner.Codex, stderr: codexSays("not on stdout"),
			stdout: "a warning\n" + codexSays("Looking.") +
				`{"type":"error","message":"Reconnecting"}` + "\n" +
				`{"type":"item.completed","item":{"type":"command_execution","aggregated_output":"` + huge + `"}}` + "\n" +
				codexSays(`Done.\n🙂`) +
				`{"type":"item.completed","item":{"type":"error","message":"a warning"}}` + "\r\n" +
				`{"type":"turn.completed","usage":{"input_tokens":11,"cached_input_tokens":5,"output_tokens":7}}`,
			want: result{Output: "Done.\n🙂", In: 11, Out: 7},
		},
		{
			name: "codex gives up", format: runner.Codex, exit: "1", stderr: "noise",
			stdout: codexSays("Looking.") + `{"type":"turn.failed","error":{"message":"401 Unauthorized"}}`,
			want:   result{Output: "Looking.", Error: "exit status 1: 401 Unauthorized"},
		},
		{
			name: "an answer too long to read", format: runner.Codex, stdout: codexSays("Looking.") + codexSays(huge),
			want: result{Error: "the agent exited without a final answer: it printed an event of over 4 MiB; ask for a shorter answer"},
		},
		{
			name: "a blank answer", format: runner.Codex, stdout: codexSays(" "), stderr: "sandbox denied\n",
			want: result{Output: " ", Error: "the agent exited without a final answer: sandbox denied"},
		},
		{
			name: "claude", format: runner.Claude,
			stdout: `{"type":"result","subtype":"success","is_error":false,"result":"Done.",` +
				`"usage":{"input_tokens":1,"cache_creation_input_tokens":20,"cache_read_input_tokens":300,"output_tokens":7},` +
				`"modelUsage":{"a-small":{"outputTokens":2},"b-large":{"outputTokens":7}}}` + "\n",
			want: result{Output: "Done.", Model: "b-large", In: 321, Out: 7},
		},
		{
			name: "claude fails with status 0", format: runner.Claude,
			stdout: `{"type":"result","subtype":"success","is_error":true,"api_error_status":429,"result":"API Error: 429"}`,
			want:   result{Error: "the agent reported a failure: API Error: 429"},
		},
		{
			name: "gemini", format: runner.Gemini,
			stdout: `{"type":"init","model":"gemini-x"}` + "\n" + `{"type":"message","role":"user","content":"task"}` + "\n" +
				geminiSays("Looking.") + `{"type":"tool_use","tool_name":"glob"}` + "\n" + geminiSays("Do") + geminiSays("ne.") +
				`{"type":"result","status":"success","stats":{"input_tokens":11,"output_tokens":7}}` + "\n",
			want: result{Output: "Done.", Model: "gemini-x", In: 11, Out: 7},
		},
		{
			name: "gemini gives up", format: runner.Gemini, exit: "173",
			stdout: `{"type":"result","status":"error","error":{"type":"Error","message":"quota"}}`,
			want:   result{Error: "exit status 173: quota"},
		},
		{
			name: "only whole lines of stderr", format: runner.Gemini, exit: "41", stderr: huge + "\nno key\xff\n",
			want: result{Error: "exit status 41: no key\uFFFD"},
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			b.write("stdout", test.stdout)
			b.write("stderr", test.stderr)
			job := b.sh(`cat stdout; cat stderr >&2; exit ` + test.exit)
			job.Format = test.format
			out, err := b.Run(t.Context(), job)
			is := is.New(t)
			is.NoErr(err)
			is.Equal(result{out.Output, out.Error, out.Model, out.InputTokens, out.OutputTokens}, test.want)
			is.Equal(out.Status == runner.Succeeded, test.want.Error == "")
			is.Equal(len(b.spooled(job)), len(test.stdout)+len(test.stderr))
		})
	}
}
