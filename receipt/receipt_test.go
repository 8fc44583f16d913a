package receipt_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/receipt"
	"github.com/cueline-go/cueline/runner"
)

func TestProvenRun(t *testing.T) {
	g := newRig(t,
		fake.Complete("Too early."),
		fake.Dispatch(work("write", "echo hello >greeting"), work("sign", "echo me >>greeting", "write")),
		fake.Complete("I wrote the greeting."),
	)
	g.opts.Policy = cueline.Policy{Checks: []cueline.Check{{Name: "greets", Argv: []string{"grep", "hello", "greeting"}}}, Protect: []string{"tests"}}
	g.write("tests/keep", "")
	g.reviewBy("echo Friendly enough.; echo VERDICT: APPROVE")
	state := g.run("Write a greeting.", cueline.Complete)
	r := g.receipt(state, receipt.Options{})

	g.Equal(r.at("summary"), "Complete: 3 of 3 gates passed on the final tree.")
	g.Equal(r.at("claimed.final_delivery_text"), "I wrote the greeting.")
	g.Equal(r.at("observed.tree"), state.Tree)
	g.Equal(r.at("observed.jobs.job_key"), "[check:1 write sign check:4 review:5]")
	g.Equal(r.at("observed.jobs.status"), "[failed succeeded succeeded succeeded succeeded]")
	g.Equal(r.at("not_verified.code"), "[ignored_files model_unconfirmed]")
	g.Equal(r.at("blockers"), "[]")
	g.Equal(r.at("next_steps.subjects"), "[[cueline diff test] [cueline verify test]]")

	g.has(r.section("What the controller claims"), "I wrote the greeting.")
	saw := r.section("What cueline saw")
	g.lacks(saw, "I wrote", "Too early")
	g.has(saw, "3 rounds and 5 jobs", "added `greeting` (+2 -0)", "**passed**: check `greets` (`grep hello greeting`), in job `check:4`",
		"**passed**: review by `critic`", "Friendly enough.", "Lane `sh` (`shell`): 2 jobs", `j1["write<br>succeeded"]`, "j1 --> j2")
	g.has(r.section("Not confined"), "`write`, `sign`, `review:5`")

	// The log alone gives the same receipt.
	g.NoErr(os.RemoveAll(g.opts.Workdir))
	replayed, err := cueline.Verify(t.Context(), "test", r.at("head.hash"), g.opts)
	g.NoErr(err)
	g.Equal(g.receipt(replayed, receipt.Options{}), r)
}

func TestUnprovenClaimIsCalledSo(t *testing.T) {
	g := newRig(t, fake.Dispatch(work("fix", "touch half; exit 3")), fake.Complete("All tests pass."))
	r := g.receipt(g.run("Fix it.", cueline.Complete), receipt.Options{})
	g.has(r.at("summary"), "controller's word alone")
	g.Equal(r.at("not_verified.code"), "[no_checks no_review ignored_files jobs_unsuccessful unknown_effects model_unconfirmed]")
	g.has(r.section("What cueline saw"), "`fix` **failed**", "changed `half`", "exit status 3")
}

func TestBlockedRunShowsTheFailedGate(t *testing.T) {
	g := newRig(t, fake.Dispatch(work("write", "touch file")), fake.Complete("Done."), fake.Blocked("The reviewer is harsh."))
	g.opts.Policy.Checks = []cueline.Check{{Path: "file"}}
	g.reviewBy("echo The file is empty.; echo VERDICT: REJECT")
	r := g.receipt(g.run("Write.", cueline.Blocked), receipt.Options{})
	g.Equal(r.at("summary"), "Not complete: the run ended as blocked.")
	g.Equal(r.at("claimed"), "map[blocked_reason:The reviewer is harsh.]")
	g.Equal(r.at("observed.gates.status"), "[failed passed]")
	g.has(r.section("What cueline saw"), "The file is empty.")
	g.has(r.section("Not verified"), "No path was protected")
	g.Equal(r.at("blockers.code"), "[blocked gates_failed]")
	g.Equal(r.at("next_steps.code"), "[start_again diff undo verify]")
}

