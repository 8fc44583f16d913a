package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/internal/git"
	"github.com/cueline-go/cueline/internal/testing/testenv"
)

func TestTasksFromFixesAreScored(t *testing.T) {
	is := is.New(t)
	testenv.Program(t, "git")
	clones := t.TempDir()
	repo := git.Command{Dir: filepath.Join(clones, "demo", "sum"), Private: true, Config: []string{"user.name=test", "user.email=test@example.com"}}
	is.NoErr(os.MkdirAll(repo.Dir, 0o755))
	for _, commit := range [][2]string{{"Start", "a - b"}, {"Fix Add\n\nSigned-off-by: test", "a + b"}, {"Reorder", "b + a"}} {
		is.NoErr(os.WriteFile(filepath.Join(repo.Dir, "sum.go"), []byte("package sum\n\nfunc Add(a, b int) int {\n\treturn "+commit[1]+"\n}\n"), 0o644))
		for _, args := range [][]string{{"init"}, {"add", "."}, {"commit", "--message", commit[0]}} {
			_, err := repo.Output(t.Context(), args...)
			is.NoErr(err)
		}
	}
	output := func(args ...string) string {
		var out strings.Builder
		is.NoErr(run(t.Context(), args, &out))
		return out.String()
	}
	tasks := output("tasks", clones, "demo/sum")
	is.Equal(strings.Count(tasks, "\n"), 1)
	is.True(strings.HasSuffix(tasks, `"problem_statement":"Fix Add\n\n","file":"sum.go","lines":[3,4]}`+"\n"))

	taskFile := filepath.Join(clones, "tasks.jsonl")
	is.NoErr(os.WriteFile(taskFile, []byte(tasks), 0o644))
	is.True(strings.Contains(output("score", clones, taskFile), "tasks.jsonl: every line 1/1"))
	is.True(strings.Contains(output("score", "-budget", "60", clones, taskFile), "tasks.jsonl: every line 0/1"))
}
