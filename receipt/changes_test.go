package receipt_test

import (
	"testing"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/receipt"
)

func check(script string) cueline.Check { return cueline.Check{Argv: []string{"sh", "-c", script}} }

func TestAPatternThatMatchesNothingIsNoPass(t *testing.T) {
	g := newRig(t, fake.Complete("Done."))
	g.opts.Policy = cueline.Policy{Checks: []cueline.Check{check("true")}, Protect: []string{"*_test.go"}}
	r := g.receipt(g.run("Any.", cueline.Complete), receipt.Options{})
	g.Equal(r.at("summary"), "Complete: 1 of 2 gates passed on the final tree, and 1 protected pattern matched nothing.")
	g.has(r.markdown, "**matches nothing**: protection of `*_test.go`")
	g.lacks(r.markdown, "**passed**: protection")
	g.Equal(r.at("not_verified.code"), "[nothing_protected pattern_unmatched no_review model_unconfirmed]")
}

func TestChangedTestsAreNamedAlthoughOthersAreProtected(t *testing.T) {
	g := newRig(t, fake.Finish("Done.", work("fix", "touch calc.py conftest.py pytest.ini package.json verify.sh latest.go")))
	g.write("tests/test_calc.py", "")
	g.opts.Policy = cueline.Policy{Checks: []cueline.Check{{Argv: []string{"sh", "./verify.sh"}}}, Protect: []string{"tests"}}
	r := g.receipt(g.run("Any.", cueline.Complete), receipt.Options{})
	g.has(r.section("Not verified"), "tests or test configuration: `conftest.py`, `package.json`, `pytest.ini`, `verify.sh`.")
}

func TestWhoWroteWhatIsKeptApart(t *testing.T) {
	g := newRig(t, fake.Dispatch(work("fix", "touch fixed; git init -q -b main; git -c user.name=t -c user.email=t@example.com commit -qm x --allow-empty")),
		fake.Finish("Done.", work("branch", "git branch side")))
	g.opts.Policy = cueline.Policy{Context: cueline.ContextAuto, Checks: []cueline.Check{check("test -f fixed && touch report"), check("true")}}
	g.opts.OnEvent = func(e cueline.Event) {
		if e.Type == controller.EventTurnRequested && e.Round == 2 {
			g.write("mine", "edited meanwhile\n")
		}
	}
	r := g.receipt(g.run("Any.", cueline.Complete), receipt.Options{})
	g.has(r.markdown, "added `fixed` (+0 -0), by job `fix`", "Changed while a check ran:\n\n- added `report`",
		"not the run's work:\n\n- added `mine` (+1 -0)", "`created branch side at commit",
		"; failed before, passes now", "; passed already", "written before the evidence")
	g.Equal(r.at("observed.other_changes.path"), "[mine]")
	g.Equal(r.at("observed.gates.before"), "[failed passed]")
}

func TestNothingUnknownReadsAsNoChange(t *testing.T) {
	for task, want := range map[envelope.Mode]string{envelope.Work: "What changed is unknown", envelope.Advise: "an advise job that was not confined, such as `write`"} {
		job := work("write", "touch a_test.go")
		if job.Mode = task; task == envelope.Work {
			job.Task += "; dd if=/dev/null of=core bs=1048576 seek=4096" // too large for a checkpoint
		}
		g := newRig(t, fake.Finish("Done.", job))
		r := g.receipt(g.run("Any.", cueline.Complete), receipt.Options{})
		g.has(r.markdown, want)
		g.lacks(r.markdown, "0 files changed", "not the run's work")
	}
}

func TestWhatTheChecksCouldReach(t *testing.T) {
	g := newRig(t, fake.Complete("Done."))
	g.opts.Policy.Checks = []cueline.Check{check("true")}
	state := g.run("Any.", cueline.Complete)
	for confinement, want := range map[controller.Confinement]string{
		controller.Sandboxed:              "The checks ran in the sandbox.",
		controller.Confined:               "were not sandboxed: their writes were confined",
		controller.ConfinementUnavailable: "neither sandboxed nor confined",
	} {
		state.Jobs[0].Confinement = confinement
		r := g.receipt(state, receipt.Options{})
		g.has(r.markdown, want)
		g.Equal(r.at("observed.checks_sandboxed") == "true", confinement == controller.Sandboxed)
	}
}

func TestRivalsAndTheirMerge(t *testing.T) {
	bad, good := work("bad", "echo wrong >answer"), work("good", "echo right >answer")
	bad.OneOf, good.OneOf = "fix", "fix"
	g := newRig(t, fake.Finish("Done.", bad, good))
	g.opts.Policy.Checks = []cueline.Check{check("grep -q right answer")}
	state := g.run("Any.", cueline.Complete)
	r := g.receipt(state, receipt.Options{})
	g.has(r.markdown, "added `answer` (+1 -0), by job `good`", "rival for `fix`, changed `answer`, merged", "changed `answer`, not merged: ", "merges `good`", "tests the rival `bad`")
}

func TestAChainIsOneReceipt(t *testing.T) {
	g := newRig(t, fake.Finish("Wrote a.", work("write", "echo 1 >a")), fake.Finish("Wrote b.", work("write", "echo 2 >b")))
	g.opts.Policy = cueline.Policy{Context: cueline.ContextAuto, Checks: []cueline.Check{check("test -f a")}}
	g.run("Write a.", cueline.Complete)
	g.opts.RunID = "more"
	last, err := cueline.FollowUp(t.Context(), "test", "Also b.", g.opts)
	g.NoErr(err)
	g.has(g.receipt(last, receipt.Options{}).markdown, "follows up `test`, whose work this receipt does not cover", "1 file changed", "passed already")

	chain, err := receipt.LoadChain(t.Context(), "more", g.opts, receipt.Options{})
	g.NoErr(err)
	r := g.formsOf(chain, last)
	g.has(r.markdown, "> Write a.", "> Wrote a.", "> Also b.", "2 rounds", "2 files changed", "`a` (+1 -0), by job `test/write`", "`b` (+1 -0), by job `write`",
		"failed before, passes now", "2 replies", "cueline diff more --chain")
	g.Equal(r.at("earlier_runs.head.hash"), "["+last.Parent.Head+"]")
	g.Equal(r.at("observed.jobs.round"), "[0 1 1 2 2 2]") // each run has a check, a job and a check

	g.NoErr(cueline.Delete(t.Context(), "test", g.opts))
	_, err = receipt.LoadChain(t.Context(), "more", g.opts, receipt.Options{})
	g.True(err != nil)
}

func TestASecretOfTheWorkspaceIsMasked(t *testing.T) {
	g := newRig(t, fake.Complete("The password is correct-horse-battery."))
	g.write(".env", "DB_PASSWORD=correct-horse-battery\n")
	g.lacks(g.receipt(g.run("Any.", cueline.Complete), receipt.Options{}).json, "horse")
}
