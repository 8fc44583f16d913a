package cueline_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/runner"
)

func TestAChangeOutsideOwnsFailsTheJob(t *testing.T) {
	tidy, stray := work("tidy", "echo 1 > a"), work("stray", "echo 2 > a; echo 2 > ../b")
	tidy.Workdir, tidy.Owns, stray.Workdir, stray.Owns = "src", []string{"a"}, "src", []string{"."}
	g := onDisk(t, fake.Dispatch(tidy, stray), fake.Complete("Done."))
	g.write("src/a", "0\n")
	state := g.completes(g.start())
	g.Equal(g.job(state, "tidy").Status, runner.Succeeded)
	g.Equal(g.job(state, "stray").Status, runner.Failed)
	g.Equal(g.job(state, "stray").Error, "it changed what it does not own: b")
}

func TestDiffAndUndo(t *testing.T) {
	g := onDisk(t, fake.Dispatch(work("one", "echo new > a"), work("two", "echo b > b"), advise("look", "true")), fake.Complete("Done."))
	g.write("a", "old\n")
	g.completes(g.start())
	g.holds(g.diff(""), "-old\n+new")
	g.True(!strings.Contains(g.diff("two"), "+new"))
	g.Equal(codeOf(cueline.Diff(t.Context(), nil, "test", "look", g.opts)), controller.CodeCheckpointFailed)

	g.write("a", "the user's\n")
	g.Equal(refusal(g.undo(cueline.UndoScope{})), controller.CodeUndoConflict)
	g.Equal(g.read("a")+g.read("b"), "the user's\nb\n")
	_, err := g.undo(cueline.UndoScope{Job: "two"})
	g.NoErr(err)
	g.Equal(g.read("b"), "absent")

	g.write("a", "new\n")
	undone, err := g.undo(cueline.UndoScope{})
	g.NoErr(err)
	g.Equal(undone.Total, 1)
	g.Equal(g.read("a"), "old\n")
}

// cutLog leaves the log as a crash just after the first line with this text would.
func (g *rig) cutLog(text string) {
	g.Helper()
	log, err := os.ReadFile(g.logPath())
	g.NoErr(err)
	at := bytes.Index(log, []byte(text))
	g.True(at >= 0)
	g.NoErr(os.WriteFile(g.logPath(), log[:at+bytes.IndexByte(log[at:], '\n')+1], 0o600))
}

func TestALostWorkJobShowsWhatItChanged(t *testing.T) {
	for task, want := range map[string]string{"true": "changed nothing", "echo half > a": "added a (+1 -0); seen after a restart"} {
		t.Run(task, func(t *testing.T) {
			g := onDisk(t, fake.Dispatch(work("w", task)), fake.Complete("Done."), fake.Complete("Done."))
			g.completes(g.start())
			g.cutLog(`"status":"running"`)
			// This runner cannot reattach.
			g.opts.Runner, g.opts.NewConversation = struct{ cueline.Runner }{runner.NewProcess(g.opts.Home)}, true
			job := g.job(g.completes(g.resume()), "w")
			g.Equal(job.Status, runner.Ambiguous)
			g.holds(g.saw(3).Jobs[0].Changes, want)
			if task == "true" {
				return
			}
			g.holds(job.Output, "+half")
			g.Equal(refusal(g.undo(cueline.UndoScope{})), controller.CodeUndoUnconfirmed)
			_, err := g.undo(cueline.UndoScope{AcceptLate: true})
			g.NoErr(err)
			g.Equal(g.read("a"), "absent")
		})
	}
}

func TestWithoutGitTheRunSaysSoAndGoesOn(t *testing.T) {
	g := onDisk(t, fake.Dispatch(envelope.JobSpec{Key: "e", Lane: "edit", Mode: envelope.Work, Task: "a.txt\n<<<<<<< WRITE\nhello\n>>>>>>> END"}), fake.Complete("Done."))
	t.Setenv("PATH", "")
	state := g.completes(g.start())
	g.holds(state.NoCheckpoints, "git")
	g.holds(g.prompt(1), "no checkpoints")
	g.Equal(g.read("a.txt"), "hello\n")
}

func TestDeleteRemovesAFinalRunWhole(t *testing.T) {
	g := onDisk(t, fake.Dispatch(work("w", "echo a | tee a")), fake.Complete("Done."))
	g.opts.Policy.MaxRounds = 1
	g.pauses(controller.CodeMaxRounds)(g.start())
	g.Equal(codeOf(cueline.Delete(t.Context(), "test", g.opts)), controller.CodeRunNotFinal)
	g.completes(g.resume())
	g.NoErr(cueline.Delete(t.Context(), "test", g.opts))
	for _, folder := range []string{"runs", "jobs", "workspaces", "checkpoints/*"} {
		left, err := filepath.Glob(filepath.Join(g.opts.Home, folder, "*"))
		g.NoErr(err)
		g.Equal(len(left), 0)
	}
	g.Equal(g.read("a"), "a\n")
}
