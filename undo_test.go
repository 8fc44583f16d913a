package cueline_test

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/envelope"
)

func (g *rig) undo(scope cueline.UndoScope) (cueline.Changes, error) {
	return cueline.Undo(g.t.Context(), g.opts.RunID, scope, g.opts)
}

func TestUndoAsksAboutWhatMayBeTheUsersAndKeepsIt(t *testing.T) {
	owning := work("owning", "echo run >answer; echo user >>notes")
	owning.Owns = []string{"answer"}
	for doubt, step := range map[string]fake.Step{"changed during a check": runCheck("check"), "does not own": fake.Dispatch(owning)} {
		g := gated(t, step, fake.Blocked("No."))
		g.write("notes", "mine\n")
		g.write("tests/run.sh", "echo user >>notes")
		g.commitAll()
		g.ends(cueline.Blocked)(g.start())
		_, err := g.undo(cueline.UndoScope{AcceptLate: true})
		g.Equal(codeOf(err), controller.CodeUndoUnconfirmed)
		g.holds(err.Error(), doubt)

		_, err = g.undo(cueline.UndoScope{Confirmed: true})
		g.NoErr(err)
		g.Equal(g.read("notes"), "mine\n")
		_, kept, err := cueline.Undone(t.Context(), "test", g.opts)
		g.True(kept && err == nil)
		_, err = cueline.Redo(t.Context(), "test", g.opts)
		g.NoErr(err)
		g.Equal(g.read("notes"), "mine\nuser\n")
		_, kept, err = cueline.Undone(t.Context(), "test", g.opts)
		g.True(!kept && err == nil)
	}
}

func TestUndoLeavesAChecksOutputUnlessConfirmed(t *testing.T) {
	g := gated(t, fix(), fake.Complete("Done."))
	g.write("tests/run.sh", "touch coverage.out")
	g.completes(g.start())
	changes, err := g.undo(cueline.UndoScope{})
	g.NoErr(err)
	g.holds(changes.Notes[0], "coverage.out")
	g.Equal(g.read("answer")+g.read("coverage.out"), "41\n")
	_, err = g.undo(cueline.UndoScope{Confirmed: true})
	g.NoErr(err)
	g.Equal(g.read("coverage.out"), "absent")
}

func TestTheControllerIsToldOfAnUndo(t *testing.T) {
	g := onDisk(t, fix(), fake.Complete("Done."))
	g.opts.Policy.MaxRounds = 1
	g.pauses(controller.CodeMaxRounds)(g.start())
	_, err := g.undo(cueline.UndoScope{})
	g.NoErr(err)
	g.Equal(g.completes(g.resume()).Changes.Total, 0)
	g.holds(g.saw(2).Notices[0], "I undid changes that jobs had made. That deleted answer")
}

func TestUndoneSaysWhatAnUndoHasTakenBack(t *testing.T) {
	g := onDisk(t, fake.Dispatch(work("first", "touch a")), fake.Finish("Done.", work("second", "touch b"), after(work("third", "touch c"), "second")))
	undone := func() string {
		changes, _, err := cueline.Undone(t.Context(), "test", g.opts)
		g.NoErr(err)
		return fmt.Sprint(changes.Files)
	}
	deleted := func(paths ...string) string {
		var files []controller.Change
		for _, path := range paths {
			files = append(files, controller.Change{Path: path, Kind: controller.Deleted})
		}
		return fmt.Sprint(files)
	}
	undo := func(job string) {
		_, err := g.undo(cueline.UndoScope{Job: job})
		g.NoErr(err)
	}
	g.opts.Policy.MaxRounds = 1
	g.pauses(controller.CodeMaxRounds)(g.start())
	undo("")
	g.Equal(undone(), deleted("a"))
	g.completes(g.resume())
	g.Equal(undone(), deleted()) // the run has gone on since

	undo("third")
	undo("second")
	g.Equal(undone(), deleted("b", "c"))
	_, err := cueline.Redo(t.Context(), "test", g.opts)
	g.NoErr(err)
	g.Equal(undone(), deleted("c"))
}

// contents returns every file outside .git, ignored or not.
func (g *rig) contents() map[string]string {
	all := map[string]string{}
	g.NoErr(fs.WalkDir(os.DirFS(g.opts.Workdir), ".", func(name string, d fs.DirEntry, err error) error {
		if name == ".git" {
			return fs.SkipDir
		} else if err == nil && !d.IsDir() {
			all[name] = g.read(name)
		}
		return err
	}))
	return all
}

// Jobs, checks and a person write, delete and move files in a random order. Every
// write has a text of its own, so it can be told whose content an undo removed.
func TestUndoAfterAnySequenceLosesNoContent(t *testing.T) {
	undone := 0
	for seed := range uint64(12) {
		random, writes := rand.New(rand.NewPCG(seed, 1)), 0
		names := []string{"a", "b", "dir/c", "dir/d", "e", "f", "private/g"}
		action := func(who string) string {
			writes++
			from, to := names[random.IntN(len(names))], names[random.IntN(len(names)-1)]
			return "mkdir -p dir; " + []string{
				fmt.Sprintf("echo %s %d >%s", who, writes, to), fmt.Sprintf("echo %s %d >>%s", who, writes, to),
				"rm -f " + to, fmt.Sprintf("mv -n %s moved%d || true", from, writes),
			}[random.IntN(4)]
		}
		var g *rig
		var steps []fake.Step
		script := filepath.Join(t.TempDir(), "check.sh")
		for round := range 4 {
			job, between, during := work(fmt.Sprint("job", round), action("job")), "true", action("person")
			if random.IntN(3) == 0 {
				job = envelope.JobSpec{Key: job.Key, Lane: "check", Mode: envelope.Advise, Task: "check"}
			}
			if random.IntN(3) == 0 {
				between = action("person")
			}
			steps = append(steps, then(func() { g.sh(between + "; echo '" + during + "' >" + script) }, fake.Dispatch(job)))
		}
		g = onDisk(t, append(steps, fake.Blocked("Enough."))...)
		g.sh("mkdir dir private; for f in a b dir/c private/g; do echo person $f >$f; done; echo /private >.gitignore")
		g.commitAll()
		g.opts.Policy.Checks = []cueline.Check{{Name: "check", Argv: []string{"sh", script}}}
		g.ends(cueline.Blocked)(g.start())

		before := g.contents()
		_, err := g.undo(cueline.UndoScope{})
		left := strings.Join(slices.Collect(maps.Values(g.contents())), "")
		for _, content := range before {
			for line := range strings.Lines(content) {
				if strings.HasPrefix(line, "person") && !strings.Contains(left, line) {
					t.Fatalf("seed %d: an undo that asked nothing removed %q", seed, line)
				}
			}
		}
		if codeOf(err) == controller.CodeUndoUnconfirmed {
			_, err = g.undo(cueline.UndoScope{Confirmed: true})
		}
		if err != nil {
			g.Equal(codeOf(err), controller.CodeUndoConflict)
		} else {
			undone++
			_, err = cueline.Redo(t.Context(), "test", g.opts)
			g.NoErr(err)
		}
		g.Equal(g.contents(), before)
	}
	if undone < 6 {
		t.Errorf("only %d of the runs could be undone", undone)
	}
}
