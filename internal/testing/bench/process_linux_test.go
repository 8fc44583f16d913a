package bench_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/internal/testing/testenv"
	"github.com/cueline-go/cueline/routing"
)

// cli returns a way to run the built command line on the workload's home.
func cli(b *testing.B, w *workload) func(args ...string) *exec.Cmd {
	binary, config := filepath.Join(b.TempDir(), "cueline"), filepath.Join(b.TempDir(), "routing.json")
	is := is.New(b)
	is.NoErr(exec.Command("go", "build", "-o", binary, filepath.Join(testenv.Root(b), "cmd", "cueline")).Run())
	data, err := json.Marshal(w.Routing)
	is.NoErr(err)
	is.NoErr(os.WriteFile(config, data, 0o600))
	return func(args ...string) *exec.Cmd {
		cmd := exec.Command(binary, args...)
		cmd.Dir, cmd.Env = w.Workdir, append(os.Environ(), "CUELINE_HOME="+w.Home, "CUELINE_CONFIG="+config)
		return cmd
	}
}

func BenchmarkDoctor(b *testing.B) {
	w := cats(b, 1)
	w.Routing = routing.Default()
	is, cueline := is.New(b), cli(b, w)
	for b.Loop() {
		out, _ := cueline("doctor").Output() // it exits with 1 on a machine that lacks something
		is.True(strings.Contains(string(out), "available_lanes"))
	}
}

// BenchmarkRuns lists 1,000 runs of three rounds.
func BenchmarkRuns(b *testing.B) {
	is, w := is.New(b), cats(b, 2)
	for range 1000 {
		_, err := w.run(b.Context())
		is.NoErr(err)
	}
	cueline := cli(b, w)
	for b.Loop() {
		out, err := cueline("runs").Output()
		is.NoErr(err)
		is.True(strings.Contains(string(out), "complete"))
	}
}

// BenchmarkMemory reports this process's peak, so run it alone.
func BenchmarkMemory(b *testing.B) {
	is, w := is.New(b), once(b, 1, "sh", "-c", "yes 'a line of output' | head -c 200000000")
	for b.Loop() {
		state, err := w.run(b.Context())
		is.NoErr(err)
		is.Equal(state.Jobs[0].OutputSize, int64(200_000_000))
	}
	b.ReportMetric(float64(usage(is).Maxrss)/1024, "peak-MiB")
}

// BenchmarkIdle reports the processor time of a run that waits ten seconds for a job.
func BenchmarkIdle(b *testing.B) {
	is, w := is.New(b), once(b, 1, "sleep", "10")
	spent := func() time.Duration { u := usage(is); return time.Duration(u.Utime.Nano() + u.Stime.Nano()) }
	before := spent()
	for b.Loop() {
		_, err := w.run(b.Context())
		is.NoErr(err)
	}
	b.ReportMetric(100*float64(spent()-before)/float64(b.Elapsed()), "%-of-a-core")
}

func usage(is *is.I) (u syscall.Rusage) {
	is.NoErr(syscall.Getrusage(syscall.RUSAGE_SELF, &u))
	return u
}
