package view

import (
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/terminal"
	"github.com/cueline-go/cueline/internal/display"
	"github.com/cueline-go/cueline/runner"
)

const frameTime = 200 * time.Millisecond

// A Progress prints a line for each event. On a terminal it keeps a board below
// them, of what is going on now.
type Progress struct {
	out  *terminal.Stream
	done chan struct{}

	mu    sync.Mutex
	board board
	begun bool
	// drawn is how many lines of the board are on the screen.
	drawn int
	// questions counts those that have the screen, which hides the board.
	questions int
}

// NewProgress begins a display. before is nil for a new run.
func NewProgress(out *terminal.Stream, spool *runner.Process, before *cueline.State) *Progress {
	p := &Progress{out: out, done: make(chan struct{}), board: board{out: out, spool: spool, doing: "getting ready", since: time.Now()}}
	if before != nil {
		p.board.restore(before)
	}
	if out.Animated {
		go func() {
			for frames := time.Tick(frameTime); ; {
				select {
				case <-frames:
					p.Print("")
				case <-p.done:
					return
				}
			}
		}()
	}
	return p
}

func (p *Progress) Show(e cueline.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var text string
	if !p.begun {
		p.begun, text = true, p.out.Paint(terminal.Bold, e.RunID)+"\n"
	}
	p.board.apply(e)
	// The board shows a job that waits, and the summary says how the run stopped.
	if e.Type != controller.EventJobRegistered && e.Status == cueline.Running {
		text += EventLine(p.out, e) + "\n"
	}
	p.redraw(text)
}

func (p *Progress) Warn(text string) {
	p.Print(p.out.Paint(terminal.Yellow, display.Line(text)) + "\n")
}

// Print puts text above the board.
func (p *Progress) Print(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.redraw(text)
}

// Yield hides the board until the returned function is called.
func (p *Progress) Yield() (resume func()) {
	change := func(by int) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.questions += by
		p.redraw("")
	}
	change(1)
	return func() { change(-1) }
}

func (p *Progress) Close() {
	p.Yield()
	close(p.done)
}

func (p *Progress) redraw(text string) {
	if p.drawn > 0 {
		text = "\r" + ansi.CursorUp(p.drawn) + ansi.EraseScreenBelow + text
	}
	p.drawn = 0
	if p.out.Animated && p.questions == 0 {
		width, height := p.out.Size()
		for _, line := range p.board.lines(time.Now(), height-2) {
			text += ansi.Truncate(line, width-1, "…") + "\n"
			p.drawn++
		}
	}
	if p.out.IsTerminal && p.questions > 0 {
		text = strings.ReplaceAll(text, "\n", "\r\n") // it may be in raw mode
	}
	if text != "" {
		p.out.Print(text)
	}
}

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
	case e.Command != nil && e.Command.Action == "complete":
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
		head += b.out.Paint(terminal.Bold, roundName(b.round)) + "  "
	}
	lines := []string{head + b.doing + "  " + b.out.Paint(terminal.Faint, clock(now.Sub(b.since)))}

	shown := b.jobs[:min(len(b.jobs), max(0, room-3))]
	var rows [][]string
	for _, job := range shown {
		took, latest := "", ""
		if job.Status == runner.Running {
			took, latest = clock(now.Sub(job.StartedAt)), b.latestLine(job.ID)
		}
		rows = append(rows, []string{"  " + job.Spec.Key, PaintJobStatus(b.out, job.Status), took, b.out.Paint(terminal.Faint, latest)})
	}
	lines = append(lines, terminal.Aligned(rows)...)
	if hidden := len(b.jobs) - len(shown); hidden > 0 {
		lines = append(lines, "  and "+display.Count(hidden, "more job"))
	}
	if len(b.gates) > 0 {
		var gates []string
		for _, gate := range b.gates {
			gates = append(gates, GateMark(b.out, gate)+" "+GateName(gate))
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
