package dashboard

import (
	"fmt"
	"slices"
	"time"

	"github.com/cueline-go/cueline"
)

const (
	// timelineJobs is how many of the latest jobs are drawn, besides active ones.
	timelineJobs = 24
	// rowHeight and keyLineHeight are in pixels, and agree with the style sheet.
	rowHeight     = 26
	keyLineHeight = 16
	// A key of up to shortKey characters stands beside its bar. A longer one stands
	// above it, on lines of keyLine characters.
	shortKey = 13
	keyLine  = 32
	// The widths are in percent of the chart. Bars end by chartEnd, which leaves
	// room for the jobs that have not started.
	minBarWidth = 2.0
	chartEnd    = 96.0
)

// A timeline draws jobs against time. Its measures go into the attributes of an
// SVG, since the content policy allows no inline style.
type timeline struct {
	Bars   []bar
	Links  []link
	Height int
	// Breaks are where a stretch with no job running is drawn shorter than it was.
	Breaks []percent
	// Omitted counts the older jobs that are not drawn.
	Omitted int
}

type bar struct {
	cueline.Job
	Started  bool
	Took     time.Duration
	X, Width percent
	// Y is the middle of the bar.
	Y int
	// KeyLines is how many lines the key takes above the bar.
	KeyLines int
}

// A link runs from the end of a job to the start of one that comes after it.
type link struct {
	FromX, ToX percent
	FromY, ToY int
}

type percent float64

func (p percent) String() string { return fmt.Sprintf("%.2f%%", float64(p)) }

func spanOf(job cueline.Job, now time.Time) (start, end time.Time, started bool) {
	if end = job.FinishedAt; job.Status.Active() {
		end = now
	}
	if end.Before(job.StartedAt) {
		end = job.StartedAt
	}
	return job.StartedAt, end, !job.StartedAt.IsZero()
}

func timelineOf(jobs []cueline.Job, now time.Time) timeline {
	var t timeline
	var busy []stretch
	for i, job := range jobs {
		if i < len(jobs)-timelineJobs && !job.Status.Active() {
			t.Omitted++
			continue
		}
		start, end, started := spanOf(job, now)
		b := bar{Job: job, Started: started, Took: end.Sub(start)}
		if n := len(job.Spec.Key); n > shortKey {
			b.KeyLines = min(2, (n+keyLine-1)/keyLine)
		}
		t.Height += b.KeyLines * keyLineHeight
		b.Y = t.Height + rowHeight/2
		t.Bars = append(t.Bars, b)
		if t.Height += rowHeight; started {
			busy = append(busy, stretch{from: start, to: end})
		}
	}

	scale := axisOf(busy)
	t.Breaks = scale.breaks()
	drawn := map[string]bar{}
	for i := range t.Bars {
		b := &t.Bars[i]
		b.X, b.Width = 100-minBarWidth, minBarWidth
		if b.Started {
			b.X = scale.at(b.StartedAt)
			b.Width = max(minBarWidth, scale.at(b.StartedAt.Add(b.Took))-b.X)
		}
		for _, key := range slices.Concat(b.Spec.After, []string{b.For}) {
			if first, ok := drawn[key]; ok {
				t.Links = append(t.Links, link{FromX: first.X + first.Width - minBarWidth/2, FromY: first.Y, ToX: b.X, ToY: b.Y})
			}
		}
		drawn[b.Spec.Key] = *b
	}
	return t
}

// A stretch is a time in which some job was always running.
type stretch struct {
	from, to time.Time
	// offset is where it begins on the axis.
	offset time.Duration
}

// An axis is time with the waits shortened. A run spends minutes on its
// controller and hours paused, beside which its jobs would be slivers.
type axis struct {
	stretches []stretch
	gap       time.Duration
	length    time.Duration
}

func axisOf(busy []stretch) axis {
	slices.SortFunc(busy, func(a, b stretch) int { return a.from.Compare(b.from) })
	var a axis
	for _, s := range busy {
		if n := len(a.stretches); n == 0 || s.from.After(a.stretches[n-1].to) {
			a.stretches = append(a.stretches, s)
		} else if last := &a.stretches[n-1]; s.to.After(last.to) {
			last.to = s.to
		}
	}
	for _, s := range a.stretches {
		a.gap += s.to.Sub(s.from) / 20
	}
	a.gap = max(a.gap, time.Millisecond)
	for i := range a.stretches {
		s := &a.stretches[i]
		if i > 0 {
			a.length += min(a.gap, s.from.Sub(a.stretches[i-1].to))
		}
		s.offset = a.length
		a.length += s.to.Sub(s.from)
	}
	return a
}

func (a axis) place(offset time.Duration) percent {
	return percent(chartEnd * float64(offset) / float64(max(1, a.length)))
}

// at places a moment that lies in one of the stretches.
func (a axis) at(moment time.Time) percent {
	for _, s := range a.stretches {
		if !moment.After(s.to) {
			return a.place(s.offset + moment.Sub(s.from))
		}
	}
	return chartEnd
}

func (a axis) breaks() (places []percent) {
	for i, s := range a.stretches {
		if i > 0 && s.from.Sub(a.stretches[i-1].to) > a.gap {
			places = append(places, a.place(s.offset-a.gap/2))
		}
	}
	return places
}
