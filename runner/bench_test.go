//go:build linux

package runner_test

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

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
	m := newMachine(b)
	for name := range strings.FieldsSeq(".npmrc .npm/_cacache/x .cargo/registry/x .cargo/bin/x .nvm/x .ssh/id go/pkg/mod/cache/download/x Documents/x Downloads/x") {
		m.put(name, "x")
	}
	m.shell("git init -q")
	for _, keeper := range []bool{false, true} {
		for _, kind := range []struct {
			name  string
			limit func(runner.Job) runner.Job
		}{
			{"plain", func(job runner.Job) runner.Job { return job }},
			{"confined", runner.CheckLimits{}.Apply},
			{"sandboxed", runner.CheckLimits{Sandbox: true}.Apply},
		} {
			b.Run(fmt.Sprintf("keeper=%v/%s", keeper, kind.name), func(b *testing.B) {
				runner.SetKeeper(keeper)
				var times []time.Duration
				for b.Loop() {
					job, began := m.job("true"), time.Now()
					job.Writes = true
					m.run(runner.Succeeded, kind.limit(job))
					times = append(times, time.Since(began))
				}
				// On a busy machine, the best says more than the mean.
				b.ReportMetric(slices.Min(times).Seconds()*1000, "best-ms")
			})
		}
	}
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