func TestUnfinishedRun(t *testing.T) {
	g := newRig(t, fake.Dispatch(work("held", "true")))
	g.opts.Policy = cueline.Policy{Work: cueline.WorkAsk, Checks: []cueline.Check{{Path: "file"}}}
	var running *cueline.State
	g.opts.OnEvent = func(cueline.Event) {
		if running == nil {
			running, _ = cueline.LoadState(t.Context(), "test", g.opts)
		}
	}
	paused := g.receipt(g.run("Ask first.", cueline.Paused), receipt.Options{})
	g.has(paused.section("Blockers"), "`APPROVAL_REQUIRED`", "await approval: `held`")
	g.has(paused.section("Not verified"), "undecided on the latest tree: `file exists`")
	g.has(paused.section("Next steps"), "`cueline continue test`")
	g.Equal(g.receipt(running, receipt.Options{}).at("next_steps.code"), "[status verify]")

	state, err := cueline.Signal(t.Context(), "test", cueline.Cancel{Reason: "wrong folder"}, g.opts)
	g.NoErr(err)
	g.Equal(g.receipt(state, receipt.Options{}).at("blockers.subjects"), "[[wrong folder]]")

	_, err = cueline.Verify(t.Context(), "test", paused.at("head.hash"), g.opts)
	g.NoErr(err) // an earlier receipt still holds
}

// metered reports models and tokens, as an API does.
type metered struct{ cueline.BrowserAdapter }

func (m metered) Await(ctx context.Context, turn cueline.Turn) (controller.Reply, error) {
	reply, err := m.BrowserAdapter.Await(ctx, turn)
	reply.ModelRequested, reply.ModelConfirmed, reply.InputTokens, reply.OutputTokens = "large", "small", 100, 7
	return reply, err
}

func TestModelsAndTokens(t *testing.T) {
	g := newRig(t, fake.Dispatch(work("one", "x"), work("two", "y")), fake.Complete("Done."))
	g.opts.Browser = metered{g.opts.Browser}
	g.opts.Runner = &fake.Runner{Func: func(context.Context, runner.Job) (runner.Outcome, error) {
		return runner.Outcome{Model: "coder", InputTokens: 30, OutputTokens: 4}, nil
	}}
	r := g.receipt(g.run("Count.", cueline.Complete), receipt.Options{})
	g.has(r.markdown, "2 replies, model requested `large`, model confirmed `small`, 200 tokens in and 14 out", "model reported `coder`, 60 tokens in and 8 out")
	g.has(r.at("not_verified.code"), "no_checkpoints")
	g.lacks(r.at("not_verified.code"), "model_unconfirmed")
}

func TestLargeRunFitsAndKeepsItsFailure(t *testing.T) {
	long := strings.Repeat("é<", 10_000)
	var jobs []envelope.JobSpec
	for i := range 64 {
		jobs = append(jobs, work(fmt.Sprintf("job%061d", i), "touch $(seq -f %0200g "+fmt.Sprint(5*i, 5*i+4)+")"))
	}
	jobs[0].Task += "; exit 1"
	g := newRig(t, fake.Dispatch(jobs...), fake.Complete(long))
	r := g.receipt(g.run(long, cueline.Complete), receipt.Options{})
	g.True(utf8.ValidString(r.markdown))
	g.has(r.markdown, "64 jobs", "320 files changed", "[...]", jobs[0].Key+"` **failed**", jobs[63].Key)
	g.Equal(r.at("left_out.what"), "[bytes of text changed files jobs]")
	left := 320 - strings.Count(r.markdown, "\n- added ")
	g.has(r.section("Left out to fit"), fmt.Sprintf("changed files: %d\n", left))
}
