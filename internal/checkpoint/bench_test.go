package checkpoint

import (
	"fmt"
	"testing"
	"time"
)

// BenchmarkUnchangedCheckpoint takes turns between a checkpoint and git status
// on the same clean repository. The ratio is meant to stay at or below 2.
func BenchmarkUnchangedCheckpoint(b *testing.B) {
	for _, n := range []int{5_000, 50_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			p := newProject(b, files{".gitignore": "*.log\nbuild/\n/dist\n**/tmp/*.o\n"})
			for i := range n {
				p.write(files{fmt.Sprintf("pkg%d/sub%d/file%d.go", i/500, i/20%25, i): fmt.Sprintf("package p // %d\n", i)})
			}
			p.commit(".")
			began := time.Now()
			want := p.start().checkpoint()
			first := time.Since(began)
			began = time.Now()
			p.start().checkpoint()
			reopened := time.Since(began)

			// Git reads a file again until its index is a second younger.
			time.Sleep(time.Second)
			p.git("status")
			p.checkpoint()
			var ours, theirs time.Duration
			for b.Loop() {
				began = time.Now()
				p.is.Equal(p.checkpoint(), want)
				ours += time.Since(began)
				began = time.Now()
				p.is.Equal(p.git("status", "--porcelain"), "")
				theirs += time.Since(began)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(1000*ours.Seconds()/float64(b.N), "checkpoint-ms")
			b.ReportMetric(1000*theirs.Seconds()/float64(b.N), "status-ms")
			b.ReportMetric(ours.Seconds()/theirs.Seconds(), "ratio")
			b.ReportMetric(1000*first.Seconds(), "first-ms")
			b.ReportMetric(1000*reopened.Seconds(), "reopened-ms")
		})
	}
}

// BenchmarkStart measures what every run pays in a small folder.
func BenchmarkStart(b *testing.B) {
	p := newProject(b, awkward())
	p.commit(".")
	for i := 0; b.Loop(); i++ {
		p.cfg.Run = fmt.Sprint(i)
		p.start().checkpoint()
	}
}
