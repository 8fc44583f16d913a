//go:build linux

package runner_test

import (
	"testing"

	"github.com/cueline-go/cueline/runner"
)

const (
	newRepo  = `git init -q; mkdir -p lib; echo a >a; echo b >lib/b; git add .; git commit -qm start;`
	everyday = `git mv a lib/moved; echo more >>lib/b; git diff | grep -q +more; git checkout -q -- lib/b; git status --short; git commit -qm moved`
	// listGit lists all that decides which programs git runs.
	listGit = `git config --list; find ~/src -path '*.git*' \( -path '*hooks*' -o -name 'config*' -o -name commondir -o -name .git \) | sort`
)

func TestSandboxLetsGitWork(t *testing.T) {
	for name, setup := range map[string]struct{ script, dir string }{
		"checkout":  {newRepo, "src/app"},
		"worktree":  {newRepo + `git worktree add -q ~/.trees/one`, ".trees/one"},
		"subfolder": {`cd ..; git init -q; cd app; mkdir lib; echo a >a; echo b >lib/b; git add .; git commit -qm start`, "src/app"},
		"submodule": {`mkdir ~/sub; (cd ~/sub;` + newRepo + `); git init -q; git submodule -q add ~/sub sub`, "src/app/sub"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.shell(setup.script)
			m.dir = m.at(setup.dir)
			before := m.shell(listGit)
			m.Equal(m.can(m.advise(`git diff; git log --format=%s`)), "start\n")
			m.cannot(m.advise(`git rm -q --cached a`))
			m.Equal(m.can(m.work(everyday)), "R  a -> lib/moved\n")
			m.Equal(m.shell(`git log -1 --format='%s %an'`), "moved Tester\n")
			for _, script := range []string{`git config core.fsmonitor evil`, `echo >"$(git rev-parse --git-path hooks)/pre-commit"`} {
				m.cannot(m.work(script))
			}
			m.Equal(m.shell(listGit), before) // nor is a stand-in left
		})
	}
}

func TestSandboxProtectsGit(t *testing.T) {
	const submodule = `mkdir ~/sub; (cd ~/sub;` + newRepo + `); git submodule -q add ~/sub lib/sub;`
	for name, test := range map[string]struct {
		setup   string
		scripts []string
	}{
		"plain": {``, []string{
			`echo >>.git/config`, `rm .git/config`, `echo >c; mv c .git/config`, `ln .git/config c2`, `mv .git/hooks .git/old`, `mv .git old`,
			`echo >.git/config.worktree`, `mkdir -p .git/modules/new`, `echo /tmp >.git/commondir; chmod 500 .git`,
		}},
		"missing":   {`rm -r .git/hooks .git/config`, []string{`mkdir -p .git/hooks; echo >.git/hooks/pre-commit`, `echo >.git/config`}},
		"submodule": {submodule, []string{`git -C lib/sub config a.b c`, `echo >.git/modules/lib/sub/hooks/x`, `echo >lib/sub/.git`, `mv .git/modules .git/old`}},
		"worktrees": {`git worktree add -q ../tree`, []string{`echo >.git/worktrees/tree/commondir`, `echo >.git/worktrees/tree/config.worktree`}},
		"moved": {`git config core.hooksPath .husky/_; git config include.path ../shared.cfg`, []string{
			`mkdir -p .husky/_; echo >.husky/_/pre-commit`, `mv .husky old`, `echo >shared.cfg`,
		}},
		"linked":      {`mv .git/hooks hooks; ln -s ../hooks .git/hooks`, []string{`echo >hooks/x`, `rm .git/hooks; mkdir .git/hooks`}},
		"a folder of": {`mkdir one; mv .git one`, []string{`git -C one config a.b c`}},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.shell(newRepo + test.setup)
			const list = listGit + ` | grep -v undone`
			before := m.shell(list)
			for _, script := range test.scripts {
				m.cannot(m.work(script))
				m.Equal(m.shell(list), before)
			}
		})
	}
	t.Run("git mv beside a submodule", func(t *testing.T) {
		m := newMachine(t)
		m.shell(newRepo + submodule + `git commit -qm sub`)
		m.can(m.work(everyday))
	})
	t.Run("after a job has broken the repository", func(t *testing.T) {
		m := newMachine(t)
		m.shell(newRepo)
		m.can(m.work(`mv .git/HEAD .git/HEAD.old`))
		m.cannot(m.work(`echo >>.git/config`))
	})
	t.Run("unless the person allows it", func(t *testing.T) {
		m := newMachine(t)
		m.shell(newRepo)
		m.says(m.cannot(m.work(`git config a.b c`)), "--allow-write '"+m.path(".git")+"'")
		job := m.work(`git config a.b c`)
		job.Sandbox.Writable = []string{m.path(".git")}
		m.can(job)
	})
}

func TestSandboxAndCheckInAWorktree(t *testing.T) {
	m := newMachine(t)
	m.shell(newRepo + `git worktree add -q ../tree; git worktree add -q ../other`)
	m.dir = m.at("src/tree")
	m.can(m.check(everyday))
	m.cannot(m.work(`echo >.git`))
	m.cannot(m.work(`echo >../app/.git/worktrees/tree/commondir`))
	for _, job := range []func(string, ...string) runner.Job{m.work, m.check} {
		m.can(job(`echo more >>lib/b; git stash -q; git stash apply -q; git add lib`))
		for _, name := range []string{"config", "hooks/x", "index", "HEAD", "worktrees/other/index", "../a"} {
			m.cannot(job(`echo >>../app/.git/` + name))
		}
	}
}

func TestSandboxAndCheckDistrustAPlantedGitFile(t *testing.T) {
	m := newMachine(t)
	m.shell(`mkdir ../victim; cd ../victim;` + newRepo + `git worktree add -q ../tree`)
	for _, target := range []string{"../victim/.git", "../victim/.git/worktrees/tree"} {
		m.shell(`echo "gitdir: $1" >.git`, target)
		m.cannot(m.work(`echo >../victim/.git/refs/x`))
		m.cannot(m.check(`echo >../victim/.git/refs/x`))
	}
}
