//go:build linux

package runner_test

import (
	"context"
	"errors"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cueline-go/cueline/runner"
)

// live is a job for the fake agent. The script's commands are divided by "|".
func (b bench) live(script string, traits ...string) runner.Job {
	conversations := b.home + "-conversations"
	b.NoErr(os.MkdirAll(conversations, 0o700))
	job := b.job(os.Args[0], conversations, strings.Join(traits, " "), "agent")
	job.ACP, job.Stdin = true, "!"+strings.ReplaceAll(script, "|", "\n!")
	return job
}

func (b bench) recall(session string, traits ...string) string {
	b.t.Helper()
	job := b.live("recall", traits...)
	job.Session = session
	out := b.run(runner.Succeeded, job)
	b.Equal(out.Session, session)
	b.Equal(b.progress(job), out.Output+"\n")
	return out.Output
}

func (b bench) progress(job runner.Job) string {
	file, err := b.Output(job.ID)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(file)
	return string(text)
}

func (b bench) awaitProgress(job runner.Job, text string) {
	b.t.Helper()
	b.await(text, func() bool { return strings.Contains(b.progress(job), text) })
}

func TestALiveAgentShowsItsWorkAndAnswers(t *testing.T) {
	bothWays(t, func(b bench) {
		job := b.live("print 2|say Let me look.|plan Fix it|plan Fix it|ask read a.go|await release|say All|say -done.")
		wait := b.begin(b.t.Context(), job)
		const working = "Let me look.\n[plan] 1 of 2 done\n  [x] Look\n  [>] Fix it\n[read] Try read a.go\n"
		b.awaitProgress(job, working)
		b.release()
		out, err := wait()
		b.NoErr(err)
		b.Equal([]any{out.Status, out.Error, out.Output, out.InputTokens, out.OutputTokens}, []any{runner.Succeeded, "", "All-done.", int64(11), int64(7)})
		b.Equal(b.progress(job), working+"All-done.\n")
	})
}

func TestALiveAgentResumes(t *testing.T) {
	b := newBench(t, false)
	session := b.run(runner.Succeeded, b.live("remember this|say Which?")).Session
	b.Equal(b.recall(session), "this;")
	b.Equal(b.recall(session, "load-only"), "this;")
	for trait, want := range map[string]string{"no-resume": "this agent cannot resume a conversation", "": "no such conversation", "load-only": "no such conversation"} {
		job := b.live("say Hello", trait)
		job.Session = "forgotten"
		out := b.run(runner.Failed, job)
		b.True(strings.Contains(out.Error, want) && strings.Contains(out.Error, `a job without "resume"`))
		b.Equal(out.Output, "")
	}
}

func TestALiveAgentsModeIsSet(t *testing.T) {
	b := newBench(t, false)
	for _, test := range []struct{ mode, trait, want string }{{"", "", "default"}, {"plan", "", "plan"}, {"plan", "modes-as-option", "how=plan"}} {
		job := b.live("mode", test.trait)
		job.ACPMode = test.mode
		b.Equal(b.run(runner.Succeeded, job).Output, test.want)
	}
	job := b.live("mode")
	job.ACPMode = "careful"
	b.True(strings.Contains(b.run(runner.Failed, job).Error, `no mode "careful", only ["auto" "default"`))
}

func TestAStoppedLiveAgentSavesItsConversation(t *testing.T) {
	bothWays(t, func(b bench) {
		ctx, cancel := context.WithCancel(b.t.Context())
		defer cancel()
		job := b.live("remember this|say Working|await never")
		wait := b.begin(ctx, job)
		b.awaitProgress(job, "Working")
		cancel()
		out, err := wait()
		b.NoErr(err)
		b.Equal([]any{out.Status, out.Output}, []any{runner.Cancelled, "Working"})
		b.Equal(b.recall(out.Session), "this;cancelled;") // the answer to a request that came after the cancellation
	})
}

func TestALiveAgentThatHangsIsKilled(t *testing.T) {
	if testing.Short() {
		t.Skip("waits out the time that an agent has to cancel")
	}
	b := newBench(t, true)
	job := b.live("hang")
	job.Timeout = 5 * time.Second
	out := b.run(runner.TimedOut, job)
	b.Equal(out.Error, "timed out after 5s")
	b.True(out.Session != "")
}

func TestALiveAgentOutlivesItsHost(t *testing.T) {
	b := newBench(t, true)
	job := b.live("say Working|await release|ask read|recall")
	host := b.host(hostOrders{Job: job, Keeper: true})
	b.awaitProgress(job, "Working")
	host.kill()
	b.release()
	out, err := b.Reattach(t.Context(), job)
	b.NoErr(err)
	b.Equal([]any{out.Status, out.Output}, []any{runner.Succeeded, "allow_once;"})
}

