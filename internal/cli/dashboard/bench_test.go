package dashboard

import "testing"

func BenchmarkThousandRounds(b *testing.B) {
	g := newRig(b)
	g.longRun(1000)
	for _, page := range []struct{ name, path, holds string }{
		{"run", "/runs/test", "Round 1000"},
		{"job", "/runs/test/jobs/job500", "0500"},
		{"list", "/", "round 1000"},
	} {
		b.Run(page.name, func(b *testing.B) {
			var html string
			for b.Loop() {
				html = g.get(page.path)
			}
			g.has(html, page.holds)
			b.ReportMetric(float64(len(html)), "bytes/page")
		})
	}
}
