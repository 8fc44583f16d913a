package builtin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cueline-go/cueline/internal/disk"
	"github.com/cueline-go/cueline/internal/secret"
	"github.com/cueline-go/cueline/internal/workspace"
)

const taskVariable = "BUILTIN_TEST_EDIT"

// TestMain lets the test binary be a process that makes one edit.
func TestMain(m *testing.M) {
	task := os.Getenv(taskVariable)
	if task == "" {
		os.Exit(m.Run())
	}
	lanes := New(workspace.Open(workspace.Config{Root: os.Args[1], Home: os.Args[2], Key: "run"}), secret.NewMasker(nil, nil).Mask)
	if _, err := lanes.Edit(context.Background(), EditJob{ID: "job", Dir: ".", Task: task}); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func TestFinishEdit(t *testing.T) {
	before, after := files{"a": "00\n", "b": "0\n", "m": "move\n"}, files{"a": "111\n", "c/d": "1\n", "n": "moved\n", "m": "stub\n"}
	task := "b\n<<<<<<< DELETE\n" + change("a", "00\n", "111\n") + whole("c/d", "1\n") + move("m", "n") + whole("n", "moved\n") + whole("m", "stub\n")
	// crash leaves the journal, and the files as they were at that moment.
	crash := func(left files) (*project, Result) {
		p := started(t, before)
		root, err := os.OpenRoot(p.config.Root)
		p.is.NoErr(err)
		defer root.Close()
		j, err := newPlan(p.Lanes, root, EditJob{Dir: ".", Task: task}).build(t.Context())
		p.is.NoErr(err)
		p.is.NoErr(p.saveJournal("job", j))
		for name := range before {
			p.is.NoErr(root.Remove(name))
		}
		p.write(left)
		return p, Result{j.Result, j.Versions}
	}

	p, _ := crash(before)
	p.write(files{disk.TempName("a"): "11"})
	_, err := p.FinishEdit(t.Context(), "job")
	p.is.Equal(err, workspace.ErrNotStarted)
	p.is.Equal(p.files(), before)

	for _, left := range []files{
		{"a": "00\n", "b": "0\n", "n": "move\n"},
		{"a": "10\n\n", disk.TempName("a"): "111\n", "b": "0\n", "n": "move\n"}, // while writing in place
		{"a": "111\n", "b": "0\n", "c/d": "1\n", "m": "stub\n", "n": "move\n"},
		after,
	} {
		p, want := crash(left)
		got, err := p.FinishEdit(t.Context(), "job")
		p.is.NoErr(err)
		p.is.Equal(got, want)
		p.is.Equal(got.Versions["c/d"], Version([]byte("1\n")))
		p.is.Equal(p.files(), after)

		p.write(files{"a": "00\n"}) // a finished edit is never made again
		got, err = p.Edit(t.Context(), EditJob{ID: "job", Dir: ".", Task: task})
		p.is.NoErr(err)
		p.is.Equal(got, want)
		p.is.Equal(p.files()["a"], "00\n")
	}

	left := files{"a": "10\n", "b": "0\n", "n": "move\n"}
	p, _ = crash(left)
	_, err = p.FinishEdit(t.Context(), "job")
	p.is.True(errors.Is(err, workspace.ErrEditedSince))
	p.fails(err, "edited since: a; already changed: m, n")
	p.is.Equal(p.files(), left)
}

// The journal in testdata was written by release 1.0's own code, for an edit that
// deletes b, changes a, and writes the program c/d.
func TestFinishEditOfRelease1(t *testing.T) {
	p := started(t, files{"a": "0\n", disk.TempName("a"): "half"})
	data, err := os.ReadFile("testdata/journal-1.0.gob")
	p.is.NoErr(err)
	name, err := p.journalPath("job")
	p.is.NoErr(errors.Join(err, os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, data, 0o600)))
	got, err := p.FinishEdit(t.Context(), "job")
	p.is.NoErr(err)
	p.is.Equal(got.Output, "deleted b\nmodified a: 1 line replaced by 1 at line 1\nadded c/d: 1 line written\n")
	p.is.Equal(p.files(), files{"a": "1\n", "c/d": "1\n"})
	p.is.True(p.perm("c/d")&0o100 != 0)
}

func TestFinishEditAfterAKill(t *testing.T) {
	p := started(t, nil)
	task, want := "", files{}
	for i := range 40 {
		old, name := fmt.Sprint("old/", i), fmt.Sprint("dir/", i)
		p.write(files{old: old + "\n"})
		task, want[name] = task+move(old, name)+change(name, old+"\n", "x\n"), "x\n"
	}
	self, err := os.Executable()
	p.is.NoErr(err)
	child := exec.Command(self, p.config.Root, p.config.Home)
	child.Env, child.Stderr = append(os.Environ(), taskVariable+"="+task), os.Stderr
	p.is.NoErr(child.Start())
	ended := make(chan error, 1)
	go func() { ended <- child.Wait() }()
	for !p.Exists("dir/0") && len(ended) == 0 { //nolint:revive // spins, to strike in the middle
	}
	_ = child.Process.Kill()
	t.Log(<-ended)
	result, err := p.FinishEdit(t.Context(), "job")
	p.is.NoErr(err)
	p.is.Equal(strings.Count(result.Output, "moved"), len(want))
	p.is.Equal(p.files(), want)
}
