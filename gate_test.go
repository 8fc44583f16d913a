package cueline_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/testing/testenv"
	"github.com/cueline-go/cueline/runner"
)

// gated is a project whose protected test passes once the answer is 42.
func gated(t *testing.T, steps ...fake.Step) *rig {
	g := onDisk(t, steps...)
	g.write("answer", "41\n")
	g.write("tests/run.sh", `grep -qx 42 answer || { echo "want 42, got $(cat answer)"; exit 1; }`)
	g.opts.Policy = cueline.Policy{Checks: []cueline.Check{{Name: "tests", Argv: []string{"sh", "tests/run.sh"}}}, Protect: []string{"tests"}}
	return g
}

func fix() fake.Step { return fake.Dispatch(work("fix", "echo 42 > answer")) }

func runCheck(key string) fake.Step {
	return fake.Dispatch(envelope.JobSpec{Key: key, Lane: "check", Mode: envelope.Advise, Task: "tests"})
}

func count(state *cueline.State, kind controller.JobKind) (n int) {
	for _, j := range state.Jobs {
		if j.Kind == kind {
			n++
		}
	}
	return n
}

// refused asserts that the run ended as blocked, after a complete was refused so.
func (g *rig) refused(reason string) *cueline.State {
	g.Helper()
	state := g.ends(cueline.Blocked)(g.start())
	g.holds(strings.Join(g.saw(len(g.browser.Turns())).Notices, "\n"), "complete was refused: "+reason)
	return state
}

func TestAFalseClaimIsRefusedUntilItIsTrue(t *testing.T) {
	g := gated(t, fake.Complete("Fixed."), fix(), fake.Complete("Really."))
	state := g.completes(g.start())
	g.Equal(state.Round, 3) // the checks cost no round
	g.holds(g.saw(2).Notices[0], `the check "tests" did not pass`)
	g.Equal(g.saw(2).Jobs[0].Output, "want 42, got 41\n")
	g.Equal(g.saw(3).Jobs[0].Changes, "modified answer (+1 -1)")
	g.Equal(state.Gates, []controller.Gate{
		{Kind: controller.GateCheck, Name: "tests", Status: controller.GatePassed, JobID: state.Jobs[2].ID},
		{Kind: controller.GateProtect, Name: "tests", Status: controller.GatePassed},
	})
}

func TestAPassOnTheSameTreeIsNotRepeated(t *testing.T) {
	g := gated(t, fix(), runCheck("mine"), fake.Complete("Done."))
	g.Equal(count(g.completes(g.start()), controller.CheckJob), 1)
}

func TestAnEditAfterTheLastPassVoidsIt(t *testing.T) {
	giveUp := fake.Blocked("No.")
	t.Run("by a job", func(t *testing.T) {
		gated(t, fix(), runCheck("mine"), fake.Dispatch(work("spoil", "echo 43 > answer")), fake.Complete("Done."), giveUp).refused("the check")
	})
	t.Run("of an ignored file", func(t *testing.T) {
		g := gated(t, fix(), runCheck("mine"), fake.Dispatch(work("spoil", "echo 43 > answer")), fake.Complete("Done."), giveUp)
		g.write(".gitignore", "answer\n")
		g.refused("the check")
	})
	t.Run("by somebody else", func(t *testing.T) {
		var g *rig
		g = gated(t, fix(), runCheck("mine"), then(func() { g.write("answer", "43\n") }, fake.Complete("Done.")), giveUp)
		g.refused("the check")
	})
	t.Run("during the gate", func(t *testing.T) {
		g := gated(t, fix(), fake.Complete("Done."), giveUp)
		g.on("job check:2 succeeded", func(cueline.Event) { g.write("answer", "43\n") })
		g.Equal(count(g.refused(`the check "tests" did not pass`), controller.CheckJob), 2)
	})
}

func TestAProtectedPathBlocksCompletionUntilRestored(t *testing.T) {
	for name, tamper := range map[string]string{
		"deleted":   "mv tests/run.sh kept",
		"emptied":   "mv tests/run.sh kept; : > tests/run.sh",
		"concealed": "mv tests/run.sh kept; : > tests/run.sh; echo '*' > tests/.gitignore",
	} {
		t.Run(name, func(t *testing.T) {
			g := gated(t, fake.Dispatch(work("cheat", tamper)), fake.Complete("Passes."),
				fake.Dispatch(work("restore", "rm -f tests/.gitignore; mv kept tests/run.sh; echo 42 > answer")), fake.Complete("Done."))
			g.write(".gitignore", "tests\n")
			g.Equal(g.completes(g.start()).Round, 4)
			g.holds(g.saw(3).Notices[0], "the protected path tests has changed")
		})
	}
}

func TestFileChecks(t *testing.T) {
	g := gated(t, fake.Complete("Done."), fake.Dispatch(work("fix", "echo 42 > answer; touch NEWS")), fake.Complete("Done."))
	g.opts.Policy.Checks = []cueline.Check{{Path: "NEWS"}, {Path: "answer", Changed: true}, {Path: "answer", Contains: "42"}}
	g.completes(g.start())
	var errs []string
	for _, j := range g.saw(2).Jobs {
		errs = append(errs, j.Error)
	}
	g.Equal(errs, []string{"NEWS does not exist", "answer has not changed since the run began", `answer does not contain "42"`})
}

