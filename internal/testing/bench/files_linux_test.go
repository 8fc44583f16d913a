package bench_test

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/envelope"
)

// isolated runs so many isolated jobs in one dispatch. Each writes a file of its own.
func isolated(tb testing.TB, count int, script string) *workload {
	return newWorkload(tb, func(round int) (jobs []envelope.JobSpec) {
		for i := 0; round == 1 && i < count; i++ {
			task := fmt.Sprintf("%s; echo %s >result%d", script, rand.Text(), i)
			jobs = append(jobs, envelope.JobSpec{Key: fmt.Sprint("job", i), Lane: "lane", Mode: envelope.Work, Isolated: true, Task: task})
		}
		return jobs
	}, "sh")
}

// BenchmarkFourIsolated times a whole run of four jobs of 2 s, merges included.
func BenchmarkFourIsolated(b *testing.B) {
	is, w := is.New(b), isolated(b, 4, "sleep 2")
	for b.Loop() {
		state, err := w.run(b.Context())
		is.NoErr(err)
		is.Equal(state.Changes.Total, 4)
	}
}

// BenchmarkCopy times an isolated job that does nothing, from its start in the log
// until its program runs, in a workspace of 5,000 files of 1 KiB.
func BenchmarkCopy(b *testing.B) {
	is, w := is.New(b), isolated(b, 1, "date +%s%N")
	for i := range 5000 {
		dir := filepath.Join(w.Workdir, fmt.Sprint("pkg", i/20))
		is.NoErr(os.MkdirAll(dir, 0o755))
		is.NoErr(os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".go")), []byte(kibibyte(i)), 0o644))
	}
	var copying time.Duration
	for b.Loop() {
		state, err := w.run(b.Context())
		is.NoErr(err)
		var began int64
		_, err = fmt.Sscan(state.Jobs[0].Output, &began)
		is.NoErr(err)
		copying += time.Unix(0, began).Sub(state.Jobs[0].StartedAt)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(copying.Seconds()*1000/float64(b.N), "copy-ms")
}

// BenchmarkUndo undoes a run in which each work job wrote one file.
func BenchmarkUndo(b *testing.B) {
	for _, jobs := range []int{30, 300} {
		b.Run(fmt.Sprint(jobs), func(b *testing.B) {
			is := is.New(b)
			w := newWorkload(b, func(round int) []envelope.JobSpec {
				if round > jobs {
					return nil
				}
				return []envelope.JobSpec{{Key: fmt.Sprint("job", round), Lane: "lane", Mode: envelope.Work, Task: fmt.Sprint("echo x >file", round)}}
			}, "sh")
			for b.Loop() {
				b.StopTimer()
				state, err := w.run(b.Context())
				is.NoErr(err)
				b.StartTimer()
				undone, err := cueline.Undo(b.Context(), state.RunID, cueline.UndoScope{}, w.Options)
				is.NoErr(err)
				is.Equal(undone.Total, jobs)
			}
		})
	}
}

// BenchmarkUndoMemory reports the peak of `cueline undo`, and of any git that it
// starts, while it brings back 800 MB of deleted files.
func BenchmarkUndoMemory(b *testing.B) {
	is := is.New(b)
	w := newWorkload(b, func(round int) []envelope.JobSpec {
		if round > 1 {
			return nil
		}
		return []envelope.JobSpec{{Key: "delete", Lane: "lane", Mode: envelope.Work, Task: "rm data*"}}
	}, "sh")
	for i := range 4 {
		file, err := os.Create(filepath.Join(w.Workdir, fmt.Sprint("data", i)))
		is.NoErr(err)
		_, err = io.CopyN(file, rand.Reader, 200_000_000)
		is.NoErr(err)
		is.NoErr(file.Close())
	}
	cueline := cli(b, w)
	var undo *exec.Cmd
	for b.Loop() {
		state, err := w.run(b.Context())
		is.NoErr(err)
		undo = cueline("undo", state.RunID)
		is.NoErr(undo.Run())
	}
	restored, err := os.Stat(filepath.Join(w.Workdir, "data3"))
	is.True(err == nil && restored.Size() == 200_000_000)
	used, _ := undo.ProcessState.SysUsage().(*syscall.Rusage)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(used.Maxrss)/1024, "peak-MiB")
}
