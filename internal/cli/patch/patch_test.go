package patch

import (
	"encoding/pem"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/testing/testenv"
	"github.com/cueline-go/cueline/routing"
	"github.com/cueline-go/cueline/runner"
)

// changed runs one script before a run and another as its job, in a subfolder of a
// repository. It returns a function that reads the run's diff.
func changed(t *testing.T, before, job string) func(Query) Patch {
	is := is.New(t)
	t.Setenv(runner.DepthEnv, "")
	top := t.TempDir()
	setUp := exec.Command(testenv.Program(t, "sh"), "-ec", "git init -q; mkdir app; cd app; "+before)
	setUp.Dir = top
	is.NoErr(setUp.Run())
	opts := cueline.Options{
		Browser: fake.NewBrowser(fake.Finish("Done.", envelope.JobSpec{Key: "job", Lane: "sh", Mode: envelope.Work, Task: job})),
		Home:    t.TempDir(), Workdir: filepath.Join(top, "app"),
		Routing: &routing.Config{Version: 1, Lanes: map[string]routing.Lane{
			"sh": {Candidates: []routing.Candidate{{ID: "shell", Argv: []string{"sh"}, TaskInput: routing.TaskOnStdin}}},
		}},
	}
	run, err := cueline.Start(t.Context(), "Change files.", opts)
	is.NoErr(err)
	return func(q Query) Patch {
		p, err := Read(t.Context(), run, q, opts)
		is.NoErr(err)
		return p
	}
}

var roomy = Query{MaxFiles: 100, FileBytes: 10_000, TotalBytes: 100_000}

func TestAPatchIsReadAsGitWroteIt(t *testing.T) {
	read := changed(t, `mkdir 'a b'; printf 'same\n-- old\n' | tee 'a b/é' gone >tool`, `printf 'same\n++ new' >'a b/é'; printf '\0' >binary; rm gone; chmod +x tool`)
	is.New(t).Equal(read(roomy), Patch{Files: []*File{
		{
			Change: controller.Change{Path: "a b/é", Kind: controller.Modified, Insertions: 1, Deletions: 1},
			Lines:  []string{"@@ -1,2 +1,2 @@", " same", "--- old", "+++ new", `\ No newline at end of file`},
		},
		{Change: controller.Change{Path: "binary", Kind: controller.Added}, Remarks: []string{"binary content"}},
		{Change: controller.Change{Path: "gone", Kind: controller.Deleted, Deletions: 2}, Lines: []string{"@@ -1,2 +0,0 @@", "-same", "--- old"}},
		{Change: controller.Change{Path: "tool", Kind: controller.Modified}, Remarks: []string{"old mode 100644", "new mode 100755"}},
	}})
}

func TestLimitsCutLinesAndNeverCounts(t *testing.T) {
	is := is.New(t)
	read := changed(t, "true", "seq -f %0200000g 2 >a; seq 20000 | tee b >c; echo short >d; echo last >e")
	p := read(Query{MaxFiles: 4, FileBytes: 1000, TotalBytes: 1500})
	is.Equal(p.Omitted, 1)
	total := 0
	for i, insertions := range []int{2, 20000, 20000, 1} {
		size := len(strings.Join(p.Files[i].Lines, "\n"))
		is.True(p.Files[i].Insertions == insertions && p.Files[i].Cut && size <= 1000)
		total += size
	}
	is.True(1400 < total && total <= 1500)

	one := roomy
	one.Path = "e"
	is.Equal(read(one).Files[0].Lines, []string{"@@ -0,0 +1 @@", "+last"})
}

func TestMaskingKeepsEveryLine(t *testing.T) {
	is := is.New(t)
	body := make([]byte, 16*48)
	_, _ = rand.NewChaCha8([32]byte{}).Read(body)
	key := filepath.Join(t.TempDir(), "key")
	is.NoErr(os.WriteFile(key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: body}), 0o600))
	read := changed(t, "echo API_KEY=dummy-old-value >.env", "cp "+key+" key; echo API_KEY=dummy-new-value >.env; echo dummy-new-value >leak")

	files := read(roomy).Files
	is.True(files[0].Path == ".env" && files[0].Insertions == 1 && files[0].Lines == nil)
	is.Equal(files[1].Insertions, 18)
	is.Equal(strings.Join(files[1].Lines[2:18], ""), strings.Repeat("+[masked]", 16))
	is.Equal(files[2].Lines[1], "+[masked]")
}
