package view

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/terminal"
	"github.com/cueline-go/cueline/internal/display"
	"github.com/cueline-go/cueline/runner"
)

// A board is what a run is doing now.
type board struct {
	out   *terminal.Stream
	spool *runner.Process

	round int
	doing string
	since time.Time
	// jobs holds the active ones.
	jobs  []cueline.Job
	gates []controller.Gate
}

func (b *board) restore(state *cueline.State) {
	b.jobs = slices.DeleteFunc(slices.Clone(state.Jobs), func(j cueline.Job) bool { return !j.Status.Active() })
	b.round, b.doing = state.Round, "working"
	if state.Turn != nil {
		b.doing, b.since = thinking, state.Turn.AskedAt
	}
}

const thinking = "the controller is thinking"

func (b *board) apply(e cueline.Event) {
	b.round = e.Round
	if e.Gates != nil {
		b.gates = e.Gates
	}
	if e.Job != nil {
		switch i := slices.IndexFunc(b.jobs, func(j cueline.Job) bool { return j.ID == e.Job.ID }); {
		case i < 0 && e.Job.Status.Active():
			b.jobs = append(b.jobs, *e.Job)
		case i >= 0 && e.Job.Status.Active():
			b.jobs[i] = *e.Job
		case i >= 0:
			b.jobs = slices.Delete(b.jobs, i, i+1)
		}
	}
	switch {
	case OpensTurn(e):
		b.doing, b.since = thinking, e.Timestamp
	case e.Type == controller.EventTurnFailed:
		b.doing, b.since = "waiting for the controller", e.Timestamp
	case e.Type == controller.EventJobRegistered && e.Round == 0:
		b.doing, b.since = "running the checks for the first prompt", e.Timestamp
	case e.Type == controller.EventCompletionRequested, e.Command != nil && e.Command.Action == "complete":
		b.doing, b.since = "checking the result", e.Timestamp
	case e.Command != nil:
		b.doing, b.since = "working", e.Timestamp
	}
}

// lines draws the board in at most so many lines, or three.
func (b *board) lines(now time.Time, room int) []string {
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	head := b.out.Paint(terminal.Cyan, string(spinner[now.UnixMilli()/frameTime.Milliseconds()%int64(len(spinner))])) + " "
	if b.round > 0 {
		head += b.out.Paint(terminal.Bold, fmt.Sprint("round ", b.round)) + "  "
	}
	lines := []string{head + b.doing + "  " + b.out.Paint(terminal.Faint, clock(now.Sub(b.since)))}

	shown := b.jobs[:min(len(b.jobs), max(0, room-3))]
	var rows [][]string
	for _, job := range shown {
		took, latest := "", ""
		if job.Status == runner.Running {
			took, latest = clock(now.Sub(job.StartedAt)), b.latestLine(job.ID)
		}
		rows = append(rows, []string{"  " + job.Spec.Key, JobStatus(b.out, job.Status), took, b.out.Paint(terminal.Faint, strings.TrimSpace(role(job)+"  "+latest))})
	}
	lines = append(lines, terminal.Aligned(rows)...)
	if hidden := len(b.jobs) - len(shown); hidden > 0 {
		lines = append(lines, "  and "+display.Count(hidden, "more job"))
	}
	if len(b.gates) > 0 {
		var gates []string
		for _, gate := range b.gates {
			gates = append(gates, gateMark(b.out, gate)+" "+gateName(gate))
		}
		lines = append(lines, "  "+strings.Join(gates, "   "))
	}
	return lines
}

// clock counts whole seconds, so that a line changes once a second.
func clock(d time.Duration) string {
	if d < time.Second {
		return "0s"
	}
	return display.Duration(d)
}

func (b *board) latestLine(jobID string) string {
	spool, err := b.spool.Output(jobID)
	if err != nil {
		return ""
	}
	defer spool.Close()
	tail := make([]byte, 2048)
	size, _ := spool.Seek(0, io.SeekEnd) // a failure leaves the line out
	n, _ := spool.ReadAt(tail, max(0, size-int64(len(tail))))
	text := strings.TrimSpace(display.Plain(string(tail[:n])))
	return display.Line(text[strings.LastIndexByte(text, '\n')+1:])
}
