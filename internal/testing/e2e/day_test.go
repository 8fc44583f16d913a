//go:build unix

package e2e

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/testing/testenv"
)

// heldJob appends a line to a file once it is released, and counts its starts.
func (u *user) heldJob(file string) (_ envelope.JobSpec, started, finish func()) {
	task := fmt.Sprintf("echo >> ../ran.%[1]s; cat ../started.%[1]s ../finish.%[1]s; echo done >> %[1]s", file)
	return job(file, envelope.Work, task), u.latch("started." + file), u.latch("finish." + file)
}

// killDuring kills a command while a job or a check of it waits, and then lets that go on.
func (u *user) killDuring(started, finish func(), args ...string) {
	d := u.start(args...)
	started()
	u.Equal(d.end(os.Kill), -1)
	finish()
}

func TestADaysWorkSurvivesAKillAtEachStep(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "make")
	u := newUser(t)
	u.project(map[string]string{
		"Makefile":     "test:\n\tsh tests/run.sh\n",
		"tests/run.sh": "[ ! -f ../hold ] || cat ../started ../finish\ngrep -q done first\n",
		"first":        "", "second": "", "notes": "",
	})
	u.shell("echo staged >> notes; echo staged > plan; git add notes plan; echo unstaged >> notes; echo new > draft")
	const usersWork = "git status --short notes plan draft; git diff notes; git diff --cached notes plan"
	before := u.shell(usersWork)

	first, firstStarted, firstFinish := u.heldJob("first")
	second, secondStarted, secondFinish := u.heldJob("second")
	opening := func(ctx context.Context, turn cueline.Turn) (string, error) {
		if turn.RunID == "more" {
			return fake.Finish("Do the second part.", second)(ctx, turn)
		}
		return fake.Ask("Which part?")(ctx, turn)
	}
	answered := func(ctx context.Context, turn cueline.Turn) (string, error) {
		if !strings.Contains(turn.Prompt, "The first.") {
			return fake.Blocked("The answer was lost.")(ctx, turn)
		}
		return fake.Finish("Do the first part.", first)(ctx, turn)
	}
	run := script{opening, answered}.serve(t)

	// init saves nothing until its trials are over.
	u.env = append(u.env, "TMPDIR="+t.TempDir())
	started, finish := u.latch("started"), u.latch("finish")
	u.write("hold", "")
	u.killDuring(started, finish, "init")
	u.True(!strings.Contains(u.cueline("config", "show"), "make test"))
	u.NoErr(os.Remove(u.path("hold")))
	u.cueline("init")

	// The run is killed while its check runs for the first prompt, and then as it asks.
	u.write("hold", "")
	u.killDuring(started, finish, run...)
	u.NoErr(os.Remove(u.path("hold")))
	d := u.start("continue", ".")
	d.await("the controller replied")
	d.end(os.Kill)
	d = u.start("continue", ".")
	d.await("Which part?")
	u.Equal(d.wait(), 4)

	u.cueline("say", ".", "The first.")
	u.killDuring(firstStarted, firstFinish, "continue", ".")
	u.cueline("continue", ".")
	u.killDuring(secondStarted, secondFinish, "followup", ".", "--run-id", "more", "Now the second.")
	u.cueline("continue", ".")
	u.True(u.killAfterEachGitCall("commit", ".", "--branch") > 5)

	u.Equal(len(u.verified().Gates), 2)
	head := u.verifiedRun("more").Head.Hash
	u.Equal(u.read("ran.first")+u.read("ran.second"), "\n\n") // each job ran once
	u.Equal(u.shell(usersWork), before)
	u.Equal(u.shell("git status --short first second; git branch --show-current; git log --format=%an/%s; git diff --numstat main HEAD"),
		"cueline/more\nA User/Do the first part\nA User/start\n1\t0\tfirst\n1\t0\tsecond\n")
	u.True(strings.Contains(u.shell("git log -1"), "Cueline-Head: "+head))
}

// killAfterEachGitCall runs a command again and again. The first time it is killed after
// its first call of git, the next after its second, and so on until it ends by itself.
func (u *user) killAfterEachGitCall(args ...string) (kills int) {
	u.write("bin/git", fmt.Sprintf(`#!/bin/sh
		%q "$@"; status=$?
		echo >> "$CALLS"; [ $(wc -l < "$CALLS") -lt $KILL_AT ] || kill -9 $PPID
		exit $status`, testenv.Program(u.t, "git")))
	for ; ; kills++ {
		u.write("calls", "")
		cmd := u.command(args...)
		cmd.Env = append(cmd.Env, "PATH="+u.path("bin")+":"+os.Getenv("PATH"), "CALLS="+u.path("calls"), fmt.Sprint("KILL_AT=", kills+1))
		out, err := cmd.CombinedOutput()
		if err == nil {
			return kills
		} else if cmd.ProcessState.ExitCode() != -1 {
			u.t.Fatalf("after %d kills: %v\n%s", kills, err, out)
		}
	}
}
