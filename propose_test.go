package cueline_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/internal/testing/testenv"
	"github.com/cueline-go/cueline/runner"
)

func (g *rig) propose() cueline.Proposal {
	g.t.Helper()
	if err := runner.NewProcess(g.opts.Home).CanSandbox(g.t.Context()); err != nil {
		testenv.Missing(g.t, "a working sandbox")
	}
	proposal, err := cueline.Propose(g.t.Context(), g.opts)
	g.NoErr(err)
	return proposal
}

func TestProposeKeepsFailingTestsAndDropsAFailingLinter(t *testing.T) {
	testenv.Program(t, "npm")
	g := onDisk(t)
	g.write("package.json", `{"scripts": {"test": "node --test", "lint": "exit 1", "typecheck": "true"}}`)
	g.write("package-lock.json", "{}")
	g.write("test/sum.test.js", `require('node:test')('adds', () => require('assert').equal(1 + 1, 3));`)
	p := g.propose()
	g.Equal(fmt.Sprint(p.Policy.Checks, p.Policy.Protect, p.Setup), "[npm test npm run typecheck] [test] [npm ci]")
	g.Equal(fmt.Sprint(p.Trials[0].Status, " ", p.Trials[1].Status), "failed succeeded")
	g.holds(strings.Join(p.Notes, "\n"), "`npm run lint` does not pass")
	g.True(p.Policy.SandboxChecks) // the same test fails there
	runs, err := cueline.List(t.Context(), g.opts)
	g.NoErr(err)
	g.Equal(len(runs), 0)
}

func TestProposeLeavesTheSandboxOffIfACheckNeedsMore(t *testing.T) {
	g := onDisk(t)
	t.Setenv("ONLY_OUTSIDE", "1")
	g.opts.Policy.Checks = []cueline.Check{{Argv: []string{"printenv", "ONLY_OUTSIDE"}}}
	p := g.propose()
	g.Equal(p.Trials[0].Status, runner.Succeeded)
	g.True(!p.Policy.SandboxChecks)
	g.holds(p.Notes[0], "ends differently there")
}

func TestProposeLeavesOutWhatIsNotInstalled(t *testing.T) {
	g := onDisk(t)
	g.write("package.json", `{"packageManager": "bun@1", "scripts": {"test": "true"}}`)
	t.Setenv("PATH", filepath.Dir(testenv.Program(t, "git")))
	p := g.propose()
	g.Equal(len(p.Policy.Checks), 0)
	g.holds(p.Notes[0], "bun run test")
}
