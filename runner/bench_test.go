//go:build linux

package runner_test

import (
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/cueline-go/cueline/runner"
)

func benchBothWays(b *testing.B, run func(b *testing.B, r bench)) {
	b.Run("goroutine", func(b *testing.B) { run(b, newBench(b, false)) })
	b.Run("keeper", func(b *testing.B) { run(b, newBench(b, true)) })
}

// BenchmarkCat is one job of cat with 1 KiB, beside the same with os/exec alone.
func BenchmarkCat(b *testing.B) {
	input := strings.Repeat("x", 1<<10)
	b.Run("floor", func(b *testing.B) {
		for b.Loop() {
			cmd := exec.Command("cat")
			cmd.Stdin = strings.NewReader(input)
			if _, err := cmd.CombinedOutput(); err != nil {
				b.Fatal(err)
			}
		}
	})
	benchBothWays(b, func(b *testing.B, r bench) {
		for b.Loop() {
			job := r.job("cat")
			job.Stdin = input
			r.run(runner.Succeeded, job)
		}
	})
}

// BenchmarkStart is one job of true in a git repository: plain, confined as a
// check is, and sandboxed. "probe" is the test of the sandbox that each process
// makes once.
func BenchmarkStart(b *testing.B) {
	needSandbox(b)
	b.Setenv("XDG_CACHE_HOME", b.TempDir()) // the rest of the home is the real one
	benchBothWays(b, func(b *testing.B, r bench) {
		r.NoErr(exec.Command("git", "init", "-q", r.dir).Run())
		for _, kind := range []struct {
			name  string
			limit func(runner.Job) runner.Job
		}{
			{"plain", func(job runner.Job) runner.Job { return job }},
			{"confined", func(job runner.Job) runner.Job { return confined(job, true) }},
			{"sandboxed", func(job runner.Job) runner.Job { return sandboxed(job, true) }},
		} {
			b.Run(kind.name, func(b *testing.B) {
				for b.Loop() {
					r.run(runner.Succeeded, kind.limit(r.job("true")))
				}
			})
		}
	})
	b.Run("probe", func(b *testing.B) {
		for b.Loop() {
			if err := runner.NewProcess("unused").CanSandbox(b.Context()); err != nil {
				b.Fatal(err)
			}
		}
	})
}

// Benchmark64Sleeps is 64 jobs of "sleep 0.1" at once.
func Benchmark64Sleeps(b *testing.B) {
	benchBothWays(b, func(b *testing.B, r bench) {
		for b.Loop() {
			var jobs sync.WaitGroup
			for range 64 {
				jobs.Go(func() {
					if out, err := r.Run(b.Context(), r.job("sleep", "0.1")); out.Status != runner.Succeeded {
						b.Error(out.Error, err)
					}
				})
			}
			jobs.Wait()
		}
	})
}

// BenchmarkPrint200MB reports a fresh host's peak memory while it supervises a
// worker that prints 200 MB.
func BenchmarkPrint200MB(b *testing.B) {
	r, peak := newBench(b, false), 0
	b.SetBytes(200e6)
	for b.Loop() {
		job := r.job("head", "-c", "200000000", "/dev/zero")
		report := r.host(hostOrders{Job: job}).report()
		r.Equal(report.Outcome.Size, int64(200e6))
		r.NoErr(r.Remove(job.ID))
		peak = max(peak, report.PeakKiB)
	}
	b.ReportMetric(float64(peak)/1024, "peak-MiB")
}
