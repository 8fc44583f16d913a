//go:build linux

package runner_test

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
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

// Benchmark64Sleeps is 64 jobs of "sleep 0.1" at once. "floor" is what no keeper can
// do without: beside each sleep, one start of this program that exits at once. On a
// busy machine, the CPU time says more than the wall time.
func Benchmark64Sleeps(b *testing.B) {
	const count = 64
	atOnce := func(b *testing.B, job func()) {
		before := cpuTime()
		for b.Loop() {
			var jobs sync.WaitGroup
			for range count {
				jobs.Go(job)
			}
			jobs.Wait()
		}
		b.ReportMetric((cpuTime()-before).Seconds()*1000/float64(b.N*count), "cpu-ms/job")
	}
	b.Run("floor", func(b *testing.B) {
		atOnce(b, func() {
			keeper := &exec.Cmd{Path: "/proc/self/exe", Args: []string{"cueline-keeper", "unused"}}
			_ = keeper.Run() // it gets no orders
			if err := exec.Command("sleep", "0.1").Run(); err != nil || keeper.ProcessState.ExitCode() != 1 {
				b.Error(err, keeper.ProcessState)
			}
		})
	})
	benchBothWays(b, func(b *testing.B, r bench) {
		atOnce(b, func() {
			if out, err := r.Run(b.Context(), r.job("sleep", "0.1")); out.Status != runner.Succeeded {
				b.Error(out.Error, err)
			}
		})
	})
}

// cpuTime is that of this process and of the descendants that have been waited for.
func cpuTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var used syscall.Rusage
		_ = syscall.Getrusage(who, &used) // fails only for a wrong argument
		total += time.Duration(used.Utime.Nano() + used.Stime.Nano())
	}
	return total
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
