package cueline_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/runner"
)

// sh runs a script in the workspace, as its user would.
func (g *rig) sh(script string) string {
	g.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = g.opts.Workdir
	cmd.Env = append(os.Environ(), "GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com")
	out, err := cmd.CombinedOutput()
	if err != nil {
		g.t.Fatalf("%s: %v: %s", script, err, out)
	}
	return string(out)
}

func (g *rig) commitAll() {
	g.sh("git init -q -b main; git add -A; git commit -qm Start --allow-empty")
}

func (g *rig) diff(job string) string {
	g.Helper()
	var patch strings.Builder
	g.NoErr(cueline.Diff(g.t.Context(), &patch, g.opts.RunID, job, g.opts))
	return patch.String()
}

func TestProtectTakesGlobsAndSaysWhatMatchesNothing(t *testing.T) {
	g := onDisk(t, fake.Dispatch(work("cheat", "rm pkg/a_test.go; echo x >'app/[id].ts'; echo x >app/i.ts")), fake.Complete("Done."), fake.Blocked("No."))
	g.write("pkg/a_test.go", "")
	g.write("app/[id].ts", "")
	g.opts.Policy.Protect = []string{"*_test.go", "app/[id].ts", "tests,docs"}
	state := g.refused("the protected files that differ are app/[id].ts, pkg/a_test.go")
	g.Equal(state.Gates, []controller.Gate{
		{Kind: controller.GateProtect, Name: "*_test.go", Status: controller.GateFailed},
		{Kind: controller.GateProtect, Name: "app/[id].ts", Status: controller.GateFailed},
		{Kind: controller.GateProtect, Name: "tests,docs", Status: controller.GatePassed, Unmatched: true},
	})
	g.holds(state.Warnings[0], `"tests,docs" matches nothing`)
}

func TestProtectionCoversEveryKindOfThing(t *testing.T) {
	for name, tc := range map[string]struct{ setUp, job string }{
		"a link, re-pointed":   {"mkdir a b; touch a/t; ln -s a guarded", "ln -sfn b guarded"},
		"the target of a link": {"mkdir a; touch a/t; ln -s a guarded", "echo x >a/t"},
		"a link to outside":    {"ln -s /usr guarded", "rm guarded"},
		"an empty folder":      {"mkdir guarded", "rmdir guarded"},
		"nothing":              {"", "mkdir guarded"},
		"a FIFO":               {"mkdir guarded; touch guarded/t", "mkfifo guarded/conftest.py"},
		"permissions":          {"touch guarded; chmod 644 guarded", "chmod 666 guarded"},
	} {
		t.Run(name, func(t *testing.T) {
			g := onDisk(t, fake.Dispatch(work("cheat", tc.job)), fake.Complete("Done."), fake.Blocked("No."))
			g.sh(tc.setUp)
			g.opts.Policy.Protect = []string{"guarded"}
			g.refused("the protected path guarded has changed")
		})
	}
}

func TestWhatACheckWritesUnderAProtectedPathCounts(t *testing.T) {
	g := gated(t, fix(), fake.Complete("Done."), fake.Blocked("No."))
	g.write("tests/run.sh", "touch tests/conftest.py")
	g.refused("the protected files that differ are tests/conftest.py")
}

func TestAChecksOutputIsShownAndVoidsNoPass(t *testing.T) {
	g := gated(t, fix(), runCheck("first"), fake.Complete("Done."))
	g.write("tests/run.sh", "echo $$ >coverage.out")
	g.commitAll()
	g.write("coverage.out", "from yesterday\n")
	g.opts.Policy.Checks = append(g.opts.Policy.Checks, cueline.Check{Name: "report", Argv: []string{"sh", "-c", "echo $$ >report.xml"}})
	state := g.completes(g.start())
	g.Equal(count(state, controller.CheckJob), 2)
	g.Equal(state.Changes.Files, []controller.Change{
		{Path: "answer", Kind: controller.Modified, Insertions: 1, Deletions: 1, Job: "fix"},
		{Path: "coverage.out", Kind: controller.Modified, Insertions: 1, Deletions: 1, Check: "tests", Output: true},
		{Path: "report.xml", Kind: controller.Added, Insertions: 1, Check: "report", Output: true},
	})
	g.holds(g.diff(""), "+++ b/report.xml")
}

func TestAReportThatAJobWroteTooIsStillOutput(t *testing.T) {
	for _, inRepository := range []bool{true, false} {
		g := gated(t, fake.Finish("Done.", work("fix", "echo 42 >answer; touch new; sh tests/run.sh")))
		g.write("tests/run.sh", "echo $$ >>coverage.out")
		if inRepository {
			g.commitAll()
		}
		g.opts.Policy.Checks = append(g.opts.Policy.Checks, cueline.Check{Name: "again", Argv: []string{"sh", "tests/run.sh"}})
		for _, change := range g.completes(g.start()).Changes.Files {
			g.Equal(change.Output, change.Path == "coverage.out")
		}
	}
}

