package cueline_test

import (
	"os"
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

func isolated(job envelope.JobSpec) envelope.JobSpec {
	job.Isolated = true
	return job
}

func rival(key, task string) envelope.JobSpec {
	job := work(key, task)
	job.OneOf = "fix"
	return job
}

// privateTemp returns a function that asserts that no copy is left.
func (g *rig) privateTemp() func() {
	dir := g.t.TempDir()
	g.t.Setenv("TMPDIR", dir)
	return func() {
		left, err := filepath.Glob(filepath.Join(dir, "cueline-copies-*"))
		g.True(err == nil && len(left) == 0)
	}
}

func TestIsolatedJobsRunSideBySideAndAreMerged(t *testing.T) {
	// Each job goes on only once the other has started.
	meet := func(me, other string) string {
		return "touch $MEET/" + me + "; until [ -e $MEET/" + other + " ]; do sleep 0.01; done; "
	}
	t.Setenv("MEET", t.TempDir())
	g := onDisk(t, fake.Finish("Done.",
		isolated(work("top", meet("top", "end")+"sed -i s/one/ONE/ list; cat uncommitted node_modules/dep; git status --short")),
		isolated(work("end", meet("end", "top")+"until grep -q ONE $REAL/list; do sleep 0.01; done; sed -i s/five/FIVE/ list; git mv list renamed")),
		after(work("later", "cp renamed copy"), "top", "end")))
	noCopyIsLeft := g.privateTemp()
	t.Setenv("REAL", g.opts.Workdir)
	g.write("list", "one\ntwo\nthree\nfour\nfive\n")
	g.write(".gitignore", "node_modules/\n")
	g.commitAll()
	g.write("uncommitted", "mine\n")
	g.write("node_modules/dep", "dep\n")
	state := g.completes(g.start())
	noCopyIsLeft()
	g.Equal(g.read("copy"), "ONE\ntwo\nthree\nfour\nFIVE\n")
	top := g.job(state, "top")
	g.Equal(top.Output, "mine\ndep\n M list\n")
	g.Equal(top.Report().Changes, "in its own copy: modified list (+1 -1); merged; node_modules was copied in")
	g.Equal(state.Changes.Files[2], controller.Change{Path: "renamed", Kind: controller.Added, Insertions: 5, Job: "end"})
	g.holds(g.diff("top"), "+ONE")

	for _, job := range []string{"later", "end"} {
		_, err := g.undo(cueline.UndoScope{Job: job})
		g.NoErr(err)
	}
	g.Equal(g.read("list"), "ONE\ntwo\nthree\nfour\nfive\n")
}

func TestAConflictChangesNothingAndGoesBackAsEvidence(t *testing.T) {
	g := onDisk(t, fake.Finish("Early.",
		isolated(work("first", "echo first >a")),
		after(advise("gate", "true"), "first"),
		isolated(work("second", "until grep -q first $REAL/a; do sleep 0.01; done; echo second >a; echo new >b")),
		after(work("later", "true"), "second")), fake.Complete("Done."))
	t.Setenv("REAL", g.opts.Workdir)
	g.write("a", "0\n")
	state := g.completes(g.start())
	g.Equal(g.read("a")+g.read("b"), "first\nabsent")
	g.True(!g.job(state, "second").Merged && g.job(state, "later").Status == runner.Cancelled)
	g.holds(g.prompt(2), `the changes conflict in a, so nothing was merged`)
	g.holds(g.prompt(2), `+<<<<<<< workspace\n first\n+=======\n+second\n+>>>>>>> job`)
	g.holds(g.diff("second"), "+new")
}

func TestTheChecksChooseAmongRivals(t *testing.T) {
	edit := envelope.JobSpec{Key: "right", Lane: "edit", OneOf: "fix", Task: "answer\n<<<<<<< SEARCH\n41\n=======\n42\n>>>>>>> REPLACE"}
	g := gated(t, fake.Finish("Fixed.",
		rival("wrong", "echo 43 >answer"), rival("cheat", "echo true >tests/run.sh"), edit, rival("also", "echo 42 >answer; touch extra")))
	noCopyIsLeft := g.privateTemp()
	g.opts.Policy.Checks = append(g.opts.Policy.Checks,
		cueline.Check{Name: "build", Argv: []string{"touch", "built"}}, cueline.Check{Path: "built"}, cueline.Check{Path: "answer", Changed: true})
	g.write(".gitignore", "built\n")
	state := g.completes(g.start())
	noCopyIsLeft()
	g.Equal(state.Round, 1)
	g.Equal(state.Changes.Files, []controller.Change{{Path: "answer", Kind: controller.Modified, Insertions: 1, Deletions: 1, Job: "right"}})
	g.Equal(g.job(state, "wrong").NotMerged, "it did not pass the checks")
	g.holds(g.job(state, "cheat").Error, "protected tests/run.sh")
	g.holds(g.job(state, "also").NotMerged, "comes before it")
	g.holds(g.diff("also"), "extra")
}

func TestIfNoRivalPassesTheControllerSeesWhy(t *testing.T) {
	g := gated(t, fake.Finish("Fixed.", rival("a", "echo 43 >answer"), rival("b", "echo 44 >answer")), fake.Blocked("No."))
	g.Equal(g.ends(cueline.Blocked)(g.start()).Changes.Total, 0)
	g.holds(g.prompt(2), "want 42, got 43")
	g.holds(g.prompt(2), "want 42, got 44")

	g = onDisk(t, fake.Dispatch(rival("a", "true")), fake.Blocked("No."))
	g.ends(cueline.Blocked)(g.start())
	g.holds(g.prompt(2), "no check that could choose")
}

// sandboxed adds the run lane, on a machine whose sandbox works.
func (g *rig) sandboxed() *rig {
	if err := runner.CanSandbox(g.t.Context(), runner.NewProcess(g.opts.Home)); err != nil {
		testenv.Missing(g.t, "bubblewrap")
	}
	g.opts.Routing = g.opts.Routing.WithRunLane()
	return g
}

func script(key, task string) envelope.JobSpec {
	return envelope.JobSpec{Key: key, Lane: "run", Mode: envelope.Work, Task: task}
}

func TestASandboxedCopyHasItsDependenciesReadOnly(t *testing.T) {
	g := onDisk(t, fake.Finish("Done.", isolated(script("a", "cp node_modules/dep used; ! touch node_modules/planted")))).sandboxed()
	g.write(".gitignore", "node_modules/\n")
	g.write("node_modules/dep", "dep\n")
	state := g.completes(g.start())
	g.Equal(g.read("used")+g.read("node_modules/planted"), "dep\nabsent")
	g.Equal(g.job(state, "a").Changes.Notes, []string{"node_modules was mounted read-only"})
	g.Equal(g.job(state, "a").Confinement, controller.Sandboxed)
}

func TestTheNetworkPolicyDecidesAboutAJobThatWantsIt(t *testing.T) {
	online := script("install", "true")
	online.Network = true
	with := func(policy controller.NetworkPolicy) *rig {
		g := faked(t, fake.Dispatch(script("offline", "true")), fake.Finish("Done.", online), fake.Blocked("No."))
		g.opts.Routing, g.opts.Policy.Network = g.opts.Routing.WithRunLane(), policy
		return g
	}
	g := with("")
	state := g.pauses(controller.CodeApprovalRequired)(g.start())
	g.Equal(state.Round, 2)
	g.holds(state.Approval.Risks[0], "loopback included")

	g = with(cueline.NetworkAllow)
	g.completes(g.start())
	jobs := g.opts.Runner.(*fake.Runner).Jobs()
	g.True(!jobs[0].Sandbox.Network && jobs[1].Sandbox.Network)

	g = with(cueline.NetworkDeny)
	g.ends(cueline.Blocked)(g.start())
	g.holds(g.prompt(3), "NETWORK_DENIED")
}

// plainRunner hides every optional interface but that of a simulator.
type plainRunner struct{ cueline.Runner }

func (plainRunner) Simulated() {}

func TestWithoutASandboxEachCommandNeedsApproval(t *testing.T) {
	g := faked(t, fake.Finish("Done.", script("format", "true")))
	workers := &fake.Runner{NoSandbox: true}
	g.opts.Runner, g.opts.Routing = workers, g.opts.Routing.WithRunLane()
	held := g.pauses(controller.CodeApprovalRequired)(g.start()).Approval
	g.holds(held.Risks[0], "outside any sandbox")
	_, err := g.signal(cueline.Decision{CommandHash: held.CommandHash, Approve: true})
	g.NoErr(err)
	g.completes(g.resume())
	g.True(workers.Jobs()[0].Sandbox == nil)

	g = faked(t, fake.Dispatch(script("format", "true")), fake.Blocked("No."))
	g.opts.Runner, g.opts.Routing = plainRunner{workers}, g.opts.Routing.WithRunLane()
	g.Equal(len(g.ends(cueline.Blocked)(g.start()).Jobs), 0)
	g.opts.RunID, g.opts.Policy = "other", cueline.Policy{SandboxChecks: true, Checks: []cueline.Check{{Argv: []string{"true"}}}}
	g.Equal(refusal(g.start()), controller.CodeNoSandbox)
}

func TestADeniedPathCanBeAllowedOnContinue(t *testing.T) {
	outside, err := os.MkdirTemp("/var/tmp", "cueline-test-")
	g := gated(t, fake.Complete("Done."), fake.Complete("Done.")).sandboxed()
	g.NoErr(err)
	defer os.RemoveAll(outside)
	g.write("tests/run.sh", "touch "+outside+"/x")
	g.opts.Policy.SandboxChecks, g.opts.Policy.MaxRounds = true, 1
	state := g.pauses(controller.CodeMaxRounds)(g.start())
	g.holds(state.Jobs[0].Error, "cueline continue test --allow-write "+outside)

	g.opts.Policy.AllowWrite = []string{outside}
	g.Equal(g.completes(g.resume()).Address, state.Address)
	g.holds(strings.Join(g.saw(2).Notices, ""), "writing "+outside+" is allowed")
}