func TestASessionOutlivesItsKeeper(t *testing.T) {
	b := newBench(t, true)
	job := b.live("say Working|hang")
	job.Argv = append([]string{"sh", "-c", `echo $PPID >keeper; exec "$@"`, "sh"}, job.Argv...)
	wait := b.begin(t.Context(), job)
	b.awaitProgress(job, "Working")
	b.NoErr(syscall.Kill(b.pid("keeper"), syscall.SIGKILL))
	out, err := wait()
	b.True(errors.Is(err, runner.ErrLost))
	b.True(out.Session != "")
	again, err := b.Reattach(t.Context(), job)
	b.True(errors.Is(err, runner.ErrLost))
	b.Equal(again.Session, out.Session)
}

func TestALiveAgentIsAnsweredFromTheJob(t *testing.T) {
	b := newBench(t, false)
	job := b.live("ask edit src/a.go|ask edit b.go|ask execute|recall")
	job.Writes, job.Owns = true, []string{"src"}
	b.Equal(b.run(runner.Succeeded, job).Output, `allow_once;reject_once;allow_once;

[cueline refused these calls]
- edit "Try edit b.go": b.go is not among the paths that the job owns`)

	out := b.run(runner.Succeeded, b.live("ask read "+b.home+"/token|"+strings.Repeat("ask execute|", 24)+"say Done"))
	b.True(strings.Contains(out.Output, "is among cueline's own files\n- execute \"Try execute\": an advise job may only read\n"))
	b.True(strings.HasSuffix(out.Output, "\n- and 5 more"))
}

func TestWhatGoesWrongWithALiveAgent(t *testing.T) {
	b := newBench(t, false)
	program := func(script string) runner.Job {
		job := b.sh(script)
		job.ACP, job.Stdin = true, strings.Repeat("a long task ", 1e5)
		return job
	}
	const ready = `read a; echo '{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1}}'; read a; `
	const notACP = "the program does not speak the Agent Client Protocol"
	for _, test := range []struct {
		job     runner.Job
		want    string
		session bool
	}{
		{b.live("say Half|stop max_tokens"), "ran out of tokens", true},
		{b.live("stop max_turn_requests"), "limit of model requests", true},
		{b.live("stop refusal"), "refused the task", true},
		{b.live("stop cancelled"), "gave up its turn", true},
		{b.live("plan Think"), "without an answer", true},
		{b.live("say Half|exit 0"), "stopped before the end of its turn; it printed: out of memory", true},
		{b.live("exit 3"), "stopped before the end of its turn; exit status 3", true},
		{b.live("huge 9000000|say Done"), "a message of over 8 MiB", true},
		{b.live("print 200000|say Done"), "over 1 MiB of other text; it printed: no JSON", true},
		{b.live("say Hello", "signed-out"), "not signed in (Authentication required); start it in a terminal and sign in", false},
		{b.live("say Hello", "version-2"), "speaks version 2", false},
		{program("echo usage: tool FILE; exit 2"), notACP + ", or could not start; exit status 2; it printed: usage: tool FILE", false},
		{program("cat"), notACP, false},
		{program(`read a; echo '{"jsonrpc":"2.0","id":1,"result":[]}'; cat >/dev/null`), "response to initialize is not what the protocol prescribes", false},
		{program(ready + `echo '{"jsonrpc":"2.0","id":2,"result":{}}'; cat >/dev/null`), "an id of 0 bytes", false},
		{program(ready + `echo '{"jsonrpc":"2.0","id":2,"result":{"sessionId":"s"}}'; head -c 1 >/dev/null`), "stopped before the end of its turn", true},
	} {
		out := b.run(runner.Failed, test.job)
		if !strings.Contains(out.Error, test.want) || (out.Session != "") != test.session {
			t.Errorf("got session %q and %.300q; want %q", out.Session, out.Error, test.want)
		}
	}

	silent := program("cat >/dev/null")
	silent.Timeout = 50 * time.Millisecond
	b.Equal(b.run(runner.TimedOut, silent).Error, "timed out after 50ms, before the agent was ready for its task")

	hasty := program(ready + `echo '{"jsonrpc":"2.0","id":2,"result":{"sessionId":"s"}}'; head -n 1 >/dev/null
		echo '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"Bye"}}}}
		{"jsonrpc":"2.0","id":3,"result":{"stopReason":"end_turn"}}'; exit 1`)
	for i := range 20 { // its exit races with its response
		hasty.ID += strconv.Itoa(i)
		b.Equal(b.run(runner.Succeeded, hasty).Output, "Bye")
	}
}

func TestAFloodOfUpdatesTakesLittleMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("sends 100 MB, and the race detector needs memory of its own")
	}
	b := newBench(t, false)
	report := b.host(hostOrders{Job: b.live("flood 10000|say Done")}).report()
	b.Equal([]any{report.Outcome.Status, report.Outcome.Output}, []any{runner.Succeeded, "Done"})
	if report.PeakKiB > 48<<10 {
		t.Errorf("the supervisor took %d MiB", report.PeakKiB>>10)
	}
}
