package cueline_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/controller"
)

// inRepository commits the workspace, in a repository that knows its user.
func (g *rig) inRepository() *rig {
	g.commitAll()
	g.sh("git config user.name 'The User'; git config user.email user@example.com")
	return g
}

func (g *rig) commit(runID string, how cueline.CommitOptions) (cueline.Committed, error) {
	return cueline.Commit(g.t.Context(), runID, how, g.opts)
}

func TestCommitTakesOnlyWhatTheRunChanged(t *testing.T) {
	g := gated(t, fake.Finish("Fix the answer. It was off by one.", work("fix", `echo 42 >answer; git mv old new; printf 'b\r\n' >dos.txt; echo x >late.log; echo '*.log' >>.gitignore`)))
	g.sh(`echo '; touch coverage.out' >>tests/run.sh; echo o >old; echo 1 >staged; echo 1 >unstaged; echo .env >.gitignore; echo S=1 >.env
		echo 'dos.txt eol=crlf' >.gitattributes; printf 'a\r\n' >dos.txt`)
	g.inRepository().sh("echo 2 >staged; git add staged; echo 3 >staged; echo 2 >unstaged; echo 1 >untracked")
	g.opts.Policy.Protect = []string{".env"}
	state := g.completes(g.start())

	done, err := g.commit("test", cueline.CommitOptions{Branch: "fix"})
	g.NoErr(err)
	g.Equal([]any{done.Branch, done.Outputs, done.Ignored}, []any{"fix", []string{"coverage.out"}, []string{"late.log"}})
	g.Equal(g.sh("git show --no-renames --name-only --format=%an%n%B"),
		"The User\nFix the answer\n\nIt was off by one.\n\nCueline-Run: test\nCueline-Head: "+state.Head.Hash+"\n\n\n.gitignore\nanswer\ndos.txt\nnew\nold\n")
	g.Equal(g.sh("git status --short; git show :staged; git rev-list --count main"), "MM staged\n M unstaged\n?? coverage.out\n?? untracked\n2\n1\n")

	again, err := g.commit("test", cueline.CommitOptions{Branch: "fix"})
	g.True(err == nil && again.Existed && again.Commit == done.Commit)
	outputs, err := g.commit("test", cueline.CommitOptions{Outputs: true})
	g.NoErr(err)
	g.Equal(outputs.Changes.String(), "added coverage.out (+0 -0)")
}

func TestCommitRefusesFilesThatAreNotTheRunsAlone(t *testing.T) {
	for want, tc := range map[string]struct{ before, after string }{
		"no longer the files that passed: a":            {after: "echo mine >>a"},
		"edits of yours before the run changed them":    {before: "echo mine >>a"},
		"you have staged another version of these: a":   {before: "echo mine >a; git add a; echo 1 >a"},
		"in a submodule or another repository: dep/new": {before: "git init -q dep"},
		"the branch taken exists already":               {after: "git branch taken"},
	} {
		g := onDisk(t, fake.Finish("Done.", work("fix", "echo run >>a; [ ! -d dep ] || touch dep/new")))
		g.write("a", "1\n")
		g.inRepository().sh(tc.before)
		g.completes(g.start())
		g.sh(tc.after)
		status := g.sh("git status --short; git rev-parse HEAD")
		_, err := g.commit("test", cueline.CommitOptions{Branch: "taken"})
		g.Equal(codeOf(err), controller.CodeCommitRefused)
		g.holds(err.Error(), want)
		g.Equal(g.sh("git status --short; git rev-parse HEAD"), status)
	}
}

func TestCommitCoversAChainWhetherOrNotItsStartIsCommitted(t *testing.T) {
	for _, commitFirst := range []bool{false, true} {
		g := onDisk(t, fake.Finish("One.", work("one", "echo 1 >>a; echo 1 >b")), fake.Finish("Two.", work("two", "echo 2 >>a")))
		g.write("a", "0\n")
		g.completes(g.inRepository().start())
		if commitFirst {
			g.sh("git add -A; git commit -qm 'By hand'")
		}
		g.completes(g.followUp("child", "More."))
		_, err := g.commit("child", cueline.CommitOptions{})
		g.NoErr(err)
		g.Equal(g.sh("git status --short; git show HEAD:a HEAD:b"), "0\n1\n2\n1\n")
	}
}

func TestAWorktreeFromItsStartToItsRemoval(t *testing.T) {
	g := onDisk(t, fake.Finish("Done.", work("fix", "sed -i s/one/ONE/ list; cat dep/lib wip installed >seen")))
	g.sh(`printf 'one\ntwo\nthree\nfour\n' >list; echo installed >.gitignore; git init -q ../dep; cd ../dep; echo lib >lib; git add .; git commit -qm Lib`)
	g.inRepository().sh(`git -c protocol.file.allow=always submodule -q add "$PWD/../dep" dep; git commit -qm Dep; rm -rf ../dep; echo wip >wip`)
	g.opts.Worktree = &cueline.WorktreeOptions{Uncommitted: true, Setup: []string{"sh", "-c", "echo yes >installed"}}
	state := g.completes(g.start())
	g.Equal(state.Worktree.Branch, "cueline/test")
	g.Equal(g.read("seen"), "absent")

	g.write("list", "uno\ntwo\nthree\nfour\n")
	_, err := cueline.Apply(t.Context(), "test", g.opts)
	g.Equal(codeOf(err), controller.CodeApplyConflict)
	g.holds(err.Error(), "both changed list")
	g.Equal(g.read("seen"), "absent")
	g.write("list", "one\ntwo\nthree\nFOUR\n")
	_, err = cueline.Apply(t.Context(), "test", g.opts)
	g.NoErr(err)
	g.Equal(g.read("list")+g.read("seen"), "ONE\ntwo\nthree\nFOUR\nlib\nwip\nyes\n")

	remove := func(withIgnored bool) error { return cueline.RemoveWorktree(t.Context(), "test", withIgnored, g.opts) }
	g.holds(remove(true).Error(), "uncommitted changes")
	_, err = g.commit("test", cueline.CommitOptions{})
	g.NoErr(errors.Join(err, os.Remove(filepath.Join(state.Workdir, "wip"))))
	g.holds(remove(true).Error(), "not merged")
	g.sh("git checkout -q list; rm seen; git merge -q cueline/test")
	g.Equal(codeOf(remove(false)), controller.CodeWorktreeUnconfirmed)
	g.NoErr(remove(true))
	g.Equal(g.sh("git branch --list 'cueline/*'; ls -d ../*-cueline 2>/dev/null || cat dep/lib"), "lib\n")
}

func TestAWorktreeSaysWhatItLeavesAndIsRemovedIfItsSetUpFails(t *testing.T) {
	g := onDisk(t, fake.Complete("Done."))
	g.inRepository().write("wip", "")
	g.opts.Worktree = &cueline.WorktreeOptions{Setup: []string{"sh", "-c", "echo no lock file; exit 1"}}
	_, err := g.start()
	g.holds(err.Error(), "no lock file")
	g.opts.Worktree.Setup = nil
	g.holds(g.completes(g.start()).Warnings[0], "left behind, and are not in the worktree: wip")
}