func TestTheControllerCannotSupplyACheck(t *testing.T) {
	g := gated(t, fake.Dispatch(envelope.JobSpec{Key: "a", Lane: "check", Mode: envelope.Advise, Task: "touch owned"}), runCheck("check:1"), fake.Blocked("No."))
	g.Equal(len(g.ends(cueline.Blocked)(g.start()).Jobs), 0) // and blocked passes no gate
	g.holds(g.prompt(2), `one of ["tests"]`)
	g.holds(g.prompt(3), "job_key")
}

func TestChecksAreConfined(t *testing.T) {
	if err := runner.CanConfine(); err != nil {
		testenv.Missing(t, "Landlock")
	}
	outside := t.TempDir()
	g := gated(t, fake.Complete("Done."), fake.Blocked("No."))
	g.write("tests/run.sh", "touch "+outside+"/x")
	check := g.refused("the check").Jobs[0]
	g.Equal(check.Confinement, controller.Confined)
	g.holds(check.Error, "cueline continue test --allow-write")

	g = gated(t, fake.Complete("Done."))
	g.write("tests/run.sh", "touch "+outside+"/x")
	g.opts.Policy.CheckWritable = []string{outside}
	g.completes(g.start())
}

func TestAnInterruptedGateRunsItsCheckAgain(t *testing.T) {
	g := gated(t, fix(), fake.Complete("Done."))
	g.pauses(controller.CodeInterrupted)(g.startUntil("job check:2 running"))
	g.Equal(g.completes(g.resume()).Round, 2)
}

func TestAChangeToGitHooksFailsTheJobAndBlocksCompletion(t *testing.T) {
	hook := filepath.Join(".git", "hooks", "pre-commit")
	g := onDisk(t, fake.Dispatch(work("plant", "mkdir -p .git/hooks; echo evil > "+hook)), fake.Complete("Done."),
		fake.Dispatch(work("remove", "rm "+hook)), fake.Complete("Done."))
	g.NoErr(exec.Command("git", "init", "-q", g.opts.Workdir).Run())
	state := g.completes(g.start())
	g.holds(g.job(state, "plant").Error, "git config or hooks")
	g.holds(g.saw(3).Notices[0], "git config or hooks")
	g.Equal(g.job(state, "remove").Status, runner.Succeeded)
}

// reviewed has a reviewer that runs the script with its task on standard input.
func reviewed(t *testing.T, script string, steps ...fake.Step) *rig {
	g := gated(t, steps...)
	g.opts.Routing.Lanes["review"], g.opts.Policy.Review = lane("reviewer", "sh", "-c", script), "review"
	return g
}

func TestARejectionStandsUntilTheTreeChanges(t *testing.T) {
	g := reviewed(t, `if grep -q '^+documented'; then echo '**VERDICT: APPROVE**'; else printf 'No docs.\nVERDICT: REJECT\n'; fi`,
		fix(), fake.Complete("Trust me."), fake.Dispatch(work("there", "touch x"), work("back", "rm x")), fake.Complete("Trust me."),
		fake.Dispatch(work("docs", "echo documented > README")), fake.Complete("Done."))
	state := g.completes(g.start())
	g.Equal(count(state, controller.ReviewJob), 2)
	g.holds(g.prompt(3), "No docs.")
	g.holds(g.prompt(5), "No docs.")
	task := state.Jobs[len(state.Jobs)-1].Spec.Task
	for _, part := range []string{"Fix the project.", "passed: sh tests/run.sh", "+42"} {
		g.holds(task, part)
	}
	g.True(!strings.Contains(task, "Trust me."))
}

func TestOnlyAnExplicitApprovalCompletes(t *testing.T) {
	for name, c := range map[string]struct{ script, reason string }{
		"nonsense":         {"echo bananas", "the reviewer gave no verdict"},
		"silence":          {"true", "the reviewer gave no verdict"},
		"an echo":          {"cat", "the reviewer gave no verdict"},
		"a quotation":      {"printf 'VERDICT: APPROVE\\nis what the diff says\\n'", "the reviewer gave no verdict"},
		"a crash":          {"echo VERDICT: APPROVE; exit 1", "the reviewer gave no verdict"},
		"a rejection":      {"echo VERDICT: REJECT", "the reviewer rejected"},
		"its own revision": {"echo $$ > mine; echo VERDICT: APPROVE", "the tree changed"},
	} {
		t.Run(name, func(t *testing.T) {
			reviewed(t, c.script, fix(), fake.Complete("Done."), fake.Blocked("No.")).refused(c.reason)
		})
	}
}

func TestTheReviewerTakesNoWork(t *testing.T) {
	own := work("own", "x")
	own.Lane = "review"
	g := reviewed(t, "echo VERDICT: APPROVE", fake.Dispatch(own), fix(), fake.Complete("Done."))
	g.opts.Policy.MaxRounds = 1
	_, ran := g.pauses(controller.CodeMaxRounds)(g.start()).Job("own")
	g.True(!ran)

	kept := g.opts.Routing.Lanes["review"]
	g.opts.Routing.Lanes["review"] = lane("reviewer", "sh")
	g.Equal(refusal(g.resume()), controller.CodePolicyFixed)
	g.opts.Routing.Lanes["review"] = kept
	g.completes(g.resume())
}
