package bench_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/matryer/is"
	"golang.org/x/sync/errgroup"

	"github.com/cueline-go/cueline"
)

// BenchmarkRound times whole runs, Start included, in turn with the floor.
func BenchmarkRound(b *testing.B) {
	for _, rounds := range []int{120, 1200} {
		b.Run(fmt.Sprint(rounds), func(b *testing.B) {
			is, w := is.New(b), cats(b, rounds)
			var ours, least time.Duration
			for b.Loop() {
				began := time.Now()
				_, err := w.run(b.Context())
				is.NoErr(err)
				ours += time.Since(began)

				began = time.Now()
				floor(is, w.Home, rounds)
				least += time.Since(began)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(ours.Seconds()*1000/float64(b.N*rounds), "ms/round")
			b.ReportMetric(least.Seconds()*1000/float64(b.N*rounds), "floor-ms/round")
			b.ReportMetric(float64(ours)/float64(least), "x-floor")
		})
	}
}

// BenchmarkLoad loads with a new store each time, as a new process would.
func BenchmarkLoad(b *testing.B) {
	for _, rounds := range []int{120, 1200} {
		b.Run(fmt.Sprint(rounds), func(b *testing.B) {
			is, w := is.New(b), cats(b, rounds)
			run, err := w.run(b.Context())
			is.NoErr(err)
			for b.Loop() {
				state, err := cueline.LoadState(b.Context(), run.RunID, w.Options)
				is.NoErr(err)
				is.Equal(len(state.Jobs), rounds)
			}
		})
	}
}

func Benchmark64Sleeps(b *testing.B) {
	is, w := is.New(b), once(b, 64, "sleep", "0.1")
	for b.Loop() {
		_, err := w.run(b.Context())
		is.NoErr(err)
	}
}

// Benchmark200Runs drives 200 runs of ten rounds at once.
func Benchmark200Runs(b *testing.B) {
	is, w := is.New(b), cats(b, 10)
	for b.Loop() {
		var runs errgroup.Group
		for range 200 {
			runs.Go(func() error {
				_, err := w.run(b.Context())
				return err
			})
		}
		is.NoErr(runs.Wait())
	}
}