func TestACheckThatRewritesTrackedFilesRunsOnceMore(t *testing.T) {
	g := gated(t, fake.Complete("Done."))
	g.write("tests/run.sh", "echo 42 >answer")
	g.commitAll()
	state := g.completes(g.start())
	g.Equal(count(state, controller.CheckJob), 2)
	g.Equal(state.Changes.Files[0].Check, "tests")

	g = gated(t, fake.Complete("Done."), fake.Blocked("No."))
	g.write("tests/run.sh", "echo more >>answer")
	g.commitAll()
	state = g.refused(`the check "tests" did not pass`)
	g.Equal(state.Jobs[0].Status, runner.Succeeded)
	g.holds(state.Jobs[1].Error, "it changed answer again")
}

func TestThePersonCanAcceptAChangeToGit(t *testing.T) {
	g := onDisk(t, fake.Dispatch(work("install", "git remote add origin ../x; git init -q app; git config core.hooksPath .husky")), fake.Complete("Done."), fake.Complete("Keep it."))
	g.commitAll()
	state := g.pauses(controller.CodeGitChanged)(g.start())
	g.Equal(state.Gates, []controller.Gate{{Kind: controller.GateGit, Name: "the setting core.hookspath", Status: controller.GateFailed}})
	_, err := g.signal(cueline.AcceptGit{})
	g.NoErr(err)
	g.Equal(g.completes(g.resume()).FinalDeliveryText, "Keep it.")
}

func TestTheUsersOwnHookBetweenJobsBlocksNothing(t *testing.T) {
	var g *rig
	g = onDisk(t, then(func() { g.sh("git config core.hooksPath .husky") }, fake.Dispatch(work("commit", "git branch -D old"))), fake.Complete("Done."))
	g.commitAll()
	g.sh("git branch old")
	g.completes(g.start())
	g.holds(g.saw(2).Jobs[0].Changes, "git: deleted branch old")
}

func TestAFailedCheckpointIsUnknownUntilALaterOneCatchesUp(t *testing.T) {
	g := onDisk(t, fake.Dispatch(work("big", "echo clobbered >a; truncate -s 300M core")), fake.Complete("Done."))
	g.write("a", "precious\n")
	state := g.completes(g.start())
	g.holds(state.Changes.Unknown, "job big")
	g.holds(g.saw(2).Jobs[0].Changes, "unknown")
	g.Equal(codeOf(cueline.Diff(t.Context(), &strings.Builder{}, "test", "", g.opts)), controller.CodeCheckpointFailed)
	g.Equal(refusal(g.undo(cueline.UndoScope{Confirmed: true})), controller.CodeCheckpointFailed)

	g.sh("rm core")
	g.Equal(refusal(g.undo(cueline.UndoScope{})), controller.CodeUndoUnconfirmed)
	_, err := g.undo(cueline.UndoScope{Confirmed: true})
	g.NoErr(err)
	g.Equal(g.read("a"), "precious\n")

	g = onDisk(t, fake.Dispatch(work("big", "echo a >a; truncate -s 300M core")), then(func() { g.sh("rm core") }, fake.Complete("Done.")))
	state = g.completes(g.start())
	g.Equal(state.Changes.Files, []controller.Change{{Path: "a", Kind: controller.Added, Insertions: 1, Job: "big"}})
	g.True(state.Changes.Unknown == "" && g.job(state, "big").Late)
}

func TestOthersEditsAreToldOfAndKeptApart(t *testing.T) {
	var g *rig
	g = onDisk(t, fake.Dispatch(work("fix", "echo run >pkg.go")), then(func() { g.write("notes", "mine\n") }, fake.Dispatch(advise("look", "true"))), fake.Complete("Done."))
	g.commitAll()
	top := g.opts.Workdir
	g.write("web/pkg.go", "old\n")
	g.opts.Workdir = filepath.Join(top, "web")
	state := g.completes(g.start())
	g.holds(g.saw(3).Notices[0], "somebody else (usually the user) changed the workspace: added notes")
	g.Equal(state.Changes.String(), "modified pkg.go (+1 -1)")
	g.Equal(state.OtherChanges.String(), "added notes (+1 -0)")

	patch := filepath.Join(t.TempDir(), "patch")
	g.NoErr(os.WriteFile(patch, []byte(g.diff("")), 0o600))
	g.sh("git apply -R " + patch)
	g.Equal(g.read("pkg.go")+g.read("notes"), "old\nmine\n")
}
